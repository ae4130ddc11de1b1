//! A streamed texture, and all that is known of it.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use kelson_rhi::Image;
use kelson_runtime::{Error, Handle, Priority};
use parking_lot::Mutex;

use super::Shared;
use super::change::Change;
use super::mips::{self, Mips};
use super::need::Need;
use super::request::{Identity, Key, Request};
use super::table::Slot;
use crate::progress::ProgressTicket;

/// A texture whose larger mips come and go by need. Clones share it, and it leaves the GPU with the
/// last of them and of its [slots](super::StreamedSlot).
///
/// Two are equal if they show one image. For two spellings of a source, that is once a worker has
/// looked at both.
#[derive(Clone)]
pub struct StreamedTexture(pub(super) Arc<Request>);

/// The mips of a [`StreamedTexture`]. Mip 0 is the largest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Residency {
    /// The width and height of mip 0.
    pub size: [u32; 2],
    /// How many mips there are in all.
    pub mip_count: u32,
    /// The first mip that shaders or the application need, if they need any.
    pub wanted: Option<u32>,
    /// The first mip that the budget allows it, if it allows any.
    pub planned: Option<u32>,
    /// The first mip that is on the GPU, if any is.
    pub resident: Option<u32>,
    /// The GPU memory that the resident mips take.
    pub bytes: u64,
}

/// What all spellings of a texture share.
pub(super) struct Entry {
    /// That of its first request, which names it.
    pub(super) key: Key,
    pub(super) state: Mutex<State>,
    pub(super) shared: Arc<Shared>,
}

/// The planner starts a change and clears away one that has failed. Only a swap ends one that has
/// not, and only a swap touches the images.
#[derive(Default)]
pub(super) struct State {
    /// What the streamer knows it by, once a worker has looked.
    pub(super) identity: Option<Arc<Identity>>,
    /// Those of its requests. The source is read by the first.
    pub(super) keys: Vec<Key>,
    /// The source is being looked at, for the first time or after a change.
    pub(super) opening: Option<(Handle<Arc<Mips>>, Arc<ProgressTicket>)>,
    /// That ran out of memory, and is to be tried again.
    pub(super) must_reopen: bool,
    /// What the images are of.
    pub(super) mips: Option<Arc<Mips>>,
    /// A newer state of the source, whose images are still to come.
    pub(super) next: Option<Arc<Mips>>,
    pub(super) tail: Option<Image>,
    /// Larger mips, with a copy of the tail below them.
    pub(super) upper: Option<Image>,
    pub(super) change: Option<Change>,
    /// Counts the mips that it is waiting for.
    pub(super) ticket: Option<ProgressTicket>,
    /// A host engine keeps its images exported, so nothing can be copied out of them.
    pub(super) is_lent: bool,
    pub(super) error: Option<Error>,
    pub(super) need: Need,
    pub(super) wanted: Option<usize>,
    pub(super) planned: Option<usize>,
    pub(super) fade: Fade,
    pub(super) slots: Vec<Slot>,
}

/// How much of the first resident mips is still held back.
#[derive(Clone, Copy, Default)]
pub(super) struct Fade {
    pub(super) mips: f32,
    /// What `mips` was when the fade began.
    pub(super) start: f32,
}

impl State {
    pub(super) fn image(&self) -> Option<&Image> {
        self.upper.as_ref().or(self.tail.as_ref())
    }

    pub(super) fn resident(&self) -> Option<usize> {
        Some(self.mips.as_ref()?.count - self.image()?.mip_count() as usize)
    }

    pub(super) fn is_of(&self, mips: &Arc<Mips>) -> bool {
        self.mips.as_ref().is_some_and(|own| Arc::ptr_eq(own, mips))
    }
}

impl Entry {
    pub(super) fn new(shared: &Arc<Shared>, key: Key) -> Arc<Self> {
        let entry = Arc::new(Self { key, state: <_>::default(), shared: shared.clone() });
        shared.entry_count.fetch_add(1, Relaxed);
        shared.added.lock().push(Arc::downgrade(&entry));
        entry
    }

