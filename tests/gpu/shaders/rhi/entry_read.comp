#version 450
#include "entries.glsl"
// From a table to a bound buffer.
layout(local_size_x = 1) in;
layout(binding = 0) buffer To { uint to[]; };

void main() {
    uint value = checksum() + add;
    for (int i = 0; i < to.length(); i++) to[i] = value + i;
}
