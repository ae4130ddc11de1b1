//! A texture cache's options.

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use kelson_decode::{DiskCache, Limits};
use kelson_rhi::{self as rhi, Image};
use kelson_runtime::{Cache, Permits, block_in_place};

use super::{Compressor, Files, Placeholders, Request, Shared, Texture, TextureCache, Uploader};
use crate::Gpu;
use crate::progress::ProgressCounter;

const MIB: u64 = 1 << 20;

/// Describes a [`TextureCache`].
#[derive(Debug)]
#[must_use]
pub struct TextureCacheBuilder {
    gpu: Gpu,
    budget: u64,
    decode_memory: u64,
    staging_memory: u64,
    retry_after: Duration,
    limits: Limits,
    disk: Option<DiskCache>,
    compressor: Option<Compressor>,
    watch: bool,
    placeholders: Option<Placeholders>,
}

impl TextureCacheBuilder {
    pub(super) fn new(gpu: &Gpu) -> Self {
        Self {
            gpu: gpu.clone(),
            budget: 256 * MIB,
            decode_memory: (gpu.scheduler().workers() as u64 * 64).clamp(256, 1024) * MIB,
            staging_memory: gpu.device().staging_limit(),
            retry_after: Duration::from_secs(5),
            limits: Limits::default(),
            disk: None,
            compressor: None,
            watch: false,
            placeholders: None,
        }
    }

    /// The bytes that the most recently requested textures may keep without being held: 256 MiB by
    /// default. It counts their GPU memory, and sources that were given as bytes. A texture that
    /// somebody holds is never taken away.
    pub fn budget(self, bytes: u64) -> Self {
        Self { budget: bytes, ..self }
    }

    /// The bytes that all decodes together may use: by default 64 MiB for each worker, from
    /// 256 MiB to 1 GiB. A picture that needs more than all of it is decoded alone.
    pub fn decode_memory(self, bytes: u64) -> Self {
        Self { decode_memory: bytes, ..self }
    }

    /// The bytes that all uploads together may stage: by default the device's
    /// [limit](rhi::Device::staging_limit). A larger texture goes up in parts.
    pub fn staging_memory(self, bytes: u64) -> Self {
        Self { staging_memory: bytes, ..self }
    }

    /// How long a failure that nobody holds is given to those who ask again: 5 seconds by default.
    pub fn retry_after(self, time: Duration) -> Self {
        Self { retry_after: time, ..self }
    }

    /// How large a picture may be.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Keeps thumbnails of picture files on disk as well, and textures that are
    /// [compressed](super::LoadOptions::compress) or [stored](TextureCache::store).
    pub fn disk_cache(self, disk: DiskCache) -> Self {
        Self { disk: Some(disk.write_through(|write| block_in_place(write))), ..self }
    }

    /// What compresses its textures, in place of [`Compressor::new`].
    pub fn compressor(self, compressor: Compressor) -> Self {
        Self { compressor: Some(compressor), ..self }
    }

    /// Reloads files when they change. A [`Texture`] keeps its old image until the new one is on
    /// the GPU, and also if the new file does not load. A failed request is forgotten when its
    /// file changes, so that asking again loads it.
    pub fn watch(self, watch: bool) -> Self {
        Self { watch, ..self }
    }

    /// What [`TextureCache::image_or_placeholder`] gives in place of its grey and its red cross.
    pub fn placeholders(self, pending: Image, failed: Image) -> Self {
        Self { placeholders: Some(Placeholders { pending, failed }), ..self }
    }

    /// Makes the cache.
    ///
    /// # Errors
    /// If the device cannot make the placeholders.
    pub fn build(self) -> rhi::Result<TextureCache> {
        let gpu = &self.gpu.unowned();
        let scheduler = gpu.scheduler();
        let placeholders = self.placeholders.map_or_else(|| Placeholders::new(gpu.device()), Ok)?;
        let requests = Cache::builder(scheduler)
            .lru(self.budget, |texture: &Texture| texture.image().memory_size())
            .weigh_keys(Request::weight)
            .remember_failures(self.retry_after)
            .on_finished(|request, error| request.ticket.finish(request.source.name(), error));
        let shared = Arc::new(Shared {
            requests: requests.build(),
            loads: Cache::new(scheduler),
            files: Files::default(),
            progress: ProgressCounter::default(),
            measuring: OnceLock::new(),
            decode_memory: Permits::new(scheduler, self.decode_memory),
            uploader: Uploader::new(gpu, self.staging_memory),
            placeholders,
            limits: self.limits,
            disk: self.disk,
            stores: Cache::new(scheduler),
            compressor: self.compressor.unwrap_or_else(|| Compressor::new(gpu)),
            watching: self.watch,
            reloads: AtomicU64::new(0),
            decodes: AtomicU64::new(0),
            disk_hits: AtomicU64::new(0),
            gpu: gpu.clone(),
        });
        Ok(TextureCache { shared, gpu: self.gpu })
    }
}
