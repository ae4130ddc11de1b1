// BC7. Each candidate is a mode with a partition or a rotation, and the one with the least error wins.
//
// | Mode | Lines | Bits of an end | Bits of a step | Suits |
// | 6 | One, with alpha | 7 + 1 | 4 | Smooth blocks |
// | 5 | One channel apart from the others | 7 and 8 | 2 | A channel that goes its own way |
// | 4 | The same | 5 and 6 | 2 and 3 | The same, with more contrast |
// | 1 | Two, opaque | 6 + 1 shared | 3 | Edges |
// | 3 | Two, opaque | 7 + 1 | 2 | Faint edges |
// | 7 | Two, with alpha | 5 + 1 | 2 | Edges with alpha |
//
// Modes 0 and 2, with three lines, seldom win and cost as much to search as all the others.
// Define CHANNELS as 3 for a picture that is opaque, and as 4 otherwise.

#include "strip.glsl"

layout(set = 0, binding = 1) writeonly buffer Blocks { uvec4 blocks[]; };

// What decides the lowest bit of an end, which all its channels share in some modes.
const uint NO_PARITY = 0;
const uint PARITY_OF_END = 1;
const uint PARITY_OF_LINE = 2;
// These keep an alpha of 0 or 255 exact.
const uint EVEN = 3;
const uint ODD = 4;

struct Precision {
    // With the parity bit.
    uint bits;
    uint parity;
};

#define PASSES 2
#include "line.glsl"
#include "partitions.glsl"

// A decoder repeats the top bits of a code below it.
Color expand(Color code, uint bits) {
    return floor(code * (float((1u << bits) + 1) * 256.0 / float(1u << 2 * bits)));
}

// The nearest value whose code is `parity` more than a multiple of `stride`.
Color nearest(Color value, uint bits, float stride, float parity) {
    float top = float((1u << bits) - 1);
    Color multiple = round((value * (top / 255.0) - parity) / stride);
    return expand(clamp(multiple * stride, 0.0, top + 1.0 - stride) + parity, bits);
}

void quantize(inout Color a, inout Color b, Color channels, Precision ends) {
    float stride = ends.parity == NO_PARITY ? 1.0 : 2.0;
    Color even_a = nearest(a, ends.bits, stride, 0.0);
    Color even_b = nearest(b, ends.bits, stride, 0.0);
    Color odd_a = nearest(a, ends.bits, stride, stride - 1.0);
    Color odd_b = nearest(b, ends.bits, stride, stride - 1.0);
    // The difference of the two squared errors.
    vec2 odd_gains = vec2(
        dot((even_a - odd_a) * channels, even_a + odd_a - 2.0 * a),
        dot((even_b - odd_b) * channels, even_b + odd_b - 2.0 * b)
    );
    if (ends.parity == PARITY_OF_LINE) {
        odd_gains += odd_gains.yx;
    } else if (ends.parity >= EVEN) {
        odd_gains = vec2(ends.parity == ODD);
    }
    a = odd_gains.x > 0.0 ? odd_a : even_a;
    b = odd_gains.y > 0.0 ? odd_b : even_b;
}

struct Candidate {
    uint mode;
    // The partition, or in modes 4 and 5 the channel that is apart.
    uint shape;
    // In mode 4: the channel that is apart has the coarser steps.
    bool swapped;
};

bool has_partition(uint mode) {
    return mode == 1 || mode == 3 || mode == 7;
}

bool has_rotation(uint mode) {
    return mode == 4 || mode == 5;
}

// These tables have a hexadecimal digit for each mode, and mode 0 is the last.
uint digit(uint table, uint mode) {
    return table >> 4 * mode & 15u;
}

uint end_bits(uint mode, uint line) {
    return digit(line == 0 ? 0x68758070u : 0x68868070u, mode);
}

uint step_bits(Candidate candidate, uint line) {
    return digit((line == 0) != candidate.swapped ? 0x24222030u : 0x24232030u, candidate.mode);
}

Color channel(uint index) {
    return Color(equal(uvec4(0, 1, 2, 3), uvec4(index)));
}

// The candidate of mode 4 for the channel that is best off with a line of its own.
Candidate choose_rotation(Products scatter) {
    Candidate best = Candidate(4, 0, false);
    float least = 1e30;
    [[unroll]] for (uint index = 0; index < CHANNELS; index++) {
        vec2 others = along_and_across(only(scatter, 1.0 - channel(index)));
        float own = scatter.own[index];
        float estimate = others.y + dot(vec2(min(own, others.x), max(own, others.x)), STEP_ERROR);
        if (estimate < least) {
            least = estimate;
            best = Candidate(4, index, others.x > own);
        }
    }
    return best;
}

uvec4 with_alpha(Color end) {
#if CHANNELS == 3
    return uvec4(end, 255);
#else
    return uvec4(end);
#endif
}

// Puts the channel that is apart in the place of alpha, as modes 4 and 5 store it.
uvec4 rotate(uvec4 others, uvec4 own, uint apart) {
    bvec4 is_apart = equal(uvec4(0, 1, 2, 3), uvec4(apart));
    uvec4 alone = mix(uvec4(0), own, is_apart);
    return uvec4(mix(others.rgb, others.aaa, is_apart.rgb), alone.r | alone.g | alone.b | alone.a);
}

