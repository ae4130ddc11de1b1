#version 450

// Projects a group of segments, and notes which of them touch each column and each row of tiles.

#include "segment.glsl"
#include "outline.glsl"
#include "tiles.glsl"

layout(local_size_x = GROUP) in;

// Four words that are not all floats, and so must not be read as such.
layout(set = 0, binding = 1, std430) readonly buffer Records { uvec4 records[]; };
layout(set = 0, binding = 2, std430) writeonly buffer Segments { StoredSegment segments[]; };
// For each group, its first tile and its last.
layout(set = 0, binding = 3, std430) writeonly buffer Bounds { uvec4 bounds[]; };
// For each column and then each row, a bit for each segment. Written only within a group's bounds.
layout(set = 0, binding = 4, std430) writeonly buffer Masks { uvec4 masks[]; };

// `Job` in gfx/debug/src/render/tiles.rs.
layout(set = 0, binding = 5) uniform Job {
    uint kind;
    uint first_record;
    uint record_count;
    uint first_edge;
    uint edge_count;
    uint first_group;
    uint mask_stride;
};

const uint LINES = 0;
const uint JOINED_LINES = 1;

const uvec4 NO_TILES = uvec4(0xffff, 0xffff, 0, 0);

shared uvec4 ranges[GROUP];
shared uint extremes[4];

vec4 point(uint index) {
    return view_projection * vec4(uintBitsToFloat(records[index].xyz), 1.0);
}

bool load(uint slot, out Segment segment, out uint color, out uint stroke) {
    uint record = slot / edge_count;
    if (record >= record_count) return false;
    uint at = first_record + record * (kind == LINES ? 2 : 4);
    uint style = kind <= JOINED_LINES ? at : at + 2;
    color = records[style].w;
    stroke = records[style + 1].w;
    if (!is_drawn(stroke)) return false;
    if (kind == LINES) return project(point(at), point(at + 1), stroke, segment);
    if (kind == JOINED_LINES) {
        return project(point(at + 2), point(at), point(at + 1), point(at + 3), stroke, segment);
    }
    Instance instance = place_instance(
        uintBitsToFloat(records[at]), uintBitsToFloat(records[at + 1]),
        uintBitsToFloat(records[at + 2].xyz), uintBitsToFloat(records[at + 3].xyz));
    return project_edge(instance, first_edge + slot % edge_count, stroke, segment);
}

void main() {
    uint own = gl_LocalInvocationIndex;
    uint group = first_group + gl_WorkGroupID.x;
    if (own < 4) extremes[own] = NO_TILES[own];
    barrier();

    uvec4 range = NO_TILES;
    Segment segment;
    uint color, stroke;
    if (load(gl_GlobalInvocationID.x, segment, color, stroke)) {
        uvec2 ink = pack_color(stroke_ink(unpackUnorm4x8(color), stroke));
        segments[group * GROUP + own] = StoredSegment(segment.ends, segment.neighbours, ink, stroke);
        vec2 low = min(segment.ends.xy, segment.ends.zw) - stroke_reach(stroke);
        vec2 high = max(segment.ends.xy, segment.ends.zw) + stroke_reach(stroke);
        range = uvec4(clamp(vec4(low, high) + viewport.xyxy * 0.5, vec4(0.0), viewport.xyxy - 1.0)) / TILE;
        atomicMin(extremes[0], range.x);
        atomicMin(extremes[1], range.y);
        atomicMax(extremes[2], range.z);
        atomicMax(extremes[3], range.w);
    }
    ranges[own] = range;
    barrier();

    uvec4 whole = uvec4(extremes[0], extremes[1], extremes[2], extremes[3]);
    if (own == 0) bounds[group] = whole;
    if (whole.x > whole.z) return;
    uvec2 sides = whole.zw - whole.xy + 1;
    for (uint index = own; index < sides.x + sides.y; index += GROUP) {
        bool is_row = index >= sides.x;
        uint strip = is_row ? whole.y + index - sides.x : whole.x + index;
        uvec4 mask = uvec4(0);
        for (uint word = 0; word < 4; word++) {
            uint bits = 0;
            for (uint bit = 0; bit < 32; bit++) {
                uvec4 other = ranges[word * 32 + bit];
                uvec2 span = is_row ? other.yw : other.xz;
                bits |= uint(span.x <= strip && strip <= span.y) << bit;
            }
            mask[word] = bits;
        }
        masks[((is_row ? tile_counts(viewport).x : 0) + strip) * mask_stride + group] = mask;
    }
}
