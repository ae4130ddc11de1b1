//! A change of one texture's first mip: new images, filled with the mips that the old ones lack.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use kelson_rhi::Image;
use kelson_runtime::{BoxError, Handle, Permit, Priority};

use super::Shared;
use super::budget::Reservation;
use super::mips::Mips;
use super::request::Key;
use super::texture::{Entry, State};
use crate::textures::pixels::Pixels;

pub(super) struct Change {
    pub(super) mips: Arc<Mips>,
    /// The first mip afterwards. Past the tail, the texture has nothing.
    pub(super) to: usize,
    /// From here on, the mips are to be copied from the image that the texture has now.
    pub(super) copy_from: Option<usize>,
    pub(super) images: Handle<Images>,
}

/// Those that a change has made.
#[derive(Clone, Default)]
pub(super) struct Images {
    pub(super) tail: Option<Image>,
    pub(super) upper: Option<Image>,
}

/// What a worker needs to make them.
struct Work {
    shared: Arc<Shared>,
    key: Key,
    mips: Arc<Mips>,
    /// It starts at the upper image's first mip.
    read: Range<usize>,
    tail: Option<Reservation>,
    upper: Option<Reservation>,
}

/// Starts a change, unless the budget has no room for it. Other mips than the texture's own replace
/// all that it has.
pub(super) fn start(entry: &Arc<Entry>, state: &mut State, mips: Arc<Mips>, to: usize) -> bool {
    let shared = &entry.shared;
    let resident = state.resident().filter(|_| state.is_of(&mips));
    let shrinking = resident.is_some_and(|first| to > first);
    let reserve = |first: usize, needed: bool| match needed {
        true => shared.budget.reserve(mips.bytes[first], shrinking).map(Some),
        false => Some(None),
    };
    let Some(upper) = reserve(to, to < mips.tail()) else { return false };
    let Some(tail) = reserve(mips.tail(), to <= mips.tail() && resident.is_none()) else {
        return false;
    };

    let copy_from = resident.filter(|_| upper.is_some() && !state.is_lent).map(|it| it.max(to));
    let images = if upper.is_none() && tail.is_none() {
        Handle::ready(Images::default())
    } else {
        let read = to..copy_from.unwrap_or(mips.count);
        let key = entry.key.clone();
        Work { shared: shared.clone(), key, mips: mips.clone(), read, tail, upper }.spawn()
    };
    let changed = Arc::downgrade(entry);
    let queue = shared.changed.clone();
    images.on_finished(move || queue.lock().push_back(changed));
    state.change = Some(Change { mips, to, copy_from, images });
    true
}

impl Work {
    fn spawn(self) -> Handle<Images> {
        let shared = self.shared.clone();
        let task = shared.scheduler().task().name("stream mips").priority(Priority::High);
        let task = task.detail(self.key.source.name().display());
        if self.read.is_empty() {
            return task.spawn_then(move || self.run(None).unwrap_or_else(Handle::failed));
        }
        let memory = shared.cache.shared.decode_memory.acquire(self.mips.len(self.read.clone()));
        task.may_block().after(&memory).spawn_then(move || {
            let permit = memory.try_get().expect("the task comes after it").clone();
            drop(memory);
            permit.may_block(|permit| self.run(Some(permit))).unwrap_or_else(Handle::failed)
        })
    }

    fn run(self, memory: Option<Permit>) -> Result<Handle<Images>, BoxError> {
        let Self { shared, key, mips, read, tail, upper } = self;
        let levels = if read.is_empty() { Vec::new() } else { mips.read(read.clone())? };
        shared.bytes_read.fetch_add(mips.len(read.clone()), Relaxed);

        let name = key.source.name().to_string_lossy();
        let mut uploads = Vec::new();
        let mut make = |first: usize, reservation: Reservation, levels: Vec<Vec<u8>>| {
            let gpu = shared.cache.gpu();
            let image = gpu.paced(|device| device.create_image(&name, &mips.desc(first)))?;
            image.keep(reservation);
            if !levels.is_empty() {
                let mut pixels = Pixels::flat(mips.format, mips.extent(first), Vec::new());
                pixels.levels = levels;
                let uploader = &shared.cache.shared.uploader;
                uploads.push(uploader.fill(image.clone(), pixels, key.options, memory.clone()));
            }
            Ok::<_, BoxError>(image)
        };
        let tail =
            tail.map(|it| make(mips.tail(), it, levels[mips.tail() - read.start..].to_vec()));
        let tail = tail.transpose()?;
        let upper = upper.map(|it| make(read.start, it, levels)).transpose()?;
        let task = shared.scheduler().task().name("streamed mips").after_all(&uploads);
        Ok(task.spawn(move || Images { tail, upper }))
    }
}
