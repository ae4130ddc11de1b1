//! The commands that name their resources: how each is chosen, recorded and modelled.

use std::{iter::repeat, ops::Range};

use fastrand::Rng;
use kelson_rhi::{
    Access, Attachment, Binding, Clear, Device, Encoder, Part, PassDesc, Queue, Readback, Result,
    vk::QueueFlags,
};

use super::world::*;
use crate::rhi::kit::{copies_arrays, words};

#[derive(Clone, Debug)]
pub(super) enum Step {
    Write(Place, u32),
    Fill(Place, u32),
    Copy { from: Place, to: Place },
    Mix { from: Place, to: Place, add: u32 },
    Bump(Place, u32),
    Fetch { from: Place, to: Place },
    Draw { from: Place, uniform: Place, to: Place, load: bool },
    Read(Place),
    Transition(Place, usize),
    HandOver(Place, Queue, usize),
}

const ACCESSES: [Access; 6] = [
    Access::TRANSFER_READ,
    Access::TRANSFER_WRITE,
    Access::ANY,
    Access::SAMPLED,
    Access::STORAGE_READ,
    Access::STORAGE_WRITE,
];

fn range(rng: &mut Rng, len: u32) -> Range<u32> {
    let start = rng.u32(..len);
    if rng.u8(..3) == 0 { 0..len } else { start..rng.u32(start + 1..=len) }
}

/// `len` words, which start where any device can bind them.
pub(super) fn aligned(rng: &mut Rng, buffer: usize, len: usize) -> Place {
    let start = 64 * rng.u32(..WORDS / 64);
    Place::Words(buffer, start..start + len as u32)
}

pub(super) fn texels(rng: &mut Rng, image: usize) -> Place {
    Place::Texels { image, mips: range(rng, MIPS), layers: range(rng, LAYERS[image]) }
}

pub(super) fn one_mip(rng: &mut Rng, image: usize) -> Place {
    let mip = rng.u32(..MIPS);
    Place::Texels { image, mips: mip..mip + 1, layers: range(rng, LAYERS[image]) }
}

pub(super) fn one_layer(rng: &mut Rng, image: usize, mips: Range<u32>) -> Place {
    let layer = rng.u32(..LAYERS[image]);
    Place::Texels { image, mips, layers: layer..layer + 1 }
}

fn everything() -> impl Iterator<Item = Place> {
    let image = |image: usize| Place::Texels { image, mips: 0..MIPS, layers: 0..LAYERS[image] };
    (0..2).flat_map(move |index| [Place::Words(index, 0..WORDS), image(index)])
}

impl Step {
    pub(super) fn write_all() -> Vec<Self> {
        everything().zip(1..).map(|(place, seed)| Self::Write(place, seed)).collect()
    }

    pub(super) fn read_all() -> Vec<Self> {
        everything().map(Self::Read).collect()
    }

    pub(super) fn random(rng: &mut Rng, device: &Device, queue: Queue) -> Self {
        std::iter::repeat_with(|| Self::any(rng)).find(|step| step.suits(device, queue)).unwrap()
    }

    fn any(rng: &mut Rng) -> Self {
        let a = rng.usize(..2);
        let word = rng.u32(..1 << 16);
        let mip = rng.u32(..MIPS);
        let len = rng.usize(1..=64);
        let b = 1 - a;
        let mip = mip..mip + 1;
        let some = texels(rng, a);
        let level = one_mip(rng, a);
        let buffer = rng.usize(..2);
        let packed = aligned(rng, buffer, some.cells().len());
        let place = if rng.bool() { some.clone() } else { Place::Words(a, range(rng, WORDS)) };
        match rng.u8(..16) {
            0 => Self::Write(place, word),
            1 => Self::Fill(place, word),
            2 => Self::Copy { from: aligned(rng, a, len), to: aligned(rng, b, len) },
            3 => Self::Copy { from: some, to: packed },
            4 => Self::Copy { from: packed, to: some },
            5 => {
                let mips = range(rng, MIPS);
                Self::Copy { from: one_layer(rng, a, mips.clone()), to: one_layer(rng, b, mips) }
            }
            6 => Self::Mix { from: aligned(rng, a, len), to: aligned(rng, b, len), add: word },
            7 => Self::Bump(level, word),
            8 => Self::Fetch { to: aligned(rng, b, level.cells().len()), from: level },
            9 | 10 => Self::Draw {
                from: one_layer(rng, a, mip.clone()),
                uniform: aligned(rng, a, 4),
                to: one_layer(rng, b, mip),
                load: rng.bool(),
            },
            11 | 12 => Self::Read(place),
            13 => Self::Transition(place, rng.usize(..ACCESSES.len())),
            _ => Self::HandOver(place, Queue::ALL[rng.usize(..4)], rng.usize(..ACCESSES.len())),
        }
    }

