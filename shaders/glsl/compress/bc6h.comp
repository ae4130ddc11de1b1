#version 450

// Unsigned BC6H, from a strip of half floats that are finite and not negative.
//
// The format interpolates the bits of half floats, which are close to a logarithm, so errors here are
// relative. Most modes store the first end in full and the others as differences from it: the finer
// the ends, the nearer they must be. For one line and for two, the finest mode that reaches is taken.

#include "strip.glsl"

layout(set = 0, binding = 1) writeonly buffer Blocks { uvec4 blocks[]; };

#define CHANNELS 3
#define PASSES 3
// The bits of an end.
#define Precision uint
#include "line.glsl"
#include "partitions.glsl"

// Four modes with one line and four with two, each from fine to coarse. The specification calls them
// 14, 13, 12, 11 and 1, 6, 2, 10. The coarsest store no differences.
const uint END_BITS[8] = uint[](16, 12, 11, 10, 10, 9, 7, 6);
const uint DIFFERENCE_BITS[8] = uint[](4, 8, 9, 10, 5, 5, 6, 6);

vec3 nearest(vec3 value, uint bits) {
    float size = float(1u << 16 - bits);
    vec3 code = clamp(floor(value / size), 0.0, 65536.0 / size - 1.0);
    // The least and the greatest code stand for the very ends of the range.
    vec3 middle = mix(floor((code + 0.5) * size), vec3(0), equal(code, vec3(0)));
    return mix(middle, vec3(65535), equal(code, vec3(65536.0 / size - 1.0)));
}

void quantize(inout vec3 a, inout vec3 b, vec3 channels, uint bits) {
    a = nearest(a + 0.5, bits);
    b = nearest(b + 0.5, bits);
}

// The fields of a block, by the specification's names.
uvec3 w, x, y, z;

// Sets those, and tells whether the mode can hold them.
bool set_fields(uint mode, Line first, Line second) {
    uint dropped = 16 - END_BITS[mode];
    w = uvec3(first.a) >> dropped;
    x = uvec3(first.b) >> dropped;
    y = uvec3(second.a) >> dropped;
    z = uvec3(second.b) >> dropped;
    if (mode % 4 == 3) {
        return true;
    }
    x -= w;
    y -= w;
    z -= w;
    uint reach = 1u << DIFFERENCE_BITS[mode] - 1;
    return (x + reach | y + reach | z + reach) / (2 * reach) == uvec3(0);
}

void put_one_line(uint mode) {
    put(15 - 4 * mode, 5);
    put(w.r & 1023u | (w.g & 1023u) << 10 | w.b << 20, 30);
    uint high_bits = END_BITS[mode] - 10;
    [[unroll]] for (uint c = 0; c < 3; c++) {
        put(x[c], DIFFERENCE_BITS[mode]);
        put(bitfieldReverse(w[c]) >> 22 - high_bits, high_bits);
    }
}

void put_bit(uint field, uint bit) {
    put(field >> bit, 1);
}

// The format scatters the fields' high bits over whatever room each mode has.
void put_two_lines(uint mode) {
    switch (mode) {
    case 4:
        put(0, 2); put_bit(y.g, 4); put_bit(y.b, 4); put_bit(z.b, 4);
        put(w.r, 10); put(w.g, 10); put(w.b, 10);
        break;
    case 5:
        put(14, 5);
        put(w.r, 9); put_bit(y.b, 4);
        put(w.g, 9); put_bit(y.g, 4);
        put(w.b, 9); put_bit(z.b, 4);
        break;
    case 6:
        put(1, 2); put_bit(y.g, 5); put(z.g >> 4, 2);
        put(w.r, 7); put(z.b, 2); put_bit(y.b, 4);
        put(w.g, 7); put_bit(y.b, 5); put_bit(z.b, 2); put_bit(y.g, 4);
        put(w.b, 7); put_bit(z.b, 3); put_bit(z.b, 5); put_bit(z.b, 4);
        break;
    default:
        put(30, 5);
        put(w.r, 6); put_bit(z.g, 4); put(z.b, 2); put_bit(y.b, 4);
        put(w.g, 6); put_bit(y.g, 5); put_bit(y.b, 5); put_bit(z.b, 2); put_bit(y.g, 4);
        put(w.b, 6); put_bit(z.g, 5); put_bit(z.b, 3); put_bit(z.b, 5); put_bit(z.b, 4);
    }
    // Where differences have five bits, each lends its sixth place.
    bool lends = DIFFERENCE_BITS[mode] == 5;
    put(x.r, 5); put(lends ? z.g >> 4 : x.r >> 5, 1); put(y.g, 4);
    put(x.g, 5); put(lends ? z.b : x.g >> 5, 1); put(z.g, 4);
    put(x.b, 5); put(lends ? z.b >> 1 : x.b >> 5, 1); put(y.b, 4);
    put(y.r, 5); put(lends ? z.b >> 2 : y.r >> 5, 1);
    put(z.r, 5); put(lends ? z.b >> 3 : z.r >> 5, 1);
}

// A decoder multiplies by 31/64 at the end, and drops the fraction.
vec3 unfinish(uvec2 texel) {
    uvec3 halves = uvec3(texel.x, texel.x >> 16, texel.y) & 0x7fffu;
    return vec3((halves * 64 + 30) / 31);
}

void main() {
    if (gl_GlobalInvocationID.x >= block_count) {
        return;
    }
    origin = unfinish(strip[gl_GlobalInvocationID.x * 2].xy);
    [[unroll]] for (uint i = 0; i < 8; i++) {
        uvec4 pair = strip[(i / 2 * block_count + gl_GlobalInvocationID.x) * 2 + i % 2];
        texels[2 * i] = unfinish(pair.xy) - origin;
        texels[2 * i + 1] = unfinish(pair.zw) - origin;
    }
    uint shape = shortlist_partitions(moments_of(ALL_TEXELS), 32).for_3_bits;

    uvec4 best = uvec4(0);
    float least = 1e30;
    // Bit 0 is set once a mode with one line has reached, and bit 1 for two lines.
    uint reached = 0;
    [[dont_unroll]] for (uint mode = 0; mode < 8; mode++) {
        bool has_two = mode >= 4;
        if (has(reached, uint(has_two))) {
            continue;
        }
        uint split = has_two ? PARTITIONS[shape] : 0;
        uint step_bits = has_two ? 3 : 4;
        uint last = (1u << step_bits) - 1;
        Line first = Line(vec3(0), vec3(0), uvec2(0), 0.0);
        Line second = first;
        float error = 0.0;
        [[dont_unroll]] for (uint index = 0; index <= uint(has_two); index++) {
            uint mask = (index == 0 ? ~split : split) & ALL_TEXELS;
            second = fit_line(mask, vec3(1), END_BITS[mode], float(last));
            anchor_line(second, index == 0 ? 0 : split >> 16, last);
            first = index == 0 ? second : first;
            error += second.error;
        }
        if (!set_fields(mode, first, second)) {
            continue;
        }
        reached |= 1u << uint(has_two);
        if (error < least) {
            if (has_two) {
                put_two_lines(mode);
                put(shape, 5);
            } else {
                put_one_line(mode);
            }
            put_steps(first, second, split, step_bits);
            least = error;
            best = written;
        }
    }
    blocks[gl_GlobalInvocationID.x] = best;
}
