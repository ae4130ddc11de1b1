#version 450

#include "shapes.glsl"

void main() {
    shapes();
}
