//! The file of a recording. `docs/compatibility.md` gives its layout.
//!
//! The file grows at its end, by chunks that never change. A reference to a chunk carries the
//! checksum, so what several frames show is stored once, and all that is read is checked.
//!
//! The index grows with the file and needs no trailer, which a killed program would not write. It is
//! a row of blocks, each twice as long as the one before, whose places are in the header. Finding a
//! frame thus takes two reads, however many there are.
//!
//! A frame's entry is written before its chunks, and the frame's own chunk comes last. So a frame is
//! whole exactly if its entry points inside the file, whether the writer was stopped or the file cut.

mod read;
#[cfg(test)]
mod tests;
mod write;

use bytemuck::{Pod, Zeroable, bytes_of};
use glam::{Mat4, Vec2};
use kelson_gfx_core::{Camera, Camera2d, DepthOrder};

pub(super) use self::read::Reader;
pub(super) use self::write::{Snapshot, Writer, encode_list, encode_names};
use crate::RecordedView;
use crate::record::Hidden;

const MAGIC: [u8; 8] = *b"KELSONDR";
const VERSION: u32 = 1;

const ENTRY: u64 = size_of::<Entry>() as u64;
const FIRST_BLOCK_ENTRIES: u64 = 256;
const BLOCKS: u64 = 24;
/// The magic and the version, filled up to an entry's size, and an entry for each block.
const HEADER: u64 = ENTRY * (1 + BLOCKS);

/// The most that one frame may show, in bytes and in lists.
const MOST_BYTES: u64 = 2 << 30;
const MOST_LISTS: usize = 1 << 16;
const LONGEST_SIDE: u32 = 1 << 14;

/// A reference to some bytes of the file. All zeros refers to none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Chunk {
    offset: u64,
    size: u32,
    checksum: u32,
}

impl Chunk {
    fn end(self) -> u64 {
        self.offset.saturating_add(self.size.into())
    }
}

/// Of a frame in the index, or of a block in the header. All zeros until it is written.
#[derive(Clone, Copy, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Entry {
    chunk: Chunk,
    nanoseconds: u64,
    unused: u32,
    checksum: u32,
}

impl Entry {
    /// With the checksum that it has at `position`, and at no other.
    fn sealed(self, position: u64) -> Self {
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(&position.to_le_bytes());
        hasher.update(&bytes_of(&self)[..std::mem::offset_of!(Self, checksum)]);
        Self { checksum: hasher.finalize(), ..self }
    }
}

/// The block that has a frame's entry, and the entry's number in it.
fn locate(frame: u64) -> (u64, u64) {
    let block = u64::from((frame / FIRST_BLOCK_ENTRIES + 1).ilog2());
    (block, frame - FIRST_BLOCK_ENTRIES * ((1 << block) - 1))
}

/// The start of a frame's chunk. A [`Chunk`] for each list that is not retained follows.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Head {
    names: Chunk,
    /// It holds a [`Chunk`] for each retained list.
    retained: Chunk,
    hidden: Hidden,
    view: StoredView,
}

/// Comes before the records of one bucket, in a list's chunk.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Section {
    bucket: u32,
    count: u32,
}

/// All zeros if there is none.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct StoredView {
    size: [u32; 2],
    reversed_depth: u32,
    native_lines: u32,
    view: [f32; 16],
    projection: [f32; 16],
    center_2d: [f32; 2],
    zoom_2d: f32,
    rotation_2d: f32,
}

impl StoredView {
    fn new(view: Option<RecordedView>) -> Self {
        let Some(RecordedView { camera, camera_2d, native_lines, size }) = view else {
            return Self::zeroed();
        };
        Self {
            size: size.map(|side| side.clamp(1, LONGEST_SIDE)),
            reversed_depth: (camera.depth_order == DepthOrder::Reversed).into(),
            native_lines: native_lines.into(),
            view: camera.view.to_cols_array(),
            projection: camera.projection.to_cols_array(),
            center_2d: camera_2d.center.to_array(),
            zoom_2d: camera_2d.zoom,
            rotation_2d: camera_2d.rotation,
        }
    }

    fn get(&self) -> Option<RecordedView> {
        let [view, projection] = [&self.view, &self.projection].map(Mat4::from_cols_array);
        let order =
            if self.reversed_depth == 0 { DepthOrder::Normal } else { DepthOrder::Reversed };
        let mut camera_2d = Camera2d::new(Vec2::from(self.center_2d), self.zoom_2d);
        camera_2d.rotation = self.rotation_2d;
        (self.size != [0; 2]).then_some(RecordedView {
            camera: Camera::new(view, projection, order),
            camera_2d,
            native_lines: self.native_lines != 0,
            size: self.size,
        })
    }
}