void put_block(Candidate candidate, Line first, Line second) {
    uint mode = candidate.mode;
    uint split = has_partition(mode) ? PARTITIONS[candidate.shape] : 0;
    uvec2 steps = uvec2(step_bits(candidate, 0), step_bits(candidate, 1));
    anchor_line(first, 0, (1u << steps.x) - 1);
    anchor_line(second, split >> 16, (1u << steps.y) - 1);
    uvec4 ends[4] = uvec4[](
        with_alpha(first.a), with_alpha(first.b), with_alpha(second.a), with_alpha(second.b)
    );

    put(1u << mode, mode + 1);
    if (has_rotation(mode)) {
        put(candidate.shape + 1, 2);
        put(uint(candidate.swapped), mode == 4 ? 1 : 0);
        ends[0] = rotate(ends[0], ends[2], candidate.shape);
        ends[1] = rotate(ends[1], ends[3], candidate.shape);
    } else if (has_partition(mode)) {
        put(candidate.shape, 6);
    }
    uint color_bits = digit(0x57757060u, mode);
    uint alpha_bits = digit(0x57860000u, mode);
    [[unroll]] for (uint c = 0; c < 4; c++) {
        uint bits = c < 3 ? color_bits : alpha_bits;
        [[unroll]] for (uint end = 0; end < 4; end++) {
            put(ends[end][c] >> 8 - bits, end < 2 || has_partition(mode) ? bits : 0);
        }
    }
    // Which ends have a parity bit stored.
    uint parities = digit(0xf300f050u, mode);
    [[unroll]] for (uint end = 0; end < 4; end++) {
        put(ends[end].r >> 7 - color_bits, parities >> end & 1u);
    }

    if (has_rotation(mode)) {
        // The steps of two bits come first.
        put_steps(candidate.swapped ? second : first, first, 0, 2);
        first = candidate.swapped ? first : second;
        steps.x = max(steps.x, steps.y);
    }
    put_steps(first, second, split, steps.x);
}

// In mode 5, step 1 between these ends is exactly `color`, whatever that is.
Line exact_line(Color color) {
    Color code = floor(color / 2.0);
    Color a = expand(code, 7);
    return Line(a, expand(code + color - a, 7), uvec2(0x11111111u), 0.0);
}

// A block with no more error than this is not worth the search for a partition.
const float GOOD_ENOUGH = 6.0;

void main() {
    if (gl_GlobalInvocationID.x >= block_count) {
        return;
    }
    origin = Color(0);
    uint in_all = 0xffffffffu;
    uint in_any = 0;
    [[unroll]] for (uint y = 0; y < 4; y++) {
        uvec4 row = read_row(y);
        [[unroll]] for (uint x = 0; x < 4; x++) {
            texels[y * 4 + x] = Color(bytes_of(row[x]));
            in_all &= row[x];
            in_any |= row[x];
        }
    }
    bool opaque = CHANNELS == 3 || in_all >> 24 == 255;
    uint alpha_parity = opaque ? ODD : in_any >> 24 == 0 ? EVEN : PARITY_OF_END;

    Candidate best = Candidate(5, 3, false);
    Line best_first = exact_line(texels[0]);
    Line best_second = Line(texels[0], texels[0], uvec2(0), 0.0);
    float least = in_all == in_any ? 0.0 : 1e30;

    Candidate rotated = choose_rotation(scatter_of(moments_of(ALL_TEXELS), 16.0));
    Shortlist shortlist = Shortlist(0, 0, 0);
    [[dont_unroll]] for (uint attempt = 0; attempt < 6 && least > (attempt < 3 ? 0.0 : GOOD_ENOUGH); attempt++) {
        if (attempt == 3) {
            shortlist = shortlist_partitions(moments_of(ALL_TEXELS), 64);
        }
        Candidate candidate = rotated;
        switch (attempt) {
        case 0: candidate = Candidate(6, 0, false); break;
        case 1: candidate = Candidate(5, rotated.shape, false); break;
        case 3: candidate = Candidate(opaque ? 3 : 7, shortlist.for_2_bits, false); break;
        case 4: candidate = Candidate(opaque ? 1 : 7, shortlist.for_3_bits, false); break;
        case 5: candidate = Candidate(opaque ? 1 : 7, shortlist.next_for_3_bits, false); break;
        }

        uint mode = candidate.mode;
        uint parity = mode == 1 ? PARITY_OF_LINE : mode == 3 ? PARITY_OF_END : alpha_parity;
        Line first = best_first;
        Line second = best_second;
        float error = 0.0;
        [[dont_unroll]] for (uint index = 0; index < (mode == 6 ? 1 : 2) && error < least; index++) {
            uint mask = ALL_TEXELS;
            Color channels = Color(vec4(1, 1, 1, !opaque));
            Precision ends = Precision(end_bits(mode, index), parity);
            if (has_partition(mode)) {
                mask &= index == 0 ? ~PARTITIONS[candidate.shape] : PARTITIONS[candidate.shape];
            } else if (has_rotation(mode)) {
                channels = index == 0 ? 1.0 - channel(candidate.shape) : channel(candidate.shape);
                ends.parity = NO_PARITY;
            }
            second = fit_line(mask, channels, ends, float((1u << step_bits(candidate, index)) - 1));
            first = index == 0 ? second : first;
            error += second.error;
        }
        if (error < least) {
            least = error;
            best = candidate;
            best_first = first;
            best_second = second;
        }
    }
    put_block(best, best_first, best_second);
    blocks[gl_GlobalInvocationID.x] = written;
}
