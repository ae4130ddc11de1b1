// A material, and what the vertex shader gives to shade it.

#include "constants.glsl"

layout(constant_id = 0) const bool TEXTURED = false;
layout(constant_id = 1) const bool MASKED = false;
// Without it there is no glass, no map of heights or alpha, and one set of coordinates.
layout(constant_id = 2) const bool RARE = false;

layout(set = 2, binding = 0) uniform sampler2D base_color_map;
layout(set = 2, binding = 1) uniform sampler2D metallic_roughness_map;
layout(set = 2, binding = 5) uniform sampler2D transmission_map;
layout(set = 2, binding = 6) uniform sampler2D alpha_map;

layout(location = 0) in vec2 uv;
layout(location = 1) in vec4 vertex_color;
layout(location = 2) in vec3 position;
layout(location = 3) in vec3 vertex_normal;
layout(location = 4) in vec4 tangent;
layout(location = 5) in vec3 to_eye;
layout(location = 6) flat in vec4 tint;
// Metalness and roughness, which are negative where the material's own apply.
layout(location = 7) flat in vec2 finish;
// Sets 1 and 2, 3 and 4, 5 and 6.
layout(location = 8) in vec4 more_uvs[3];

bool has_map(uint binding) {
    return TEXTURED && (RARE || binding < 5) && (material.maps >> binding & 1) != 0;
}

vec2 coordinates(uint binding) {
    uint set = RARE ? material.map_uv_sets >> (binding * 4) & 15 : 0;
    vec4 pair = set < 3 ? more_uvs[0] : set < 5 ? more_uvs[1] : more_uvs[2];
    return set == 0 ? uv : (set & 1) == 1 ? pair.xy : pair.zw;
}

// Every map is read here. One that is not there is white.
vec4 texel(uint binding, sampler2D map, vec2 offset) {
    return has_map(binding) ? texture(map, coordinates(binding) + offset) : vec4(1.0);
}

vec4 texel(uint binding, sampler2D map) {
    return texel(binding, map, vec2(0.0));
}

// Its smallest mip. OBJ does not say what kind of picture a map is, and this tells.
vec4 mean_texel(sampler2D map) {
    return textureLod(map, vec2(0.5), 16.0);
}

float brightness(vec4 color) {
    return max(color.r, max(color.g, color.b));
}

vec4 base_color() {
    vec4 color = material.base_color * vertex_color * texel(0, base_color_map);
    if (has_map(6)) {
        vec4 mask = texel(6, alpha_map);
        color.a *= mean_texel(alpha_map).a < 1.0 ? mask.a : brightness(mask);
    }
    return color;
}

vec2 metalness_and_roughness() {
    vec2 own = vec2(material.metallic, material.roughness) * texel(1, metallic_roughness_map).bg;
    return clamp(mix(finish, own, lessThan(finish, vec2(0.0))), vec2(0.0, 0.06), vec2(1.0));
}

// Of the light that enters what is not metal, the share that goes through.
float transmission() {
    return RARE ? material.transmission * texel(5, transmission_map).r : 0.0;
}

bool is_cut_out(float alpha) {
    return MASKED && alpha < material.cutoff;
}
