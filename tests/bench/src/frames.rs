//! Frame loops whose GPU work takes a set time.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::harness::percentile;

pub(crate) const FRAME: Duration = Duration::from_millis(4);

/// The rounds of the busy shader that make a frame as long as it should be. `frames` times a few.
pub(crate) fn calibrate(mut frames: impl FnMut(u32) -> Result<Vec<Duration>>) -> Result<u32> {
    let mut rounds = 1000;
    // It takes longer to settle while the memory of earlier rows is still being freed.
    for attempt in 1..=30 {
        let scale = FRAME.div_duration_f64(percentile(&frames(rounds)?, 50));
        rounds = (f64::from(rounds) * scale).max(1.0) as u32;
        if attempt >= 4 && (0.95..1.05).contains(&scale) {
            break;
        }
    }
    Ok(rounds)
}

/// Times frames until `frame` has shown `textures` in all, and at least `frames` of them.
pub(crate) fn frame_times(
    textures: usize,
    frames: usize,
    mut frame: impl FnMut() -> Result<usize>,
) -> Result<Vec<Duration>> {
    let mut times = Vec::new();
    let mut shown = 0;
    let start = Instant::now();
    // The first two frames do not wait for the GPU.
    while shown < textures || times.len() < frames.max(1) + 2 {
        ensure!(start.elapsed().as_secs() < 120, "only {shown} of {textures} textures arrived");
        let began = Instant::now();
        shown += frame()?;
        times.push(began.elapsed());
    }
    Ok(times.split_off(2))
}
