#version 460
#include "query.glsl"

layout(local_size_x = 1) in;

void main() {
    cast_ray(gl_GlobalInvocationID.x);
}
