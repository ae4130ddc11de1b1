//! Playing a recording.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::file::{Chunk, Reader};
use super::lifetime::new_id;
use super::list::List;
use super::record::Hidden;
use super::{Drawer, ENABLED, IfEnabled, RecordedView};

/// A recording that a [`Recorder`](super::Recorder) made, at one of its frames. Only that frame is
/// in memory.
///
/// Its [drawer](Self::drawer) shows the frame, through a [`DebugRenderer`](super::DebugRenderer) or
/// a [`DebugFrame`](super::DebugFrame), and has the recording's channels.
///
/// ```no_run
/// # use kelson_gfx::debug::{DebugFrame, Replay};
/// let mut replay = Replay::open("fall.kdr")?;
/// let mut frame = DebugFrame::new(replay.drawer());
/// for number in 0..replay.frame_count() {
///     replay.seek(number)?;
///     frame.advance(std::time::Duration::ZERO);
///     println!("{:?}: {} segments", replay.time(), frame.segments().len());
/// }
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct Replay {
    drawer: Drawer,
    file: IfEnabled<Open>,
    frame_count: u64,
    duration: Duration,
    frame: u64,
    time: Duration,
    view: Option<RecordedView>,
}

struct Open {
    reader: Reader<File>,
    /// Those of the frame, each with its id in the drawer.
    lists: HashMap<Chunk, (u64, Arc<List>)>,
    /// The channels that were off in the frame.
    hidden: Hidden,
}

impl Replay {
    /// Opens a recording at its last frame. If it was cut short, or is still being written, that is
    /// the last whole one.
    ///
    /// # Errors
    /// If the file cannot be read, is no recording, is damaged, is of a newer version or has no whole
    /// frame, and unless drawing is [`ENABLED`].
    #[inline(always)]
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        if !ENABLED {
            return Err(io::Error::new(
                ErrorKind::Unsupported,
                "a replay needs the feature `debug-draw`",
            ));
        }
        Self::read(path.as_ref())
    }

    fn read(path: &Path) -> io::Result<Self> {
        // Opening a named pipe would block.
        if !fs::metadata(path)?.is_file() {
            return Err(io::Error::new(ErrorKind::InvalidInput, "it is not a regular file"));
        }
        let mut reader = Reader::new(File::open(path)?)?;
        let frame_count = reader.frame_count();
        let last = frame_count - 1;
        let drawer = Drawer::new();
        // Channels are only ever added, so the last frame knows them all.
        let names = reader.frame(last)?.names;
        reader.names(names)?.iter().for_each(|name| drawer.set_channel(name, true));
        let duration = reader.time(last)?;
        let mut open = Some(Open { reader, lists: HashMap::new(), hidden: Hidden::default() });
        let file = IfEnabled::new(|| open.take().expect("there is one"));
        let mut replay =
            Self { drawer, file, frame_count, duration, frame: last, time: duration, view: None };
        replay.seek(last)?;
        Ok(replay)
    }

    /// Shows a frame, counted from 0, from the drawer's next collection on. It reads what the frame
    /// before did not show, and costs the same wherever the frame is.
    ///
    /// Channels are switched as they were while it was recorded. In between, your switches hold.
    ///
    /// # Errors
    /// If there is no such frame, or it cannot be read or is damaged. The frame before then stays.
    #[inline]
    pub fn seek(&mut self, number: u64) -> io::Result<()> {
        let (Some(open), Some(shared)) = (self.file.get_mut(), self.drawer.shared()) else {
            return Ok(());
        };
        if number >= self.frame_count {
            let problem =
                format!("there is no frame {number}: the last is {}", self.frame_count - 1);
            return Err(io::Error::new(ErrorKind::InvalidInput, problem));
        }
        let time = open.reader.time(number)?;
        let frame = open.reader.frame(number)?;
        let mut lists = HashMap::new();
        let retained = open.load(&frame.retained, &mut lists)?;
        let changing = open.load(&frame.changing, &mut lists)?;

        let earlier: HashSet<_> = open.lists.values().map(|(id, _)| *id).collect();
        let persistent = &mut *shared.persistent.lock();
        for (all, new) in [(&mut persistent.retained, retained), (&mut persistent.ticks, changing)]
        {
            all.retain(|(id, _)| !earlier.contains(id));
            all.extend(new);
        }
        shared.channels.follow(open.hidden, frame.hidden);
        open.lists = lists;
        open.hidden = frame.hidden;
        self.frame = number;
        self.time = time;
        self.view = frame.view;
        Ok(())
    }

    /// The number of the frame that was showing at `time`.
    ///
    /// # Errors
    /// If the index cannot be read or is damaged.
    #[inline]
    pub fn frame_at(&mut self, time: Duration) -> io::Result<u64> {
        self.file.get_mut().map_or(Ok(0), |open| open.reader.frame_at(time))
    }

    /// What shows the frame. Give it to a renderer, and switch channels on it.
    pub fn drawer(&self) -> &Drawer {
        &self.drawer
    }

    /// How many frames there are: at least one.
    pub fn frame_count(&self) -> u64 {
        self.frame_count
    }

    /// The time of the last frame. The first is at zero.
    pub fn duration(&self) -> Duration {
        self.duration
    }

    /// The number of the frame that is shown.
    pub fn frame(&self) -> u64 {
        self.frame
    }

    /// The time of that frame.
    pub fn time(&self) -> Duration {
        self.time
    }

    /// What that frame was seen through, if the program had a view.
    pub fn view(&self) -> Option<RecordedView> {
        self.view
    }
}

impl Open {
    /// The lists that hold anything, each once. They are also added to `lists`.
    fn load(
        &mut self,
        chunks: &[Chunk],
        lists: &mut HashMap<Chunk, (u64, Arc<List>)>,
    ) -> io::Result<Vec<(u64, Arc<List>)>> {
        let mut loaded = Vec::new();
        for &chunk in chunks {
            if chunk == Chunk::default() || lists.contains_key(&chunk) {
                continue;
            }
            let list = match self.lists.get(&chunk) {
                Some(known) => known.clone(),
                None => (new_id(), Arc::new(self.reader.list(chunk)?)),
            };
            lists.insert(chunk, list.clone());
            loaded.push(list);
        }
        Ok(loaded)
    }
}

impl fmt::Debug for Replay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Replay(frame {} of {})", self.frame, self.frame_count)
    }
}
