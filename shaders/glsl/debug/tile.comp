#version 450

// Blends the segments that touch one tile, from the last that was drawn to the first.

#include "coverage.glsl"
#include "tiles.glsl"

layout(local_size_x = GROUP) in;

layout(set = 0, binding = 0, std430) readonly buffer Segments { StoredSegment segments[]; };
layout(set = 0, binding = 1, std430) readonly buffer Bounds { uvec4 bounds[]; };
layout(set = 0, binding = 2, std430) readonly buffer Masks { uvec4 masks[]; };
layout(set = 0, binding = 3, std430) buffer Layer { uvec2 layer[]; };

// `Round` in gfx/debug/src/render/tiles.rs.
layout(push_constant) uniform Round {
    vec2 viewport;
    uint group_count;
    uint mask_stride;
    // Otherwise the layer holds the result of the rounds before.
    bool is_first;
};

// What lets less light through than this hides all that lies beneath, as far as a half can tell.
const float OPAQUE = 1.0 / 4096.0;
// From the middle of a quarter of a tile to the centre of its corner pixel.
const float QUARTER_RADIUS = 4.95;

// The tile's segments in GROUP groups; how many that is in each group, and in each 16 groups.
shared uvec4 found[GROUP];
shared uint starts[GROUP];
shared uint counts[GROUP];
shared uint block_counts[GROUP / 16];
// The segments that are being blended, and for each quarter of the tile, a bit for those near it.
shared StoredSegment batch[GROUP];
shared uint near[4 * 4];

uint count_bits(uvec4 mask) {
    ivec4 each = bitCount(mask);
    return uint(each.x + each.y + each.z + each.w);
}

// The place of a set bit, with `rank` set bits below it.
uint select_bit(uvec4 mask, uint rank) {
    uint place = 0;
    uint bits = mask.x;
    for (uint word = 1; word < 4 && rank >= bitCount(bits); word++) {
        rank -= bitCount(bits);
        place += 32;
        bits = mask[word];
    }
    for (uint width = 16; width > 0; width >>= 1) {
        uint below = bitCount(bits & ((1u << width) - 1));
        if (rank >= below) {
            rank -= below;
            place += width;
            bits >>= width;
        }
    }
    return place;
}

// Fills `found` and `starts` for the groups from `first` on, and returns the number of segments.
uint find_segments(uint first) {
    uint own = gl_LocalInvocationIndex;
    uint group = first + own;
    uvec2 tile = gl_WorkGroupID.xy;
    uvec4 mask = uvec4(0);
    if (group < group_count) {
        uvec4 range = bounds[group];
        if (all(lessThanEqual(uvec4(range.xy, tile), uvec4(tile, range.zw)))) {
            uvec2 strips = uvec2(tile.x, gl_NumWorkGroups.x + tile.y);
            mask = masks[strips.x * mask_stride + group] & masks[strips.y * mask_stride + group];
        }
    }
    barrier();
    if (own < GROUP / 16) block_counts[own] = 0;
    barrier();
    found[own] = mask;
    counts[own] = count_bits(mask);
    if (mask != uvec4(0)) atomicAdd(block_counts[own / 16], count_bits(mask));
    barrier();
    uint start = 0, total = 0;
    for (uint block = 0; block < GROUP / 16; block++) {
        if (block == own / 16) start = total;
        total += block_counts[block];
    }
    if (total > 0) {
        for (uint before = own & ~15u; before < own; before++) start += counts[before];
        starts[own] = start;
    }
    return total;
}

vec2 quarter_corner(uint quarter) {
    uvec2 corner = gl_WorkGroupID.xy * TILE + uvec2(quarter & 1, quarter >> 1) * (TILE / 2);
    return vec2(corner) - viewport * 0.5;
}

// Puts the found segment number `rank` into this invocation's place in the batch.
void fetch(uint first, uint rank) {
    uint own = gl_LocalInvocationIndex;
    uint group = 0;
    for (uint stride = GROUP / 2; stride > 0; stride >>= 1) {
        if (starts[group + stride] <= rank) group += stride;
    }
    uint slot = select_bit(found[group], rank - starts[group]);
    StoredSegment segment = segments[(first + group) * GROUP + slot];
    batch[own] = segment;
    for (uint quarter = 0; quarter < 4; quarter++) {
        float away = distance_to(quarter_corner(quarter) + float(TILE / 4), segment.ends);
        if (away < stroke_reach(segment.stroke) + QUARTER_RADIUS) {
            atomicOr(near[quarter * 4 + own / 32], 1u << (own % 32));
        }
    }
}

void main() {
    // 32 invocations share a quarter. Each has two pixels, one above the other.
    uint own = gl_LocalInvocationIndex;
    uint quarter = own / 32;
    vec2 pixel = quarter_corner(quarter) + vec2(own % 8, own % 32 / 8 * 2) + 0.5;
    // Premultiplied.
    vec4 colors[2] = vec4[](vec4(0.0), vec4(0.0));
    bool touched = false;

    for (uint chunk = (group_count + GROUP - 1) / GROUP; chunk-- > 0;) {
        uint total = find_segments(chunk * GROUP);
        touched = touched || total > 0;
        for (uint part = (total + GROUP - 1) / GROUP; part-- > 0;) {
            barrier();
            if (own < 4 * 4) near[own] = 0;
            barrier();
            if (part * GROUP + own < total) fetch(chunk * GROUP, part * GROUP + own);
            barrier();
            for (uint word = 4; word-- > 0;) {
                uint bits = near[quarter * 4 + word];
                while (bits != 0 && min(colors[0].a, colors[1].a) < 1.0 - OPAQUE) {
                    uint bit = findMSB(bits);
                    bits ^= 1u << bit;
                    StoredSegment segment = batch[word * 32 + bit];
                    vec4 ink = unpack_color(segment.ink);
                    bool joined = segment.neighbours != segment.ends;
                    for (int row = 0; row < 2; row++) {
                        float covered = coverage(
                            pixel + vec2(0, row), segment.ends, joined, segment.neighbours, segment.stroke);
                        colors[row] += ink * (covered * (1.0 - colors[row].a));
                    }
                }
            }
        }
    }

    uint tile = gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x;
    bool was_touched = !is_first && layer[tile].x != 0;
    memoryBarrierBuffer();
    barrier();
    if (own == 0) layer[tile].x = uint(touched || was_touched);
    if (!touched) return;
    uvec2 within = uvec2(pixel + viewport * 0.5) % TILE;
    for (uint row = 0; row < 2; row++) {
        uint at = first_pixel(gl_NumWorkGroups.xy, tile) + (within.y + row) * TILE + within.x;
        vec4 beneath = was_touched ? unpack_color(layer[at]) : vec4(0.0);
        layer[at] = pack_color(colors[row] + beneath * (1.0 - colors[row].a));
    }
}
