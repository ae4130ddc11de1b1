#version 450

#define EXTRAS
#define SKINNED
#include "vertex.glsl"
