#version 450

layout(set = 1, binding = 0) uniform sampler2D picture;

#define PICTURE picture
#include "probe.glsl"
