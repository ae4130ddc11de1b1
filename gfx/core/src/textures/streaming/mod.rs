//! Textures whose larger mips come and go by need, within one hard budget.
//!
//! ```no_run
//! use kelson_gfx::rhi::{Binding, SamplerDesc};
//! use kelson_gfx::{Gpu, TextureCache, streaming::Streamer};
//! # fn f(gpu: Gpu, pass: &mut kelson_gfx::rhi::Pass<'_>, elapsed: std::time::Duration) -> kelson_gfx::rhi::Result<()> {
//! let streamer = Streamer::new(&TextureCache::new(&gpu)?, 256 << 20);
//! let table = gpu.device().create_texture_table()?;
//! let streamed = streamer.table(&table)?;
//! let sampler = gpu.device().create_sampler(&SamplerDesc::LINEAR)?;
//! let rock = streamed.insert(&streamer.texture("rock.png"), &sampler)?; // usable at once
//!
//! // In each frame. The fragment shader samples through `streaming.glsl`.
//! streamer.update(elapsed)?;
//! pass.push(0, &streamed.buffers().each_ref().map(Binding::buffer))?;
//! pass.bind_table(1, &table)?;
//! pass.constants(&rock.index())?;
//! # Ok(()) }
//! ```
//!
//! ```text
//! shaders, the application   need: pixels across
//! a worker, once a frame     the plan, within the budget → changes
//! workers                    a new image ← the mips that the old one lacks, read by range
//! update                     ← the mips that both have, copied; the slot is swapped; the fade begins
//! completion                 the old image is freed, and its bytes return to the budget
//! ```

mod budget;
mod change;
mod faults;
mod mips;
mod need;
mod plan;
mod planner;
mod request;
mod spill;
mod swap;
mod table;
mod texture;

use std::collections::{HashMap, HashSet, VecDeque};
use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::Duration;

use kelson_rhi::{self as rhi, Device, TextureTable};
use kelson_runtime::{Handle, Permits, Priority, Scheduler};
use parking_lot::Mutex;

use self::budget::Budget;
use self::planner::Planner;
use self::request::{Identity, Key, Request};
use self::spill::Spill;
use self::swap::Swapper;
use self::table::{Kind, Table};
pub use self::table::{StreamedSlot, StreamedTable};
use self::texture::Entry;
pub use self::texture::{Residency, StreamedTexture};
use super::{LoadOptions, TextureCache, TextureSource};
use crate::progress::{Progress, ProgressCounter, ProgressEvent, ProgressHook};

const FADE: Duration = Duration::from_millis(150);

/// Streams textures within a budget of GPU memory. Clones share everything.
///
/// It reads files as its [`TextureCache`] does: with that cache's limits, bounds on host memory,
/// disk cache, placeholders and watching.
#[derive(Clone)]
pub struct Streamer {
    shared: Arc<Shared>,
    cache: TextureCache,
}

/// Textures and tasks hold this, so nothing in it may own a texture or the scheduler.
///
/// Locks nest in this order: `planner`, `swapper`, `requests` or `entries`; a request's entry; a
/// texture's state; then any one other. No entry is dropped under `entries`, nor under a state.
struct Shared {
    cache: TextureCache,
    budget: Arc<Budget>,
    /// By the source as the caller spelled it, so that asking needs no system call.
    requests: Mutex<HashMap<Key, Weak<Request>>>,
    /// By what the source turned out to be.
    entries: Mutex<HashMap<Arc<Identity>, Weak<Entry>>>,
    /// Also of those whose identity is not known yet.
    entry_count: AtomicUsize,
    /// Those that the planner has not seen yet.
    added: Mutex<Vec<Weak<Entry>>>,
    /// Those that may have something new to show.
    changed: Arc<Mutex<VecDeque<Weak<Entry>>>>,
    tables: Mutex<Vec<Weak<Table>>>,
    planner: Mutex<Planner>,
    /// The latest round that was given to a worker.
    round: Mutex<Handle<()>>,
    swapper: Mutex<Swapper>,
    fade: Mutex<Duration>,
    /// An update ran out of memory.
    refused: Mutex<Option<rhi::Error>>,
    /// Fewer than the workers, so that mips and frames do not wait behind first decodes.
    decodes: Permits,
    spill: Spill,
    warned_of_spill: AtomicBool,
    progress: ProgressCounter,
    /// Rises with each update and each settling, which both end a frame.
    frame: AtomicU64,
    /// The budget in effect for the last plan.
    planned_budget: AtomicU64,
    full_bytes: AtomicU64,
    wanted_bytes: AtomicU64,
    bytes_read: AtomicU64,
    changes: AtomicU64,
}

