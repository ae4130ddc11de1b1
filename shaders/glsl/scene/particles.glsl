// What the three passes of a particle step share. `Constants` in gfx/scene/src/particles/step.rs
// mirrors the block.
//
// A step copies the survivors from one pool to the other, in order, and appends the newborn. The
// order never changes, so blended particles do not flicker and every run gives the same picture.

const uint GROUP = 128;
layout(local_size_x = GROUP) in;

// Groups are dispatched in rows, since one axis may hold only 65,535. The last row has spare ones.
uint group_index() {
    return gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x;
}

layout(push_constant) uniform Constants {
    vec3 origin;
    float elapsed;
    vec3 last_origin;
    float radius;
    vec3 velocity;
    float spread;
    // The acceleration at rest, with the wind's pull.
    vec3 force;
    float drag;
    vec2 lifetimes;
    // The age of the first that the rate gives, and the time to the next.
    float first_age;
    float interval;
    // No more than this many are in the old pool.
    uint old_limit;
    uint burst;
    uint births;
    uint serial;
    // The room that it has in the new pool.
    uint capacity;
    uint seed;
    float turbulence;
    // Where its particles start in each pool, which other emitters share. Multiples of GROUP.
    uint old_first;
    uint new_first;
};

struct Header {
    // A VkDrawIndirectCommand.
    uvec4 draw;
    uint count;
    uint survivors;
};

layout(set = 0, binding = 0) readonly buffer OldHeaders { Header old[]; };
// Age and lifetime. They lie apart from the motion, so that counting reads little.
layout(set = 0, binding = 1) readonly buffer OldClocks { vec2 old_clocks[]; };

bool survives(uint index, out vec2 clock) {
    uint count = min(old[old_first / GROUP].count, old_limit);
    clock = old_clocks[min(old_first + index, old_clocks.length() - 1)] + vec2(elapsed, 0.0);
    return index < count && clock.x < clock.y;
}

shared uint votes[GROUP / 32];

// How many of the group's invocations below `end` vote yes. All must call it, once.
uint count_votes(bool yes, uint end) {
    uint me = gl_LocalInvocationIndex;
    if (me < GROUP / 32) {
        votes[me] = 0;
    }
    barrier();
    if (yes) {
        atomicOr(votes[me / 32], 1u << (me % 32));
    }
    barrier();
    uint count = 0;
    for (uint word = 0; word * 32 < end; word++) {
        uint bits = end - word * 32;
        count += bitCount(bits < 32 ? votes[word] & ((1u << bits) - 1) : votes[word]);
    }
    return count;
}
