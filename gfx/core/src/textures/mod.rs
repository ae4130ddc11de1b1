//! Thumbnails and textures, loaded on workers and shared by everyone who asks for them.
//!
//! ```no_run
//! use kelson_gfx::{Gpu, TextureCache, runtime::Priority};
//!
//! let gpu = Gpu::builder().build()?;
//! let textures = TextureCache::new(&gpu)?;
//!
//! // Any thread; returns at once; equal requests share one load.
//! let rock = textures.thumbnail("rock.jpg", 128).with_priority(Priority::High);
//!
//! // In each frame: the picture, or a placeholder. Never blocks.
//! let image = textures.image_or_placeholder(&rock);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A handle is ready only once its upload's fence has signalled.

mod batch;
mod builder;
mod files;
mod key;
mod load;
mod loader;
mod options;
mod outbox;
mod outcome;
mod parts;
mod pixels;
mod placeholders;
mod reload;
mod slot;
mod source;
pub mod streaming;
mod texture;
mod upload;

use std::collections::HashSet;
use std::fmt;
use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

pub use kelson_decode::{Compression, StoredTexture};
use kelson_decode::{DiskCache, Limits};
use kelson_rhi::{self as rhi, Encoder, Image};
use kelson_runtime::{Cache, CacheKey, CacheStats, Error, Handle, Permits, Priority};

pub use self::builder::TextureCacheBuilder;
use self::files::Files;
use self::key::{Identity, LazyRequest, Request, RequestRef};
pub use self::load::Load;
use self::load::StoreKey;
pub use self::loader::Loader;
pub use self::options::LoadOptions;
use self::placeholders::Placeholders;
pub use self::slot::CachedSlot;
pub use self::source::TextureSource;
pub use self::texture::Texture;
use self::upload::Uploader;
use crate::Gpu;
pub use crate::compress::Compressor;
use crate::progress::ProgressCounter;
pub use crate::progress::{Progress, ProgressEvent, ProgressHook, Tally};

/// Loads pictures onto the GPU without blocking, once for each source and set of options.
///
/// Dropping the last handle to a load cancels it. A finished texture lives while it is held, and
/// after that for as long as the [budget](TextureCacheBuilder::budget) allows. Clones share
/// everything. Handles outlive the cache, and their loads go on for as long as the [`Gpu`] does.
#[derive(Clone)]
pub struct TextureCache {
    shared: Arc<Shared>,
    gpu: Gpu,
}

/// Loads hold this, so nothing in it may own the scheduler. They keep changing its count of
/// references, so the alignment gives that a cache line of its own.
#[repr(align(128))]
struct Shared {
    /// By the source as the caller spelled it, so that asking needs no system call.
    requests: Cache<Request, Texture>,
    /// By what the source turned out to be. Each request forwards to one of these.
    loads: Cache<Identity, Texture>,
    files: Files,
    progress: ProgressCounter,
    /// Set once anybody has asked for the progress, from when on pending files are measured.
    measuring: OnceLock<Handle<()>>,
    /// Always taken before staging memory, never after.
    decode_memory: Permits,
    uploader: Arc<Uploader>,
    placeholders: Placeholders,
    limits: Limits,
    disk: Option<DiskCache>,
    stores: Cache<StoreKey, StoredTexture>,
    compressor: Compressor,
    watching: bool,
    /// How many reloads have started.
    reloads: AtomicU64,
    decodes: AtomicU64,
    disk_hits: AtomicU64,
    /// Unowned.
    gpu: Gpu,
}

/// What a [`TextureCache`] has done, and what it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TextureStats {
    /// Hits, misses and evictions. Weights are bytes of GPU memory and of sources in memory.
    pub requests: CacheStats,
    /// Decodes that were started.
    pub decodes: u64,
    /// Thumbnails and textures that came from the disk cache instead.
    pub disk_hits: u64,
    /// Textures whose upload was recorded.
    pub uploads: u64,
    /// Bytes that are reserved for decoding now.
    pub decode_memory: u64,
    /// Bytes that are reserved for staging now.
    pub staging_memory: u64,
    /// Bytes of GPU memory in all finished entries, held or retained.
    pub gpu_memory: u64,
}

