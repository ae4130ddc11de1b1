//! Recording frames into a file.

use std::fmt;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::feed::{self, Drain, Feed};
use super::state::Shared;
use super::{DebugFrame, DebugView, Drawer, IfEnabled};

/// Writes each frame of a [`Drawer`] into a file for a [`Replay`](super::Replay), on a thread of its
/// own. It needs no GPU.
///
/// A frame ends wherever one is collected: in [`DebugRenderer::prepare`](super::DebugRenderer::prepare),
/// in [`DebugFrame::advance`], or in [`end_frame`](Self::end_frame). None of them waits for the disk.
/// Dropping the recorder ends the recording, and does wait.
///
/// If writing fails, as on a full disk, the error is logged once and the recording ends there.
///
/// ```no_run
/// # use kelson_gfx::{Orbit, debug::Drawer, glam::Vec3};
/// # use std::time::Duration;
/// let debug = Drawer::new();
/// let mut recorder = debug.record("fall.kdr")?;
/// recorder.set_view(&Orbit::new(Vec3::ZERO, 9.0).camera(16.0 / 9.0), [1280, 720]);
/// for step in 0..100 {
///     debug.sphere(Vec3::Y * -0.01 * step as f32, 0.5);
///     recorder.end_frame(Duration::from_millis(10));
/// }
/// recorder.finish()?;
/// # Ok::<(), std::io::Error>(())
/// ```
#[must_use = "the recording ends when this is dropped"]
pub struct Recorder {
    frame: DebugFrame,
    running: IfEnabled<Running>,
}

struct Running {
    shared: Arc<Shared>,
    /// `None` once it has been joined.
    writer: Option<JoinHandle<()>>,
    error: Arc<OnceLock<io::Error>>,
}

impl Drawer {
    /// Starts to record all that this drawer and its relatives are given, in place of the file at
    /// `path`, which keeps what it holds until the first frame ends. Meanwhile channels that are off
    /// are recorded too, so that a replay can show them.
    ///
    /// Unless drawing is [`ENABLED`](super::ENABLED), it makes no file.
    ///
    /// # Errors
    /// If the file cannot be made, or the drawer is being recorded already.
    #[inline]
    pub fn record(&self, path: impl AsRef<Path>) -> io::Result<Recorder> {
        let path = path.as_ref();
        self.record_with(path, feed::BACKLOG, || {
            let file = File::options().write(true).create(true).truncate(false).open(path)?;
            Ok(move |drain: &Drain| {
                // A device can be neither emptied nor synced.
                let is_file = file.metadata()?.is_file();
                drain.write_to(|| {
                    if is_file {
                        file.set_len(0)?;
                    }
                    Ok(&file)
                })?;
                if is_file { file.sync_data() } else { Ok(()) }
            })
        })
    }

    /// `open` gives what the writing thread runs.
    #[inline]
    pub(super) fn record_with<W>(
        &self,
        path: &Path,
        backlog: usize,
        open: impl FnOnce() -> io::Result<W>,
    ) -> io::Result<Recorder>
    where
        W: FnOnce(&Drain) -> io::Result<()> + Send + 'static,
    {
        let mut running =
            self.shared().map(|shared| Running::start(shared, path, backlog, open)).transpose()?;
        let running = IfEnabled::new(|| running.take().expect("drawing is enabled"));
        Ok(Recorder { frame: DebugFrame::new(self), running })
    }
}

impl Running {
    fn start<W>(
        shared: &Arc<Shared>,
        path: &Path,
        backlog: usize,
        open: impl FnOnce() -> io::Result<W>,
    ) -> io::Result<Self>
    where
        W: FnOnce(&Drain) -> io::Result<()> + Send + 'static,
    {
        let mut slot = shared.feed.lock();
        if slot.is_some() {
            return Err(io::Error::new(
                ErrorKind::ResourceBusy,
                "the drawer is being recorded already",
            ));
        }
        let write = open()?;
        let (feed, drain) = feed::open(backlog);
        let error = Arc::<OnceLock<_>>::default();
        let failure = error.clone();
        let path = path.to_owned();
        let writer = thread::Builder::new().name("kelson-record".into()).spawn(move || {
            if let Err(error) = write(&drain) {
                log::error!("the recording {path:?} ends here: {error}");
                failure.get_or_init(|| error);
            }
        })?;
        *slot = Some(feed);
        shared.is_recorded.store(true, Relaxed);
        Ok(Self { shared: shared.clone(), writer: Some(writer), error })
    }

    fn with_feed<T>(&self, action: impl FnOnce(&mut Feed) -> T) -> T {
        action(self.shared.feed.lock().as_mut().expect("only its recorder takes it away"))
    }

    fn result(&self) -> io::Result<()> {
        self.error
            .get()
            .map_or(Ok(()), |error| Err(io::Error::new(error.kind(), error.to_string())))
    }

    fn stop(&mut self) {
        let Some(writer) = self.writer.take() else { return };
        self.shared.is_recorded.store(false, Relaxed);
        *self.shared.feed.lock() = None;
        if writer.join().is_err() {
            self.error.get_or_init(|| io::Error::other("the thread that wrote it has panicked"));
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.stop();
    }
}

impl Recorder {
    /// Collects and records a frame, `elapsed` after the last, in a program that has no renderer
    /// and no [`DebugFrame`] to do so.
    #[inline]
    pub fn end_frame(&mut self, elapsed: Duration) {
        self.frame.advance(elapsed);
    }

    /// Sets the cameras, and the size in pixels, of the frames that end from now on. Until this is
    /// called, each frame has the first view that a renderer draws it in.
    #[inline]
    pub fn set_view(&self, view: impl Into<DebugView>, size: [u32; 2]) {
        if let Some(running) = self.running.get() {
            let view = view.into().recorded(size);
            running.with_feed(|feed| feed.set_view(view));
        }
    }

    /// How many frames were left out, because 256 MiB of earlier ones were waiting for the disk.
    #[inline]
    pub fn skipped(&self) -> u64 {
        self.running.get().map_or(0, |running| running.with_feed(|feed| feed.skipped))
    }

    /// Why the recording has ended early, if it has. The frames before that can be played.
    #[inline]
    pub fn error(&self) -> Option<&io::Error> {
        self.running.get()?.error.get()
    }

    /// Waits until the frames so far are in the file. A program that would rather be slow than skip
    /// a frame calls it after each.
    ///
    /// # Errors
    /// The [`error`](Self::error).
    #[inline]
    pub fn flush(&self) -> io::Result<()> {
        self.running.get().map_or(Ok(()), |running| {
            _ = running.with_feed(|feed| feed.mark()).recv();
            running.result()
        })
    }

    /// Ends the recording, and waits until it is on the disk.
    ///
    /// # Errors
    /// The [`error`](Self::error).
    #[inline]
    pub fn finish(mut self) -> io::Result<()> {
        self.running.get_mut().map_or(Ok(()), |running| {
            running.stop();
            running.result()
        })
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recorder").field("error", &self.error()).finish_non_exhaustive()
    }
}
