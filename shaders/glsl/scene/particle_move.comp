#version 450

// Moves the survivors into the new pool. The groups after theirs emit.

#include "particles.glsl"
#include "random.glsl"

layout(set = 0, binding = 2) readonly buffer Groups { uint groups[]; };
layout(set = 0, binding = 3) readonly buffer NewHeaders { Header new[]; };
// Position and velocity, as three planes of pairs, so that neighbouring threads touch neighbouring bytes.
layout(set = 0, binding = 4) readonly buffer OldMotion { vec2 old_motion[]; };
layout(set = 0, binding = 5) writeonly buffer NewClocks { vec2 new_clocks[]; };
layout(set = 0, binding = 6) writeonly buffer NewMotion { vec2 new_motion[]; };

// A field without divergence, so that it stirs and never clumps.
vec3 swirl(vec3 p) {
    return sin(p.yzx * 2.3 + 1.7) + 0.6 * cos(p.zxy * 5.1 + p.yzx * 1.9);
}

// Solves dv/dt = force - drag * v exactly, so the path does not depend on the time step.
void advance(uint place, vec3 p, vec3 v, vec2 clock, float t) {
    float x = drag * t;
    // Near 0 the quotients cancel, and their series serve.
    float second = x < 0.1 ? 0.5 - x * (1.0 / 6.0 - x * (1.0 / 24.0 - x / 120.0))
                           : (1.0 - (1.0 - exp(-x)) / x) / x;
    float first = 1.0 - x * second;
    vec3 a = turbulence == 0.0 ? force : force + turbulence * swirl(p);
    p += (v * first + a * second * t) * t;
    v += (a - drag * v) * first * t;
    if (place < capacity) {
        uint to = new_first + place;
        uint plane = new_clocks.length();
        new_clocks[to] = clock;
        new_motion[to] = p.xy;
        new_motion[to + plane] = vec2(p.z, v.x);
        new_motion[to + 2 * plane] = v.yz;
    }
}

vec3 in_ball(vec3 random) {
    float y = random.x * 2.0 - 1.0;
    float angle = random.y * 6.2831853;
    vec2 ring = vec2(cos(angle), sin(angle)) * sqrt(1.0 - y * y);
    return vec3(ring.x, y, ring.y) * pow(random.z, 1.0 / 3.0);
}

void emit(uint birth) {
    float age = birth < burst ? elapsed : max(first_age - float(birth - burst) * interval, 0.0);
    uvec3 dice = uvec3(serial + birth, seed, 0);
    vec3 p = mix(origin, last_origin, elapsed > 0.0 ? age / elapsed : 0.0);
    p += in_ball(random3(dice)) * radius;
    vec3 v = velocity + in_ball(random3(dice + uvec3(0, 0, 1))) * spread;
    float lifetime = lifetimes.x + (lifetimes.y - lifetimes.x) * random3(dice + uvec3(0, 0, 2)).x;
    advance(new[new_first / GROUP].survivors + birth, p, v, vec2(age, lifetime), age);
}

void main() {
    uint index = group_index() * GROUP + gl_LocalInvocationIndex;
    uint old_end = (old_limit + GROUP - 1) / GROUP * GROUP;
    // Loaded before the vote, so that no load waits for another.
    uint plane = old_motion.length() / 3;
    uint from = min(old_first + index, plane - 1);
    vec2 a = old_motion[from], b = old_motion[from + plane], c = old_motion[from + 2 * plane];
    uint first = groups[from / GROUP];
    vec2 clock;
    bool alive = survives(index, clock);
    uint rank = count_votes(alive, gl_LocalInvocationIndex);
    if (alive) {
        advance(first + rank, vec3(a, b.x), vec3(b.y, c), clock, elapsed);
    } else if (index >= old_end && index - old_end < births) {
        emit(index - old_end);
    }
}
