// A material, and what the vertex shader gives to shade it.

layout(constant_id = 0) const bool TEXTURED = false;
layout(constant_id = 1) const bool MASKED = false;

// `Constants` in gfx/models/src/pass/materials.rs mirrors the block.
layout(push_constant) uniform Material {
    vec4 base_color;
    vec3 emissive;
    float metallic;
    float roughness;
    float normal_scale;
    float occlusion_strength;
    // Alpha is raised to `least_alpha`, after what is below `cutoff` has been dropped.
    float least_alpha;
    float cutoff;
    bool unlit;
    // A bit for each map that is there, by its binding.
    uint maps;
    // Whether a mirror has made the fronts of triangles clockwise.
    bool mirrored;
} material;

layout(set = 2, binding = 0) uniform sampler2D base_color_map;

layout(location = 0) in vec2 uv;
layout(location = 1) in vec4 vertex_color;
layout(location = 2) in vec3 position;
layout(location = 3) in vec3 vertex_normal;
layout(location = 4) in vec4 tangent;
layout(location = 5) in vec3 to_eye;
layout(location = 6) flat in vec4 tint;
// Metalness and roughness, which are negative where the material's own apply.
layout(location = 7) flat in vec2 finish;

bool has_map(uint binding) {
    return TEXTURED && (material.maps >> binding & 1) != 0;
}

// Every map is read here. One that is not there is white.
vec4 texel(uint binding, sampler2D map) {
    return has_map(binding) ? texture(map, uv) : vec4(1.0);
}

vec4 base_color() {
    return material.base_color * vertex_color * texel(0, base_color_map);
}

bool is_cut_out(float alpha) {
    return MASKED && alpha < material.cutoff;
}