    pub(super) fn suits(&self, device: &Device, queue: Queue) -> bool {
        let info = device.queue_info(queue);
        let computes = info.abilities.contains(QueueFlags::COMPUTE);
        let packs = |place: &Place| {
            copies_arrays(device, queue) || !matches!(place, Place::Texels { image: 0, .. })
        };
        match self {
            Self::Write(place, _) | Self::Read(place) => packs(place),
            Self::Copy { from, to } => packs(from) && packs(to),
            Self::Fill(Place::Words(..), _) | Self::HandOver(..) => true,
            Self::Transition(_, access) => computes || *access < 3,
            Self::Draw { .. } => info.abilities.contains(QueueFlags::GRAPHICS),
            _ => computes,
        }
    }

    pub(super) fn record(&self, world: &World<'_>, cmd: &mut Encoder) -> Result<Option<Readback>> {
        let Tools { mix, bump, fetch, sum, sampler, .. } = &**world.tools;
        match self {
            Self::Write(place, seed) => match world.part(place) {
                Part::Buffer(to) => cmd.write_buffer(to, &words(*seed, place.cells().len())),
                Part::Image(to) => cmd.write_image(to, &words(*seed, place.cells().len())),
                _ => unreachable!(),
            },
            Self::Fill(place, word) => match world.part(place) {
                Part::Buffer(to) => cmd.fill_buffer(to, *word),
                Part::Image(to) => cmd.clear_image(to, Clear::Unsigned([*word; 4])),
                _ => unreachable!(),
            },
            Self::Copy { from, to } => match (world.part(from), world.part(to)) {
                (Part::Buffer(from), Part::Buffer(to)) => cmd.write_buffer(to, from),
                (Part::Buffer(from), Part::Image(to)) => cmd.write_image(to, from),
                (Part::Image(from), Part::Buffer(to)) => cmd.copy_image_to_buffer(from, to),
                (Part::Image(from), Part::Image(to)) => cmd.copy_image(from, to),
                _ => unreachable!(),
            },
            Self::Mix { from, to, add } => {
                let bindings = [from, to].map(|place| Binding::buffer(world.buffer(place)));
                cmd.compute(mix).push(0, &bindings).constants(add).dispatch_threads([64, 1, 1])
            }
            Self::Bump(place, add) => {
                let bindings = [Binding::image(world.image(place))];
                let set = world.device.create_binding_set(bump, 0, &bindings)?;
                cmd.compute(bump).bind(0, &set).constants(add).dispatch([1, 1, LAYERS[0]])
            }
            Self::Fetch { from, to } => {
                let picture = Binding::texture(world.image(from), sampler);
                let bindings = [picture, Binding::buffer(world.buffer(to))];
                cmd.compute(fetch).push(0, &bindings).dispatch_threads([64, 1, 1])
            }
            Self::Draw { from, uniform, to, load } => {
                let attach = if *load { Attachment::load } else { Attachment::overwrite };
                cmd.render(&PassDesc::new("sum").color(attach(world.image(to))), |pass| {
                    pass.pipeline(sum)?;
                    let picture = Binding::texture(world.image(from), sampler);
                    pass.push(0, &[picture, Binding::buffer(world.buffer(uniform))])?;
                    pass.draw(0..3, 0..1)
                })
            }
            Self::Read(place) => {
                return match world.part(place) {
                    Part::Buffer(from) => cmd.read_buffer(from).map(Some),
                    Part::Image(from) => cmd.read_image(from).map(Some),
                    _ => unreachable!(),
                };
            }
            Self::Transition(place, access) => cmd.transition(world.part(place), ACCESSES[*access]),
            Self::HandOver(place, to, access) => {
                cmd.hand_over(world.part(place), *to, ACCESSES[*access])
            }
        }
        .map(|()| None)
    }

    /// Changes the model, and returns what the step reads back.
    pub(super) fn apply(&self, model: &mut Model) -> Option<Vec<u32>> {
        let (from, to, factor, add) = match self {
            Self::Copy { from, to } | Self::Fetch { from, to } => (from, to, 1, 0),
            Self::Mix { from, to, add } => (from, to, 3, *add),
            Self::Bump(place, add) => (place, place, 1, *add),
            Self::Draw { from, uniform, to, .. } => (from, to, 1, model.get(uniform)[0]),
            Self::Write(place, seed) => {
                model.set(place, words(*seed, place.cells().len()));
                return None;
            }
            Self::Fill(place, word) => {
                model.set(place, repeat(*word));
                return None;
            }
            Self::Read(place) => return Some(model.get(place)),
            Self::Transition(..) | Self::HandOver(..) => return None,
        };
        let values = model.get(from).into_iter();
        model.set(to, values.map(|value| value.wrapping_mul(factor).wrapping_add(add)));
        None
    }
}
