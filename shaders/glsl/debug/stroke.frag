#version 450

#include "../overlay.glsl"
#include "coverage.glsl"

layout(constant_id = 0) const bool NATIVE = false;
layout(constant_id = 1) const bool JOINED = false;

layout(location = 0) in vec2 place;
layout(location = 1) flat in vec4 ink;
layout(location = 2) flat in vec4 ends;
layout(location = 3) flat in vec4 neighbours;
layout(location = 4) flat in uint style;

layout(location = 0) out vec4 result;

void main() {
    // The exact centre, whatever the rasteriser has rounded.
    vec2 pixel = floor(place) + 0.5 - viewport * 0.5;
    float covered = NATIVE
        ? dash_coverage(pixel, ends, style)
        : coverage(pixel, ends, JOINED, neighbours, style);
    result = ink * covered;
}
