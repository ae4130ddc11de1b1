//! A bindless table of textures.

use std::{fmt, sync::Arc};

use ash::vk;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::{Binding, Descriptors, set::Gathered};
use crate::{
    Device, ImageSlice, Result, Sampler,
    context::{RawSet, SetKind, new_id},
    error::{refusal, require_support},
    slot::Slot,
    tracked::BoundResource,
};

/// Textures that shaders pick by number. Clones share it.
///
/// ```glsl
/// layout(set = 1, binding = 0) uniform sampler2D textures[];
/// ```
///
/// Binding it counts as sampling every texture that it holds at that moment, and shaders may use
/// only those. So none of them can be written in the same pass or dispatch.
///
/// ```
/// # use kelson_rhi::*;
/// # fn example(device: Device, pass: &mut Pass<'_>, rock: Image, sampler: Sampler) -> Result<()> {
/// let table = device.create_texture_table()?;
/// let slot = table.insert(&rock, &sampler)?;
/// pass.bind_table(1, &table)?;
/// pass.constants(&slot.index())?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct TextureTable(Arc<Table>);

struct Table {
    device: Device,
    store: Arc<Store>,
    live: Mutex<Live>,
}

#[derive(Default)]
struct Live {
    entries: FxHashMap<u32, Arc<Entry>>,
    /// The entries as of the last binding, unless they have changed since.
    contents: Option<Arc<Contents>>,
}

pub(crate) struct Store {
    pub set: RawSet,
    /// The places that were used and are free again, and the first that was never used.
    /// The lock also guards updates of the set.
    free: Mutex<(Vec<u32>, u32)>,
}

/// A filled place. It is free again only when no recording holds it either.
pub(crate) struct Entry {
    pub bound: BoundResource,
    index: u32,
    store: Arc<Store>,
    _sampler: Sampler,
}

pub(crate) struct Contents {
    pub id: u64,
    pub store: Arc<Store>,
    pub entries: Vec<Arc<Entry>>,
}

/// A texture's place in a [`TextureTable`]. Dropping it takes the texture out; the place is
/// reused only after all work that could read it has finished.
#[must_use = "the texture is in the table only while this lives"]
pub struct TextureSlot {
    table: TextureTable,
    index: u32,
}

impl Device {
    /// Makes an empty table.
    ///
    /// # Errors
    /// If the device lacks [descriptor indexing](crate::Features::descriptor_indexing).
    pub fn create_texture_table(&self) -> Result<TextureTable> {
        require_support!(
            self.features().descriptor_indexing,
            "a texture table",
            ("this device has no descriptor indexing"),
            "bind textures through sets",
        );
        let set = self.context().set_layout(SetKind::Table, vec![Slot::TABLE])?.allocate()?;
        let store = Arc::new(Store { set, free: Mutex::default() });
        Ok(TextureTable(Arc::new(Table { device: self.clone(), store, live: Mutex::default() })))
    }
}

impl TextureTable {
    /// How many textures it can hold.
    pub fn capacity(&self) -> u32 {
        self.0.device.context().table_capacity()
    }

    /// Adds one layer of a 2D image. Any thread may do so, while the table is in use.
    ///
    /// # Errors
    /// If the image cannot be a `sampler2D`, or the table is full.
    pub fn insert<'a>(
        &self,
        image: impl Into<ImageSlice<'a>>,
        sampler: &Sampler,
    ) -> Result<TextureSlot> {
        let Table { device, store, live } = &*self.0;
        let mut descriptors = Descriptors::default();
        let mut gathered = Gathered::new(device.context(), &device.0.staging);
        let binding = Binding::texture(image.into(), sampler);
        descriptors.add(device.context(), (0, &Slot::TABLE), &binding, &mut gathered)?;

        let mut guard = store.free.lock();
        let (free, fresh) = &mut *guard;
        let next = || (*fresh < self.capacity()).then(|| std::mem::replace(fresh, *fresh + 1));
        let index = free.pop().or_else(next).ok_or_else(|| {
            refusal!(
                Unsupported,
                "a texture table",
                ("its {} places are full", self.capacity()),
                "drop some slots"
            )
        })?;
        let write = vk::WriteDescriptorSet::default()
            .dst_set(store.set.raw)
            .dst_array_element(index)
            .descriptor_type(Slot::TABLE.descriptor_type())
            .image_info(&descriptors.images);
        // SAFETY: no pending work uses this place, and the lock keeps other updates out.
        unsafe { device.context().raw.update_descriptor_sets(&[write], &[]) };
        drop(guard);

        let entry = Entry {
            bound: gathered.bound.remove(0),
            index,
            store: store.clone(),
            _sampler: sampler.clone(),
        };
        let mut live = live.lock();
        live.entries.insert(index, Arc::new(entry));
        let outdated = live.contents.take();
        drop((live, outdated));
        Ok(TextureSlot { table: self.clone(), index })
    }

    /// The raw handle.
    pub fn raw(&self) -> vk::DescriptorSet {
        self.0.store.set.raw
    }

    pub(crate) fn contents(&self) -> Arc<Contents> {
        let Live { entries, contents } = &mut *self.0.live.lock();
        let take = || {
            let entries = entries.values().cloned().collect();
            Arc::new(Contents { id: new_id(), store: self.0.store.clone(), entries })
        };
        contents.get_or_insert_with(take).clone()
    }
}

impl TextureSlot {
    /// The number that shaders pick the texture by.
    pub fn index(&self) -> u32 {
        self.index
    }
}

impl Drop for TextureSlot {
    fn drop(&mut self) {
        let mut live = self.table.0.live.lock();
        let removed = (live.entries.remove(&self.index), live.contents.take());
        drop((live, removed));
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.store.free.lock().0.push(self.index);
    }
}

impl fmt::Debug for TextureTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "TextureTable({} textures)", self.0.live.lock().entries.len())
    }
}

impl fmt::Debug for TextureSlot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TextureSlot").field(&self.index).finish()
    }
}
