#version 450
#include "entries.glsl"
// From a table to every `stride`th pixel.
layout(location = 0) out uint word;

void main() {
    if (uint(gl_FragCoord.x) % stride != first) discard;
    word = checksum() + add;
}
