#version 450
#extension GL_EXT_samplerless_texture_functions : require

layout(binding = 0) uniform texture2DMS image;

#define LEVELS 1
#define SIZE(level) textureSize(image)
#define FETCH(texel, level) texelFetch(image, texel, 0)
#include "picture.glsl"
