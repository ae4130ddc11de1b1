#version 450

#include "simple.glsl"

layout(binding = 1) uniform sampler2D base_color_texture;

layout(location = 0) in vec3 view_position;
layout(location = 1) in vec3 view_normal;
layout(location = 2) in vec2 uv;
layout(location = 3) in vec4 tint;

layout(location = 0) out vec4 result;

// Over the viewer's left shoulder, so that no side is ever dark.
const vec3 TO_LIGHT = normalize(vec3(-0.4, 0.6, 0.7));

void main() {
    vec4 color = texture(base_color_texture, uv) * tint;
    if (color.a < alpha_cutoff) {
        discard;
    }
    vec3 normal = view_normal / max(length(view_normal), 1e-20);
    // Only a surface that is clearly seen from behind is flipped: smooth normals tip over at rims.
    normal *= dot(normal, normalize(view_position)) > 0.3 ? -1.0 : 1.0;
    float light = 0.2 + 0.1 * normal.y + 0.7 * max(dot(normal, TO_LIGHT), 0.0);
    result = vec4(color.rgb * mix(1.0, light, lit), 1.0) * mix(1.0, color.a, blended) * opacity;
}
