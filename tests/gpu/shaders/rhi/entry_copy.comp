#version 450
#include "entries.glsl"
// From one entry to another.
layout(local_size_x = 1) in;

void main() {
    store(checksum() + add);
}
