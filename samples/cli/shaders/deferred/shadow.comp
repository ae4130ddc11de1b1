#version 460
// Shadows from the smallest cascade that has the point.

#include "sunlight.glsl"

const int CASCADES = 3;
layout(local_size_x = 8, local_size_y = 8) in;
layout(set = 2, binding = 4) uniform sampler2DArrayShadow map;
layout(set = 2, binding = 5) uniform Cascades { mat4 cascades[CASCADES]; };

float sun_seen_from(vec3 position, vec3 normal) {
    float texel = 1.0 / textureSize(map, 0).x;
    for (int layer = 0; layer < CASCADES; layer++) {
        float texel_width = 2.0 * texel / length(transpose(cascades[layer])[0].xyz);
        vec3 clip = (cascades[layer] * vec4(position + normal * 2.0 * texel_width, 1.0)).xyz;
        if (max(abs(clip.x), abs(clip.y)) > 1.0 - 4.0 * texel) continue;
        float seen = 0.0;
        for (int i = 0; i < 4; i++) {
            vec2 uv = clip.xy * 0.5 + 0.5 + (vec2(i & 1, i >> 1) - 0.5) * texel;
            seen += 0.25 * texture(map, vec4(uv, layer, max(clip.z, 0.0)));
        }
        return seen;
    }
    return 1.0;
}

void main() {
    if (all(lessThan(gl_GlobalInvocationID.xy, view.size))) shade(ivec2(gl_GlobalInvocationID.xy));
}
