#version 450

#include "material.glsl"

// Unused, and declared because some layers warn of outputs that nothing takes.
layout(location = 2) in vec3 position;
layout(location = 3) in vec3 vertex_normal;
layout(location = 4) flat in vec4 tint;
layout(location = 5) flat in vec2 finish;
layout(location = 6) in vec4 tangent;

void main() {
    if (MASKED && base_color().a < material.cutoff) {
        discard;
    }
}
