#version 460
// One invocation for each object. It appends a draw of the right level of detail, or nothing.
//
// The camera culls twice. EARLY draws what was visible in the last frame. LATE tests everything
// against the depth of that, draws what has come into sight, and notes what is visible now. So
// nothing appears a frame late. Any other pass is a cascade of the shadow map.

#define DEBUG_DRAW_SET 2
#define DEBUG_DRAW_BINDING 6
#include "debug/draw.glsl"
#include "scene.glsl"
#include "view.glsl"

layout(local_size_x = 64) in;
layout(constant_id = 0) const bool MESHES = false;
layout(push_constant) uniform Constants { uint pass; };
const uint EARLY = 0, LATE = 1;

layout(set = 2, binding = 1) writeonly buffer Draws { Draw draws[]; };
layout(set = 2, binding = 2) writeonly buffer Commands { uint commands[]; };
layout(set = 2, binding = 3) buffer Counts { uint hidden_count; uint draw_counts[]; };
layout(set = 2, binding = 4) buffer Visible { bool visible[]; };
layout(set = 2, binding = 5) uniform sampler2D pyramid;

// Whether the box's nearest corner is behind all that was drawn in the rectangle around it.
bool is_hidden(mat4 to_clip, vec3 center, vec3 half_size) {
    vec3 low = vec3(1e9), high = vec3(-1e9);
    for (int corner = 0; corner < 8; corner++) {
        vec3 side = vec3(ivec3(corner, corner >> 1, corner >> 2) & 1) * 2.0 - 1.0;
        vec4 clip = to_clip * vec4(center + side * half_size, 1.0);
        if (clip.z > clip.w) return false;
        low = min(low, clip.xyz / clip.w);
        high = max(high, clip.xyz / clip.w);
    }
    ivec2 first = ivec2(clamp((low.xy * 0.5 + 0.5) * view.size, vec2(0.0), view.size - 1.0));
    ivec2 last = ivec2(clamp((high.xy * 0.5 + 0.5) * view.size, vec2(0.0), view.size - 1.0));
    // A texel of mip 0 stands for 2×2 pixels. This mip needs at most 5×5 of them.
    int mip = clamp(findMSB(max(last.x - first.x, last.y - first.y)) - 2, 0, textureQueryLevels(pyramid) - 1);
    for (int y = first.y >> mip + 1; y <= last.y >> mip + 1; y++) {
        for (int x = first.x >> mip + 1; x <= last.x >> mip + 1; x++) {
            // The margin keeps a flat object from hiding behind itself.
            if (texelFetch(pyramid, ivec2(x, y), mip).r <= high.z * 1.001) return false;
        }
    }
    return true;
}

void append(uint index, Object object, vec3 center, vec3 half_size) {
    float distance = length((object.to_world * vec4(center, 1.0)).xyz - view.eye);
    float allowed = pixel_width(max(distance - length(half_size) * object.scale, 0.0)) / object.scale;
    uint chosen = parts[object.part].level_count - 1;
    while (chosen > 0 && parts[object.part].levels[chosen].error > allowed) chosen--;
    Level level = parts[object.part].levels[chosen];

    uint draw = atomicAdd(draw_counts[pass], 1);
    draws[draw] = Draw(index, chosen);
    uint tasks = (level.meshlet_count + MESHLETS_PER_TASK - 1) / MESHLETS_PER_TASK;
    uint command[] = {MESHES ? tasks : level.index_count, 1, MESHES ? 1 : level.first_index, 0, 0};
    uint size = MESHES ? 3 : 5;
    for (uint word = 0; word < size; word++) commands[draw * size + word] = command[word];
}

void main() {
    uint index = gl_GlobalInvocationID.x;
    if (index >= objects.length()) return;
    Object object = objects[index];
    vec3 center = parts[object.part].center, half_size = parts[object.part].half_size;
    mat4 to_clip = view.to_clip * object.to_world;

    bool wanted = !view.culls || !is_outside(to_clip, center, half_size);
    if (pass == EARLY) {
        wanted = wanted && visible[index];
    } else if (pass == LATE) {
        if (wanted && view.culls && is_hidden(to_clip, center, half_size)) {
            wanted = false;
            atomicAdd(hidden_count, 1);
            debug_point_width = 2.0;
            debug_point((object.to_world * vec4(center, 1.0)).xyz, vec4(0.6, 1.0, 1.0, 0.3));
        }
        bool drawn = visible[index];
        visible[index] = wanted;
        wanted = wanted && !drawn;
    }
    if (wanted) append(index, object, center, half_size);
}
