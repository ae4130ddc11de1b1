// A material, and what the vertex shader gives to shade it. `Constants` in
// gfx/scene/src/models/material.rs mirrors the block.

layout(constant_id = 1) const bool TEXTURED = false;
layout(constant_id = 2) const bool MASKED = false;

layout(push_constant) uniform Material {
    vec4 base_color;
    vec3 emissive;
    float metallic;
    float roughness;
    float normal_scale;
    float occlusion_strength;
    // Alpha is raised to `opacity`, after what is below `cutoff` has been dropped.
    float opacity;
    float cutoff;
    uint unlit;
} material;

layout(set = 1, binding = 0) uniform sampler2D base_color_map;

layout(location = 0) in vec2 uv;
layout(location = 1) in vec4 vertex_color;

vec4 base_color() {
    return material.base_color * vertex_color * (TEXTURED ? texture(base_color_map, uv) : vec4(1.0));
}