/// What a [`Streamer`] holds, and what it has done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StreamerStats {
    /// How many textures are alive.
    pub textures: usize,
    /// The budget in effect: the one that was set, or less if the driver's leaves less.
    pub budget: u64,
    /// GPU memory in images that are resident, are being filled, or wait to be freed.
    pub used: u64,
    /// The most that `used` has been.
    pub peak: u64,
    /// What every mip of every texture whose size is known would take.
    pub full_bytes: u64,
    /// What the mips that are needed now would take.
    pub wanted_bytes: u64,
    /// The bytes of all mips that have been read for the GPU.
    pub bytes_read: u64,
    /// How often a texture has gained or lost mips.
    pub changes: u64,
}

impl Shared {
    fn device(&self) -> &Device {
        self.cache.gpu().device()
    }

    fn scheduler(&self) -> &Scheduler {
        self.cache.gpu().scheduler()
    }

    fn requests(&self) -> Vec<Arc<Request>> {
        self.requests.lock().values().filter_map(Weak::upgrade).collect()
    }

    fn tables(&self) -> Vec<Arc<Table>> {
        let mut tables = self.tables.lock();
        tables.retain(|table| table.strong_count() > 0);
        tables.iter().filter_map(Weak::upgrade).collect()
    }

    fn plan(&self, unfinished_frame: Option<u64>) {
        let mut planner = self.planner.lock();
        planner.round(self, unfinished_frame);
        let notices = std::mem::take(&mut planner.faults.notices);
        drop(planner);
        notices.into_iter().for_each(|notice| notice.tell(self));
    }

    /// Has a worker plan, unless one is at it.
    fn plan_soon(self: &Arc<Self>) {
        let mut round = self.round.lock();
        if round.is_finished() {
            let weak = Arc::downgrade(self);
            let task = self.scheduler().task().name("plan streaming").priority(Priority::Urgent);
            *round = task.spawn(move || {
                if let Some(shared) = weak.upgrade() {
                    shared.plan(Some(shared.frame.load(Relaxed)));
                }
            });
        }
    }
}

impl Streamer {
    /// A streamer whose images together never take more than `budget` bytes of GPU memory.
    pub fn new(cache: &TextureCache, budget: u64) -> Self {
        let scheduler = cache.gpu().scheduler();
        let shared = Shared {
            cache: cache.unowned(),
            budget: Budget::new(budget),
            requests: Mutex::default(),
            entries: Mutex::default(),
            entry_count: AtomicUsize::new(0),
            added: Mutex::default(),
            changed: Arc::default(),
            tables: Mutex::default(),
            planner: Mutex::default(),
            round: Mutex::new(Handle::ready(())),
            swapper: Mutex::default(),
            fade: Mutex::new(FADE),
            refused: Mutex::default(),
            decodes: Permits::new(scheduler, (scheduler.workers() as u64 * 3 / 4).max(1)),
            spill: Spill::default(),
            warned_of_spill: AtomicBool::new(false),
            progress: ProgressCounter::default(),
            frame: AtomicU64::new(0),
            planned_budget: AtomicU64::new(0),
            full_bytes: AtomicU64::new(0),
            wanted_bytes: AtomicU64::new(0),
            bytes_read: AtomicU64::new(0),
            changes: AtomicU64::new(0),
        };
        Self { shared: Arc::new(shared), cache: cache.clone() }
    }

    /// The cache that it was made with.
    pub fn cache(&self) -> &TextureCache {
        &self.cache
    }

    /// Changes the budget. If the textures take more, they shrink over the next few frames, and
    /// the former budget is the bound until they fit.
    pub fn set_budget(&self, bytes: u64) {
        self.shared.budget.set(bytes);
    }

