#version 450

#include "mesh.glsl"

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 vertex_uv;
layout(location = 4) in vec4 color;

layout(location = 0) out vec3 view_position;
layout(location = 1) out vec3 view_normal;
layout(location = 2) out vec2 uv;
layout(location = 3) out vec4 tint;

// The model lies within 1 of a point this far from the eye.
const float DISTANCE = 4.5;
const float NEAR = DISTANCE - 1.5, FAR = DISTANCE + 1.5;

void main() {
    // Cofactors need no inverse. They are scaled first, so that no model's units overflow them.
    mat3 m = mat3(to_view);
    vec3 largest = max(abs(m[0]), max(abs(m[1]), abs(m[2])));
    m /= max(largest.x, max(largest.y, largest.z));
    view_normal = mat3(cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1])) * normal;
    view_position = (to_view * vec4(position, 1.0)).xyz;
    uv = vertex_uv;
    tint = color * base_color;

    float depth = -view_position.z;
    vec2 place = view_position.xy * frame.xy + frame.zw * depth;
    gl_Position = vec4(place.x, -place.y, (depth - NEAR) * FAR / (FAR - NEAR), depth);
}
