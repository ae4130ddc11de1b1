#version 450
#include "entries.glsl"
// As entry_read.frag, and the first pixel also writes an entry.
layout(location = 0) out uint word;

void main() {
    if (uint(gl_FragCoord.x) % stride != first) discard;
    word = checksum() + add;
    if (ivec2(gl_FragCoord.xy) == ivec2(0)) store(word);
}