    /// Sets how long new mips take to fade in: 150 ms by default.
    pub fn set_fade(&self, time: Duration) {
        *self.shared.fade.lock() = time;
    }

    /// A texture with the options of [`LoadOptions::texture`].
    pub fn texture<'a>(&self, source: impl Into<TextureSource<'a>>) -> StreamedTexture {
        self.load(source, LoadOptions::texture())
    }

    /// A texture that can be used at once, from any thread. Equal requests give the same one, under
    /// any spelling of the path. Of an array, a cube or a volume, it is the first layer or slice.
    pub fn load<'a>(
        &self,
        source: impl Into<TextureSource<'a>>,
        options: LoadOptions,
    ) -> StreamedTexture {
        let key = Key::new(source.into(), options);
        let mut requests = self.shared.requests.lock();
        let known = requests.entry(key.clone()).or_default();
        if let Some(request) = known.upgrade() {
            return StreamedTexture(request);
        }
        let request = Request::new(&self.shared, key);
        *known = Arc::downgrade(&request);
        drop(requests);
        request.look_up();
        StreamedTexture(request)
    }

    /// Lets textures go into `table` with their samplers, for `sampler2D[]`. Call it once for a
    /// table.
    ///
    /// # Errors
    /// If the device cannot make the buffers.
    pub fn table(&self, table: &TextureTable) -> rhi::Result<StreamedTable> {
        self.attach(Kind::Textures(table.clone()))
    }

    /// The same without their samplers, for `texture2D[]` and HLSL's `Texture2D[]`.
    ///
    /// # Errors
    /// As for [`table`](Self::table).
    pub fn image_table(&self, table: &TextureTable) -> rhi::Result<StreamedTable> {
        self.attach(Kind::Images(table.clone()))
    }

    /// Indices and feedback alone, for an engine with descriptors of its own or a device without
    /// descriptor indexing. Bind each texture's [view](StreamedTexture::view) yourself.
    ///
    /// # Errors
    /// As for [`table`](Self::table).
    pub fn index_table(&self) -> rhi::Result<StreamedTable> {
        self.attach(Kind::Indices)
    }

    fn attach(&self, kind: Kind) -> rhi::Result<StreamedTable> {
        let table = Table::new(self.shared.device(), kind)?;
        self.shared.tables.lock().push(Arc::downgrade(&table));
        Ok(StreamedTable(table))
    }

    /// Call it once a frame, before the frame binds a table or asks for a view. It shows the mips
    /// that have arrived, takes fades on by `elapsed`, and collects the feedback of the work that
    /// was submitted so far. It submits to the graphics queue, and never waits.
    ///
    /// # Errors
    /// If the device is lost, or a table's [buffers](StreamedTable::buffers) are exported. A lack of
    /// memory is no error: it is reported, and the textures stay as they are.
    pub fn update(&self, elapsed: Duration) -> rhi::Result<()> {
        let shared = &self.shared;
        shared.frame.fetch_add(1, Relaxed);
        let tolerate = |result: rhi::Result<()>| match result {
            Err(error @ rhi::Error::OutOfMemory(_)) => {
                *shared.refused.lock() = Some(error);
                Ok(())
            }
            other => other,
        };
        let fade = *shared.fade.lock();
        let share = if elapsed < fade { elapsed.div_duration_f32(fade) } else { 1.0 };
        let mut swapper = shared.swapper.lock();
        let swapped = swapper.swap(shared);
        let shown = swapper.show(share);
        drop(swapper);
        tolerate(swapped.and(shown).map(drop))?;

        // The round follows the last of the feedback, which is the soonest that it can use it.
        let mut last = None;
        for table in shared.tables() {
            tolerate(table.exchange(true).map(|(readback, fence)| {
                fence.on_done(move |_| table.deliver(readback));
                last = Some(fence);
            }))?;
        }
        let weak = Arc::downgrade(shared);
        match last {
            Some(fence) => {
                fence.on_done(move |_| weak.upgrade().iter().for_each(Shared::plan_soon))
            }
            None => shared.plan_soon(),
        }
        Ok(())
    }

    /// Blocks until every texture is as sharp as the last submitted frame needs it and the budget
    /// allows, with no fade. Says whether anything changed, in which case that frame is worth
    /// drawing again. It is for loading screens, and for pictures that must be complete.
    ///
    /// # Errors
    /// As for [`update`](Self::update), and if the device has no memory left for a submission.
    pub fn settle(&self) -> rhi::Result<bool> {
        let shared = &self.shared;
        shared.frame.fetch_add(1, Relaxed);
        let tables = shared.tables();
        tables.iter().try_for_each(|table| table.wait_for_feedback())?;
        shared.planner.lock().faults.end_shortage();
        let mut changed = false;
        loop {
            let mut swapper = shared.swapper.lock();
            while swapper.swap(shared)? {
                changed = true;
            }
            changed |= swapper.show(1.0)?;
            drop(swapper);
            // Old images return their bytes when the work that read them has retired.
            shared.device().drain()?;
            shared.plan(None);
            if !self.wait_for_work() && shared.changed.lock().is_empty() {
                break;
            }
        }
        tables.iter().try_for_each(|table| table.exchange(false).map(drop))?;
        Ok(changed)
    }

    /// Says whether there was any.
    fn wait_for_work(&self) -> bool {
        let mut openings = Vec::new();
        let mut changes = Vec::new();
        let mut lookups = Vec::new();
        for request in self.shared.requests() {
            // First, since one that ends leaves an opening.
            lookups.extend(Some(request.lookup.lock().clone()).filter(|it| !it.is_finished()));
            let entry = request.entry();
            let state = entry.state.lock();
            openings.extend(state.opening.iter().map(|(opening, _)| opening.clone()));
            changes.extend(state.change.iter().map(|change| change.images.clone()));
        }
        // The next round deals with failures.
        lookups.iter().for_each(|lookup| _ = lookup.wait());
        openings.iter().for_each(|opening| _ = opening.wait());
        changes.iter().for_each(|change| _ = change.wait());
        lookups.len() + openings.len() + changes.len() > 0
    }

    /// Whether further updates would change nothing: each texture has the mips that the budget
    /// allows for what is known to be needed, and none is fading in. A program that draws only on
    /// demand goes on drawing until this is so. It never waits.
    pub fn is_idle(&self) -> bool {
        let is_planned =
            self.shared.planned_budget.load(Relaxed) == self.shared.budget.room().budget;
        self.shared.requests().iter().all(|request| {
            let is_resolved = request.lookup.lock().is_finished();
            is_planned && is_resolved && request.with_state(|_, state| planner::is_idle(state))
        })
    }

    /// Every texture that is alive, in no order, and each under one of its spellings.
    pub fn textures(&self) -> Vec<StreamedTexture> {
        let mut seen = HashSet::new();
        let requests = self.shared.requests().into_iter();
        requests.filter(|it| seen.insert(Arc::as_ptr(&it.entry()))).map(StreamedTexture).collect()
    }

    /// The figures so far. Those of need are as of the last plan.
    pub fn stats(&self) -> StreamerStats {
        let shared = &self.shared;
        let room = shared.budget.room();
        StreamerStats {
            textures: shared.entry_count.load(Relaxed),
            budget: room.budget,
            used: room.used,
            peak: shared.budget.peak(),
            full_bytes: shared.full_bytes.load(Relaxed),
            wanted_bytes: shared.wanted_bytes.load(Relaxed),
            bytes_read: shared.bytes_read.load(Relaxed),
            changes: shared.changes.load(Relaxed),
        }
    }

    /// The sources that are being opened or decoded, and the mips that textures are waiting for.
    pub fn progress(&self) -> Progress {
        self.shared.progress.get()
    }

    /// Calls `callback` as each of those ends, and for each fault that is logged, for as long as the
    /// hook lives. It runs on a worker or inside [`update`](Self::update), so it should be brief,
    /// and must neither update nor settle. A fault that is of no one texture has an empty name.
    pub fn on_progress(
        &self,
        callback: impl Fn(&ProgressEvent<'_>) + Send + Sync + 'static,
    ) -> ProgressHook {
        self.shared.progress.subscribe(callback)
    }
}

impl fmt::Debug for Streamer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Streamer").field(&self.stats()).finish()
    }
}
