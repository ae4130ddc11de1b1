#version 450

// A triangle over the first pixel, whose first vertex draws a dot.

#define DEBUG_DRAW_SET 0
#define DEBUG_DRAW_BINDING 0
#include "debug/draw.glsl"

void main() {
    if (gl_VertexIndex == 0) debug_point(vec2(20, 20), vec4(1.0));
    gl_Position = vec4(vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * vec2(0.02, 0.025) - 1.0, 0.0, 1.0);
}
