#version 450
#include "frame_filter.glsl"

layout(location = 0) in vec2 uv;
layout(location = 0) out uint value;

void main() {
    value = combine(uv, all(lessThan(gl_FragCoord.xy, vec2(1.0))));
}
