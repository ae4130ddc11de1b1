#version 450

// Counts the survivors in each group of the old pool.

#include "particles.glsl"

layout(set = 0, binding = 2) writeonly buffer Groups { uint groups[]; };

void main() {
    vec2 clock;
    bool first = gl_LocalInvocationIndex == 0;
    uint start = group_index() * GROUP;
    uint count = count_votes(survives(start + gl_LocalInvocationIndex, clock), first ? GROUP : 0);
    if (first && start < old_limit) {
        groups[old_first / GROUP + group_index()] = count;
    }
}
