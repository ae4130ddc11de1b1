#version 450

#include "view.glsl"

layout(set = 0, binding = 3) uniform sampler2D depth;

layout(location = 0) in vec2 corner;
layout(location = 1) flat in vec4 tint;
layout(location = 2) flat in vec2 fade;
layout(location = 0) out vec4 color;

void main() {
    float disc = max(1.0 - dot(corner, corner), 0.0);
    float behind = distance_at(gl_FragCoord.xy / view.size, texelFetch(depth, ivec2(gl_FragCoord.xy), 0).r);
    color = min(tint * disc * disc * clamp((behind - fade.x) / fade.y, 0.0, 1.0), 6e4);
}
