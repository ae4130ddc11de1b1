//! How our own cost grows: with threads, live resources, commands, layers and ranges.

use std::{num::NonZero, time::Duration};

use anyhow::{Result, ensure};
use kelson_gfx::rhi::{BufferDesc, Device, ImageDesc, Queue, vk};

use super::{
    Run,
    fixtures::{self, Draws, FORMAT},
    kelson,
    work::{DISPATCHES, DRAWS, texel, timed},
};
use crate::harness::Bench;

pub(super) fn run(bench: &mut Bench, device: &Device) -> Result<()> {
    let count = std::thread::available_parallelism().map_or(1, NonZero::get).min(8);
    let name = format!("threads_{count}");
    if bench.wants(&name) {
        let draws = Draws::new(device)?;
        let case = bench.case(&name, "1 thread").per((DRAWS * PASSES).into()).runs(21);
        let case = case.at_most((1000.0 * 8.0 / 6.5 / count as f64).floor() / 1000.0);
        case.run(threads(device, &draws, count)?, threads(device, &draws, 1)?)?;
    }
    if bench.wants("live_100000") {
        let (many, few) = (Device::builder().build()?, Device::builder().build()?);
        let case = bench.case("live_100000", "1,000 live").runs(201).at_most(1.1);
        case.run(among(&many, 100_000)?, among(&few, 1_000)?)?;
    }
    if bench.wants("commands_20000") {
        let case = bench.case("commands_20000", "2,000").at_most(12.0);
        case.run(
            kelson::dispatch(device, 10 * DISPATCHES)?,
            kelson::dispatch(device, DISPATCHES)?,
        )?;
    }
    if bench.wants("layers_2000") {
        let case = bench.case("layers_2000", "200").runs(21).at_most(12.0);
        case.run(layers(device, 2000)?, layers(device, 200)?)?;
    }
    for (name, later, target) in
        [("ranges_100000", false, 15.0), ("ranges_later_submit", true, 2.0)]
    {
        if bench.wants(name) {
            let case =
                bench.case(name, "10,000 ranges").runs(if later { 101 } else { 5 }).at_most(target);
            case.run(ranges(device, 100_000, later)?, ranges(device, 10_000, later)?)?;
        }
    }
    Ok(())
}

/// Recordings on each thread in one run.
const PASSES: u32 = 8;

/// Each thread records the draws, with the same sets. The time is for one thread's share.
fn threads<'a>(device: &'a Device, draws: &'a Draws, count: usize) -> Result<Run<'a>> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(count).build()?;
    let record = move |_| Ok(kelson::record_draws(device, draws, &draws.target)?.finish()?);
    Ok(Box::new(move || {
        let (time, recordings) =
            timed(|| Ok(pool.broadcast(|_| (0..PASSES).map(record).collect::<Result<Vec<_>>>())))?;
        // One from each thread shows that they are right. Running all would only take long.
        for recordings in recordings {
            device.submit(Queue::Graphics, recordings?.into_iter().take(1))?;
            draws.check(device)?;
        }
        Ok(time / count as u32)
    }))
}

/// A small recording, on a device that has `live` buffers, all of which have been used.
fn among(device: &Device, live: u32) -> Result<Run<'_>> {
    let desc = BufferDesc::new(4, vk::BufferUsageFlags::STORAGE_BUFFER);
    let buffers =
        (0..live).map(|_| device.create_buffer("idle", &desc)).collect::<Result<Vec<_>, _>>()?;
    for buffers in buffers.chunks(1000) {
        fixtures::finish(device, Queue::Graphics, |encoder| {
            Ok(buffers.iter().try_for_each(|b| encoder.fill_buffer(b, 0))?)
        })?;
    }
    let mut run = kelson::dispatch(device, 64)?;
    Ok(Box::new(move || -> Result<Duration> {
        std::hint::black_box(&buffers);
        run()
    }))
}

/// Writes the first layer of an array, and copies each layer into the next.
fn layers(device: &Device, count: u32) -> Result<Run<'_>> {
    let image = device.create_image("array", &ImageDesc::d2(FORMAT, [1, 1]).layers(count))?;
    let mut round = 0;
    Ok(Box::new(move || {
        round += 1;
        let (time, _) = timed(|| {
            let mut encoder = device.encoder(Queue::Graphics)?;
            encoder.write_image(image.layer(0), &[texel(0, round)])?;
            (1..count).try_for_each(|layer| {
                encoder.copy_image(image.layer(layer - 1), image.layer(layer))
            })?;
            Ok(encoder.submit()?)
        })?;
        let found =
            fixtures::finish(device, Queue::Graphics, |encoder| Ok(encoder.read_image(&image)?))?;
        ensure!(found.wait::<u32>()? == vec![texel(0, round); count as usize], "wrong layers");
        Ok(time)
    }))
}

/// Records a write of 16 bytes to each of `count` separate ranges of a buffer, in shuffled order.
/// With `later`, that is done once, and the time is that of one more write and its submit.
fn ranges(device: &Device, count: u64, later: bool) -> Result<Run<'_>> {
    let buffer = device
        .create_buffer("ranges", &BufferDesc::new(32 * count, vk::BufferUsageFlags::empty()))?;
    let mut order = Vec::from_iter(0..count);
    fastrand::Rng::with_seed(1).shuffle(&mut order);
    let mut round = 0;
    Ok(Box::new(move || {
        round += 1;
        let range = |index: u64| buffer.slice(32 * index..32 * index + 16);
        let record = |indices: &[u64]| {
            let mut encoder = device.encoder(Queue::Graphics)?;
            indices.iter().try_for_each(|index| encoder.fill_buffer(range(*index), round))?;
            Ok(encoder.finish()?)
        };
        let one = [order[round as usize]];
        let time = if later && round > 1 {
            timed(|| Ok(device.submit(Queue::Graphics, [record(&one)?])?))?.0
        } else {
            let (time, recording) = timed(|| record(&order))?;
            device.submit(Queue::Graphics, [recording])?;
            time
        };
        let found = fixtures::finish(device, Queue::Graphics, |encoder| {
            Ok(encoder.read_buffer(range(one[0]))?)
        })?;
        ensure!(found.wait::<u32>()? == [round; 4], "wrong words");
        Ok(time)
    }))
}
