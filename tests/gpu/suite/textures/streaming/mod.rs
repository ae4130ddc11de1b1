//! Streamed textures.

mod budget;
mod faults;
mod need;
mod sources;

use std::sync::Arc;

use kelson_gfx::rhi::{
    Binding, GraphicsDesc, Pipeline, Sampler, SamplerDesc, Shader, TableEntry, TextureSlot,
    TextureTable, inspect::Object,
};
use kelson_gfx::shaders::{FULLSCREEN_VERT, include_spirv};
use kelson_gfx::streaming::{StreamedSlot, StreamedTable, StreamedTexture, Streamer};
use kelson_gfx::textures::ProgressHook;
use parking_lot::Mutex;

use super::*;

const MIB: u64 = 1 << 20;
const STEP: Duration = Duration::from_millis(16);
const FORMAT: vk::Format = vk::Format::R8G8B8A8_SRGB;
/// Of the test's textures. Their tail starts at mip 3.
const SIDE: u32 = 256;
/// The bytes of their mips from the first on.
const fn chain(first: u32) -> u64 {
    (((SIDE as u64 * 2) >> first).pow(2) - 1) / 3 * 4
}

/// What tells each mip of each texture from all others.
fn color(texture: u8, mip: u32) -> Pixel {
    [mip as u8 * 30, texture, 255 - mip as u8 * 30, 255]
}

/// A DDS file of sRGB whose mips are each of their [`color`].
fn dds(texture: u8) -> Vec<u8> {
    let mut header = [0; 37];
    header[..8].copy_from_slice(&[u32::from_le_bytes(*b"DDS "), 124, 0, SIDE, SIDE, 0, 1, 9]);
    header[19..22].copy_from_slice(&[32, 4, u32::from_le_bytes(*b"DX10")]);
    header[32..36].copy_from_slice(&[29, 3, 0, 1]);
    let mips = (0..9).flat_map(|mip| color(texture, mip).repeat((SIDE >> mip).pow(2) as usize));
    header.into_iter().flat_map(u32::to_le_bytes).chain(mips).collect()
}

fn resident(texture: &StreamedTexture) -> Option<u32> {
    texture.residency()?.resident
}

/// The texture has these mips of [`dds`], and each is whole.
#[track_caller]
fn assert_holds(streamer: &Streamer, texture: &StreamedTexture, number: u8, first: u32) {
    assert_eq!(resident(texture), Some(first), "{texture:?}");
    let bytes = bytes_of(streamer.cache().gpu(), &texture.view().0).unwrap();
    assert!(bytes == dds(number)[148 + (chain(0) - chain(first)) as usize..], "{texture:?}");
}

/// Runs updates with no frames between them.
#[track_caller]
fn update_until(streamer: &Streamer, mut condition: impl FnMut() -> bool) {
    eventually(|| {
        streamer.update(STEP).unwrap();
        condition()
    });
}

/// What the device says that the images of files take. It knows nothing of the streamer's count.
fn on_the_device(streamer: &Streamer) -> u64 {
    let objects = streamer.cache().gpu().device().objects();
    let size = |object: &Object| match object {
        Object::Image(image) if image.name().contains('.') => image.memory_size(),
        _ => 0,
    };
    objects.iter().map(size).sum()
}

/// The faults that a streamer has reported.
struct Messages {
    all: Arc<Mutex<Vec<String>>>,
    _hook: ProgressHook,
}

impl Messages {
    fn of(streamer: &Streamer) -> Self {
        let all = Arc::<Mutex<Vec<String>>>::default();
        let heard = all.clone();
        let hear = move |event: &kelson_gfx::textures::ProgressEvent<'_>| {
            heard.lock().extend(event.error.map(ToString::to_string));
        };
        Self { all, _hook: streamer.on_progress(hear) }
    }

    /// There has been one since the last call, with all these words in it.
    #[track_caller]
    fn assert_one(&self, words: &[&str]) {
        eventually(|| !self.all.lock().is_empty());
        let all = std::mem::take(&mut *self.all.lock());
        assert!(all.len() == 1 && words.iter().all(|word| all[0].contains(word)), "{all:?}");
    }
}

/// Frames that sample streamed textures, each over a square of some size.
struct Screen {
    streamer: Streamer,
    streamed: StreamedTable,
    /// `None` if the device has no tables.
    table: Option<TextureTable>,
    sampler: Sampler,
    _sampler_slot: Option<TextureSlot>,
    pipeline: Pipeline,
    target: Image,
}

