//! Thumbnails of OBJ and glTF models.

mod render;
mod stage;

use std::collections::HashMap;
use std::collections::hash_map::Entry::{Occupied, Vacant};
use std::path::Path;
use std::sync::OnceLock;

use kelson_decode::{Cause, ColorSpace, ImageFile};
use kelson_gfx_core::textures::{Load, Loader};
use kelson_gfx_core::{Gpu, LoadOptions, Texture};
use kelson_gfx_models::Model;
use kelson_rhi::{self as rhi, Image, Queue, Sampler, vk};
use kelson_runtime::{BoxError, Handle, Permit, Permits, Source, is_wanted};

use self::render::{Pipelines, Shot};
use self::stage::Stage;
use super::NoThumbnail;

/// For all models on their way. It is apart from the cache's decode memory, because a model is held
/// while its textures load, and they need that.
const MEMORY: u64 = 512 << 20;
/// A model's cost is a guess from its file's size. The floor allows for buffers in other files.
const COST_PER_BYTE: u64 = 8;
const LEAST_COST: u64 = 64 << 20;
const LARGEST_SIDE: u32 = 2048;

pub(super) fn loader(gpu: &Gpu) -> Loader {
    let memory = Permits::new(&gpu.scheduler().unowned(), MEMORY);
    // Built for the first model: most folders have none.
    let pipelines = OnceLock::new();
    Loader::new(move |load| {
        if load.path().map(is_picture).transpose()? == Some(true) {
            return Ok(load.decode());
        }
        let side = load.options().thumbnail_size().unwrap_or(LARGEST_SIDE).min(LARGEST_SIDE);
        let cost = load.source().size()?.saturating_mul(COST_PER_BYTE).max(LEAST_COST);
        let pipelines = pipelines.get_or_init(|| Pipelines::new(load.cache().gpu())).clone();
        let permit = memory.acquire(cost.saturating_add(render::memory(side)));
        Ok(permit.try_then(move |permit| make(&load, &pipelines, side, permit.clone())))
    })
}

/// Fails for what is no file with contents, in the decoder's words, which know a Git LFS pointer.
fn is_picture(path: &Path) -> Result<bool, String> {
    match ImageFile::open(path) {
        Ok(_) => Ok(true),
        Err(error) if matches!(error.cause(), Cause::UnknownType) => Ok(false),
        Err(error) => Err(error.to_string()),
    }
}

/// Compilers name their output `.obj` too.
fn is_object_code(source: &Source) -> Result<bool, BoxError> {
    let head = source.read_range(..source.size()?.min(64))?;
    let utf16 = matches!(head[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
    let named_obj = super::Entry::from(source.name()).has_extension("obj");
    Ok(named_obj && head.contains(&0) && !utf16 && !head.starts_with(b"glTF"))
}

fn make(
    load: &Load,
    pipelines: &Pipelines,
    side: u32,
    memory: Permit,
) -> Result<Handle<Texture>, BoxError> {
    let source = load.source();
    let gpu = load.cache().gpu();
    if is_object_code(&source)? {
        return Err(NoThumbnail::new(source.name(), "it is object code, not a model").into());
    }
    let model = Model::read(&source)?;
    let stage = Stage::new(&model)?;
    let textures = textures(load, &model, &stage, side)?;
    let pipelines = pipelines.wait()?;
    let shot = Shot { model, stage, textures, pipelines, side };
    Ok(gpu.job(Queue::Graphics, move |cmd| {
        cmd.keep(memory);
        shot.record(cmd).map(Texture::new)
    }))
}

/// The base colour textures that are shown, by material, and no larger than the thumbnail needs.
/// One that fails to load is left out: the shape alone still tells what the file is.
fn textures(
    load: &Load,
    model: &Model,
    stage: &Stage,
    side: u32,
) -> rhi::Result<HashMap<usize, (Image, Sampler)>> {
    let options = LoadOptions::texture().color_space(ColorSpace::Srgb);
    let options = options.max_side((side * 4).next_power_of_two().min(LARGEST_SIDE));
    let request = |material: usize| {
        let texture = model.materials()[material].base_color_texture?;
        Some((material, texture, load.cache().load(model.texture_source(texture), options)))
    };
    let requests: Vec<_> = stage.materials(model).into_iter().filter_map(request).collect();

    // A device allows only a few thousand samplers.
    let mut textures = HashMap::new();
    let mut samplers = HashMap::new();
    for (material, texture, request) in requests.into_iter().take_while(|_| is_wanted()) {
        let sampler = match samplers.entry((texture.wrap, texture.nearest)) {
            Occupied(known) => known.into_mut(),
            Vacant(new) => {
                new.insert(load.cache().gpu().device().create_sampler(&texture.sampler())?)
            }
        };
        match request.wait().map(Texture::image) {
            Ok(image) if image.kind() == vk::ImageType::TYPE_2D => {
                textures.insert(material, (image, sampler.clone()));
            }
            Ok(image) => log::warn!("{}: {} is not flat", model.path().display(), image.name()),
            Err(error) => log::warn!("{}: {error}", model.path().display()),
        }
    }
    Ok(textures)
}
