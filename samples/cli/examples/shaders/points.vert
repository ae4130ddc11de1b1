#version 450
layout(location = 0) in vec2 point;
layout(location = 0) out vec3 tint;

void main() {
    gl_Position = vec4(point, 0, 1);
    gl_PointSize = 1;
    tint = vec3(1);
}
