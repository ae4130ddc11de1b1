#version 450
// Leaves the geometry to a later stage.
layout(location = 0) out uint index;

void main() {
    gl_Position = vec4(0, 0, 0.5, 1);
    index = gl_VertexIndex;
}
