#version 450

#define SKINNED
#include "vertex.glsl"