    pub(super) fn name(&self) -> &Path {
        self.key.source.name()
    }

    /// Looks at the source as it is now, in place of any look that is under way.
    pub(super) fn open(&self, state: &mut State, bypass_cache: bool) {
        let Some(key) = state.keys.first() else { return };
        let ticket = Arc::new(self.shared.progress.ticket(0));
        let opening = mips::open(&self.shared, key, &ticket, bypass_cache);
        state.opening = Some((opening, ticket));
        state.must_reopen = false;
    }

    /// What stands for the texture now.
    pub(super) fn shown<'a>(&'a self, state: &'a State) -> &'a Image {
        let placeholders = &self.shared.cache.shared.placeholders;
        let missing =
            if state.error.is_some() { &placeholders.failed } else { &placeholders.pending };
        state.image().unwrap_or(missing)
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.shared.entry_count.fetch_sub(1, Relaxed);
        let Some(identity) = &self.state.get_mut().identity else { return };
        let mut entries = self.shared.entries.lock();
        // The same source may have been asked for again meanwhile.
        if entries.get(identity).is_some_and(|known| known.strong_count() == 0) {
            entries.remove(identity);
        }
    }
}

impl StreamedTexture {
    /// The path as it was given, or the name of the bytes.
    pub fn name(&self) -> &Path {
        self.0.key.source.name()
    }

    /// Says how many pixels the whole of its longer side would span where it is drawn largest.
    ///
    /// The largest figure of one frame counts, and stands until a later frame gives another: 0 says
    /// that it is no longer needed. Shader feedback, if there is any, counts besides.
    pub fn want(&self, pixels_across: f32) {
        let frame = self.0.shared.frame.load(Relaxed);
        self.0.with_state(|_, state| state.need.ask(pixels_across, frame));
    }

    /// When not everything fits, each step above [`Priority::Normal`] keeps it one mip sharper than
    /// others, and [`Priority::Low`] makes it one mip less sharp.
    pub fn set_priority(&self, priority: Priority) {
        self.0.with_state(|_, state| state.need.priority = priority);
    }

    /// The image of the resident mips, or else the cache's placeholder, and the least level of
    /// detail to sample it at, which falls to 0 as new mips fade in.
    ///
    /// Ask in each frame. An image that you hold on to counts against the budget.
    pub fn view(&self) -> (Image, f32) {
        self.0.with_state(|entry, state| (entry.shown(state).clone(), state.fade.mips))
    }

    /// Which mips it wants and has. `None` until the source has been read.
    pub fn residency(&self) -> Option<Residency> {
        let entry = self.0.entry();
        let state = entry.state.lock();
        let mips = state.mips.as_ref()?;
        Some(Residency {
            size: mips.size,
            mip_count: mips.count as u32,
            wanted: state.wanted.map(|mip| mip as u32),
            planned: state.planned.map(|mip| mip as u32),
            resident: state.resident().map(|mip| mip as u32),
            bytes: state.tail.iter().chain(&state.upper).map(Image::memory_size).sum(),
        })
    }

    /// Why its source could not be read, until it can be again. It keeps the mips that it has.
    pub fn error(&self) -> Option<Error> {
        self.0.with_state(|_, state| state.error.clone())
    }

    /// Reads the source afresh, as a cache that watches its files does by itself. The old picture
    /// stays until the new one is on the GPU, and also if the new one does not load.
    pub fn reload(&self) {
        self.0.look_up();
    }
}

impl PartialEq for StreamedTexture {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || Arc::ptr_eq(&self.0.entry(), &other.0.entry())
    }
}

impl Eq for StreamedTexture {}

impl fmt::Debug for StreamedTexture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("StreamedTexture").field(&self.name()).field(&self.residency()).finish()
    }
}
