#version 450
#extension GL_EXT_samplerless_texture_functions : require

layout(binding = 0) uniform texture3D image;

#define LEVELS 1
#define SIZE(level) textureSize(image, level).xy
#define FETCH(texel, level) texelFetch(image, ivec3(texel, slice), level)
#include "picture.glsl"
