#version 450
#extension GL_EXT_samplerless_texture_functions : require

layout(binding = 0) uniform texture1D image;

#define LEVELS textureQueryLevels(image)
#define SIZE(level) ivec2(textureSize(image, level), 1)
#define FETCH(texel, level) texelFetch(image, texel.x, level)
#include "picture.glsl"
