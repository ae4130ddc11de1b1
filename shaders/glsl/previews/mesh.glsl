// `Constants` in gfx/previews/src/mesh/render.rs mirrors the block.

layout(push_constant) uniform Constants {
    mat4 to_view;
    // The scale and offset that fit the model into the picture.
    vec4 frame;
    vec4 base_color;
    vec3 emissive;
    float alpha_cutoff;
    float roughness;
    bool blended;
    bool unlit;
    uint padding;
};
