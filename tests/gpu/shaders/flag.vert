#version 450

#include "scene/view.glsl"

layout(push_constant) uniform Flag { mat4 to_world; };

void main() {
    vec2 corner = vec2[](vec2(-2.0, -1.0), vec2(2.0, -1.0), vec2(0.0, 2.0))[gl_VertexIndex];
    gl_Position = view.to_clip * to_world * vec4(corner, 0.0, 1.0);
}
