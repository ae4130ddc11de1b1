#version 450

// The outline of an instanced shape: four corners for each edge, or two for a native line.

#include "stroke.glsl"
#include "instance.glsl"

// The edge and its neighbours. An end without a neighbour has itself.
layout(location = 6) in vec4 before;
layout(location = 7) in vec4 from;
layout(location = 8) in vec4 to;
layout(location = 9) in vec4 after;
layout(location = 10) in int corner;

void main() {
    emit(to_clip(before), to_clip(from), to_clip(to), to_clip(after), color, stroke, corner);
}
