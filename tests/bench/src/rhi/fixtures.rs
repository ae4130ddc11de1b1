//! Resources that are set up and checked through Kelson, outside the timed part. The hand-written
//! side records into the same objects, so the two differ in nothing but what is measured.

use anyhow::Result;
use kelson_gfx::{rhi::*, shaders::include_spirv};

use super::work::{
    self, BUFFERS, CHAIN_SIDE, CHAINS, LEVELS, Ring, TARGET, TEXTURES, UPLOAD_SIDE, UPLOADS,
};

pub(super) const FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;
pub(super) const STEP: &[u32] = include_spirv!("../../shaders/step.comp.spv");

pub(super) fn shader(spirv: &[u32]) -> Result<Shader> {
    // SAFETY: the shaders of this suite are valid, and reach only their bindings.
    Ok(unsafe { Shader::new("bench", spirv) }?)
}

pub(super) fn compute_pipeline(device: &Device, spirv: &[u32]) -> Result<Pipeline> {
    Ok(device.create_compute_pipeline("bench", &ComputeDesc::new(&shader(spirv)?))?)
}

pub(super) fn pixel_desc() -> Result<GraphicsDesc> {
    let vertex = shader(include_spirv!("../../shaders/pixel.vert.spv"))?;
    let fragment = shader(include_spirv!("../../shaders/pixel.frag.spv"))?;
    Ok(GraphicsDesc::new(&vertex, &fragment, Targets::new(&[FORMAT])))
}

pub(super) fn target(device: &Device) -> Result<Image> {
    let usage = vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::TRANSFER_SRC;
    Ok(device.create_image("target", &ImageDesc::d2(FORMAT, TARGET).usage(usage))?)
}

pub(super) fn word_buffer(device: &Device, word: u32) -> Result<Buffer> {
    let buffer =
        device.create_buffer("word", &BufferDesc::new(4, vk::BufferUsageFlags::STORAGE_BUFFER))?;
    finish(device, Queue::Graphics, |encoder| Ok(encoder.fill_buffer(&buffer, word)?))?;
    Ok(buffer)
}

pub(super) fn images(device: &Device, count: u32, desc: ImageDesc) -> Result<Vec<Image>> {
    (0..count).map(|_| Ok(device.create_image("texture", &desc)?)).collect()
}

/// Records, submits, and waits until all has retired, so that no side starts with work behind it.
pub(super) fn finish<T>(
    device: &Device,
    queue: Queue,
    record: impl FnOnce(&mut Encoder) -> Result<T>,
) -> Result<T> {
    let mut encoder = device.encoder(queue)?;
    let result = record(&mut encoder)?;
    encoder.submit()?;
    device.drain()?;
    Ok(result)
}

pub(super) fn read<'a>(
    device: &Device,
    queue: Queue,
    slices: impl Iterator<Item = ImageSlice<'a>>,
) -> Result<Vec<u32>> {
    let readbacks: Vec<_> =
        finish(device, queue, |encoder| slices.map(|s| Ok(encoder.read_image(s)?)).collect())?;
    let words = readbacks.iter().map(Readback::wait::<u32>);
    Ok(words.collect::<Result<Vec<_>, _>>()?.concat())
}

fn write_first_texels(encoder: &mut Encoder, images: &[Image], round: u32) -> Result<()> {
    for (index, image) in (0..).zip(images) {
        encoder.write_image(image.mip(0).region([0; 3], [1; 3]), &[work::texel(index, round)])?;
    }
    Ok(())
}

pub(super) struct Draws {
    pub pipeline: Pipeline,
    pub textures: Vec<Image>,
    pub sets: Vec<BindingSet>,
    pub target: Image,
}

impl Draws {
    pub(super) fn new(device: &Device) -> Result<Self> {
        Self::with(device, &pixel_desc()?)
    }

