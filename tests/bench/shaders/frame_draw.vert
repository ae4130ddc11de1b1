#version 450
// A triangle over one cell of a 50 x 50 grid. The instance gives the cell, and the round above 8,192.

layout(location = 0) flat out uint round;

void main() {
    uint index = gl_InstanceIndex % 8192;
    round = gl_InstanceIndex / 8192;
    vec2 cell = vec2(index % 50, index / 50 % 50);
    vec2 corner = 1.5 * vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1);
    gl_Position = vec4((cell + corner) / 25.0 - 1.0, 0.5, 1.0);
}
