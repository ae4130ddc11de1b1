#version 450
// Studio lighting: a warm key, a cool fill, the sky, and a rim that lifts dark models off dark pages.

#include "mesh.glsl"

layout(set = 0, binding = 0) uniform sampler2D base_color_texture;

layout(location = 0) in vec3 view_position;
layout(location = 1) in vec3 view_normal;
layout(location = 2) in vec2 uv;
layout(location = 3) in vec4 tint;

layout(location = 0) out vec4 result;

const vec3 TO_KEY = normalize(vec3(-0.5, 0.7, 0.55));
const vec3 TO_FILL = normalize(vec3(0.8, -0.1, 0.5));

void main() {
    vec3 face = cross(dFdy(view_position), dFdx(view_position));
    vec4 color = texture(base_color_texture, uv) * tint;
    if (color.a < alpha_cutoff) {
        discard;
    }
    // Whichever side is seen is lit, whatever the file's winding.
    vec3 normal = view_normal / max(length(view_normal), 1e-20);
    normal *= dot(normal, face) < 0.0 ? -1.0 : 1.0;

    vec3 to_eye = normalize(-view_position);
    float key = max(dot(normal, TO_KEY), 0.0);
    vec3 light = mix(vec3(0.09, 0.085, 0.08), vec3(0.2, 0.22, 0.26), normal.y * 0.5 + 0.5)
        + vec3(0.86, 0.82, 0.74) * key
        + vec3(0.13, 0.15, 0.19) * max(dot(normal, TO_FILL), 0.0);
    float gloss = 1.0 - clamp(roughness, 0.0, 1.0);
    float facing = max(dot(normal, normalize(TO_KEY + to_eye)), 0.0);
    float highlight = pow(facing, exp2(3.0 + 4.0 * gloss)) * (0.02 + 0.25 * gloss) * key;
    float rim = 0.05 * pow(clamp(1.0 - dot(normal, to_eye), 0.0, 1.0), 3.0);

    vec3 shown = unlit ? color.rgb : color.rgb * light + highlight + rim + emissive;
    result = vec4(clamp(shown, 0.0, 1.0), 1.0) * (blended ? clamp(color.a, 0.0, 1.0) : 1.0);
}
