#version 450
layout(binding = 0) readonly buffer Geometry { vec2 positions[]; };

void main() {
    gl_Position = vec4(positions[gl_VertexIndex], 0.5, 1);
}
