//! Writing a recording.

use std::collections::HashMap;
use std::io::{self, Seek, SeekFrom, Write};
use std::sync::Arc;
use std::time::Duration;

use bytemuck::{bytes_of, cast_slice};

use super::{
    BLOCKS, Chunk, ENTRY, Entry, FIRST_BLOCK_ENTRIES, HEADER, Head, MAGIC, MOST_BYTES, MOST_LISTS,
    Section, StoredView, VERSION, locate,
};
use crate::RecordedView;
use crate::list::List;
use crate::record::{Bucket, Hidden};

/// All that a frame shows.
pub(crate) struct Snapshot {
    pub(crate) time: Duration,
    pub(crate) view: Option<RecordedView>,
    pub(crate) hidden: Hidden,
    /// From [`encode_names`].
    pub(crate) names: Vec<u8>,
    pub(crate) retained: Vec<Arc<List>>,
    pub(crate) ticks: Vec<Arc<List>>,
    /// The shapes of one frame, and the timed ones, from [`encode_list`].
    pub(crate) copied: [Vec<u8>; 2],
}

pub(crate) fn encode_list(list: &List) -> Vec<u8> {
    let mut bytes = Vec::new();
    for bucket in Bucket::all() {
        let size: usize = list.runs(bucket).map(<[u8]>::len).sum();
        if size > 0 {
            let count = (size / bucket.record_size()) as u32;
            bytes.reserve(size_of::<Section>() + size);
            bytes.extend_from_slice(bytes_of(&Section { bucket: bucket.index() as u32, count }));
            list.runs(bucket).for_each(|run| bytes.extend_from_slice(run));
        }
    }
    bytes
}

pub(crate) fn encode_names(names: &[Box<str>]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for name in names {
        bytes.extend_from_slice(&(name.len() as u32).to_le_bytes());
        bytes.extend_from_slice(name.as_bytes());
    }
    bytes
}

pub(crate) struct Writer<F> {
    file: F,
    tail: Tail,
    frames: u64,
    /// Where the latest block of the index starts.
    block: u64,
    latest: Option<Latest>,
    /// The lists of the latest frame, by their addresses. A list that is held does not change.
    lists: HashMap<usize, (Arc<List>, Chunk)>,
    names: Reused,
    retained: Reused,
    copied: [Reused; 2],
}

/// Chunks that have their places at the end of the file, and are not yet written.
struct Tail {
    start: u64,
    chunks: Vec<u8>,
}

impl Tail {
    fn add(&mut self, bytes: &[u8]) -> io::Result<Chunk> {
        if bytes.is_empty() {
            return Ok(Chunk::default());
        }
        let size = u32::try_from(bytes.len()).map_err(|_| too_large())?;
        let offset = self.start + self.chunks.len() as u64;
        self.chunks.extend_from_slice(bytes);
        Ok(Chunk { offset, size, checksum: crc32fast::hash(bytes) })
    }
}

/// A chunk that serves again for as long as its bytes stay the same.
#[derive(Default)]
struct Reused {
    bytes: Vec<u8>,
    chunk: Chunk,
}

impl Reused {
    fn store(&mut self, bytes: Vec<u8>, tail: &mut Tail) -> io::Result<Chunk> {
        if bytes != self.bytes {
            *self = Self { chunk: tail.add(&bytes)?, bytes };
        }
        Ok(self.chunk)
    }
}

/// The latest frame, which may yet be given another view.
struct Latest {
    head: Head,
    changing: Vec<Chunk>,
    nanoseconds: u64,
    /// Of its entry.
    position: u64,
}

impl Latest {
    fn add_to(&self, tail: &mut Tail) -> io::Result<Entry> {
        let chunk = tail.add(&[bytes_of(&self.head), cast_slice(&self.changing)].concat())?;
        Ok(Entry { chunk, nanoseconds: self.nanoseconds, ..Entry::default() })
    }
}

fn too_large() -> io::Error {
    io::Error::other("a frame has over 2 GiB of shapes, or over 65,536 groups")
}

