//! The frame through the ordinary API.

use anyhow::Result;
use kelson_gfx::rhi::{
    Attachment, BindingSet, Clear, Device, Encoder, Image, PassDesc, Queue, Recording, Transient,
    TransientFrame,
};

use super::{
    Clock, Fixture, Frame, desc, groups, own_images,
    shape::{MATERIALS, Pass, ROUND},
};
use crate::rhi::work::timed;

/// For each pass, its set and the ids of the images in it.
type Sets = Vec<Option<([u64; 3], BindingSet)>>;

/// With `shares`, all targets but the last are transients.
pub(super) fn frames<'a>(
    device: &'a Device,
    fixture: &'a Fixture,
    shares: bool,
) -> Result<Frame<'a>> {
    let own = own_images(device, &fixture.shape)?;
    let mut transients = device.create_transients();
    let mut sets = Sets::new();
    Ok(Box::new(move |round, clock| {
        let stamps = (clock == Clock::Gpu)
            .then(|| Ok::<_, anyhow::Error>([stamp(fixture, 0)?, stamp(fixture, 1)?]));
        let [start, end] = stamps.transpose()?.map_or([None, None], |both| both.map(Some));
        let (time, _) = timed(|| {
            let mut encoder = device.encoder(Queue::Graphics)?;
            record(
                &mut encoder,
                fixture,
                (&own, shares.then(|| transients.frame())),
                &mut sets,
                round,
            )?;
            Ok(device.submit(
                Queue::Graphics,
                [start, Some(encoder.finish()?), end].into_iter().flatten(),
            )?)
        })?;
        fixture.finish(&own[fixture.shape.last()], round, clock, time)
    }))
}

/// A recording of its own, so that the barriers ahead of the frame are timed too.
fn stamp(fixture: &Fixture, which: u32) -> Result<Recording> {
    let mut encoder = fixture.device.encoder(Queue::Graphics)?;
    // SAFETY: each frame is waited for, and the pool outlives them.
    let write = |_: &_, commands| unsafe { fixture.stamp(commands, which) };
    // SAFETY: it reaches none of Kelson's resources.
    unsafe { encoder.raw(&[], write) }?;
    Ok(encoder.finish()?)
}

/// Describes the memory that the transients take in a steady state.
pub(super) fn memory(device: &Device, fixture: &Fixture) -> Result<String> {
    let shape = &fixture.shape;
    let own = own_images(device, shape)?;
    let mut transients = device.create_transients();
    for round in 0..3 {
        let mut encoder = device.encoder(Queue::Graphics)?;
        record(&mut encoder, fixture, (&own, Some(transients.frame())), &mut Sets::new(), round)?;
        encoder.submit()?;
        fixture.finish(&own[shape.last()], round, Clock::Cpu, <_>::default())?;
    }
    let sizes =
        shape.targets[..shape.last()].iter().map(|it| Ok(device.image_footprint(&desc(*it))?.size));
    let sizes = sizes.collect::<Result<Vec<_>>>()?;
    let live = |pass| {
        sizes
            .iter()
            .zip(&shape.lives)
            .filter(|(_, life)| life.contains(&pass))
            .map(|(size, _)| size)
            .sum::<u64>()
    };
    let most = (0..shape.passes.len()).map(live).max().unwrap_or(0);
    let mib = |bytes: u64| bytes as f64 / f64::from(1 << 20);
    Ok(format!(
        "frame: {} passes; its transients take {:.1} MiB, {:.3} of the most that is live at once (target 1.1), and apart {:.1} MiB",
        shape.passes.len(),
        mib(transients.memory_size()),
        transients.memory_size() as f64 / most as f64,
        mib(sizes.iter().sum()),
    ))
}

fn record(
    encoder: &mut Encoder,
    fixture: &Fixture,
    (own, frame): (&[Image], Option<&TransientFrame>),
    sets: &mut Sets,
    round: u32,
) -> Result<()> {
    let shape = &fixture.shape;
    sets.resize(shape.passes.len(), None);
    let mut live = Vec::from_iter(own.iter().map(|_| None::<Transient<'_, Image>>));
    for (index, pass) in shape.passes.iter().enumerate() {
        for target in
            pass.outputs().filter(|it| shape.lives[*it].start == index && *it != shape.last())
        {
            live[target] = frame
                .map(|frame| frame.image("target", &desc(shape.targets[target])))
                .transpose()?;
        }
        let image = |target: usize| live[target].as_deref().unwrap_or(&own[target]);
        if let Pass::Screen { inputs: [a, b], output } | Pass::Compute { inputs: [a, b], output } =
            *pass
        {
            let ids = [a, b, output].map(|target| image(target).id());
            if sets[index].as_ref().is_none_or(|(known, _)| *known != ids) {
                sets[index] = fixture.set(pass, image)?.map(|set| (ids, set));
            }
        }
        match (pass, &sets[index]) {
            (Pass::Draws { color, depth, draws, adds }, _) => {
                let color = match adds {
                    true => Attachment::load(image(*color)),
                    false => Attachment::clear(image(*color), Clear::Unsigned([0; 4])),
                };
                let depth = Attachment::clear(image(*depth), 1.0).transient();
                encoder.render(&PassDesc::new("draws").color(color).depth(depth), |pass| {
                    pass.pipeline(&fixture.draw)?;
                    for draw in draws.clone() {
                        pass.bind(0, &fixture.materials[(draw % MATERIALS) as usize])?;
                        let instance = draw + round * ROUND;
                        pass.draw(0..3, instance..instance + 1)?;
                    }
                    Ok(())
                })?;
            }
            (Pass::Screen { output, .. }, Some((_, set))) => {
                encoder.render(
                    &PassDesc::new("screen").color(Attachment::overwrite(image(*output))),
                    |pass| {
                        pass.pipeline(&fixture.screen)?;
                        pass.bind(0, set)?;
                        pass.draw(0..3, 0..1)
                    },
                )?;
            }
            (Pass::Compute { output, .. }, Some((_, set))) => {
                encoder.dispatch(&fixture.filter, &[set], groups(shape.targets[*output]))?;
            }
            (_, None) => unreachable!("its set was made above"),
        }
        for target in pass.inputs().iter().copied().chain(pass.outputs()) {
            live[target].take_if(|_| shape.lives[target].end == index + 1);
        }
    }
    Ok(())
}
