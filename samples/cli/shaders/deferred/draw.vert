#version 460
// Geometry from an index buffer.

#include "corner.glsl"

layout(set = 2, binding = 1) readonly buffer Draws { Draw draws[]; };
layout(location = 0) flat out uint material;
layout(location = 1) out Corner corner;

void main() {
    uint object = draws[gl_DrawID].object;
    gl_Position = place(object, gl_VertexIndex, corner);
    material = objects[object].material;
}
