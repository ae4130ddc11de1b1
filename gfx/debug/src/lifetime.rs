//! Shapes that last until the next tick, or until they are dropped.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::list::List;
use super::sink::Sink;
use super::state::Shared;
use super::{Drawer, IfEnabled};

/// For a list. It is unique in the process, so that a renderer can key its buffers by it.
pub(super) fn new_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// A list's place in the shared state, which it leaves on drop.
struct Entry {
    shared: Arc<Shared>,
    id: u64,
}

impl Entry {
    fn new(shared: &Arc<Shared>) -> Self {
        Self { shared: shared.clone(), id: new_id() }
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        let mut persistent = self.shared.persistent.lock();
        persistent.ticks.retain(|(id, _)| *id != self.id);
        persistent.retained.retain(|(id, _)| *id != self.id);
    }
}

/// A drawer for a loop with its own time step, such as physics.
///
/// Frames show the latest finished tick, whole and once, however the two rates differ. Draw through
/// it as through any [`Drawer`]; clone that drawer to hand it to other code or threads. When the
/// `FixedStep` is dropped its shapes go.
///
/// ```
/// # use kelson_gfx::{debug::Drawer, glam::Vec3};
/// # let debug = Drawer::new();
/// let mut step = debug.fixed_step();
/// for tick in 0..3 {
///     step.sphere(Vec3::X * tick as f32, 0.5);
///     step.end_tick();
/// }
/// ```
pub struct FixedStep {
    drawer: Drawer,
    /// With its lists. Those that no frame holds are used again.
    ticks: IfEnabled<(Entry, Vec<Arc<List>>)>,
}

/// Shapes that are recorded and uploaded once, and drawn until this is dropped.
#[must_use = "the shapes disappear when this is dropped"]
pub struct Retained {
    _entry: IfEnabled<Entry>,
}

impl Drawer {
    /// A drawer whose shapes last until its next tick. It starts with this one's channel, style
    /// and transform.
    #[inline]
    #[must_use]
    pub fn fixed_step(&self) -> FixedStep {
        FixedStep {
            drawer: self.changed(|inner| inner.sink = Sink::new(inner.sink.shared.clone(), false)),
            ticks: self.0.map(|inner| (Entry::new(&inner.sink.shared), Vec::new())),
        }
    }

    /// Keeps what `draw` draws, for things that do not move, such as a navigation mesh. Each group
    /// has a GPU buffer and draw calls of its own, so prefer a few large ones.
    ///
    /// `draw` is not called unless drawing is [`ENABLED`](super::ENABLED).
    #[inline]
    pub fn retain(&self, draw: impl FnOnce(&Self)) -> Retained {
        let drawer = self.changed(|inner| inner.sink = Sink::new(inner.sink.shared.clone(), true));
        if super::ENABLED {
            draw(&drawer);
        }
        let publish = |sink: &Sink| {
            let entry = Entry::new(&sink.shared);
            let mut list = List::default();
            let mut persistent = sink.shared.persistent.lock();
            sink.collect_into(&mut list, &mut persistent);
            persistent.retained.push((entry.id, Arc::new(list)));
            entry
        };
        Retained { _entry: drawer.0.map(|inner| publish(&inner.sink)) }
    }
}

impl FixedStep {
    /// Shows what was drawn since the last call, in place of the tick before. Call it after all
    /// threads have finished the tick. Timed shapes start now, and outlive the tick.
    #[inline]
    pub fn end_tick(&mut self) {
        let (Some(inner), Some((entry, lists))) = (self.drawer.0.get(), self.ticks.get_mut())
        else {
            return;
        };
        let mut persistent = entry.shared.persistent.lock();
        let free = lists.iter_mut().position(|list| Arc::get_mut(list).is_some());
        let mut list = free.map(|index| lists.swap_remove(index)).unwrap_or_default();
        let unshared = Arc::get_mut(&mut list).expect("the list is free or new");
        inner.sink.collect_into(unshared, &mut persistent);
        match persistent.ticks.iter_mut().find(|(id, _)| *id == entry.id) {
            Some((_, latest)) => *latest = list.clone(),
            None => persistent.ticks.push((entry.id, list.clone())),
        }
        lists.push(list);
        // Two spare lists serve any mix of rates, and they need no pages meanwhile.
        let mut spare = 0;
        lists.retain_mut(|list| {
            let Some(unshared) = Arc::get_mut(list) else { return true };
            unshared.clear(&entry.shared.pool);
            spare += 1;
            spare <= 2
        });
    }
}

impl Deref for FixedStep {
    type Target = Drawer;

    #[inline]
    fn deref(&self) -> &Drawer {
        &self.drawer
    }
}
