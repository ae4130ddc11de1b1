//! The resources of a program, on the device and in the model.

use std::{ops::Range, sync::Arc};

use fastrand::Rng;
use kelson_rhi::{
    Buffer, BufferDesc, BufferSlice, ComputeDesc, Device, Encoder, Image, ImageDesc, ImageSlice,
    KeptRecording, Memory, Part, Pipeline, Queue, Result, Sampler, SamplerDesc, Targets,
    vk::{BufferUsageFlags as BufferUsage, ImageUsageFlags as Usage},
};

use super::lookup::Pipelines;
use crate::rhi::{kit::*, rays::Caster};

pub(super) const WORDS: u32 = 256;
pub(super) const SIDE: u32 = 4;
pub(super) const MIPS: u32 = 3;
/// Of each of the two images.
pub(super) const LAYERS: [u32; 2] = [3, 1];

/// Some words of one of two buffers, or some subresources of one of two images.
#[derive(Clone, Debug)]
pub(super) enum Place {
    Words(usize, Range<u32>),
    Texels { image: usize, mips: Range<u32>, layers: Range<u32> },
}

impl Place {
    pub(super) fn meets(&self, other: &Self) -> bool {
        let cells = self.cells();
        other.cells().iter().any(|cell| cells.contains(cell))
    }

    /// The model's cells, in the order in which a copy packs them.
    pub(super) fn cells(&self) -> Vec<usize> {
        match self.clone() {
            Self::Words(buffer, words) => words.map(|word| buffer << 10 | word as usize).collect(),
            Self::Texels { image, mips, layers } => {
                let texels = |(mip, layer): (u32, u32)| {
                    let start = (2 + image) << 10 | (mip << 6 | layer << 4) as usize;
                    start..start + (SIDE >> mip).pow(2) as usize
                };
                let parts = mips.flat_map(|mip| layers.clone().map(move |layer| (mip, layer)));
                parts.flat_map(texels).collect()
            }
        }
    }
}

pub(super) struct Model(Vec<u32>);

impl Default for Model {
    fn default() -> Self {
        Self(vec![0; 4 << 10])
    }
}

impl Model {
    pub(super) fn get(&self, place: &Place) -> Vec<u32> {
        place.cells().into_iter().map(|cell| self.0[cell]).collect()
    }

    pub(super) fn set(&mut self, place: &Place, values: impl IntoIterator<Item = u32>) {
        place.cells().into_iter().zip(values).for_each(|(cell, value)| self.0[cell] = value);
    }
}

/// What outlasts a program.
pub(super) struct Tools {
    pub mix: Pipeline,
    pub bump: Pipeline,
    pub fetch: Pipeline,
    pub sum: Pipeline,
    pub sampler: Sampler,
    /// `None` on a device without tables.
    pub lookups: Option<Pipelines>,
    /// `None` on a device without ray pipelines.
    pub caster: Option<Caster>,
}

impl Tools {
    pub(super) fn new(device: &Device) -> Result<Self> {
        let mix = ComputeDesc::new(&shader("mix.comp")?).push_set(0);
        let sum = cover("sum.frag", Targets::new(&[WORD]))?;
        Ok(Self {
            mix: device.create_compute_pipeline("mix", &mix)?,
            bump: device.kernel("bump.comp")?,
            fetch: device.kernel("fetch.comp")?,
            sum: device.create_graphics_pipeline("sum", &sum)?,
            sampler: device.create_sampler(&SamplerDesc::NEAREST)?,
            caster: Caster::new(device)?,
            lookups: device
                .features()
                .storage_tables
                .then(|| Pipelines::new(device))
                .transpose()?,
        })
    }
}

pub(super) struct World<'a> {
    pub device: &'a Device,
    pub tools: &'a Arc<Tools>,
    /// Whether some steps go through secondary encoders.
    pub secondaries: bool,
    buffers: Vec<Buffer>,
    mapped: [bool; 2],
    images: Vec<Image>,
}

impl<'a> World<'a> {
    pub(super) fn new(
        device: &'a Device,
        tools: &'a Arc<Tools>,
        rng: &mut Rng,
        secondaries: bool,
    ) -> Result<Self> {
        let mut world = Self {
            device,
            tools,
            secondaries,
            buffers: Vec::new(),
            mapped: [false; 2],
            images: Vec::new(),
        };
        for (index, layers) in LAYERS.into_iter().enumerate() {
            let usage = BufferUsage::STORAGE_BUFFER | BufferUsage::UNIFORM_BUFFER;
            let buffer = BufferDesc::new(u64::from(4 * WORDS), usage);
            let buffer = match rng.u8(..6) {
                0 => buffer.concurrent(),
                1 => {
                    world.mapped[index] = true;
                    buffer.memory(Memory::Readback)
                }
                _ => buffer,
            };
            world.buffers.push(device.create_buffer(&format!("buffer {index}"), &buffer)?);
            let usage = COPIED | Usage::SAMPLED | Usage::STORAGE | Usage::COLOR_ATTACHMENT;
            let image = ImageDesc::d2(WORD, [SIDE; 2]).mips(MIPS).layers(layers).usage(usage);
            let image = if rng.u8(..5) == 0 { image.concurrent() } else { image };
            world.images.push(device.create_image(&format!("image {index}"), &image)?);
        }
        Ok(world)
    }

    /// Keeps a recording of commands on these resources.
    pub(super) fn keep(
        &self,
        queue: Queue,
        record: impl Fn(&World<'_>, &mut Encoder) -> Result<()> + Send + Sync + 'static,
    ) -> Result<KeptRecording> {
        let tools = self.tools.clone();
        let buffers = self.buffers.clone();
        let images = self.images.clone();
        let mapped = self.mapped;
        self.device.keep_recording(queue, move |cmd| {
            let device = &cmd.device().clone();
            let buffers = buffers.clone();
            let images = images.clone();
            record(
                &World { device, tools: &tools, secondaries: false, buffers, mapped, images },
                cmd,
            )
        })
    }

    pub(super) fn is_mapped(&self, place: &Place) -> bool {
        matches!(place, Place::Words(buffer, _) if self.mapped[*buffer])
    }

    pub(super) fn part(&self, place: &Place) -> Part<'_> {
        match place.clone() {
            Place::Words(buffer, Range { start, end }) => {
                self.buffers[buffer].slice(u64::from(4 * start)..u64::from(4 * end)).into()
            }
            Place::Texels { image, mips, layers } => {
                self.images[image].slice().mips(mips).layers(layers).into()
            }
        }
    }

    pub(super) fn buffer(&self, place: &Place) -> BufferSlice<'_> {
        let Part::Buffer(slice) = self.part(place) else { panic!("{place:?} is no buffer") };
        slice
    }

    pub(super) fn image(&self, place: &Place) -> ImageSlice<'_> {
        let Part::Image(slice) = self.part(place) else { panic!("{place:?} is no image") };
        slice
    }
}
