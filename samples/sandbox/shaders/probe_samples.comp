#version 450
#extension GL_EXT_samplerless_texture_functions : require

layout(binding = 0) uniform texture2DMS image;

#define FLOATS
#define FETCH(texel) texelFetch(image, texel, 0)
#include "probe.glsl"
