#version 450

// Turns what shaders have drawn into the records of gfx/debug/src/record.rs, sorted by bucket, and
// the arguments that draw them.

#include "digits.glsl"

layout(local_size_x = 128) in;

// A bucket is a layer (tested, dimmed, on top, screen) times KINDS, plus a kind.
const uint LINE = 0, SPHERE = 1, BOX = 2, ARROW = 3, DOT = 4, NUMBER = 5, KINDS = 6;
const uint SCREEN = 3;
const uint BUCKETS = 4 * KINDS;

// Room is counted in 64 bytes. A shape takes one, and a number six, which holds LONGEST glyphs.
struct Call {
    // Four vectors. For numbers: the place, four values, their type and how many there are.
    uint data[12];
    uint color;
    float width;
    // One more than the bucket, or 0 where there is no call.
    uint bucket;
    // The room that other calls of its bucket took before it.
    uint rank;
};

// What draw.glsl and draw.slang write.
layout(set = 0, binding = 0, std430) buffer Calls {
    uint dropped;
    uint used;
    uint bucket_rooms[30];
    Call calls[];
};

// Two elements of indirect arguments for each bucket, and then the records.
layout(set = 0, binding = 1, std430) writeonly buffer Records {
    uvec4 records[];
};

// `Constants` in gfx/debug/src/render/collect.rs.
layout(push_constant) uniform Constants {
    // `index_and_size` for each character of digits.glsl.
    uint glyphs[18];
    float advance;
    // Of a centred label, and of one that hangs from its place.
    float baselines[2];
    // In the top byte.
    uint channel;
    // Where the indices of the sphere, the box and the arrow start and end.
    uint outlines[6];
};

uint first_room(uint bucket) {
    uint room = BUCKETS / 2;
    for (uint before = 0; before < bucket; before++) room += bucket_rooms[before];
    return room;
}

void write_arguments(uint bucket) {
    uint kind = bucket % KINDS, first = first_room(bucket), room = bucket_rooms[bucket];
    if (kind >= SPHERE && kind <= ARROW) {
        uint start = outlines[2 * (kind - SPHERE)], end = outlines[2 * (kind - SPHERE) + 1];
        records[2 * bucket] = uvec4(end - start, room, start, 0);
        records[2 * bucket + 1] = uvec4(first);
    } else {
        records[2 * bucket] = uvec4(4, kind == NUMBER ? 2 * room : room, 0, 2 * first);
    }
}

void write_instance(uint at, mat4x3 frame, float radius, float extent, uint color, uint stroke) {
    records[at] = floatBitsToUint(vec4(frame[0], radius));
    records[at + 1] = floatBitsToUint(vec4(frame[1], extent));
    records[at + 2] = uvec4(floatBitsToUint(frame[2]), color);
    records[at + 3] = uvec4(floatBitsToUint(frame[3]), stroke);
}

void write_arrow(uint at, vec3 from, vec3 to, uint color, uint stroke) {
    float size = distance(from, to);
    vec3 y = size > 0.0 ? (to - from) / size : vec3(0, 1, 0);
    vec3 z = normalize(cross(abs(y.x) < 0.9 ? vec3(1, 0, 0) : vec3(0, -1, 0), y));
    write_instance(at, mat4x3(cross(y, z), y, z, from), size / 5.0, size, color, stroke);
}

void write_numbers(uint at, Call call, bool centred) {
    uint count = min(call.data[8], 4);
    for (uint i = 0; i < count; i++) {
        if (i > 0) put(SPACE);
        uint bits = call.data[3 + i];
        switch (call.data[7]) {
            case 0: put_float(bits); break;
            case 1: put_int(int(bits)); break;
            default: put_digits(bits, 0);
        }
    }
    uint end = at + 2 * LONGEST * count;
    vec2 start = centred
        ? vec2(-floor(0.5 * advance * float(text_length) + 0.5), baselines[0])
        : vec2(0.0, baselines[1]);
    const uint HALO = 1;
    for (uint i = 0; i < text_length; i++) {
        if (text[i] == SPACE) continue;
        vec2 offset = start + vec2(float(i) * advance, 0.0);
        records[at++] = uvec4(call.data[0], call.data[1], call.data[2], call.color);
        records[at++] = uvec4(floatBitsToUint(offset), glyphs[text[i]], channel | HALO);
    }
    // Glyphs at NaN are skipped.
    for (; at < end; at++) records[at] = uvec4(0x7fc00000);
}

void main() {
    uint slot = gl_GlobalInvocationID.x;
    if (slot < BUCKETS) write_arguments(slot);
    if (slot >= min(used, calls.length()) || calls[slot].bucket == 0) return;
    Call call = calls[slot];
    calls[slot].bucket = 0;

    uint bucket = min(call.bucket, BUCKETS) - 1;
    uint first = 4 * first_room(bucket);
    uint at = first + 4 * call.rank;
    uint stroke = channel | (call.width > 0.0 ? uint(min(call.width * 16.0 + 0.5, 1023.0)) : 0);
    mat4x3 vectors;
    for (int i = 0; i < 12; i++) vectors[i / 3][i % 3] = uintBitsToFloat(call.data[i]);
    switch (bucket % KINDS) {
        case LINE:
        case DOT:
            at = first + 2 * call.rank;
            records[at] = uvec4(call.data[0], call.data[1], call.data[2], call.color);
            records[at + 1] = uvec4(call.data[3], call.data[4], call.data[5], stroke);
            break;
        case SPHERE:
            mat4x3 upright = mat4x3(vec3(1, 0, 0), vec3(0, 1, 0), vec3(0, 0, 1), vectors[0]);
            write_instance(at, upright, vectors[1].x, 0.0, call.color, stroke);
            break;
        case BOX:
            mat4x3 frame = mat4x3(vectors[1], vectors[2], vectors[3], vectors[0]);
            write_instance(at, frame, 1.0, 0.0, call.color, stroke);
            break;
        case ARROW:
            write_arrow(at, vectors[0], vectors[1], call.color, stroke);
            break;
        case NUMBER:
            write_numbers(at, call, bucket / KINDS != SCREEN);
    }
}
