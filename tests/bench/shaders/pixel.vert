#version 450
// A triangle over one pixel of a 40 x 25 target, chosen by the instance.

void main() {
    vec2 pixel = vec2(gl_InstanceIndex % 40, gl_InstanceIndex / 40 % 25);
    vec2 corner = 1.2 * vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1);
    gl_Position = vec4((pixel + corner) / vec2(20.0, 12.5) - 1.0, 0.0, 1.0);
}
