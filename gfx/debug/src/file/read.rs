//! Reading a recording. Nothing in it is trusted, and no size is allocated before it is checked.

use std::fmt::Display;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::time::Duration;

use bytemuck::{Pod, bytes_of_mut, pod_read_unaligned};

use super::{
    BLOCKS, Chunk, ENTRY, Entry, HEADER, Head, LONGEST_SIDE, MAGIC, MOST_BYTES, MOST_LISTS,
    Section, VERSION, locate,
};
use crate::RecordedView;
use crate::list::List;
use crate::record::{Bucket, Hidden};

pub(crate) struct Reader<F> {
    file: F,
    /// As it was when it was opened. It may still be growing.
    size: u64,
    frames: u64,
}

/// A frame whose lists are within the limits, and not yet read.
pub(crate) struct Frame {
    pub(crate) view: Option<RecordedView>,
    pub(crate) hidden: Hidden,
    pub(crate) names: Chunk,
    pub(crate) retained: Vec<Chunk>,
    pub(crate) changing: Vec<Chunk>,
}

fn damaged(problem: impl Display) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, format!("the recording is damaged: {problem}"))
}

/// Takes a value from the front of `bytes`.
fn take<T: Pod>(bytes: &mut &[u8]) -> io::Result<T> {
    take_bytes(bytes, size_of::<T>() as u64).map(pod_read_unaligned)
}

fn take_bytes<'a>(bytes: &mut &'a [u8], size: u64) -> io::Result<&'a [u8]> {
    let taken = usize::try_from(size).ok().and_then(|size| bytes.split_off(..size));
    taken
        .ok_or_else(|| damaged(format_args!("a part claims {size} bytes, and has {}", bytes.len())))
}

fn chunks(mut bytes: &[u8]) -> io::Result<Vec<Chunk>> {
    std::iter::from_fn(|| (!bytes.is_empty()).then(|| take(&mut bytes))).collect()
}

impl<F: Read + Seek> Reader<F> {
    pub(crate) fn new(mut file: F) -> io::Result<Self> {
        let size = file.seek(SeekFrom::End(0))?;
        file.rewind()?;
        let mut start = Vec::new();
        file.by_ref().take(ENTRY).read_to_end(&mut start)?;
        if !start.iter().zip(MAGIC).all(|(found, wanted)| *found == wanted) {
            return Err(io::Error::new(
                ErrorKind::InvalidData,
                "it is not a recording of debug drawing",
            ));
        }
        if let Some(version) = start.get(MAGIC.len()..).and_then(<[u8]>::first_chunk) {
            let version = u32::from_le_bytes(*version);
            if version != VERSION {
                let problem = format!(
                    "the recording has version {version}, and this Kelson reads version {VERSION}"
                );
                return Err(io::Error::new(ErrorKind::Unsupported, problem));
            }
        }
        let mut reader = Self { file, size, frames: 0 };
        reader.frames = reader.count_frames()?;
        if reader.frames == 0 {
            return Err(io::Error::new(
                ErrorKind::UnexpectedEof,
                "the recording ends before its first whole frame",
            ));
        }
        Ok(reader)
    }

    /// At least one.
    pub(crate) fn frame_count(&self) -> u64 {
        self.frames
    }

    fn count_frames(&mut self) -> io::Result<u64> {
        let size = self.size;
        let whole = |entry: Option<Entry>| entry.is_some_and(|entry| entry.chunk.end() <= size);
        let frames = partition_point(size / ENTRY, |frame| Ok(whole(self.entry(frame)?)))?;
        if self.entry(frames)?.is_none() {
            // Only a new view of the last frame is written before its entry.
            let explained = match frames.checked_sub(1) {
                Some(last) => {
                    self.whole_entry(last).map(|it| it.chunk.end() + u64::from(it.chunk.size))?
                }
                None => HEADER + ENTRY,
            };
            if size > explained {
                return Err(damaged(format_args!(
                    "its index ends at frame {frames}, and more follows"
                )));
            }
        }
        Ok(frames)
    }

    /// `None` if it was never written, or is cut off.
    fn entry_at(&mut self, position: u64) -> io::Result<Option<Entry>> {
        if position.saturating_add(ENTRY) > self.size {
            return Ok(None);
        }
        let mut entry = Entry::default();
        self.file.seek(SeekFrom::Start(position))?;
        self.file.read_exact(bytes_of_mut(&mut entry))?;
        if entry == Entry::default() {
            Ok(None)
        } else if entry == entry.sealed(position) {
            Ok(Some(entry))
        } else {
            Err(damaged(format_args!("its index has a wrong checksum at byte {position}")))
        }
    }

