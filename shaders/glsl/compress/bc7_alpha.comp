#version 450

// BC7 for a picture with alpha.

#define CHANNELS 4
#include "bc7.glsl"
