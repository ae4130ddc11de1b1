#version 450

#define EXTRAS
#include "vertex.glsl"
