#version 450

#define NO_DEBUG_DRAW
#include "shapes.glsl"

void main() {
    shapes();
}
