//! One load, from its source to the uploader.

mod stored;

use std::fmt;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use kelson_decode::{self as decode, ColorSpace, Cost, ImageFile};
use kelson_rhi::vk::{self, FormatFeatureFlags as Features};
use kelson_runtime::{BoxError, Error, Handle, Permit, Source, is_wanted};
use parking_lot::Mutex;

pub(super) use self::stored::StoreKey;
use super::key::Request;
use super::loader::LoadResult;
use super::pixels::Pixels;
use super::{LoadOptions, Texture, TextureCache};

/// More than any thumbnail on disk takes while it is read and fitted, for each of its pixels.
const STORED_BYTES_PER_PIXEL: u64 = 16;

/// What a [`Loader`](super::Loader) is asked for, and the cache's means to make it.
#[derive(Clone)]
pub struct Load {
    cache: TextureCache,
    request: Request,
    memory: Option<Permit>,
}

impl Load {
    pub(super) fn new(cache: &TextureCache, request: &Request) -> Self {
        Self { cache: cache.unowned(), request: request.clone(), memory: None }
    }

    /// The cache that it belongs to, which also gives the GPU. Its clones do not keep the workers
    /// running.
    pub fn cache(&self) -> &TextureCache {
        &self.cache
    }

    /// The path as it was given, unless the source is bytes.
    pub fn path(&self) -> Option<&Path> {
        self.request.source.path()
    }

    /// The file or the bytes, to read from.
    pub fn source(&self) -> Source {
        let source = &self.request.source;
        match &source.bytes {
            Some(bytes) => Source::memory(source.name(), bytes.clone()),
            None => Source::file(source.name()),
        }
    }

    /// What was asked for.
    pub fn options(&self) -> LoadOptions {
        self.request.options
    }

    /// Runs `work` once `bytes` of the cache's decode memory are free: here and now if they are,
    /// and otherwise later on a worker, by priority and only if the load is still wanted.
    ///
    /// The memory is held by the `Load` that `work` gets, in place of any that this one holds. Do
    /// not wait for another load while you keep that.
    pub fn with_memory(
        self,
        bytes: u64,
        work: impl FnOnce(Self) -> Result<Handle<Texture>, BoxError> + Send + 'static,
    ) -> Handle<Texture> {
        self.reserve(bytes, work)
    }

