#version 450

#define DEBUG_DRAW_SET 0
#define DEBUG_DRAW_BINDING 0
#include "debug/draw.glsl"

layout(location = 0) out vec4 result;

void main() {
    debug_point(gl_FragCoord.xy + 40.0, vec4(1.0));
    result = vec4(0.0);
}
