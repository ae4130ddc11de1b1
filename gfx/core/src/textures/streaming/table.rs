//! Streamed textures in a bindless table, and the two buffers through which shaders take part.
//!
//! Both buffers have an element for each index. One tells shaders a texture's full size and its
//! fade. In the other they note how sharp they need it; each frame copies that for the host and
//! clears it, and the copy is read when its fence has signalled.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use kelson_rhi::{
    self as rhi, Buffer, BufferDesc, Device, Fence, Image, Queue, Readback, Sampler, TableEntry,
    TextureSlot, TextureTable, vk,
};
use parking_lot::Mutex;

use super::StreamedTexture;
use super::need::Feedback;
use super::texture::State;

const LEAST_CAPACITY: usize = 1024;

/// `StreamedTexture` of `streaming.glsl`.
#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Record {
    size: [f32; 2],
    /// Counted from mip 0 of the whole texture. It is 0 unless a mip is fading in.
    min_lod: f32,
    anisotropy: f32,
}

/// For an entry that is not streamed, or whose size is not known yet.
const UNKNOWN: Record = Record { size: [1.0; 2], min_lod: 0.0, anisotropy: 1.0 };

/// Gives streamed textures stable indices, under which shaders report their need. Clones share it.
///
/// The indices are usually those of a [`TextureTable`], which may hold other entries too.
#[derive(Clone)]
pub struct StreamedTable(pub(super) Arc<Table>);

/// A streamed texture's place in a table. It holds the texture.
#[must_use = "the texture is in the table only while this lives"]
pub struct StreamedSlot {
    texture: StreamedTexture,
    table: Arc<Table>,
    index: u32,
}

/// What an index stands for.
pub(super) enum Kind {
    Textures(TextureTable),
    Images(TextureTable),
    /// The application binds the images.
    Indices,
}

pub(super) struct Table {
    kind: Kind,
    records: Mutex<Records>,
    /// The latest copy of the feedback that has finished and has not been read.
    arrived: Mutex<Option<Readback>>,
    feedback: Mutex<Vec<Feedback>>,
    device: Device,
}

struct Records {
    /// Up to the highest index that a streamed texture has had.
    all: Vec<Record>,
    /// Indices to reuse, where no [`TextureTable`] hands them out.
    free: Vec<u32>,
    /// Those that the GPU has not been given.
    changed: Option<Range<usize>>,
    /// The records, and the feedback.
    buffers: [Buffer; 2],
}

/// What a texture holds of a [`StreamedSlot`].
pub(super) struct Slot {
    /// The id of the request that it was inserted for, and moves with.
    pub(super) request: usize,
    table: Arc<Table>,
    index: u32,
    slot: Option<TextureSlot>,
    sampler: Sampler,
    /// The id of the image that the table has.
    shown: u64,
}

/// Buffers for at least these records, with the records in them and no feedback.
fn buffers(device: &Device, records: &[Record]) -> rhi::Result<[Buffer; 2]> {
    let mut records = records.to_vec();
    records.resize(records.len().next_power_of_two().max(LEAST_CAPACITY), UNKNOWN);
    let create = |name, element: usize| {
        let size = (records.len() * element) as u64;
        let desc = BufferDesc::new(size, vk::BufferUsageFlags::STORAGE_BUFFER).concurrent();
        device.create_buffer(name, &desc)
    };
    let textures = create("streamed textures", size_of::<Record>())?;
    let feedback = create("streaming feedback", size_of::<Feedback>())?;
    let mut encoder = device.encoder(Queue::Graphics)?;
    encoder.write_buffer(&textures, &records)?;
    encoder.fill_buffer(&feedback, 0)?;
    encoder.submit()?;
    Ok([textures, feedback])
}

fn bytes<T>(elements: Range<usize>) -> Range<u64> {
    (elements.start * size_of::<T>()) as u64..(elements.end * size_of::<T>()) as u64
}

impl Records {
    fn capacity(&self) -> usize {
        self.buffers[0].size() as usize / size_of::<Record>()
    }

    fn take_index(&mut self) -> u32 {
        self.free.pop().unwrap_or_else(|| {
            self.all.push(UNKNOWN);
            self.all.len() as u32 - 1
        })
    }

    fn set(&mut self, index: u32, record: Record) {
        let index = index as usize;
        if index >= self.all.len() {
            self.all.resize(index + 1, UNKNOWN);
        }
        if std::mem::replace(&mut self.all[index], record) != record {
            let changed = self.changed.take().unwrap_or(index..index);
            self.changed = Some(changed.start.min(index)..changed.end.max(index + 1));
        }
    }
}

impl Table {
    pub(super) fn new(device: &Device, kind: Kind) -> rhi::Result<Arc<Self>> {
        let buffers = buffers(device, &[])?;
        let records = Records { all: Vec::new(), free: Vec::new(), changed: None, buffers };
        Ok(Arc::new(Self {
            kind,
            records: Mutex::new(records),
            arrived: Mutex::default(),
            feedback: Mutex::default(),
            device: device.clone(),
        }))
    }

