#version 450

#include "simple.glsl"

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 vertex_uv;
layout(location = 4) in vec4 color;

layout(location = 0) out vec3 view_position;
layout(location = 1) out vec3 view_normal;
layout(location = 2) out vec2 uv;
layout(location = 3) out vec4 tint;

void main() {
    mat3 m = mat3(to_view);
    m /= max(length(m[0]) + length(m[1]) + length(m[2]), 1e-30);
    view_normal = mat3(cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1])) * normal;
    view_position = (to_view * vec4(position, 1.0)).xyz;
    uv = vertex_uv;
    tint = color * base_color;
    gl_Position = projection * vec4(view_position, 1.0);
}
