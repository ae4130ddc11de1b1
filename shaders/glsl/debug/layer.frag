#version 450

#include "tiles.glsl"

layout(set = 0, binding = 0, std430) readonly buffer Layer { uvec2 layer[]; };

layout(location = 0) in vec2 within;
layout(location = 1) flat in uint first;

layout(location = 0) out vec4 result;

void main() {
    uvec2 pixel = min(uvec2(within), TILE - 1);
    result = unpack_color(layer[first + pixel.y * TILE + pixel.x]);
}
