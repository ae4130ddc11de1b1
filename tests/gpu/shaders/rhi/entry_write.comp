#version 450
#include "entries.glsl"
// Writes an entry, and binds no array of textures.
layout(local_size_x = 1) in;

void main() {
    store(add);
}
