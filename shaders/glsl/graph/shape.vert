#version 450

// One instance for each node or line of a graph: a strip around a turned, rounded box, in pixels.

#include "../overlay.glsl"

layout(location = 0) in vec4 center_and_axis;
layout(location = 1) in vec3 half_size_and_radius;
layout(location = 2) in vec4 color;

layout(location = 0) out vec2 point;
layout(location = 1) flat out vec3 box;
layout(location = 2) flat out vec4 ink;

void main() {
    vec2 corner = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 2.0 - 1.0;
    // The smooth edge reaches half a pixel outside.
    point = corner * (half_size_and_radius.xy + 0.5);
    box = half_size_and_radius;
    ink = paint(color);
    vec2 axis = center_and_axis.zw;
    vec2 pixel = center_and_axis.xy + point.x * axis + point.y * vec2(-axis.y, axis.x);
    gl_Position = view_projection * vec4(pixel, 0.0, 1.0);
}
