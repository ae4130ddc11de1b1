//! Cutting a texture into parts that each fit a share of the staging memory.

use std::ops::Range;

use kelson_rhi::Block;

/// One copy command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Piece {
    pub(super) mip: u32,
    pub(super) layers: Range<u32>,
    /// Offset and extent in texels, unless the layers are copied whole.
    pub(super) region: Option<([u32; 3], [u32; 3])>,
    /// Where it lies in its level's bytes.
    pub(super) bytes: Range<usize>,
    /// Where it lies in its part's staging memory.
    pub(super) staged_at: usize,
}

/// The copies of one submission.
#[derive(Debug, Default)]
pub(super) struct Part {
    pub(super) pieces: Vec<Piece>,
    pub(super) len: usize,
}

/// Packs the levels, of these extents, into parts of at most `most` bytes. A level is cut between
/// layers if that is enough, else between slices, else between rows of blocks. A row is never cut.
pub(super) fn plan(
    block: Block,
    extents: impl Iterator<Item = [u32; 3]>,
    layers: u32,
    most: usize,
) -> Vec<Part> {
    let mut parts: Vec<Part> = Vec::new();
    for (mip, extent) in (0..).zip(extents) {
        let mut start = 0;
        cut(block, extent, layers, most, |layers, region| {
            let size = block.size_of(region.map_or(extent, |(_, extent)| extent)) as usize;
            let len = size * layers.len();
            let next = |part: &Part| part.len.next_multiple_of(block.copy_alignment() as usize);
            if parts.last().is_none_or(|part| next(part) + len > most) {
                parts.push(Part::default());
            }
            let part = parts.last_mut().expect("one was just made");
            let staged_at = next(part);
            part.pieces.push(Piece { mip, layers, region, bytes: start..start + len, staged_at });
            part.len = staged_at + len;
            start += len;
        });
    }
    parts
}

/// Gives the pieces of one level, in the order of its bytes.
fn cut(
    block: Block,
    [width, height, depth]: [u32; 3],
    layers: u32,
    most: usize,
    mut piece: impl FnMut(Range<u32>, Option<([u32; 3], [u32; 3])>),
) {
    let fitting = |extent| (most as u64 / block.size_of(extent)).min(1 << 24) as u32;
    let runs = |len: u32, step: u32| {
        (0..len).step_by(step as usize).map(move |start| start..(start + step).min(len))
    };
    if let whole @ 1.. = fitting([width, height, depth]) {
        return runs(layers, whole).for_each(|layers| piece(layers, None));
    }
    let slices = fitting([width, height, 1]).max(1);
    let rows = (fitting([width, 1, 1]).max(1) * block.height).min(height);
    for layer in 0..layers {
        for z in runs(depth, slices) {
            for y in runs(height, rows) {
                let extent = [width, y.end - y.start, z.end - z.start];
                piece(layer..layer + 1, Some(([0, y.start, z.start], extent)));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use kelson_rhi::vk::Format;

    use super::*;

    #[test]
    fn parts_cover_every_byte_once_aligned_and_within_their_bound() {
        let mut rng = fastrand::Rng::with_seed(1);
        let formats = [Format::R8_UNORM, Format::R8G8B8_UNORM, Format::BC1_RGB_SRGB_BLOCK];
        for _ in 0..2000 {
            let block = Block::of(formats[rng.usize(..3)]).unwrap();
            let (depth, layers) = if rng.bool() { (rng.u32(1..6), 1) } else { (1, rng.u32(1..8)) };
            let base = [rng.u32(1..70), rng.u32(1..70), depth];
            let extents: Vec<_> = (0..4).map(|mip| base.map(|n| (n >> mip).max(1))).collect();
            let most = 1 << rng.u32(..17);
            let mut covered = [0; 4];
            for part in plan(block, extents.iter().copied(), layers, most) {
                assert!(part.len <= most.max(block.size_of([base[0], 1, 1]) as usize));
                let mut staged = 0;
                for Piece { mip, layers, region, bytes, staged_at } in part.pieces {
                    let [width, height, _] = extents[mip as usize];
                    let [_, y, z] = region.map_or([0; 3], |(offset, _)| offset);
                    let before = block.size_of(extents[mip as usize]) * u64::from(layers.start)
                        + block.size_of([width, height, z])
                        + block.size_of([width, y, 1]);
                    assert_eq!([bytes.start, before as usize], [covered[mip as usize]; 2]);
                    assert!(staged_at >= staged && y.is_multiple_of(block.height));
                    assert!(staged_at.is_multiple_of(block.copy_alignment() as usize));
                    (covered[mip as usize], staged) = (bytes.end, staged_at + bytes.len());
                }
                assert_eq!(staged, part.len);
            }
            for (extent, covered) in extents.into_iter().zip(covered) {
                assert_eq!(block.size_of(extent) * u64::from(layers), covered as u64);
            }
        }
    }
}
