#version 450
// One triangle over the whole viewport.
layout(constant_id = 1) const float DEPTH = 0.5;

void main() {
    gl_Position = vec4(gl_VertexIndex == 1 ? 3 : -1, gl_VertexIndex == 2 ? 3 : -1, DEPTH, 1);
}
