#version 450

// BC1: one line of four steps. A block with alpha below a half has three, and a code for "invisible".

#include "strip.glsl"

layout(set = 0, binding = 1) writeonly buffer Blocks { uvec2 blocks[]; };

#define CHANNELS 3
#define PASSES 3
// The last step: 3 or 2.
#define Precision float
#include "line.glsl"

const vec3 TOP = vec3(31, 63, 31);
const uvec3 DROPPED_BITS = uvec3(3, 2, 3);

void quantize(inout vec3 a, inout vec3 b, vec3 channels, float last) {
    a = clamp(a * TOP / 255.0, vec3(0), TOP);
    b = clamp(b * TOP / 255.0, vec3(0), TOP);
    // Ends that would meet are set apart, so that step 1 comes nearer than either could.
    vec3 in_steps = round((a + b) / 2.0 * last);
    a = round(a);
    b = round(b);
    if (a == b) {
        a = round(in_steps / last);
        b = in_steps - (last - 1.0) * a;
    }
    const vec3 EXPANSION = vec3(8.25, 4.0625, 8.25);
    a = floor(a * EXPANSION);
    b = floor(b * EXPANSION);
}

uint pack_565(vec3 end) {
    uvec3 code = uvec3(end) >> DROPPED_BITS;
    return code.r << 11 | code.g << 5 | code.b;
}

void main() {
    if (gl_GlobalInvocationID.x >= block_count) {
        return;
    }
    origin = vec3(0);
    uint visible = 0;
    [[unroll]] for (uint y = 0; y < 4; y++) {
        uvec4 row = read_row(y);
        [[unroll]] for (uint x = 0; x < 4; x++) {
            texels[y * 4 + x] = bytes_of(row[x]).rgb;
            visible |= row[x] >> 31 << y * 4 + x;
        }
    }
    bool opaque = visible == ALL_TEXELS;
    uint last = opaque ? 3 : 2;
    Line line = fit_line(max(visible, 1), vec3(1), float(last), float(last));

    // The order of the ends tells a decoder which kind of block it is.
    uvec2 ends = uvec2(pack_565(line.a), pack_565(line.b));
    bool reversed = opaque ? ends.x < ends.y : ends.x > ends.y;
    ends = reversed ? ends.yx : ends;
    // The code of each step, in two bits. Equal ends make a block of three steps, all alike.
    uint codes = ends.x == ends.y ? 0 : opaque ? 0x78 : 0x18;
    uint indices = 0;
    [[unroll]] for (uint i = 0; i < 16; i++) {
        uint position = reversed ? last - step_of(line, i) : step_of(line, i);
        indices |= (has(visible, i) ? codes >> 2 * position & 3u : 3) << 2 * i;
    }
    blocks[gl_GlobalInvocationID.x] = uvec2(ends.x | ends.y << 16, indices);
}
