#version 450

// One workgroup turns each group's count into its place in the new pool, and writes the draw.

#include "particles.glsl"

layout(set = 0, binding = 2) buffer Groups { uint groups[]; };
layout(set = 0, binding = 3) writeonly buffer NewHeaders { Header new[]; };

shared uint sums[GROUP];

void main() {
    uint me = gl_LocalInvocationIndex;
    uint total = (old_limit + GROUP - 1) / GROUP;
    uint share = (total + GROUP - 1) / GROUP;
    uint start = old_first / GROUP + me * share;
    uint end = min(start + share, old_first / GROUP + total);
    uint own = 0;
    for (uint group = start; group < end; group++) {
        own += groups[group];
    }
    uint sum = own;
    for (uint reach = 1; reach < GROUP; reach *= 2) {
        sums[me] = sum;
        barrier();
        sum += me >= reach ? sums[me - reach] : 0;
        barrier();
    }
    uint place = sum - own;
    for (uint group = start; group < end; group++) {
        uint count = groups[group];
        groups[group] = place;
        place += count;
    }
    if (me == GROUP - 1) {
        uint count = min(sum + births, capacity);
        new[new_first / GROUP] = Header(uvec4(count * 6, 1, new_first * 6, 0), count, sum);
    }
}