    pub(super) fn with(device: &Device, desc: &GraphicsDesc) -> Result<Self> {
        let pipeline = device.create_graphics_pipeline("pixel", desc)?;
        let textures = images(device, TEXTURES, ImageDesc::d2(FORMAT, [1, 1]))?;
        finish(device, Queue::Graphics, |encoder| write_first_texels(encoder, &textures, 0))?;
        let set = |texture| device.create_binding_set(&pipeline, 0, &[Binding::image(texture)]);
        let sets = textures.iter().map(set).collect::<Result<_, _>>()?;
        Ok(Self { target: target(device)?, pipeline, textures, sets })
    }

    pub(super) fn check(&self, device: &Device) -> Result<()> {
        work::check_texels(
            &read(device, Queue::Graphics, [self.target.slice()].into_iter())?,
            TEXTURES,
            0,
        )
    }
}

pub(super) struct Dispatches {
    pub pipeline: Pipeline,
    pub buffers: Vec<Buffer>,
    pub sets: Vec<BindingSet>,
    ring: Ring,
}

impl Dispatches {
    pub(super) fn new(device: &Device) -> Result<Self> {
        let pipeline = compute_pipeline(device, STEP)?;
        let buffers = (0..BUFFERS).map(|_| word_buffer(device, 0)).collect::<Result<Vec<_>>>()?;
        let pairs = buffers.iter().zip(buffers.iter().cycle().skip(1));
        let set = |(from, to)| {
            device.create_binding_set(&pipeline, 0, &[Binding::buffer(from), Binding::buffer(to)])
        };
        let sets = pairs.map(set).collect::<Result<_, _>>()?;
        Ok(Self { pipeline, buffers, sets, ring: Ring::default() })
    }

    pub(super) fn check(&mut self, device: &Device, dispatches: u32) -> Result<()> {
        let last = &self.buffers[(dispatches % BUFFERS) as usize];
        let found =
            finish(device, Queue::Graphics, |encoder| Ok(encoder.read_buffer(last)?))?.wait()?;
        self.ring.check(found[0], dispatches)
    }
}

pub(super) struct Chains {
    pub images: Vec<Image>,
    round: u32,
}

impl Chains {
    pub(super) fn new(device: &Device) -> Result<Self> {
        Ok(Self {
            images: images(device, CHAINS, ImageDesc::d2(FORMAT, [CHAIN_SIDE; 2]).all_mips())?,
            round: 0,
        })
    }

    /// Gives each a new first texel, and leaves every level as a transfer destination.
    pub(super) fn seed(&mut self, device: &Device) -> Result<()> {
        self.round += 1;
        finish(device, Queue::Graphics, |encoder| {
            write_first_texels(encoder, &self.images, self.round)?;
            let mut rest = self.images.iter().map(|image| image.slice().mips(1..LEVELS));
            Ok(rest.try_for_each(|rest| encoder.transition(rest, Access::TRANSFER_WRITE))?)
        })
    }

    pub(super) fn check(&self, device: &Device) -> Result<()> {
        let found =
            read(device, Queue::Graphics, self.images.iter().map(|image| image.mip(LEVELS - 1)))?;
        work::check_texels(&found, CHAINS, self.round)
    }
}

pub(super) struct Uploads {
    pub images: Vec<Image>,
    pub round: u32,
}

impl Uploads {
    pub(super) fn new(device: &Device) -> Result<Self> {
        Ok(Self {
            images: images(device, UPLOADS, ImageDesc::d2(FORMAT, [UPLOAD_SIDE; 2]))?,
            round: 0,
        })
    }

    pub(super) fn check(&mut self, device: &Device) -> Result<()> {
        let corner = [UPLOAD_SIDE - 1, UPLOAD_SIDE - 1, 0];
        let corners = self.images.iter().map(|image| image.slice().region(corner, [1; 3]));
        work::check_uploads(&read(device, Queue::Graphics, corners)?, self.round)?;
        self.round += 1;
        Ok(())
    }
}
