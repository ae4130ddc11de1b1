//! Thumbnails of OBJ and glTF models.

mod render;
mod stage;

use std::path::Path;
use std::sync::{Arc, OnceLock};

use kelson_decode::{Cause, ImageFile};
use kelson_gfx_core::pipelines::LivePipeline;
use kelson_gfx_core::textures::{Load, Loader};
use kelson_gfx_core::{Gpu, LoadOptions, Texture};
use kelson_gfx_models::{Model, ReadOptions, Studio};
use kelson_rhi::Queue;
use kelson_runtime::{BoxError, Handle, Permit, Permits, Source};

use self::render::Shot;
use self::stage::Stage;
use crate::NoThumbnail;

/// For all models on their way. It is apart from the cache's decode memory, because a model is held
/// while its textures load, and they need that.
const MEMORY: u64 = 512 << 20;
/// A model's cost is a guess from its file's size. The floor allows for buffers in other files.
const COST_PER_BYTE: u64 = 8;
const LEAST_COST: u64 = 64 << 20;
const LARGEST_SIDE: u32 = 2048;

pub(super) fn loader(gpu: &Gpu, options: ReadOptions) -> Loader {
    let memory = Permits::new(&gpu.scheduler().unowned(), MEMORY);
    // Built for the first model: most folders have none.
    let pipelines = OnceLock::new();
    Loader::new(move |load| {
        if load.path().map(is_picture).transpose()? == Some(true) {
            return Ok(load.decode());
        }
        let side = load.options().thumbnail_size().unwrap_or(LARGEST_SIDE).min(LARGEST_SIDE);
        let cost = load.source().size()?.saturating_mul(COST_PER_BYTE).max(LEAST_COST);
        let gpu = load.cache().gpu();
        let pipelines = pipelines.get_or_init(|| (Studio::new(gpu), render::shrink_pipeline(gpu)));
        let pipelines = pipelines.clone();
        let options = options.clone();
        let permit = memory.acquire(cost.saturating_add(render::memory(side)));
        Ok(permit.try_then(move |permit| {
            permit.clone().may_block(|permit| make(&load, &options, &pipelines, side, permit))
        }))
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
    options: &ReadOptions,
    (studio, shrink): &(Studio, LivePipeline),
    side: u32,
    memory: Permit,
) -> Result<Handle<Texture>, BoxError> {
    let source = load.source();
    let gpu = load.cache().gpu();
    if is_object_code(&source)? {
        return Err(NoThumbnail::new(source.name(), "it is object code, not a model").into());
    }
    let model = Arc::new(Model::read_with(&source, options)?);
    for warning in model.warnings() {
        log::warn!("{}: {warning}", model.path().display());
    }
    let stage = Stage::new(&model)?;
    let options = LoadOptions::texture().max_side((side * 4).next_power_of_two().min(LARGEST_SIDE));
    let materials = studio.load(&model, load.cache(), options)?;
    // A texture that fails is left out: the shape alone still tells what the file is.
    for error in studio.wait(&materials, render::targets(gpu.device()), stage.camera.depth_order)? {
        log::warn!("{}: {error}", model.path().display());
    }
    let shrink = shrink.handle().wait()?.clone();
    let shot = Shot { model, materials, stage, studio: studio.clone(), shrink, side };
    Ok(gpu.job(Queue::Graphics, move |cmd| {
        cmd.keep(memory);
        shot.record(cmd).map(Texture::new)
    }))
}
