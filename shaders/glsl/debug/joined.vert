#version 450

// As line.vert, for a piece of a polyline.

#include "stroke.glsl"

layout(location = 0) in vec3 from;
layout(location = 1) in vec4 color;
layout(location = 2) in vec3 to;
layout(location = 3) in uint stroke;
layout(location = 4) in vec3 before;
layout(location = 5) in vec3 after;

void main() {
    skip();
    mat4 points = view_projection * mat4(before, 1.0, from, 1.0, to, 1.0, after, 1.0);
    Segment segment;
    if (is_drawn(stroke) && project(points[0], points[1], points[2], points[3], stroke, segment)) {
        emit(segment, color, stroke, gl_VertexIndex);
    }
}
