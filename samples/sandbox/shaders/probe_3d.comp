#version 450
#extension GL_EXT_samplerless_texture_functions : require

layout(binding = 0) uniform texture3D image;

#define FLOATS
#define FETCH(texel) texelFetch(image, ivec3(texel, slice), 0)
#include "probe.glsl"
