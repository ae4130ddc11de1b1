#version 450
#extension GL_EXT_samplerless_texture_functions : require

layout(binding = 0) uniform texture1D image;

#define FLOATS
#define FETCH(texel) texelFetch(image, texel.x, 0)
#include "probe.glsl"
