#version 450
#extension GL_EXT_samplerless_texture_functions : require

layout(binding = 0) uniform utexture2D image;

#define UNSIGNED
#define FETCH(texel) texelFetch(image, texel, 0)
#include "probe.glsl"
