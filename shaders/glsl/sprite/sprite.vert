#version 450
#include "sprite.glsl"

layout(location = 0) out vec2 uv;

void main() {
    vec2 corner = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1);
    uv = mix(region.xy, region.zw, corner);
    gl_Position = vec4(mix(corners.xy, corners.zw, corner), 0.0, 1.0);
}