    fn entry(&mut self, frame: u64) -> io::Result<Option<Entry>> {
        let (block, number) = locate(frame);
        let block = if block < BLOCKS { self.entry_at((1 + block) * ENTRY)? } else { None };
        block.map_or(Ok(None), |block| {
            self.entry_at(block.chunk.offset.saturating_add(number * ENTRY))
        })
    }

    fn whole_entry(&mut self, frame: u64) -> io::Result<Entry> {
        let entry = self.entry(frame)?.filter(|entry| entry.chunk.end() <= self.size);
        entry.ok_or_else(|| damaged(format_args!("its index lacks frame {frame}")))
    }

    pub(crate) fn time(&mut self, frame: u64) -> io::Result<Duration> {
        Ok(Duration::from_nanos(self.whole_entry(frame)?.nanoseconds))
    }

    /// The last frame that is not after `time`, or the first.
    pub(crate) fn frame_at(&mut self, time: Duration) -> io::Result<u64> {
        Ok(partition_point(self.frames, |frame| Ok(self.time(frame)? <= time))?.saturating_sub(1))
    }

    fn read(&mut self, chunk: Chunk, most: u64) -> io::Result<Vec<u8>> {
        let Chunk { offset, size, checksum } = chunk;
        if u64::from(size) > most || chunk.end() > self.size {
            return Err(damaged(format_args!("it claims a part of {size} bytes at byte {offset}")));
        }
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(size as usize)?;
        self.file.seek(SeekFrom::Start(offset))?;
        self.file.by_ref().take(size.into()).read_to_end(&mut bytes)?;
        if bytes.len() != size as usize || crc32fast::hash(&bytes) != checksum {
            return Err(damaged(format_args!(
                "the {size} bytes from byte {offset} have a wrong checksum"
            )));
        }
        Ok(bytes)
    }

    pub(crate) fn frame(&mut self, number: u64) -> io::Result<Frame> {
        let references = (MOST_LISTS * size_of::<Chunk>()) as u64;
        let chunk = self.whole_entry(number)?.chunk;
        let bytes = self.read(chunk, size_of::<Head>() as u64 + references)?;
        let mut bytes = &bytes[..];
        let head: Head = take(&mut bytes)?;
        let changing = chunks(bytes)?;
        let retained = chunks(&self.read(head.retained, references)?)?;

        // A frame's lists are distinct and lie before it, so they cannot add up to more.
        let size: u64 = retained.iter().chain(&changing).map(|it| u64::from(it.size)).sum();
        if size > MOST_BYTES.min(chunk.offset) {
            return Err(damaged(format_args!("frame {number} claims {size} bytes of shapes")));
        }
        let view = head.view.get();
        if let Some(RecordedView { size: sides @ [width, height], .. }) = view
            && !sides.iter().all(|side| (1..=LONGEST_SIDE).contains(side))
        {
            return Err(damaged(format_args!("frame {number} claims {width}×{height} pixels")));
        }
        Ok(Frame { view, hidden: head.hidden, names: head.names, retained, changing })
    }

    /// Records are taken as they are, since no value of one is unsafe to draw.
    pub(crate) fn list(&mut self, chunk: Chunk) -> io::Result<List> {
        let bytes = self.read(chunk, MOST_BYTES)?;
        let mut bytes = &bytes[..];
        let mut list = List::default();
        while !bytes.is_empty() {
            let Section { bucket, count } = take(&mut bytes)?;
            let unknown = || damaged(format_args!("it has shapes of the unknown kind {bucket}"));
            let bucket = Bucket::all().nth(bucket as usize).ok_or_else(unknown)?;
            list.add(
                bucket,
                take_bytes(&mut bytes, u64::from(count) * bucket.record_size() as u64)?,
            );
        }
        Ok(list)
    }

    /// Of the channels from 1 on.
    pub(crate) fn names(&mut self, chunk: Chunk) -> io::Result<Vec<String>> {
        let bytes = self.read(chunk, MOST_BYTES)?;
        let mut bytes = &bytes[..];
        let mut names = Vec::new();
        while !bytes.is_empty() {
            let size: u32 = take(&mut bytes)?;
            let name = str::from_utf8(take_bytes(&mut bytes, size.into())?).map_err(damaged)?;
            if names.len() == usize::from(u8::MAX) || names.iter().any(|known| known == name) {
                return Err(damaged("it names a channel twice, or over 255 of them"));
            }
            names.push(name.to_owned());
        }
        Ok(names)
    }
}

/// The first number below `end` for which `holds` does not.
fn partition_point(end: u64, mut holds: impl FnMut(u64) -> io::Result<bool>) -> io::Result<u64> {
    let mut range = 0..end;
    while !range.is_empty() {
        let middle = range.start.midpoint(range.end);
        range = if holds(middle)? { middle + 1..range.end } else { range.start..middle };
    }
    Ok(range.start)
}
