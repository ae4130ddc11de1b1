// The font's outlines, as gfx/core/src/text/outlines.rs packs them.

// First, for each glyph: two corners of its box, its first curve and the end of its curves. Then
// the quadratic curves: three points each, with no turn in y between the first and the last.
layout(set = 0, binding = 0, std430) readonly buffer Font {
    uvec4 font[];
};

// In units of the font's size, with y up.
vec2 unpack_point(uint word) {
    return unpackSnorm2x16(word) * 2.0;
}
