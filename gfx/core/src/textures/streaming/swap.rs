//! Putting finished changes on show, between two frames.
//!
//! The mips that the old image has too are copied here, on the graphics queue. A copy changes the
//! old image's layout, so on another queue it would wait for one frame and hold up the next.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use kelson_rhi::{self as rhi, Access, Image, Queue};

use super::texture::{Entry, Fade};
use super::{Shared, table};

/// What one frame does at most, so that it keeps its time.
const MOST_SWAPS: usize = 128;
const MOST_COPIES: usize = 8;

/// Swaps changes in, and fades them.
#[derive(Default)]
pub(super) struct Swapper {
    /// The textures that are fading, or whose slots are behind, by their address.
    active: HashMap<usize, Weak<Entry>>,
}

/// The last mips of one image, which go to the end of another.
struct Copy {
    from: Image,
    to: Image,
    mips: u32,
}

impl Swapper {
    /// Ends some of the changes that have finished. Says whether there were any.
    pub(super) fn swap(&mut self, shared: &Shared) -> rhi::Result<bool> {
        let mut finished = Vec::new();
        let mut copies = Vec::new();
        let mut swaps = 0;
        while swaps < MOST_SWAPS && copies.len() < MOST_COPIES {
            let Some(weak) = shared.changed.lock().pop_front() else { break };
            let Some(entry) = weak.upgrade() else { continue };
            swaps += 1;
            self.active.insert(weak.as_ptr().addr(), weak);
            if finished.iter().any(|(known, _)| Arc::ptr_eq(known, &entry)) {
                continue;
            }
            let state = entry.state.lock();
            let Some(change) = &state.change else { continue };
            let Some(images) = change.images.try_get() else { continue };
            let copy = change.copy_from.map(|first| Copy {
                from: state.image().expect("only a swap takes it away").clone(),
                to: images.upper.clone().expect("a tail is never copied to"),
                mips: (change.mips.count - first) as u32,
            });
            drop(state);
            finished.push((entry, copy.is_some()));
            copies.extend(copy);
        }

        let copied = copy(shared, &copies);
        for (entry, has_copy) in finished {
            match &copied {
                Err(rhi::Error::InUse(_)) if has_copy => {
                    let mut state = entry.state.lock();
                    state.is_lent = true;
                    state.change = None;
                }
                Err(_) if has_copy => shared.changed.lock().push_back(Arc::downgrade(&entry)),
                Ok(()) | Err(_) => end_change(&entry),
            }
        }
        match copied {
            Ok(()) | Err(rhi::Error::InUse(_)) => Ok(swaps > 0),
            Err(error) => Err(error),
        }
    }

    /// Takes each fade on by this share of its length, and brings the tables up to date. Says
    /// whether any was fading.
    pub(super) fn show(&mut self, share: f32) -> rhi::Result<bool> {
        let mut result = Ok(false);
        self.active.retain(|_, entry| {
            let Some(entry) = entry.upgrade() else { return false };
            let mut state = entry.state.lock();
            if let Ok(any) = &mut result {
                *any |= state.fade.mips > 0.0;
            }
            state.fade.mips = (state.fade.mips - state.fade.start * share).max(0.0);
            let image = entry.shown(&state).clone();
            match table::show(&mut state, &image) {
                Ok(()) => state.fade.mips > 0.0,
                Err(error) => {
                    result = Err(error);
                    true
                }
            }
        });
        result
    }
}

fn copy(shared: &Shared, copies: &[Copy]) -> rhi::Result<()> {
    if copies.is_empty() {
        return Ok(());
    }
    let last = |image: &'_ Image, mips: u32| image.mip_count() - mips..image.mip_count();
    let mut encoder = shared.device().encoder(Queue::Graphics)?;
    encoder.scope("streamed mips", |encoder| {
        for Copy { from, to, mips } in copies {
            let from = from.slice().mips(last(from, *mips));
            encoder.copy_image(from, to.slice().mips(last(to, *mips)))?;
            encoder.hand_over(to, Queue::Graphics, Access::SAMPLED)?;
        }
        Ok(())
    })?;
    encoder.submit().map(drop)
}

fn end_change(entry: &Entry) {
    let mut state = entry.state.lock();
    let change = state.change.take().expect("only a swap ends one that has not failed");
    let images = change.images.try_get().expect("it has finished").clone();
    let before = state.resident().filter(|_| state.is_of(&change.mips));
    let held_back = before.map_or(0.0, |first| state.fade.mips + first as f32 - change.to as f32);
    state.fade = Fade { mips: held_back.max(0.0), start: held_back.max(0.0) };
    state.upper = images.upper;
    if images.tail.is_some() || change.to > change.mips.tail() {
        state.tail = images.tail;
    }
    state.next.take_if(|next| Arc::ptr_eq(next, &change.mips));
    state.mips = Some(change.mips);
    let ticket = state.ticket.take();
    drop(state);
    entry.shared.changes.fetch_add(1, Relaxed);
    ticket.inspect(|ticket| ticket.finish(entry.name(), None));
}
