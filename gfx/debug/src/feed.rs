//! The way from the thread that collects frames to the thread that writes them. The first never
//! waits for the second: a frame that finds too much ahead of it is skipped.

use std::io::{self, Seek, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use super::RecordedView;
use super::file::{Snapshot, Writer};
use super::list::List;

/// Frames are skipped while this many bytes wait to be written.
pub(super) const BACKLOG: usize = 256 << 20;

enum Message {
    /// With the bytes that it counts for.
    Frame(Box<Snapshot>, usize),
    View(Box<RecordedView>),
    /// Dropped when all before it is written.
    Mark(Sender<()>),
}

pub(super) struct Feed {
    sender: Sender<Message>,
    waiting: Arc<AtomicUsize>,
    backlog: usize,
    /// Of the latest frame.
    time: Option<Duration>,
    view: Option<RecordedView>,
    source: ViewSource,
    /// Retained groups from this id on have not been sent.
    new_groups: u64,
    pub(super) skipped: u64,
}

/// Where the latest frame's view comes from.
#[derive(Clone, Copy, PartialEq)]
enum ViewSource {
    /// Its first draw, which is still to come.
    NextDraw,
    /// Its first draw, or the frame before.
    Settled,
    Program,
}

/// The writing thread's end.
pub(super) struct Drain {
    receiver: Receiver<Message>,
    waiting: Arc<AtomicUsize>,
}

pub(super) fn open(backlog: usize) -> (Feed, Drain) {
    let (sender, receiver) = mpsc::channel();
    let waiting = Arc::<AtomicUsize>::default();
    let drain = Drain { receiver, waiting: waiting.clone() };
    let source = ViewSource::Settled;
    (
        Feed {
            sender,
            waiting,
            backlog,
            time: None,
            view: None,
            source,
            new_groups: 0,
            skipped: 0,
        },
        drain,
    )
}

impl Feed {
    /// Sends the frame that `snapshot` makes of its time and view, unless it must be skipped. False
    /// once the writer has failed.
    pub(super) fn frame(
        &mut self,
        elapsed: Duration,
        retained: &[(u64, Arc<List>)],
        snapshot: impl FnOnce(Duration, Option<RecordedView>) -> Snapshot,
    ) -> bool {
        let time =
            *self.time.insert(self.time.map_or(Duration::ZERO, |it| it.saturating_add(elapsed)));
        let skip = self.waiting.load(Relaxed) >= self.backlog;
        if self.source != ViewSource::Program {
            self.source = if skip { ViewSource::Settled } else { ViewSource::NextDraw };
        }
        if skip {
            if self.skipped == 0 {
                log::warn!(
                    "the disk is too slow for the recording of debug drawing, which skips frames"
                );
            }
            self.skipped += 1;
            return true;
        }

        let snapshot = snapshot(time, self.view);
        let new = retained.iter().filter(|(id, _)| *id >= self.new_groups).map(|(_, list)| list);
        let bytes = size_of::<Snapshot>()
            + size_of_val(&snapshot.retained[..])
            + snapshot.copied.iter().chain([&snapshot.names]).map(Vec::len).sum::<usize>()
            + new.chain(&snapshot.ticks).map(|list| list.size()).sum::<usize>();
        self.new_groups = retained.iter().map(|(id, _)| id + 1).fold(self.new_groups, u64::max);
        self.waiting.fetch_add(bytes, Relaxed);
        self.sender.send(Message::Frame(Box::new(snapshot), bytes)).is_ok()
    }

    /// The latest frame is being drawn through this view.
    pub(super) fn drawn(&mut self, view: RecordedView) {
        if self.source == ViewSource::NextDraw {
            self.source = ViewSource::Settled;
            if self.view.replace(view) != Some(view) {
                _ = self.sender.send(Message::View(Box::new(view)));
            }
        }
    }

    pub(super) fn set_view(&mut self, view: RecordedView) {
        self.view = Some(view);
        self.source = ViewSource::Program;
    }

    /// The receiver hangs up when all frames so far are written, or never will be.
    pub(super) fn mark(&self) -> Receiver<()> {
        let (sender, receiver) = mpsc::channel();
        _ = self.sender.send(Message::Mark(sender));
        receiver
    }
}

impl Drain {
    /// Writes until the feed is dropped. `start` gives the empty file, once there is a first frame.
    pub(super) fn write_to<F: Write + Seek>(
        &self,
        start: impl FnOnce() -> io::Result<F>,
    ) -> io::Result<()> {
        let Some(first) = self.receiver.iter().find(|it| matches!(it, Message::Frame(..))) else {
            return Ok(());
        };
        let mut writer = Writer::new(start()?)?;
        for message in [first].into_iter().chain(&self.receiver) {
            match message {
                Message::Frame(snapshot, bytes) => {
                    writer.frame(*snapshot)?;
                    self.waiting.fetch_sub(bytes, Relaxed);
                }
                Message::View(view) => writer.view(*view)?,
                Message::Mark(sender) => drop(sender),
            }
        }
        Ok(())
    }
}

/// With nothing left to wait, the next frame is sent, and learns that the writer is gone.
impl Drop for Drain {
    fn drop(&mut self) {
        self.waiting.store(0, Relaxed);
    }
}
