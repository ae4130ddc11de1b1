#version 450
#extension GL_EXT_samplerless_texture_functions : require

layout(binding = 0) uniform itexture2D image;

#define LEVELS textureQueryLevels(image)
#define SIZE(level) textureSize(image, level)
#define FETCH(texel, level) texelFetch(image, texel, level)
#define INTEGERS
#include "picture.glsl"
