//! Bindless tables.
//!
//! A table is a history of [entries](entry), each of which is added at one time and leaves at a
//! later one. From that history come the [descriptor sets](sets) that recordings bind, and a
//! [group](crate::tracked::Group) for each kind of entry, which is how they are tracked.

mod entry;
mod sets;
mod store;

use std::{fmt, sync::Arc};

pub use entry::TableEntry;
use store::Store;

use crate::{
    Device, ImageSlice, Result, Sampler,
    error::{require, require_support},
    kinds::DescriptorKind,
};

/// Textures, images, samplers and buffers that shaders pick by number. Clones share it, and any
/// thread may change it while it is in use.
///
/// Each kind of [entry](TableEntry) is numbered by itself. Binding the table fills every run-time
/// array of a set with the entries of that array's kind, whatever its binding number:
///
/// ```glsl
/// layout(set = 1, binding = 0) uniform texture2D images[];
/// layout(set = 1, binding = 0) uniform textureCube cubes[];
/// layout(set = 1, binding = 1) uniform sampler samplers[];
/// layout(set = 1, binding = 2) buffer Mesh { vec4 vertices[]; } meshes[];
/// ```
///
/// That counts as reading every entry of those kinds, at a cost that follows what has changed and
/// not what is held. Shaders may use only the entries that it has then, each as its own type. They
/// may write one only if the command declares that with `uses`. An entry that the command writes,
/// or that its pass draws into, is not read.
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
pub struct TextureTable {
    pub(crate) store: Arc<Store>,
    device: Device,
}

/// An entry's place in a [`TextureTable`]. Dropping it takes the entry out; the place is reused
/// only after all work that could read it has finished.
#[must_use = "the entry is in the table only while this lives"]
pub struct TextureSlot {
    table: TextureTable,
    kind: DescriptorKind,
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
        Ok(TextureTable { store: Store::new(self.context()), device: self.clone() })
    }
}

impl TextureTable {
    /// How many textures it can hold, and as many images without a sampler.
    pub fn capacity(&self) -> u32 {
        self.device.context().table_capacity(DescriptorKind::CombinedImageSampler)
    }

    /// Adds a texture with its sampler: short for [`add`](Self::add).
    ///
    /// # Errors
    /// As for [`add`](Self::add).
    pub fn insert<'a>(
        &self,
        image: impl Into<ImageSlice<'a>>,
        sampler: &Sampler,
    ) -> Result<TextureSlot> {
        self.add(TableEntry::texture(image.into(), sampler))
    }

    /// Adds an entry, at an index that is free for its kind. While none has been removed, those of
    /// one kind are numbered from 0 in the order in which they were added.
    ///
    /// # Errors
    /// If the resource cannot serve as such an entry, or the table is full.
    pub fn add(&self, entry: TableEntry<'_>) -> Result<TextureSlot> {
        let kind = entry.kind;
        let index = self.store.add(entry.check(&self.device)?)?;
        Ok(TextureSlot { table: self.clone(), kind, index })
    }
}

impl TextureSlot {
    /// The number that shaders pick the entry by.
    pub fn index(&self) -> u32 {
        self.index
    }

    /// Puts another entry of the same kind at this index.
    ///
    /// A recording that has already bound the table goes on seeing the old entry, in all its
    /// passes, and keeps it alive.
    ///
    /// # Errors
    /// As for [`TextureTable::add`], and if it is of another kind. The old entry then stays.
    pub fn replace(&self, entry: TableEntry<'_>) -> Result<()> {
        require!(
            entry.kind == self.kind,
            format_args!("slot {} of a texture table", self.index),
            ("it holds a {}, not a {}", self.kind, entry.kind),
            "add the entry, which gives it an index among its own kind",
        );
        self.table.store.replace(self.index, entry.check(&self.table.device)?)
    }
}

impl Drop for TextureSlot {
    fn drop(&mut self) {
        self.table.store.remove(self.kind, self.index);
    }
}

impl fmt::Debug for TextureTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "TextureTable({} entries)", self.store.len())
    }
}

impl fmt::Debug for TextureSlot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TextureSlot").field(&self.index).finish()
    }
}
