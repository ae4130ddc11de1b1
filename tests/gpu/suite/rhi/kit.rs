//! What the RHI's tests share: shaders, small resources and one-line submissions.

use kelson_rhi::{
    Attachment, Binding, Buffer, BufferDesc, BufferSlice, ComputeDesc, Device, Encoder, Error,
    GraphicsDesc, Image, ImageDesc, ImageSlice, PassDesc, Pipeline, Queue, Result, SamplerDesc,
    Shader, Targets,
    vk::{self, BufferUsageFlags as BufferUsage, ImageUsageFlags as Usage},
};
use kelson_tests::{strict::Submit, validation_version};

pub(super) const RGBA: vk::Format = vk::Format::R8G8B8A8_UNORM;
pub(super) const WORD: vk::Format = vk::Format::R32_UINT;
pub(super) const COPIED: Usage =
    Usage::from_raw(Usage::TRANSFER_SRC.as_raw() | Usage::TRANSFER_DST.as_raw());

// Texels of `RGBA`.
pub(super) const RED: u32 = 0xff00_00ff;
pub(super) const GREEN: u32 = 0xff00_ff00;
pub(super) const BLUE: u32 = 0xffff_0000;

pub(super) fn color(texel: u32) -> [f32; 4] {
    texel.to_le_bytes().map(|channel| f32::from(channel) / 255.0)
}

pub(super) fn shader(name: &str) -> Result<Shader> {
    macro_rules! among {
        ($($file:literal)*) => {
            match name {
                $($file => {
                    kelson_shaders::include_spirv!(concat!("../../shaders/rhi/", $file, ".spv"))
                })*
                _ => panic!("there is no shader {name}"),
            }
        };
    }
    let spirv = among!(
        "address.comp" "bump.comp" "fetch.comp" "kinds.comp" "mix.comp" "sized.comp" "table.comp"
        "crowd.comp" "cover.vert" "mesh.vert" "pair.vert" "flat.frag" "sample.frag" "sum.frag"
        "table.frag" "table_kinds.comp" "table_write.comp"
        "entry_read.comp" "entry_write.comp" "entry_copy.comp" "entry_read.frag" "entry_copy.frag"
    );
    // SAFETY: shaderc made it from the GLSL beside it, and validation checks each use.
    unsafe { Shader::new(name, spirv) }
}

/// A triangle over the whole viewport, shaded by `fragment`.
pub(super) fn cover(fragment: &str, targets: Targets) -> Result<GraphicsDesc> {
    Ok(GraphicsDesc::new(&shader("cover.vert")?, &shader(fragment)?, targets))
}

/// Words that differ from each other, and from those of another seed.
pub(super) fn words(seed: u32, count: usize) -> Vec<u32> {
    (0..count as u32).map(|index| seed << 16 | index).collect()
}

/// Whether this is validation 1.4.341. When a secondary writes what its primary has already used,
/// that layer forgets the earlier use, and takes the write for the primary's first.
pub(super) fn misjudges_secondaries() -> bool {
    validation_version() == Some(vk::make_api_version(0, 1, 4, 341))
}

/// What comes of that: `SYNC-HAZARD-…` at submit. Hazards found while recording still count.
pub(super) fn is_hazard_of_secondaries(message: &kelson_rhi::Message) -> bool {
    message.id.starts_with("SYNC-HAZARD-")
        && message.text.starts_with("vkQueueSubmit2(): ")
        && misjudges_secondaries()
}

/// False at a granularity of (0,0,0), where validation 1.3.239 and 1.4.341 take the layers of an
/// array for its depth and refuse every copy (`VUID-vkCmdCopyImage-srcOffset-01783` and its kin).
pub(super) fn copies_arrays(device: &Device, queue: Queue) -> bool {
    device.queue_info(queue).granularity != [0; 3]
}

