//! What follows when work has ended badly: the picture stays valid, and there is one message.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use kelson_decode as decode;
use kelson_rhi as rhi;
use kelson_runtime::{Error, ErrorKind};

use super::mips::Remedy;
use super::texture::{Entry, State};
use super::{Shared, change};
use crate::progress::ProgressTicket;

/// After memory has run out, nothing is allocated for this long, while evictions make room.
const PAUSE: Duration = Duration::from_millis(100);
/// And for this long, the plan keeps to what the textures had then.
const SHORTAGE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Faults {
    /// When memory ran out, and what was resident then.
    shortage: Option<(Instant, u64)>,
    /// It ran out in this round.
    has_run_out: bool,
    is_pausing: bool,
    warned_of_memory: bool,
    warned_of_budget: bool,
    warned_of_cache: bool,
    pub(super) notices: Vec<Notice>,
}

/// The end of some work, to be told once no lock is held.
pub(super) struct Notice {
    name: PathBuf,
    ticket: Option<Arc<ProgressTicket>>,
    error: Option<Error>,
    /// The disk cache has logged it already.
    is_logged: bool,
}

/// An error, with what it means for the picture.
#[derive(Debug, thiserror::Error)]
#[error("{context}: {error}")]
struct Explained {
    context: String,
    #[source]
    error: Error,
}

fn explained(context: impl Into<String>, error: Error) -> Error {
    Error::new(Explained { context: context.into(), error })
}

fn is_lack_of_gpu_memory(error: &Error) -> bool {
    matches!(error.downcast_ref(), Some(rhi::Error::OutOfMemory(_)))
}

impl Notice {
    pub(super) fn tell(self, shared: &Shared) {
        if let Some(error) = self.error.as_ref().filter(|_| !self.is_logged) {
            log::warn!("{error}");
        }
        let ticket = self.ticket.unwrap_or_else(|| Arc::new(shared.progress.ticket(0)));
        ticket.finish(&self.name, self.error.as_ref());
    }
}

impl Faults {
    fn report(&mut self, entry: Option<&Entry>, error: Error) {
        let name = entry.map(|entry| entry.name().to_owned()).unwrap_or_default();
        self.notices.push(Notice { name, ticket: None, error: Some(error), is_logged: false });
    }

    pub(super) fn is_pausing(&self) -> bool {
        self.is_pausing
    }

    /// Has the next round try for all the memory that it wants.
    pub(super) fn end_shortage(&mut self) {
        self.shortage = None;
    }

    pub(super) fn begin_round(&mut self, shared: &Shared) {
        self.shortage.take_if(|(since, _)| since.elapsed() > SHORTAGE);
        self.is_pausing = self.shortage.is_some_and(|(since, _)| since.elapsed() < PAUSE);
        let refused = shared.refused.lock().take();
        if let Some(error) = refused {
            self.run_out(None, Error::new(error));
        }
    }

    pub(super) fn end_round(&mut self, is_at_rest: bool) {
        self.warned_of_memory &= !is_at_rest || self.shortage.is_some();
    }

    fn run_out(&mut self, entry: Option<&Entry>, error: Error) {
        self.has_run_out = true;
        self.is_pausing = true;
        if !std::mem::replace(&mut self.warned_of_memory, true) {
            self.report(entry, explained("streamed textures stay less sharp for now", error));
        }
    }

    /// What the plan may use of `budget`, when the tails and all resident mips take so many bytes.
    pub(super) fn limit(&mut self, budget: u64, tails: u64, resident: u64) -> u64 {
        if std::mem::take(&mut self.has_run_out) {
            self.shortage = Some((Instant::now(), resident));
        }
        let is_too_small = tails > budget;
        if is_too_small && !self.warned_of_budget {
            let message = format!(
                "the budget of {budget} bytes for streamed textures is too small for even their \
                 smallest mips, so some show the placeholder; raise it, or drop textures"
            );
            self.report(None, Error::new(message));
        }
        self.warned_of_budget = is_too_small;
        self.shortage.map_or(budget, |(_, had)| budget.min(had.max(tails)))
    }

    /// Takes the result of a look at the source, if there is one.
    pub(super) fn end_opening(&mut self, entry: &Arc<Entry>, state: &mut State) {
        if state.must_reopen && !self.is_pausing {
            entry.open(state, false);
        }
        let Some((opening, ticket)) = state.opening.take_if(|(it, _)| it.is_finished()) else {
            return;
        };
        if let Some(error) = opening.error().filter(is_lack_of_gpu_memory) {
            state.must_reopen = true;
            return self.run_out(Some(entry), error);
        }
        state.next = opening.try_get().cloned();
        state.error = opening.error();
        match &state.next {
            Some(mips) => ticket.set_bytes(mips.len(0..mips.count)),
            None => entry.shared.changed.lock().push_back(Arc::downgrade(entry)),
        }
        let error = state.error.clone().map(|error| match state.image() {
            Some(_) => explained("keeping the old picture", error),
            None => error,
        });
        self.notices.push(Notice {
            name: entry.name().to_owned(),
            ticket: Some(ticket),
            error,
            is_logged: false,
        });
    }

    /// Clears away a change that has failed.
    pub(super) fn end_failed_change(&mut self, entry: &Arc<Entry>, state: &mut State) {
        let Some(error) = state.change.as_ref().and_then(|change| change.images.error()) else {
            return;
        };
        let change = state.change.take().expect("it has an error");
        state.ticket = None;
        let mips = change.mips;
        // The memory is needed for something else, and the tail is always there.
        if state.is_of(&mips) && state.resident().is_some_and(|first| change.to > first) {
            change::start(entry, state, mips.clone(), mips.tail());
        }
        let decoding = error.downcast_ref::<decode::Error>();
        if is_lack_of_gpu_memory(&error)
            || decoding.is_some_and(|it| *it.cause() == decode::Cause::OutOfMemory)
        {
            return self.run_out(Some(entry), error);
        }

        state.next.take_if(|next| Arc::ptr_eq(next, &mips));
        let is_superseded = state.opening.is_some() || state.next.is_some();
        let is_known = mips.is_unreadable.swap(true, Relaxed) || state.error.is_some();
        if is_known || is_superseded || error.kind() == ErrorKind::ShutDown {
            return;
        }
        let is_watched = entry.shared.cache.shared.watching;
        match mips.remedy(decoding) {
            // The watch is about to look at the file, and will say what it finds.
            Remedy::Reopen | Remedy::Repair if is_watched => {}
            Remedy::Reopen => {
                entry.open(state, false);
                self.report(Some(entry), explained("loading it again", error));
            }
            Remedy::BypassCache => {
                entry.open(state, true);
                if !std::mem::replace(&mut self.warned_of_cache, true) {
                    let is_logged = matches!(
                        decoding.map(decode::Error::cause),
                        Some(decode::Cause::Damaged(_) | decode::Cause::Truncated)
                    );
                    let name = entry.name().to_owned();
                    let context =
                        format!("decoding {} again, since the disk cache lost it", name.display());
                    let error = Some(explained(context, error));
                    self.notices.push(Notice { name, ticket: None, error, is_logged });
                }
            }
            Remedy::Repair | Remedy::None => {
                state.error = Some(error.clone());
                entry.shared.changed.lock().push_back(Arc::downgrade(entry));
                let context = format!("{} gets no sharper", entry.name().display());
                self.report(Some(entry), explained(context, error));
            }
        }
    }
}
