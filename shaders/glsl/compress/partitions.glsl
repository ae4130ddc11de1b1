// The ways in which BC7 may split a block between two lines. BC6H has the first 32.

// The texels of the second line, and in the bits above them the texel that is its anchor.
const uint PARTITIONS[64] = uint[](
    0xfcccc, 0xf8888, 0xfeeee, 0xfecc8, 0xfc880, 0xffeec, 0xffec8, 0xfec80,
    0xfc800, 0xfffec, 0xffe80, 0xfe800, 0xfffe8, 0xfff00, 0xffff0, 0xff000,
    0xff710, 0x2008e, 0x87100, 0x208ce, 0x2008c, 0x87310, 0x83100, 0xf8cce,
    0x2088c, 0x83110, 0x26666, 0x2366c, 0x817e8, 0x80ff0, 0x2718e, 0x2399c,
    0xfaaaa, 0xff0f0, 0x65a5a, 0x833cc, 0x23c3c, 0x855aa, 0xf9696, 0xfa55a,
    0x273ce, 0x813c8, 0x2324c, 0x23bdc, 0x26996, 0xfc33c, 0xf9966, 0x60660,
    0x60272, 0x204e4, 0x64e40, 0x82720, 0xfc936, 0xf936c, 0x239c6, 0x2639c,
    0xf9336, 0xf9cc6, 0xf817e, 0xfe718, 0xfccf0, 0x20fcc, 0x27744, 0xfee22
);

// The share of the scatter along a line that remains as error, with steps of 2 and of 3 bits.
const vec2 STEP_ERROR = vec2(1.0 / 24.0, 1.0 / 96.0);

// The partitions that promise the least error.
struct Shortlist {
    uint for_2_bits;
    uint for_3_bits;
    uint next_for_3_bits;
};

// Judges the first `count` partitions by their moments alone, without fitting a line.
Shortlist shortlist_partitions(Moments whole, uint count) {
    // An estimate's bits order as it does, and their lowest six make room for the partition.
    uvec3 best = uvec3(0xffffffffu);
    [[dont_unroll]] for (uint index = 0; index < count; index++) {
        uint mask = PARTITIONS[index] & ALL_TEXELS;
        mask = bitCount(mask) > 8 ? mask ^ ALL_TEXELS : mask;
        Moments part = NO_MOMENTS;
        // All invocations agree on the mask, so a branch skips the work.
        [[unroll]] for (uint i = 0; i < 16; i++) {
            [[dont_flatten]] if (has(mask, i)) {
                add_texel(part, texels[i]);
            }
        }
        Moments rest = whole;
        rest.sum -= part.sum;
        rest.products.own -= part.products.own;
        rest.products.with_next -= part.products.with_next;
        rest.products.opposite -= part.products.opposite;

        float size = float(bitCount(mask));
        vec2 scatter = along_and_across(scatter_of(part, size))
            + along_and_across(scatter_of(rest, 16.0 - size));
        uvec2 estimates = floatBitsToUint(abs(scatter.x * STEP_ERROR + scatter.y)) & ~63u | index;
        best.z = min(best.z, max(best.y, estimates.y));
        best.xy = min(best.xy, estimates);
    }
    return Shortlist(best.x & 63u, best.y & 63u, best.z & 63u);
}

// Appends the steps of a block whose `split` is an entry of PARTITIONS, or 0 for one line.
void put_steps(Line first, Line second, uint split, uint bits) {
    [[dont_unroll]] for (uint i = 0; i < 16; i++) {
        bool is_anchor = i == 0 || i == split >> 16;
        put(has(split, i) ? step_of(second, i) : step_of(first, i), bits - uint(is_anchor));
    }
}