impl TextureCache {
    /// A cache with the defaults of [`builder`](Self::builder).
    ///
    /// # Errors
    /// If the device cannot make the placeholders.
    pub fn new(gpu: &Gpu) -> rhi::Result<Self> {
        Self::builder(gpu).build()
    }

    /// Starts to describe a cache.
    pub fn builder(gpu: &Gpu) -> TextureCacheBuilder {
        TextureCacheBuilder::new(gpu)
    }

    /// The GPU that it loads onto.
    pub fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    /// A clone that does not keep the workers going.
    fn unowned(&self) -> Self {
        Self::for_work(self.shared.clone())
    }

    fn for_work(shared: Arc<Shared>) -> Self {
        Self { gpu: shared.gpu.clone(), shared }
    }

    /// An upright sRGB picture with straight alpha, fitted inside `size` by `size`.
    pub fn thumbnail<'a>(
        &self,
        source: impl Into<TextureSource<'a>>,
        size: u32,
    ) -> Handle<Texture> {
        self.load(source, LoadOptions::thumbnail(size))
    }

    /// The whole texture, with mips.
    pub fn texture<'a>(&self, source: impl Into<TextureSource<'a>>) -> Handle<Texture> {
        self.load(source, LoadOptions::texture())
    }

    /// A thumbnail or a texture, as `options` say.
    ///
    /// A failed handle's error names the file and the cause. Unless the device refused the
    /// texture, it can be [downcast](Error::downcast_ref) to a [`kelson_decode::Error`].
    pub fn load<'a>(
        &self,
        source: impl Into<TextureSource<'a>>,
        options: LoadOptions,
    ) -> Handle<Texture> {
        self.request(RequestRef { source: &source.into(), options, loader: None })
    }

    /// As [`load`](Self::load), through a loader of your own, which is part of the key.
    pub fn load_with<'a>(
        &self,
        loader: &Loader,
        source: impl Into<TextureSource<'a>>,
        options: LoadOptions,
    ) -> Handle<Texture> {
        let loader = Some(loader.function_for(&self.shared));
        self.request(RequestRef { source: &source.into(), options, loader })
    }

    fn request(&self, wanted: RequestRef<'_>) -> Handle<Texture> {
        let key = LazyRequest::new(&wanted, &self.shared.progress);
        self.shared.requests.get_or_load(&key, || {
            let request = key.to_key();
            let scheduler = self.gpu.scheduler();
            if self.shared.measuring.get().is_some() {
                request.measure_soon(scheduler);
            }
            let shared = self.shared.clone();
            let task = request.task(scheduler).name("find texture");
            task.spawn_then(move || Self::for_work(shared).find(&request))
        })
    }

    /// Joins or starts the load of what the source turns out to be.
    fn find(&self, request: &Request) -> Handle<Texture> {
        if self.shared.watching {
            reload::watch(self, request);
        }
        let identity = request.resolve(&self.shared.files);
        request.measure();
        request.joined.store(true, Relaxed);
        self.shared.loads.get_or_load(&identity, || {
            request.joined.store(false, Relaxed);
            Load::new(self, request).spawn()
        })
    }

    /// Decodes on this thread, and records the upload in `encoder` ahead of what it records next.
    ///
    /// The texture is not shared through the cache. Submitting a use of it before `encoder` is an
    /// error. The queue and the batching of `options` do not apply. If it is to be compressed, this
    /// thread waits while workers do that.
    ///
    /// # Errors
    /// If the source cannot be decoded, or the device cannot make such an image.
    pub fn load_into<'a>(
        &self,
        encoder: &mut Encoder,
        source: impl Into<TextureSource<'a>>,
        options: LoadOptions,
    ) -> Result<Texture, Error> {
        let wanted = RequestRef { source: &source.into(), options, loader: None };
        let request = wanted.to_request(&self.shared.progress);
        request.measure();
        request.ticket.start();
        let texture = Load::new(self, &request).read_now().and_then(|pixels| {
            self.shared.uploader.record_whole(encoder, &request.name(), &pixels).map_err(Error::new)
        });
        request.ticket.finish(request.source.name(), texture.as_ref().err());
        texture
    }

    /// How many requests are pending, loading, done and failed, and the bytes of their sources.
    /// It is cheap enough for every frame.
    ///
    /// A request that finds an entry is not counted again, but each reload is. A request counts as
    /// done or failed just after its handle has finished, never before.
    pub fn progress(&self) -> Progress {
        self.measure_pending();
        self.shared.progress.get()
    }

    /// Calls `callback` for each request or reload that is done or has failed, for as long as the
    /// hook lives. It runs on one of Kelson's threads, or on that of the caller whose work ended,
    /// so it should be brief and must not wait.
    pub fn on_progress(
        &self,
        callback: impl Fn(&ProgressEvent<'_>) + Send + Sync + 'static,
    ) -> ProgressHook {
        self.measure_pending();
        self.shared.progress.subscribe(callback)
    }

    /// A load learns the size of its file only when its time comes, which is too late for a bar.
    fn measure_pending(&self) {
        self.shared.measuring.get_or_init(|| {
            let shared = self.shared.clone();
            let task = self.gpu.scheduler().task().name("measure textures");
            task.priority(Priority::High).spawn(move || {
                let entries = shared.requests.entries();
                entries.iter().for_each(|(key, _)| key.measure_soon(shared.gpu.scheduler()));
            })
        });
    }

    /// The texture's image, or else the placeholder for a pending or a failed load.
    pub fn image_or_placeholder(&self, handle: &Handle<Texture>) -> Image {
        match handle.try_result() {
            Some(Ok(texture)) => texture.image(),
            Some(Err(_)) => self.shared.placeholders.failed.clone(),
            None => self.shared.placeholders.pending.clone(),
        }
    }

    /// Submits the [batched](LoadOptions::batched) uploads that have been recorded so far.
    pub fn flush(&self) {
        self.shared.uploader.flush();
    }

    /// Forgets all that was loaded from this file, under any spelling, so that every later request
    /// reads it afresh. Handles already given out keep what they have.
    ///
    /// It asks the file system for the path's real name. Other entries add nothing to its cost.
    pub fn invalidate(&self, path: impl AsRef<Path>) {
        let Shared { files, loads, requests, .. } = &*self.shared;
        let path = path.as_ref();
        for request in files.forget(&key::real_path(path)) {
            request.identity().inspect(|identity| _ = loads.invalidate(identity));
            requests.invalidate(&request);
        }
        // A link may have led elsewhere when these were made.
        files.forget(path).iter().for_each(|request| _ = requests.invalidate(request));
    }

    /// Forgets every failure, so that the next request for each is a new attempt.
    pub fn invalidate_failures(&self) {
        self.shared.loads.invalidate_failures();
        self.shared.requests.invalidate_failures();
    }

    /// Forgets everything. Handles already given out keep what they have.
    pub fn clear(&self) {
        self.shared.loads.clear();
        self.shared.requests.clear();
    }

    /// Changes the [budget](TextureCacheBuilder::budget), evicting at once what no longer fits.
    pub fn set_budget(&self, bytes: u64) {
        self.shared.requests.set_budget(bytes);
    }

    /// The counts so far. It visits every entry.
    pub fn stats(&self) -> TextureStats {
        let shared = &*self.shared;
        let entries = shared.loads.entries();
        let mut seen = HashSet::new();
        let images = entries.iter().filter_map(|(_, load)| Some(load.try_get()?.image()));
        TextureStats {
            requests: shared.requests.stats(),
            decodes: shared.decodes.load(Relaxed),
            disk_hits: shared.disk_hits.load(Relaxed),
            uploads: shared.uploader.uploads(),
            decode_memory: shared.decode_memory.held(),
            staging_memory: shared.uploader.staging_held(),
            gpu_memory: images.filter(|i| seen.insert(i.id())).map(|i| i.memory_size()).sum(),
        }
    }
}

impl fmt::Debug for TextureCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TextureCache").field(&self.stats()).finish()
    }
}
