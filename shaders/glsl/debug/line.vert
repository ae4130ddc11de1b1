#version 450

// One instance for each line: a strip of four vertices, or two for a native line.

#include "stroke.glsl"

layout(location = 0) in vec3 from;
layout(location = 1) in vec4 color;
layout(location = 2) in vec3 to;
layout(location = 3) in uint stroke;

void main() {
    skip();
    vec4 a = view_projection * vec4(from, 1.0);
    vec4 b = view_projection * vec4(to, 1.0);
    Segment segment;
    if (is_drawn(stroke) && project(a, b, stroke, segment)) {
        emit(segment, color, stroke, gl_VertexIndex);
    }
}
