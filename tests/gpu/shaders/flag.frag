#version 450

layout(location = 0) out vec4 color;

void main() {
    color = vec4(20.0, 20.0, 600.0, 1.0);
}
