#version 450

// For a device without descriptor indexing, which binds each picture by itself.

layout(set = 1, binding = 0) uniform sampler2D picture;

#define PICTURE picture
#include "shade.glsl"