    fn entry<'a>(
        &self,
        image: &'a Image,
        sampler: &'a Sampler,
    ) -> Option<(&TextureTable, TableEntry<'a>)> {
        match &self.kind {
            Kind::Textures(table) => Some((table, TableEntry::texture(image, sampler))),
            Kind::Images(table) => Some((table, TableEntry::image(image))),
            Kind::Indices => None,
        }
    }

    /// Copies the feedback of all work submitted so far, and gives the GPU the records that changed.
    pub(super) fn exchange(&self, clear: bool) -> rhi::Result<(Readback, Fence)> {
        let mut records = self.records.lock();
        let [textures, feedback] = &records.buffers;
        let fits = records.all.len() <= records.capacity();
        let used = 0..records.all.len().clamp(1, records.capacity());
        let mut encoder = self.device.encoder(Queue::Graphics)?;
        let readback = encoder.read_buffer(feedback.slice(bytes::<Feedback>(used)))?;
        if let Some(changed) = records.changed.clone().filter(|_| fits) {
            let part = textures.slice(bytes::<Record>(changed.clone()));
            encoder.write_buffer(part, &records.all[changed])?;
        }
        if clear {
            encoder.fill_buffer(feedback, 0)?;
        }
        let fence = encoder.submit()?;
        if !fits {
            records.buffers = buffers(&self.device, &records.all)?;
        }
        records.changed = None;
        Ok((readback, fence))
    }

    /// Takes a copy whose fence has signalled.
    pub(super) fn deliver(&self, readback: Readback) {
        let _unread = self.arrived.lock().replace(readback);
    }

    /// Reads the copy that was last delivered.
    pub(super) fn read_feedback(&self) {
        let mut feedback = self.feedback.lock();
        let arrived = self.arrived.lock().take();
        if let Some(Ok(Some(read))) = arrived.map(|it| it.try_get()) {
            *feedback = read;
        }
    }

    /// Waits for the feedback of the last frame that was submitted, and leaves it for the next
    /// update as well.
    pub(super) fn wait_for_feedback(&self) -> rhi::Result<()> {
        let read = self.exchange(false)?.0.wait::<Feedback>()?;
        self.device.drain()?;
        self.read_feedback();
        // If there is none, an update has just taken it.
        if read.iter().any(|it| it.sharpness > 0) {
            *self.feedback.lock() = read;
        }
        Ok(())
    }
}

impl Slot {
    pub(super) fn feedback(&self) -> Feedback {
        self.table.feedback.lock().get(self.index as usize).copied().unwrap_or_default()
    }

    fn set_record(&self, state: &State) {
        let fade = state.resident().filter(|_| state.fade.mips > 0.0);
        let record = Record {
            size: state.mips.as_ref().map_or(UNKNOWN.size, |it| it.size.map(|side| side as f32)),
            min_lod: fade.map_or(0.0, |first| first as f32 + state.fade.mips),
            anisotropy: self.sampler.anisotropy(),
        };
        self.table.records.lock().set(self.index, record);
    }
}

/// Makes each of a texture's slots show `image`.
pub(super) fn show(state: &mut State, image: &Image) -> rhi::Result<()> {
    state.slots.iter().for_each(|slot| slot.set_record(state));
    for slot in state.slots.iter_mut().filter(|slot| slot.shown != image.id()) {
        if let Some((place, (_, entry))) =
            slot.slot.as_ref().zip(slot.table.entry(image, &slot.sampler))
        {
            place.replace(entry)?;
        }
        slot.shown = image.id();
    }
    Ok(())
}

impl StreamedTable {
    /// Gives a texture an index, which can be used at once and never changes. It never blocks.
    ///
    /// Where the table holds no samplers, still name the one that shaders will use, since its
    /// anisotropy decides which mips they read.
    ///
    /// # Errors
    /// If the table is full, or the texture or the sampler is of another device.
    pub fn insert(
        &self,
        texture: &StreamedTexture,
        sampler: &Sampler,
    ) -> rhi::Result<StreamedSlot> {
        let table = self.0.clone();
        texture.0.with_state(|entry, state| {
            let image = entry.shown(state);
            let slot =
                table.entry(image, sampler).map(|(table, entry)| table.add(entry)).transpose()?;
            let index =
                slot.as_ref().map_or_else(|| table.records.lock().take_index(), TextureSlot::index);
            let sampler = sampler.clone();
            let request = texture.0.id();
            let slot =
                Slot { request, table: table.clone(), index, slot, sampler, shown: image.id() };
            slot.set_record(state);
            state.slots.push(slot);
            Ok(StreamedSlot { texture: texture.clone(), table, index })
        })
    }

    /// The two storage buffers that `streaming.glsl` declares, in the order of their bindings.
    ///
    /// Ask after each [`update`](super::Streamer::update), which replaces them when the table has
    /// outgrown them.
    pub fn buffers(&self) -> [Buffer; 2] {
        self.0.records.lock().buffers.clone()
    }
}

impl StreamedSlot {
    /// The number that shaders pick the texture by.
    pub fn index(&self) -> u32 {
        self.index
    }

    /// The texture that it shows.
    pub fn texture(&self) -> &StreamedTexture {
        &self.texture
    }
}

impl Drop for StreamedSlot {
    fn drop(&mut self) {
        self.texture.0.with_state(|_, state| {
            let mut records = self.table.records.lock();
            records.set(self.index, UNKNOWN);
            if let Kind::Indices = self.table.kind {
                records.free.push(self.index);
            }
            drop(records);
            state.slots.retain(|it| !Arc::ptr_eq(&it.table, &self.table) || it.index != self.index);
        });
    }
}

impl fmt::Debug for StreamedTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("StreamedTable")
    }
}

impl fmt::Debug for StreamedSlot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("StreamedSlot").field(&self.index).field(&self.texture).finish()
    }
}
