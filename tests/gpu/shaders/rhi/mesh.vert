#version 450
layout(location = 0) in vec2 position;
layout(location = 1) in vec2 shift;

void main() {
    gl_Position = vec4(position + shift, 0.5, 1);
}
