#version 450

// BC7 for an opaque picture, which needs a third less arithmetic.

#define CHANNELS 3
#include "bc7.glsl"
