//! Getting records to the GPU.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use kelson_gfx_core::painting;
use kelson_rhi::{Access, Buffer, Device, Export, Queue, Result, Source, Staged, Staging, vk};

use super::buffers::SharedSet;
use crate::list::{IDLE_FRAMES, List};
use crate::record::{BUCKETS, Bucket, Line};

/// Spare bytes after the last record. For a draw that is not indexed, validation layer 1.3.239 takes
/// a per-instance buffer to be read once for each vertex, and reports hazards with whatever follows
/// it in memory. This can go when that layer is no longer in use.
const SLACK: usize = 4 * size_of::<Line>();

/// A buffer in device memory that is only read.
pub(super) struct Resident {
    pub(super) buffer: Buffer,
    pub(super) set: SharedSet,
    access: Access,
    /// Made for the first raw command buffer that reads it, and kept, since that takes a submission.
    export: OnceLock<Arc<Export>>,
}

impl Resident {
    pub(super) fn new(buffer: Buffer, access: Access) -> Self {
        Self { buffer, set: SharedSet::default(), access, export: OnceLock::new() }
    }

    pub(super) fn export(&self, device: &Device) -> Result<Arc<Export>> {
        if let Some(export) = self.export.get() {
            return Ok(export.clone());
        }
        let export = Arc::new(device.export(&self.buffer, Queue::Graphics, self.access)?);
        Ok(self.export.get_or_init(|| export).clone())
    }
}

#[derive(Clone, Copy)]
pub(super) enum Bytes<'a> {
    Mapped(&'a Staged),
    Resident(&'a Resident),
    /// Written by a compute shader, and [held](super::target::Recorder::hold) by the recorder.
    Computed(&'a Buffer),
}

impl<'a> Bytes<'a> {
    pub(super) fn slice(self, range: Range<u64>) -> Source<'a> {
        match self {
            Self::Mapped(staged) => staged.slice(range),
            Self::Resident(resident) => resident.buffer.slice(range).into(),
            Self::Computed(buffer) => buffer.slice(range).into(),
        }
    }
}

/// Where the records of each bucket lie when lists are joined: the end of each, in bytes.
pub(super) struct Layout([usize; BUCKETS]);

impl Layout {
    pub(super) const EMPTY: Self = Self([0; BUCKETS]);

    pub(super) fn of<'a>(lists: impl Iterator<Item = &'a List> + Clone) -> Self {
        let mut ends = Self::EMPTY;
        let mut size = 0;
        for bucket in Bucket::all() {
            size +=
                lists.clone().flat_map(|list| list.runs(bucket)).map(<[u8]>::len).sum::<usize>();
            ends.0[bucket.index()] = size;
        }
        ends
    }

    pub(super) fn size(&self) -> usize {
        self.0[BUCKETS - 1]
    }

    pub(super) fn range(&self, bucket: Bucket) -> Range<u64> {
        let start = bucket.index().checked_sub(1).map_or(0, |before| self.0[before]);
        start as u64..self.0[bucket.index()] as u64
    }
}

/// Mapped memory for the frames in flight. A region is written again once nothing else holds it:
/// no recording, no running work and no host frame.
#[derive(Default)]
pub(super) struct Ring {
    regions: Vec<Staged>,
    /// For how many frames on end the regions have been far too large.
    oversized_frames: u32,
}

impl Ring {
    const SMALLEST: usize = 64 << 10;

    /// Call it once a frame, with the bytes that the frame takes.
    pub(super) fn trim(&mut self, size: usize) {
        let ample = (4 * size).max(Self::SMALLEST) as u64;
        let oversized = self.regions.iter().any(|region| region.size() > ample);
        self.oversized_frames = if oversized { self.oversized_frames + 1 } else { 0 };
        if self.oversized_frames >= IDLE_FRAMES {
            self.regions.retain(|region| region.size() <= ample);
        }
    }

    /// Joins `lists`, which take `size` bytes.
    pub(super) fn write<'a>(
        &mut self,
        device: &Device,
        lists: impl Iterator<Item = &'a List> + Clone,
        size: usize,
    ) -> Result<Staged> {
        self.regions.retain(|region| region.size() >= (size + SLACK) as u64);
        let mut staging = match self.reclaim() {
            Some(staging) => staging,
            // With room to grow, and in few enough sizes for the device to reuse.
            None => device.staging((size + SLACK).max(Self::SMALLEST).next_power_of_two())?,
        };
        join(&mut staging[..size], lists);
        Ok(self.regions.push_mut(staging.finish()?).clone())
    }

    fn reclaim(&mut self) -> Option<Staging> {
        for _ in 0..self.regions.len() {
            match self.regions.remove(0).reclaim() {
                Ok(staging) => return Some(staging),
                Err(busy) => self.regions.push(busy),
            }
        }
        None
    }
}

/// A retained group on the GPU.
pub(super) struct Group {
    pub(super) id: u64,
    pub(super) layout: Layout,
    /// `None` if it is empty.
    pub(super) records: Option<Resident>,
}

impl Group {
    pub(super) fn upload(device: &Device, id: u64, list: &List) -> Result<Self> {
        let layout = Layout::of(std::iter::once(list));
        if layout.size() == 0 {
            return Ok(Self { id, layout, records: None });
        }
        let mut bytes = vec![0; layout.size() + SLACK];
        join(&mut bytes, std::iter::once(list));
        let usage = vk::BufferUsageFlags::VERTEX_BUFFER | vk::BufferUsageFlags::STORAGE_BUFFER;
        let buffer = painting::upload(device, "retained debug shapes", usage, &bytes)?;
        Ok(Self { id, layout, records: Some(Resident::new(buffer, Access::VERTEX)) })
    }
}

/// Fills the start of `out` as [`Layout::of`] says.
fn join<'a>(mut out: &mut [u8], lists: impl Iterator<Item = &'a List> + Clone) {
    /// From this size on it pays not to load the lines that the copy overwrites.
    const LARGE: usize = 256 << 10;
    let large = out.len() >= LARGE;
    let runs =
        Bucket::all().flat_map(|bucket| lists.clone().flat_map(move |list| list.runs(bucket)));
    let pairs = runs.map(|run| (out.split_off_mut(..run.len()).expect("it was counted"), run));
    if large { copy_past_cache(pairs) } else { copy(pairs) }
}

fn copy<'a, 'b>(pairs: impl Iterator<Item = (&'a mut [u8], &'b [u8])>) {
    pairs.for_each(|(to, from)| to.copy_from_slice(from));
}

#[cfg(not(all(target_arch = "x86_64", target_feature = "sse2")))]
use copy as copy_past_cache;

/// `memcpy` does this by itself for one large block, but not for a page at a time.
#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
fn copy_past_cache<'a, 'b>(pairs: impl Iterator<Item = (&'a mut [u8], &'b [u8])>) {
    use std::arch::x86_64::{__m128i, _mm_sfence, _mm_stream_si128};
    for (to, from) in pairs {
        let Ok(words) = bytemuck::try_cast_slice_mut::<_, __m128i>(to) else {
            to.copy_from_slice(from);
            continue;
        };
        for (to, from) in words.iter_mut().zip(from.as_chunks::<16>().0) {
            // SAFETY: `to` is a reference, and so aligned, and nothing touches it before the fence.
            unsafe { _mm_stream_si128(to, bytemuck::cast(*from)) };
        }
    }
    // SAFETY: SSE is there.
    unsafe { _mm_sfence() };
}