/// The names of a batch's commands that `keep` picks, without their `vkCmd`.
pub(super) fn commands(submit: &Submit, keep: &[&str]) -> Vec<&'static str> {
    let names = submit.commands().map(|command| command.name.trim_start_matches("vkCmd"));
    names.filter(|name| keep.contains(name)).collect()
}

/// Asserts a refusal whose text has `words` in it.
#[track_caller]
pub(super) fn refused<T>(result: Result<T>, words: &str) {
    match result.map(drop) {
        Err(Error::Misuse(why) | Error::Unsupported(why) | Error::InUse(why)) => {
            assert!(why.to_string().contains(words), "{words:?} is not in: {why}");
            assert!(!why.object.is_empty() && !why.remedy.is_empty());
        }
        other => panic!("expected a refusal with {words:?}, got {other:?}"),
    }
}

pub(super) trait Kit {
    /// Records and submits, and does not wait.
    fn run<T>(&self, queue: Queue, record: impl FnOnce(&mut Encoder) -> Result<T>) -> Result<T>;
    /// A storage and uniform buffer of this many words.
    fn buffer(&self, name: &str, words: u64) -> Result<Buffer>;
    /// An image that can be drawn into, sampled and copied.
    fn target(&self, name: &str, format: vk::Format, size: [u32; 2]) -> Result<Image>;
    fn kernel(&self, file: &str) -> Result<Pipeline>;
    fn words<'a>(&self, queue: Queue, buffer: impl Into<BufferSlice<'a>>) -> Result<Vec<u32>>;
    fn texels<'a>(&self, queue: Queue, image: impl Into<ImageSlice<'a>>) -> Result<Vec<u32>>;
    /// The first mip of an image, as a fragment shader sees it.
    fn sampled(&self, image: &Image) -> Result<Vec<u32>>;
}

impl Kit for Device {
    fn run<T>(&self, queue: Queue, record: impl FnOnce(&mut Encoder) -> Result<T>) -> Result<T> {
        let mut encoder = self.encoder(queue)?;
        let value = record(&mut encoder)?;
        encoder.submit().map(|_| value)
    }

    fn buffer(&self, name: &str, words: u64) -> Result<Buffer> {
        let usage = BufferUsage::STORAGE_BUFFER | BufferUsage::UNIFORM_BUFFER;
        self.create_buffer(name, &BufferDesc::new(4 * words, usage))
    }

    fn target(&self, name: &str, format: vk::Format, size: [u32; 2]) -> Result<Image> {
        let usage = COPIED | Usage::SAMPLED | Usage::COLOR_ATTACHMENT;
        self.create_image(name, &ImageDesc::d2(format, size).usage(usage))
    }

    fn kernel(&self, file: &str) -> Result<Pipeline> {
        self.create_compute_pipeline(file, &ComputeDesc::new(&shader(file)?))
    }

    fn words<'a>(&self, queue: Queue, buffer: impl Into<BufferSlice<'a>>) -> Result<Vec<u32>> {
        self.run(queue, |cmd| cmd.read_buffer(buffer))?.wait()
    }

    fn texels<'a>(&self, queue: Queue, image: impl Into<ImageSlice<'a>>) -> Result<Vec<u32>> {
        self.run(queue, |cmd| cmd.read_image(image))?.wait()
    }

    fn sampled(&self, image: &Image) -> Result<Vec<u32>> {
        let screen = self.target("screen", RGBA, image.size())?;
        let desc = PassDesc::new("sample").color(Attachment::overwrite(&screen));
        let pipeline =
            self.create_graphics_pipeline("sample", &cover("sample.frag", desc.targets())?)?;
        let sampler = self.create_sampler(&SamplerDesc::NEAREST)?;
        let pixels = self.run(Queue::Graphics, |cmd| {
            cmd.render(&desc, |pass| {
                pass.pipeline(&pipeline)?;
                pass.push(0, &[Binding::texture(image, &sampler)])?;
                pass.draw(0..3, 0..1)
            })?;
            cmd.read_image(&screen)
        });
        pixels?.wait()
    }
}
