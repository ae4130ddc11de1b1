//! Loads that go through the disk cache: compressed textures, and those that are read by the mip.
//!
//! Both look for a current entry first. On a miss they decode, compress if asked, and write the
//! entry before their handle resolves. The disk is only ever a shortcut: an entry that cannot be
//! read is made again, and a texture that cannot be written is used from memory.

use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;

use kelson_decode::{Prepared, Stamp, StoredTexture, TextureData, TextureEntry, TextureOptions};
use kelson_rhi::vk;
use kelson_runtime::{BoxError, Bytes, Handle};

use super::Load;
use crate::progress::ProgressCounter;
use crate::textures::key::{RequestRef, real_path};
use crate::textures::pixels::Pixels;
use crate::textures::{LoadOptions, TextureCache, TextureSource};

/// Calls of [`TextureCache::store`] share their work if this is equal.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(in crate::textures) struct StoreKey {
    origin: Origin,
    options: TextureOptions,
    bypass_disk: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Origin {
    File(PathBuf, Option<Stamp>),
    Bytes(PathBuf, Bytes),
}

/// A texture fresh from its source.
struct Made {
    /// It holds the memory of `data`.
    load: Load,
    data: TextureData,
    source_size: [u32; 2],
    was_encoded: bool,
}

impl TextureCache {
    /// The whole texture in the [disk cache](crate::textures::TextureCacheBuilder::disk_cache), from
    /// which its mips can be read one at a time. It is decoded only if no current entry is there.
    /// With no disk cache, or one that cannot be written, the result holds the mips in memory.
    ///
    /// Nothing is uploaded, and nothing is remembered: each call looks at the source again. So after
    /// a change or a read that failed, call it again.
    pub fn store<'a>(
        &self,
        source: impl Into<TextureSource<'a>>,
        options: LoadOptions,
    ) -> Handle<StoredTexture> {
        self.store_or_bypass(&source.into(), options, false)
    }

    /// With `bypass_disk`, the disk cache is neither read nor written.
    pub(in crate::textures) fn store_or_bypass(
        &self,
        source: &TextureSource<'_>,
        options: LoadOptions,
        bypass_disk: bool,
    ) -> Handle<StoredTexture> {
        // It is a step of somebody else's load, and not counted in this cache's progress.
        let wanted = RequestRef { source, options, loader: None };
        let request = wanted.to_request(&ProgressCounter::default());
        let load = Load::new(self, &request);
        let scheduler = self.gpu().scheduler().unowned();
        request.task(self.gpu().scheduler()).name("find stored texture").spawn_then(move || {
            let key = load.store_key(bypass_disk);
            let shared = load.cache.shared.clone();
            if shared.stores.get(&key).is_some_and(|earlier| earlier.is_finished()) {
                shared.stores.invalidate(&key);
            }
            shared.stores.get_or_load(&key, || {
                let task = scheduler.task().name("store texture").may_block();
                task.spawn_then(move || load.store(bypass_disk).unwrap_or_else(Handle::failed))
            })
        })
    }
}

impl Load {
    /// Whether the texture is to be compressed, and the device can sample the result.
    pub(super) fn compresses(&self) -> bool {
        self.options().compression().is_some() && self.can_sample(vk::Format::BC7_UNORM_BLOCK)
    }

    fn decoder_options(&self) -> TextureOptions {
        let options = self.fitted().for_decoder();
        if self.compresses() { options } else { options.unencoded() }
    }

    fn store_key(&self, bypass_disk: bool) -> StoreKey {
        let name = self.request.source.name();
        let origin = match &self.request.source.bytes {
            Some(bytes) => Origin::Bytes(name.to_owned(), bytes.clone()),
            None => Origin::File(real_path(name), name.metadata().ok().as_ref().map(Stamp::of)),
        };
        StoreKey { origin, options: self.decoder_options(), bypass_disk }
    }

    fn store(self, bypass_disk: bool) -> Result<Handle<StoredTexture>, BoxError> {
        let entry = if bypass_disk { None } else { self.entry() };
        if let Some(stored) = self.find(entry.as_ref()) {
            self.cache.shared.disk_hits.fetch_add(1, Relaxed);
            return Ok(Handle::ready(stored));
        }
        self.make(move |Made { data, source_size, load: _memory, .. }| {
            let stored = entry.and_then(|entry| entry.put(&data, source_size));
            Handle::ready(stored.unwrap_or_else(|| StoredTexture::in_memory(data, source_size)))
        })
    }

    /// Gives `then` the compressed texture, with the load that holds its memory.
    pub(super) fn compressed<T: Send + Sync + 'static>(
        self,
        then: impl FnOnce(Self, Pixels) -> Handle<T> + Send + 'static,
    ) -> Handle<T> {
        let entry = self.entry();
        let Some(stored) = self.find(entry.as_ref()) else {
            return self.compress_afresh(entry, then);
        };
        let bytes = (0..stored.mip_count()).map(|mip| stored.mip_bytes(mip)).sum();
        self.reserve(bytes, move |load| {
            let Ok(data) = stored.read() else { return Ok(load.compress_afresh(entry, then)) };
            load.cache.shared.disk_hits.fetch_add(1, Relaxed);
            Ok(then(load, Pixels::of_texture(data, stored.source_size())))
        })
    }

    fn compress_afresh<T: Send + Sync + 'static>(
        self,
        entry: Option<TextureEntry>,
        then: impl FnOnce(Self, Pixels) -> Handle<T> + Send + 'static,
    ) -> Handle<T> {
        let made = self.make(move |Made { load, data, source_size, was_encoded }| {
            // A file of blocks is as quick to read as a copy of it.
            if let Some(entry) = entry.filter(|_| was_encoded || !data.is_compressed()) {
                entry.put(&data, source_size);
            }
            then(load, Pixels::of_texture(data, source_size))
        });
        made.unwrap_or_else(Handle::failed)
    }

    fn entry(&self) -> Option<TextureEntry> {
        let disk = self.cache.shared.disk.as_ref()?;
        let source = &self.request.source;
        match &source.bytes {
            Some(bytes) => Some(disk.texture_entry_of_bytes(bytes, self.decoder_options())),
            None => disk.texture_entry(source.name(), self.decoder_options()),
        }
    }

    /// Another device may have written the entry.
    fn find(&self, entry: Option<&TextureEntry>) -> Option<StoredTexture> {
        entry?.get().filter(|stored| self.can_sample(stored.format()))
    }

    /// Decodes, and compresses if that is asked for.
    fn make<T: Send + Sync + 'static>(
        self,
        then: impl FnOnce(Made) -> Handle<T> + Send + 'static,
    ) -> Result<Handle<T>, BoxError> {
        let file = self.open()?;
        let options = self.decoder_options();
        let cost = file.prepare_cost(options, &|format| self.can_sample(format));
        let cost = cost.map_err(|error| self.named(error))?;
        Ok(self.reserve(cost.total(), move |load| {
            let shared = &*load.cache.shared;
            shared.decodes.fetch_add(1, Relaxed);
            let prepared = file.prepare(options, &|format| load.can_sample(format));
            let source_size = file.size();
            Ok(match prepared.map_err(|error| load.named(error))? {
                Prepared::Finished(data) => {
                    then(Made { load, data, source_size, was_encoded: false })
                }
                Prepared::Unencoded(texels) => {
                    if let Some(warning) = texels.warning() {
                        log::warn!("{}: {warning}", load.request.name());
                    }
                    shared.compressor.compress(&load.request.name(), texels).then(move |data| {
                        then(Made { load, data: data.clone(), source_size, was_encoded: true })
                    })
                }
            })
        }))
    }
}
