//! Which blocks of ASTC are legal.
//!
//! A device shows any other in magenta. texture2ddecoder 0.1.2 reads outside such a block, and
//! panics.

/// For each range of weights: the plain bits of one, and the bits that 15 share as trits or quints.
const WEIGHTS: [[(u32, u32); 6]; 2] = [
    [(1, 0), (0, 24), (2, 0), (0, 35), (1, 24), (3, 0)],
    [(1, 35), (2, 24), (4, 0), (2, 35), (3, 24), (5, 0)],
];
const VOID_EXTENT: u32 = 0x1fc;

/// Whether a block that covers this many texels avoids all of the illegal encodings.
pub(super) fn is_legal(block: &[u8], [across, down]: [u32; 2]) -> bool {
    let Some(head) = block.first_chunk().copied().map(u32::from_le_bytes) else { return false };
    let bits = |low: u32, count: u32| head >> low & ((1 << count) - 1);
    if bits(0, 9) == VOID_EXTENT {
        return true;
    }

    let a = bits(5, 2);
    let b = bits(7, 2);
    let mut precise = bits(9, 1);
    let mut dual = bits(10, 1);
    let ([width, height], range) = match (bits(0, 2), bits(2, 2)) {
        (0, 0) => return false,
        (0, range) => match (b, a) {
            (0, _) => ([12, a + 2], range),
            (1, _) => ([a + 2, 12], range),
            (2, _) => {
                (precise, dual) = (0, 0);
                ([a + 6, bits(9, 2) + 6], range)
            }
            (_, 0) => ([6, 10], range),
            (_, 1) => ([10, 6], range),
            _ => return false,
        },
        (range, 0) => ([b + 4, a + 2], range),
        (range, 1) => ([b + 8, a + 2], range),
        (range, 2) => ([a + 2, b + 8], range),
        (range, _) if b < 2 => ([a + 2, b + 6], range),
        (range, _) => ([b, a + 2], range),
    };
    let weights = (width * height) << dual;
    let (plain, shared) = WEIGHTS[precise as usize][(2 * range + bits(4, 1) - 2) as usize];
    let weight_bits = weights * plain + (weights * shared).div_ceil(15);

    // A partition has one to four pairs of endpoint values.
    let partitions = bits(11, 2) + 1;
    let (pairs, header_bits) = match (partitions, bits(23, 2)) {
        (1, _) => (bits(15, 2) + 1, 17),
        (_, 0) => (partitions * (bits(27, 2) + 1), 29),
        (_, least) => (partitions * least + bits(25, partitions).count_ones(), 25 + 3 * partitions),
    };
    let least_endpoint_bits = (2 * pairs * 13).div_ceil(5);

    (width <= across && height <= down && weights <= 64 && (24..=96).contains(&weight_bits))
        && (dual == 0 || partitions < 4)
        && pairs <= 9
        && header_bits + least_endpoint_bits + 2 * dual + weight_bits <= 128
}
