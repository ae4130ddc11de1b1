#version 450
layout(push_constant) uniform Constants { float angle; };
layout(location = 0) out vec3 tint;

void main() {
    float turn = angle + radians(120) * gl_VertexIndex;
    gl_Position = vec4(0.8 * sin(turn), -0.8 * cos(turn), 0, 1);
    tint = mat3(1)[gl_VertexIndex];
}
