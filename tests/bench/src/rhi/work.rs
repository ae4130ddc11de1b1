//! The work that every side does, and the checks of its output.

use std::{
    sync::LazyLock,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};

pub(super) const DRAWS: u32 = 10_000;
/// One pixel for each texture.
pub(super) const TARGET: [u32; 2] = [40, 25];
pub(super) const TEXTURES: u32 = TARGET[0] * TARGET[1];

/// Of the kept draws, in one run.
pub(super) const REPLAYS: u32 = 5;

pub(super) const DISPATCHES: u32 = 2_000;
pub(super) const BUFFERS: u32 = 64;

pub(super) const CHAINS: u32 = 200;
pub(super) const LEVELS: u32 = 8;
pub(super) const CHAIN_SIDE: u32 = 1 << (LEVELS - 1);
pub(super) const COPIES: u32 = CHAINS * (LEVELS - 1);

pub(super) const ROUND_TRIPS: u32 = 100;

pub(super) const UPLOADS: u32 = 32;
pub(super) const UPLOAD_SIDE: u32 = 2048;
pub(super) const UPLOAD_BYTES: usize = 4 * (UPLOAD_SIDE * UPLOAD_SIDE) as usize;

/// An RGBA8 texel that differs from one index to the next, and from one round to the next.
pub(super) fn texel(index: u32, round: u32) -> u32 {
    0xff00_0000 | (round % 256) << 16 | index
}

/// What to upload into texture `index` in a round. Each picture is filled with one word.
pub(super) fn picture(index: u32, round: u32) -> &'static [u32] {
    static PICTURES: LazyLock<[Vec<u32>; 5]> =
        LazyLock::new(|| [1, 2, 3, 4, 5].map(|word| vec![texel(word, word); UPLOAD_BYTES / 4]));
    &PICTURES[(index + round) as usize % PICTURES.len()]
}

pub(super) fn check_texels(found: &[u32], count: u32, round: u32) -> Result<()> {
    ensure!(found.iter().copied().eq((0..count).map(|index| texel(index, round))), "wrong texels");
    Ok(())
}

/// `found` is the last texel of each texture.
pub(super) fn check_uploads(found: &[u32], round: u32) -> Result<()> {
    ensure!(
        found.iter().copied().eq((0..UPLOADS).map(|index| picture(index, round)[0])),
        "wrong uploads"
    );
    Ok(())
}

/// Dispatch `n` reads buffer `n` and writes one more into the next, round a ring. This follows
/// what the first buffer holds.
#[derive(Default)]
pub(super) struct Ring(u32);

impl Ring {
    /// `found` is what the last of `dispatches` wrote.
    pub(super) fn check(&mut self, found: u32, dispatches: u32) -> Result<()> {
        ensure!(found == self.0 + dispatches, "{found} is not {}", self.0 + dispatches);
        self.0 += dispatches / BUFFERS * BUFFERS;
        Ok(())
    }
}

/// How long `work` takes, and its result.
pub(super) fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(Duration, T)> {
    let start = Instant::now();
    let result = work()?;
    Ok((start.elapsed(), result))
}
