//! The force debugger against itself at a tenth of the size, and against doing nothing.

use std::hint::black_box;

use anyhow::{Result, ensure};
use kelson_gfx::glam::Vec3;
use kelson_gfx::overlay::{BodyId, ForceDebugger};

use crate::harness::{Bench, time};

const BODIES: u64 = 10_000;
const FORCES_EACH: u64 = 10;

/// One force on each body in turn, as generators give them.
#[inline(never)]
fn record(debugger: &mut ForceDebugger, bodies: u64) {
    let mut step = debugger.step();
    for round in 0..FORCES_EACH {
        for body in 0..black_box(bodies) {
            let center = Vec3::splat(body as f32);
            step.body(BodyId(body), center).force_at("wind", Vec3::X * round as f32, center + 1.0);
            black_box(&mut step);
        }
    }
}

#[inline(never)]
fn empty_loop(bodies: u64) {
    for _ in 0..FORCES_EACH {
        (0..black_box(bodies)).for_each(|body| _ = black_box(body));
    }
}

pub(super) fn run(bench: &mut Bench) -> Result<()> {
    let [mut large, mut small, mut disabled] = [true, true, false].map(|enabled| {
        let mut debugger = ForceDebugger::new();
        debugger.set_enabled(enabled);
        // Each of its two logs grows once.
        (0..2).for_each(|_| record(&mut debugger, BODIES));
        debugger
    });
    bench.case("forces_100k", "forces_10k").runs(101).at_most(12.0).run(
        || Ok(time(|| record(&mut large, BODIES))),
        || Ok(time(|| record(&mut small, BODIES / 10))),
    )?;
    ensure!(large.report().force_count as u64 == BODIES * FORCES_EACH, "forces were lost");
    bench
        .case("forces_disabled", "empty_loop")
        .per(BODIES * FORCES_EACH)
        .runs(101)
        .run(|| Ok(time(|| record(&mut disabled, BODIES))), || Ok(time(|| empty_loop(BODIES))))
}
