//! Our side: the ordinary tracked API, with its checks on.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use kelson_gfx::rhi::{self, Access, Attachment, Device, Encoder, Image, PassDesc, Queue};
use rayon::prelude::*;

use super::{
    Run,
    fixtures::{Chains, Dispatches, Draws, Uploads},
    work::{self, DRAWS, LEVELS, REPLAYS, ROUND_TRIPS, timed},
};

pub(super) fn record_draws(device: &Device, draws: &Draws, target: &Image) -> Result<Encoder> {
    let mut encoder = device.encoder(Queue::Graphics)?;
    draw_into(&mut encoder, draws, target)?;
    Ok(encoder)
}

fn draw_into(encoder: &mut Encoder, draws: &Draws, target: &Image) -> rhi::Result<()> {
    encoder.render(&PassDesc::new("draws").color(Attachment::clear(target, [0.0; 4])), |pass| {
        pass.pipeline(&draws.pipeline)?;
        for (index, set) in (0..DRAWS).zip(draws.sets.iter().cycle()) {
            pass.bind(0, set)?;
            pass.draw(0..3, index..index + 1)?;
        }
        Ok(())
    })
}

/// The time is the mean of some submits. As on the hand-written side, one goes before them.
pub(super) fn replay(device: &Device) -> Result<Run<'_>> {
    let draws = Arc::new(Draws::new(device)?);
    let own = draws.clone();
    let kept = device
        .keep_recording(Queue::Graphics, move |encoder| draw_into(encoder, &own, &own.target))?;
    Ok(Box::new(move || {
        let mut fence = kept.submit()?;
        let mut total = Duration::ZERO;
        for _ in 0..REPLAYS {
            fence.wait()?;
            let time;
            (time, fence) = timed(|| Ok(kept.submit()?))?;
            total += time;
        }
        draws.check(device).map(|()| total / REPLAYS)
    }))
}

pub(super) fn draw(device: &Device) -> Result<Run<'_>> {
    let draws = Draws::new(device)?;
    Ok(Box::new(move || {
        let (time, _) = timed(|| Ok(record_draws(device, &draws, &draws.target)?.submit()?))?;
        draws.check(device).map(|()| time)
    }))
}

pub(super) fn dispatch(device: &Device, count: u32) -> Result<Run<'_>> {
    let mut work = Dispatches::new(device)?;
    Ok(Box::new(move || {
        let (time, _) = timed(|| {
            let mut encoder = device.encoder(Queue::Graphics)?;
            for set in work.sets.iter().cycle().take(count as usize) {
                encoder.dispatch(&work.pipeline, &[set], [1; 3])?;
            }
            Ok(encoder.submit()?)
        })?;
        work.check(device, count).map(|()| time)
    }))
}

pub(super) fn mips(device: &Device) -> Result<Run<'_>> {
    let mut chains = Chains::new(device)?;
    Ok(Box::new(move || {
        chains.seed(device)?;
        let (time, _) = timed(|| {
            let mut encoder = device.encoder(Queue::Graphics)?;
            for mip in 1..LEVELS {
                for image in &chains.images {
                    encoder.transition(image.mip(mip - 1), Access::TRANSFER_READ)?;
                }
                for image in &chains.images {
                    encoder.copy_image(
                        image.mip(mip - 1).region([0; 3], image.extent(mip)),
                        image.mip(mip),
                    )?;
                }
            }
            Ok(encoder.submit()?)
        })?;
        chains.check(device).map(|()| time)
    }))
}

pub(super) fn round_trip(device: &Device) -> Result<Run<'_>> {
    let once = || {
        let mut encoder = device.encoder(Queue::Graphics)?;
        // SAFETY: it records nothing. Without it, Kelson would submit no command buffer at all.
        unsafe { encoder.raw(&[], |_, _| ()) }?;
        Ok(encoder.submit()?.wait()?)
    };
    Ok(Box::new(move || Ok(timed(|| (0..ROUND_TRIPS).try_for_each(|_| once()))?.0)))
}

pub(super) fn upload(device: &Device) -> Result<Run<'_>> {
    let mut uploads = Uploads::new(device)?;
    // The peers make their staging buffers beforehand too.
    let staging = uploads.images.iter().map(|_| device.staging(work::UPLOAD_BYTES));
    drop(staging.collect::<Result<Vec<_>, _>>()?);
    Ok(Box::new(move || {
        let upload = |(index, image)| {
            let mut encoder = device.encoder(Queue::Upload)?;
            encoder.write_image(image, work::picture(index as u32, uploads.round))?;
            encoder.submit()
        };
        let (time, ()) = timed(|| {
            let fences: Result<Vec<_>, _> =
                uploads.images.par_iter().enumerate().map(upload).collect();
            Ok(fences?.iter().try_for_each(|fence| fence.wait())?)
        })?;
        uploads.check(device).map(|()| time)
    }))
}
