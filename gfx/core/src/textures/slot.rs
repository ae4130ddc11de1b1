//! Handles of the cache in a bindless table.

use std::fmt;
use std::sync::{Arc, Weak};

use kelson_rhi::{self as rhi, Image, Sampler, TableEntry, TextureSlot, TextureTable, vk};
use kelson_runtime::{Error, Handle};
use parking_lot::Mutex;

use super::{Texture, TextureCache};

/// A handle's place in a [`TextureTable`]. Its index shows the placeholder, then the texture, and
/// then each reload, always as a 2D image. It holds the handle, and so keeps the cache's entry.
#[must_use = "the texture is in the table only while this lives"]
pub struct CachedSlot(Arc<Follower>);

struct Follower {
    slot: TextureSlot,
    handle: Handle<Texture>,
    sampler: Option<Sampler>,
    failed: Image,
    /// Its lock keeps changes in order.
    shown: Mutex<Shown>,
}

struct Shown {
    /// The id of the image that was last put in, or that could not be.
    image: u64,
    /// The texture knows of this follower.
    is_following: bool,
}

/// Those of one texture.
#[derive(Default)]
pub(super) struct Followers(Mutex<Vec<Weak<Follower>>>);

impl TextureCache {
    /// Puts a handle in a table with a sampler, for `sampler2D[]`. It never blocks, and the index
    /// can be used at once. Of an array or a cube, it shows the first layer.
    ///
    /// # Errors
    /// If the table is full, or is of another device.
    pub fn insert(
        &self,
        table: &TextureTable,
        handle: &Handle<Texture>,
        sampler: &Sampler,
    ) -> rhi::Result<CachedSlot> {
        self.follow(table, handle, Some(sampler))
    }

    /// The same without a sampler, for `texture2D[]` and HLSL's `Texture2D[]`.
    ///
    /// # Errors
    /// As for [`insert`](Self::insert).
    pub fn insert_image(
        &self,
        table: &TextureTable,
        handle: &Handle<Texture>,
    ) -> rhi::Result<CachedSlot> {
        self.follow(table, handle, None)
    }

    fn follow(
        &self,
        table: &TextureTable,
        handle: &Handle<Texture>,
        sampler: Option<&Sampler>,
    ) -> rhi::Result<CachedSlot> {
        let failed = &self.shared.placeholders.failed;
        let image = self.image_or_placeholder(handle);
        let slot = table.add(entry(&image, sampler)).or_else(|error| {
            table.add(entry(failed, sampler)).inspect(|slot| report(slot, &error))
        });
        let follower = Arc::new(Follower {
            slot: slot?,
            handle: handle.clone(),
            sampler: sampler.cloned(),
            failed: failed.clone(),
            shown: Mutex::new(Shown { image: image.id(), is_following: false }),
        });
        let weak = Arc::downgrade(&follower);
        handle.on_finished(move || weak.upgrade().iter().for_each(Follower::refresh));
        Ok(CachedSlot(follower))
    }
}

fn entry<'a>(image: &'a Image, sampler: Option<&'a Sampler>) -> TableEntry<'a> {
    let layer = image.layer(0);
    let entry = match sampler {
        Some(sampler) => TableEntry::texture(layer, sampler),
        None => TableEntry::image(layer),
    };
    entry.view(vk::ImageViewType::TYPE_2D)
}

fn report(slot: &TextureSlot, error: &rhi::Error) {
    log::error!("slot {} of a table shows the placeholder: {error}", slot.index());
}

impl Follower {
    /// Shows what the handle has now, if it has finished.
    fn refresh(self: &Arc<Self>) {
        let mut shown = self.shown.lock();
        let image = match self.handle.try_result() {
            None => return,
            Some(Err(_)) => self.failed.clone(),
            Some(Ok(texture)) => {
                if !std::mem::replace(&mut shown.is_following, true) {
                    texture.followers.add(self);
                }
                texture.image()
            }
        };
        if std::mem::replace(&mut shown.image, image.id()) == image.id() {
            return;
        }
        let show = |image| self.slot.replace(entry(image, self.sampler.as_ref()));
        if let Err(error) = show(&image) {
            report(&self.slot, &error);
            _ = show(&self.failed);
        }
    }
}

impl Followers {
    fn add(&self, follower: &Arc<Follower>) {
        let mut followers = self.0.lock();
        if followers.len() == followers.capacity() {
            followers.retain(|it| it.strong_count() > 0);
            let live = followers.len();
            followers.reserve(live);
        }
        followers.push(Arc::downgrade(follower));
    }

    pub(super) fn refresh(&self) {
        let followers = self.0.lock().clone();
        followers.iter().filter_map(Weak::upgrade).for_each(|follower| follower.refresh());
    }
}

impl CachedSlot {
    /// The number that shaders pick the texture by. It never changes.
    pub fn index(&self) -> u32 {
        self.0.slot.index()
    }

    /// The handle that it shows.
    pub fn handle(&self) -> &Handle<Texture> {
        &self.0.handle
    }

    /// Blocks until the load has finished and the table has its result, which can be a moment
    /// after the handle is ready.
    ///
    /// # Errors
    /// Those of the load.
    pub fn wait(&self) -> Result<&Texture, Error> {
        let result = self.0.handle.wait();
        self.0.refresh();
        result
    }
}

impl fmt::Debug for CachedSlot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("CachedSlot").field(&self.index()).finish()
    }
}
