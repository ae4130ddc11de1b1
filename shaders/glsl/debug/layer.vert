#version 450

// One instance for each tile of the compute rasteriser's layer: a strip of four vertices.

#include "../overlay.glsl"
#include "tiles.glsl"

layout(set = 0, binding = 0, std430) readonly buffer Layer { uvec2 layer[]; };

layout(location = 0) out vec2 within;
layout(location = 1) flat out uint first;

void main() {
    uvec2 counts = tile_counts(viewport);
    uint tile = gl_InstanceIndex;
    first = first_pixel(counts, tile);
    within = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * float(TILE);
    vec2 pixel = vec2(uvec2(tile % counts.x, tile / counts.x) * TILE) + within;
    gl_Position = layer[tile].x != 0 ? vec4(pixel * 2.0 / viewport - 1.0, 0.0, 1.0) : NOWHERE;
}
