// `Constants` in gfx/core/src/sprites.rs mirrors the block.

layout(push_constant) uniform Constants {
    // Two corners each: in clip space, and in the image.
    vec4 corners;
    vec4 region;
    // In linear light, with straight alpha.
    vec4 tint;
    // Samples along each axis of a pixel.
    uint taps;
    uint flags;
};

const uint ENCODE_SRGB = 1;
const uint CHECKERBOARD = 2;