impl<F: Write + Seek> Writer<F> {
    pub(crate) fn new(mut file: F) -> io::Result<Self> {
        let mut header = [&MAGIC[..], &VERSION.to_le_bytes()].concat();
        header.resize(HEADER as usize, 0);
        file.write_all(&header)?;
        Ok(Self {
            file,
            tail: Tail { start: HEADER, chunks: Vec::new() },
            frames: 0,
            block: 0,
            latest: None,
            lists: HashMap::new(),
            names: Reused::default(),
            retained: Reused::default(),
            copied: Default::default(),
        })
    }

    pub(crate) fn frame(&mut self, snapshot: Snapshot) -> io::Result<()> {
        let position = self.next_entry()?;
        let tail = &mut self.tail;
        let earlier = std::mem::take(&mut self.lists);
        let mut store = |list: Arc<List>| {
            let address = Arc::as_ptr(&list).addr();
            let chunk = match earlier.get(&address) {
                Some((_, chunk)) => *chunk,
                None => tail.add(&encode_list(&list))?,
            };
            self.lists.insert(address, (list, chunk));
            Ok(chunk)
        };
        let retained: Vec<_> =
            snapshot.retained.into_iter().map(&mut store).collect::<io::Result<_>>()?;
        let mut changing: Vec<_> =
            snapshot.ticks.into_iter().map(store).collect::<io::Result<_>>()?;
        for (reused, bytes) in self.copied.iter_mut().zip(snapshot.copied) {
            changing.push(reused.store(bytes, tail)?);
        }
        changing.retain(|chunk| chunk.size > 0);
        let bytes: u64 = retained.iter().chain(&changing).map(|chunk| u64::from(chunk.size)).sum();
        if bytes > MOST_BYTES || retained.len() + changing.len() > MOST_LISTS {
            return Err(too_large());
        }

        let head = Head {
            names: self.names.store(snapshot.names, tail)?,
            retained: self.retained.store(cast_slice(&retained).to_vec(), tail)?,
            hidden: snapshot.hidden,
            view: StoredView::new(snapshot.view),
        };
        let nanoseconds = snapshot.time.as_nanos().try_into().unwrap_or(u64::MAX);
        let entry =
            self.latest.insert(Latest { head, changing, nanoseconds, position }).add_to(tail)?;
        self.write_entry(position, entry)?;
        self.write_tail()?;
        self.frames += 1;
        Ok(())
    }

    /// Gives the latest frame another view. Here the entry comes last, so that the frame stays whole.
    pub(crate) fn view(&mut self, view: RecordedView) -> io::Result<()> {
        let Some(mut latest) = self.latest.take() else { return Ok(()) };
        latest.head.view = StoredView::new(Some(view));
        let entry = latest.add_to(&mut self.tail)?;
        self.write_tail()?;
        self.write_entry(latest.position, entry)
    }

    /// Where the next frame's entry goes. A new block is left as a hole, which reads as zeros.
    fn next_entry(&mut self) -> io::Result<u64> {
        let (block, number) = locate(self.frames);
        if block == BLOCKS {
            return Err(io::Error::other("it has as many frames as a recording can hold"));
        }
        if number == 0 {
            // Aligned, so that no entry is torn between two pages.
            self.block = self.tail.start.next_multiple_of(ENTRY);
            self.tail.start = self.block + (FIRST_BLOCK_ENTRIES << block) * ENTRY;
            let chunk = Chunk { offset: self.block, ..Chunk::default() };
            self.write_entry((1 + block) * ENTRY, Entry { chunk, ..Entry::default() })?;
        }
        Ok(self.block + number * ENTRY)
    }

    fn write_entry(&mut self, position: u64, entry: Entry) -> io::Result<()> {
        self.file.seek(SeekFrom::Start(position))?;
        self.file.write_all(bytes_of(&entry.sealed(position)))
    }

    fn write_tail(&mut self) -> io::Result<()> {
        let chunks = std::mem::take(&mut self.tail.chunks);
        self.file.seek(SeekFrom::Start(self.tail.start))?;
        self.tail.start += chunks.len() as u64;
        self.file.write_all(&chunks)
    }
}
