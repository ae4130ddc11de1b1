#version 460
#include "query.glsl"

layout(location = 0) out vec4 color;

void main() {
    cast_ray(uint(gl_FragCoord.x));
    color = vec4(0.0);
}
