#version 450
// Counts its fragments, and keeps the greatest coordinates.
layout(binding = 0) buffer Counts { uint fragments, right, bottom; };

void main() {
    atomicAdd(fragments, 1);
    atomicMax(right, uint(gl_FragCoord.x));
    atomicMax(bottom, uint(gl_FragCoord.y));
}