#[derive(Clone, Copy, PartialEq)]
enum Language {
    Glsl,
    /// With the images and their sampler apart.
    Slang,
}

impl Screen {
    fn new(streamer: &Streamer) -> Outcome<Self> {
        Self::with(streamer, Language::Glsl, SamplerDesc::LINEAR)
    }

    fn with(streamer: &Streamer, language: Language, sampler: SamplerDesc) -> Outcome<Self> {
        let device = streamer.cache().gpu().device();
        let table = device.create_texture_table().ok();
        let sampler = device.create_sampler(&sampler)?;
        let (streamed, spirv) = match (&table, language) {
            (Some(table), Language::Glsl) => (
                streamer.table(table)?,
                include_spirv!("../../../shaders/streaming/table.frag.spv"),
            ),
            (Some(table), Language::Slang) => (
                streamer.image_table(table)?,
                include_spirv!("../../../compilers/spirv/streamed-slang.spv"),
            ),
            (None, _) => (
                streamer.index_table()?,
                include_spirv!("../../../shaders/streaming/single.frag.spv"),
            ),
        };
        // SAFETY: they are valid, and are given only the indices of slots.
        let shader = |spirv| unsafe { Shader::new("probe", spirv) };
        let [vertex, fragment] = [shader(FULLSCREEN_VERT.spirv())?, shader(spirv)?];
        let desc = GraphicsDesc::new(&vertex, &fragment, Targets::new(&[FORMAT]));
        let usage = vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::TRANSFER_SRC;
        Ok(Self {
            streamer: streamer.clone(),
            pipeline: device.create_graphics_pipeline("probe", &desc)?,
            target: device.create_image("screen", &ImageDesc::d2(FORMAT, [32; 2]).usage(usage))?,
            _sampler_slot: table
                .as_ref()
                .map(|it| it.add(TableEntry::sampler(&sampler)))
                .transpose()?,
            streamed,
            table,
            sampler,
        })
    }

    fn insert(&self, path: &Path) -> StreamedSlot {
        self.streamed.insert(&self.streamer.texture(path), &self.sampler).unwrap()
    }

    /// Updates, and draws each slot so many pixels across. Gives the corner of the last.
    fn frame(&self, draws: &[(&StreamedSlot, u32)]) -> Vec<Pixel> {
        self.streamer.update(STEP).unwrap();
        self.draw(Vec::from_iter(draws.iter().map(|&(slot, side)| (slot, [side; 2])))).unwrap()
    }

    fn draw(&self, draws: Vec<(&StreamedSlot, [u32; 2])>) -> Outcome<Vec<Pixel>> {
        let mut encoder = self.streamer.cache().gpu().device().encoder(Queue::Graphics)?;
        let desc = PassDesc::new("screen").color(Attachment::clear(&self.target, [0.0; 4]));
        encoder.render(&desc, |pass| {
            pass.pipeline(&self.pipeline)?;
            pass.push(0, &self.streamed.buffers().each_ref().map(Binding::buffer))?;
            draws.iter().try_for_each(|(slot, size)| {
                match &self.table {
                    Some(table) => pass.bind_table(1, table)?,
                    None => {
                        pass.push(1, &[Binding::texture(&slot.texture().view().0, &self.sampler)])?
                    }
                }
                pass.viewport([0.0; 2], size.map(|side| side as f32))?;
                pass.constants(&slot.index())?;
                pass.draw(0..3, 0..1)
            })
        })?;
        let pixels = encoder.read_image(&self.target)?;
        encoder.submit()?;
        Ok(pixels.wait()?)
    }

    /// Draws frames, and waits for nothing else, until the slot shows this colour.
    #[track_caller]
    fn until_shown(&self, slot: &StreamedSlot, side: u32, color: Pixel) {
        eventually(|| near(self.frame(&[(slot, side)])[0], color, 1));
    }

    fn settled(&self, draws: &[(&StreamedSlot, u32)]) -> Vec<Pixel> {
        let settle = |_| {
            let pixels = self.frame(draws);
            (!self.streamer.settle().unwrap()).then_some(pixels)
        };
        (0..5).find_map(settle).expect("it settles")
    }
}
