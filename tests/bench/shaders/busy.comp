#version 450
// Keeps the GPU busy for a number of rounds.
layout(local_size_x = 64) in;

layout(binding = 0) readonly buffer Rounds { uint rounds; };
layout(binding = 1) buffer Sink { uint sink; };

void main() {
    uint state = gl_GlobalInvocationID.x;
    for (uint round = 0; round < rounds; round++) {
        state = (state ^ (state >> 13)) * 1664525u + round;
    }
    if (state == 1) {
        sink = rounds;
    }
}