    fn reserve<T: Send + Sync + 'static>(
        mut self,
        bytes: u64,
        work: impl FnOnce(Self) -> Result<Handle<T>, BoxError> + Send + 'static,
    ) -> Handle<T> {
        self.memory = None;
        let budget = &self.cache.shared.decode_memory;
        if let Some(memory) = budget.try_acquire(bytes) {
            return self.spend(memory, work);
        }
        self.request.ticket.pause();
        let memory = budget.acquire(bytes);
        let scheduler = self.cache.gpu().scheduler().clone();
        let task = self.request.task(&scheduler).name("decode texture").after(&memory);
        task.spawn_then(move || {
            let permit = memory.try_get().expect("the task comes after it").clone();
            drop(memory);
            self.spend(permit, work)
        })
    }

    fn spend<T: Send + Sync + 'static>(
        self,
        memory: Permit,
        work: impl FnOnce(Self) -> Result<Handle<T>, BoxError>,
    ) -> Handle<T> {
        self.request.ticket.start();
        let step = memory.may_block(|memory| work(Self { memory: Some(memory), ..self }));
        step.unwrap_or_else(Handle::failed)
    }

    /// Uploads rows of RGBA8 with straight alpha, in the colour space and in the way that the
    /// options ask for. Its memory is held until the pixels have been staged.
    pub fn upload(self, size: [u32; 2], pixels: Vec<u8>) -> Handle<Texture> {
        let format = match self.options().space() {
            ColorSpace::Srgb => vk::Format::R8G8B8A8_SRGB,
            _ => vk::Format::R8G8B8A8_UNORM,
        };
        self.send(Pixels::flat(format, size, pixels))
    }

    /// Loads the source as a picture, as the cache does with no loader.
    pub fn decode(self) -> Handle<Texture> {
        if self.compresses() {
            return self.compressed(Self::send);
        }
        let stored =
            self.cache.shared.disk.as_ref().and(self.path()).and(self.fitted().thumbnail_size());
        let Some(size) = stored else { return self.decode_file().unwrap_or_else(Handle::failed) };
        let side = u64::from(size.clamp(128, 1024).next_power_of_two());
        self.with_memory(side * side * STORED_BYTES_PER_PIXEL, move |load| {
            let shared = &*load.cache.shared;
            let space = load.options().space();
            let disk = shared.disk.as_ref().zip(load.path());
            let Some(found) = disk.and_then(|(disk, path)| disk.get(path, size, space)) else {
                return load.decode_file();
            };
            shared.disk_hits.fetch_add(1, Relaxed);
            Ok(load.send(found.into()))
        })
    }

    /// A task of its own, since the request that starts it may be dropped before others that join.
    pub(super) fn spawn(self) -> Handle<Texture> {
        let scheduler = self.cache.gpu().scheduler().clone();
        self.request.task(&scheduler).name("load texture").spawn_then(|| {
            self.request.ticket.start();
            match self.request.loader.clone() {
                Some(loader) => loader.call(self).unwrap_or_else(Handle::failed),
                None => self.decode(),
            }
        })
    }

    fn decode_file(self) -> LoadResult {
        let file = self.open()?;
        let cost = self.cost(&file)?;
        Ok(self.with_memory(cost.total(), move |load| {
            let pixels = load.read_pixels(&file)?;
            Ok(load.send(pixels))
        }))
    }

    fn send(self, pixels: Pixels) -> Handle<Texture> {
        if !is_wanted() {
            return Handle::failed(format!("{}: the load was cancelled", self.request.name()));
        }
        let Self { cache, request, memory } = self;
        cache.shared.uploader.upload(&request.name(), pixels, request.options, memory)
    }

    /// The pixels, for a caller that waits for them.
    pub(super) fn read_now(self) -> Result<Pixels, Error> {
        if !self.compresses() {
            return self.read_pixels(&self.open()?);
        }
        let pixels = self.compressed(|_, pixels| Handle::ready(Mutex::new(Some(pixels))));
        Ok(pixels.wait()?.lock().take().expect("nobody else has the handle"))
    }

    fn open(&self) -> Result<ImageFile, Error> {
        let source = &self.request.source;
        let limits = self.cache.shared.limits;
        let file = match &source.bytes {
            Some(bytes) => ImageFile::from_bytes_with_limits(bytes.clone(), limits),
            None => ImageFile::open_with_limits(source.name(), limits),
        };
        file.map_err(|error| self.named(error))
    }

    fn cost(&self, file: &ImageFile) -> Result<Cost, Error> {
        match (self.fitted().thumbnail_size(), &self.cache.shared.disk) {
            (Some(size), Some(disk)) => Ok(disk.thumbnail_cost(file, size)),
            (Some(size), None) => Ok(file.thumbnail_cost(size)),
            (None, _) => file
                .texture_cost(self.fitted().for_decoder(), |format| self.can_sample(format))
                .map_err(|error| self.named(error)),
        }
    }

    fn read_pixels(&self, file: &ImageFile) -> Result<Pixels, Error> {
        let options = self.fitted();
        self.cache.shared.decodes.fetch_add(1, Relaxed);
        let pixels = match (options.thumbnail_size(), &self.cache.shared.disk) {
            (Some(size), Some(disk)) => disk.thumbnail(file, size, options.space()).map(Into::into),
            (Some(size), None) => file.thumbnail(size, options.space()).map(Into::into),
            (None, _) => file
                .texture(options.for_decoder(), |format| self.can_sample(format))
                .map(|data| Pixels::of_texture(data, file.size())),
        };
        pixels.map_err(|error| self.named(error))
    }

    fn fitted(&self) -> LoadOptions {
        self.options().max_side(self.cache.gpu().device().limits().max_image_dimension2_d)
    }

    fn can_sample(&self, format: vk::Format) -> bool {
        self.cache.can_sample(format)
    }

    /// The decoder knows no name for bytes.
    fn named(&self, error: decode::Error) -> Error {
        Error::new(error.with_path(self.request.source.name()))
    }
}

impl TextureCache {
    pub(super) fn can_sample(&self, format: vk::Format) -> bool {
        let needed = Features::SAMPLED_IMAGE
            | Features::SAMPLED_IMAGE_FILTER_LINEAR
            | Features::TRANSFER_SRC
            | Features::TRANSFER_DST;
        self.gpu().device().format_features(format).contains(needed)
    }
}

impl fmt::Debug for Load {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Load").field(&self.request.source.name()).field(&self.options()).finish()
    }
}
