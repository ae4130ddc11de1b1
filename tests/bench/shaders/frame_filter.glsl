// One more than the sum of two pictures. The first texel of each counts for the first of the result.
#extension GL_EXT_samplerless_texture_functions : require

layout(binding = 0) uniform utexture2D first;
layout(binding = 1) uniform utexture2D second;

uint combine(vec2 uv, bool is_corner) {
    uv = is_corner ? vec2(0.0) : uv;
    uint a = texelFetch(first, ivec2(uv * vec2(textureSize(first, 0))), 0).x;
    uint b = texelFetch(second, ivec2(uv * vec2(textureSize(second, 0))), 0).x;
    return a + b + 1;
}
