#version 450

#include "view.glsl"

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

void main() {
    vec3 direction = ray_direction(uv);
    float disc = 1.0 - smoothstep(0.010, 0.014, distance(direction, view.to_sun));
    color = vec4(sky(direction) + view.sunlight * disc * 20.0 * step(0.0, direction.y), 1.0);
}
