#version 450

layout(location = 0) flat in float shade;

layout(location = 0) out vec4 color;

void main() {
    color = vec4(vec3(0.9, 1.0, 1.25) * shade, 1.0);
}
