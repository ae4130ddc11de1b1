#version 460
#include "query.glsl"

void main() {
    cast_ray(gl_VertexIndex);
    gl_Position = vec4(0.0, 0.0, 0.0, 1.0);
}
