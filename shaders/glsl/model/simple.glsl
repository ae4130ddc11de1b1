// `Uniforms` in gfx/models/src/gpu/renderer.rs mirrors the block.

layout(binding = 0) uniform Uniforms {
    mat4 to_view;
    mat4 projection;
    vec4 base_color;
    float alpha_cutoff;
    // 1 if the texture's alpha is to be blended, else 0.
    float blended;
    float opacity;
    float lit;
};
