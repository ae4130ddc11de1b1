#version 450

// A cube from -1 to 1, in 36 vertices with no buffer.

layout(push_constant) uniform Constants {
    mat4 to_clip;
};

layout(location = 0) flat out float shade;

void main() {
    int face = gl_VertexIndex / 6, corner = int[](0, 1, 2, 2, 1, 3)[gl_VertexIndex % 6];
    vec3 position = vec3(corner & 1, corner >> 1, face & 1) * 2.0 - 1.0;
    position = face < 2 ? position : face < 4 ? position.yzx : position.zxy;
    shade = float[](0.09, 0.15, 0.05)[face / 2];
    gl_Position = to_clip * vec4(position, 1.0);
}
