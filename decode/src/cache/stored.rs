//! A texture whose mips can be read one at a time.

use std::fmt;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ash::vk;

use super::DiskCache;
use super::in_use::InUse;
use super::textures::current_description;
use crate::container::Texels;
use crate::input::open_regular;
use crate::{Cause, Error, Limits, Result, Shape, TextureData, mips};

/// A decoded texture in a [`DiskCache`], or else in memory. Clones share it, and it holds no open
/// file. While it lives, this process does not remove its entry to make room.
///
/// It does not need its source any more. Two are equal if they hold the same pixels, so mips that
/// were read from one go with those of the other.
#[derive(Clone)]
pub struct StoredTexture(Arc<(Description, Place)>);

/// It has a known format, an extent that does not overflow, and at least one mip.
#[derive(PartialEq, Eq)]
pub(super) struct Description {
    pub(super) format: vk::Format,
    pub(super) shape: Shape,
    pub(super) extent: [u32; 3],
    pub(super) layers: u32,
    pub(super) source_size: [u32; 2],
    /// The CRC-32 of each mip.
    pub(super) checksums: Vec<u32>,
}

pub(super) enum Place {
    File { cache: DiskCache, path: PathBuf, offsets: Vec<u64>, _in_use: InUse },
    Memory(TextureData),
}

impl Description {
    pub(super) fn of(data: &TextureData, source_size: [u32; 2]) -> Self {
        Self {
            format: data.format(),
            shape: data.shape(),
            extent: data.extent(),
            layers: data.layers(),
            source_size,
            checksums: data.levels().iter().map(|level| crc32fast::hash(level.bytes())).collect(),
        }
    }

    /// Must pass for one that was read from a file.
    pub(super) fn check(&self) -> Result<()> {
        let widest = Limits { side: u32::MAX, pixels: u64::MAX, bytes: u64::MAX };
        widest.check_extent(self.extent, self.layers)?;
        let mips = 1..=mips::count(self.extent) as usize;
        if Texels::named(self.format).is_none() || !mips.contains(&self.checksums.len()) {
            return Err(Cause::damaged("its header describes no texture"));
        }
        Ok(())
    }

    pub(super) fn mip_bytes(&self, mip: u32) -> u64 {
        let (texels, _) = Texels::named(self.format).expect("the format is known");
        texels.coding.bytes(mips::extent(self.extent, mip)) * u64::from(self.layers)
    }
}

impl StoredTexture {
    pub(super) fn new(description: Description, place: Place) -> Self {
        Self(Arc::new((description, place)))
    }

    /// Keeps a texture in memory. `source_size` is that of the picture before any shrinking.
    pub fn in_memory(data: TextureData, source_size: [u32; 2]) -> Self {
        Self::new(Description::of(&data, source_size), Place::Memory(data))
    }

    fn description(&self) -> &Description {
        &self.0.0
    }

    /// The format of every mip.
    pub fn format(&self) -> vk::Format {
        self.description().format
    }

    /// Whether this is a picture, an array, a cube or a volume.
    pub fn shape(&self) -> Shape {
        self.description().shape
    }

    /// Array layers as Vulkan counts them: six for each cube.
    pub fn layers(&self) -> u32 {
        self.description().layers
    }

    /// The number of mips, at least 1.
    pub fn mip_count(&self) -> u32 {
        self.description().checksums.len() as u32
    }

    /// Width, height and depth of a mip, in texels.
    pub fn extent(&self, mip: u32) -> [u32; 3] {
        mips::extent(self.description().extent, mip)
    }

    /// The bytes of a mip, over all layers.
    pub fn mip_bytes(&self, mip: u32) -> u64 {
        self.description().mip_bytes(mip)
    }

    /// The width and height of the picture that it was made from, upright.
    pub fn source_size(&self) -> [u32; 2] {
        self.description().source_size
    }

    /// Its KTX2 file, unless it is in memory.
    pub fn path(&self) -> Option<&Path> {
        match &self.0.1 {
            Place::File { path, .. } => Some(path),
            Place::Memory(_) => None,
        }
    }

    /// Reads every mip.
    ///
    /// # Errors
    /// As for [`read_mip`](Self::read_mip).
    pub fn read(&self) -> Result<TextureData, Error> {
        let levels = (0..self.mip_count()).map(|mip| self.read_mip(mip));
        let levels = levels.collect::<Result<_, _>>()?;
        Ok(TextureData::new(self.format(), self.shape(), self.extent(0), self.layers(), levels))
    }

    /// Reads one mip, laid out as [`Level::bytes`](crate::Level::bytes), and checks it.
    ///
    /// # Errors
    /// If the entry was removed, is damaged, or has been replaced by that of a newer source. A
    /// damaged one is removed, so in each case the remedy is to store the texture again.
    ///
    /// # Panics
    /// If there is no such mip.
    pub fn read_mip(&self, mip: u32) -> Result<Vec<u8>, Error> {
        let len = self.mip_bytes(mip);
        // Not zeroed: the copies to and from it are most of a warm load's time.
        let mut bytes = Vec::new();
        let room = usize::try_from(len).ok().and_then(|len| bytes.try_reserve_exact(len).ok());
        room.ok_or_else(|| Error::new(self.path(), Cause::OutOfMemory))?;
        match &self.0.1 {
            Place::Memory(data) => bytes.extend_from_slice(data.levels()[mip as usize].bytes()),
            Place::File { cache, path, offsets, .. } => self
                .read_range(path, offsets[mip as usize], mip, &mut bytes)
                .map_err(|cause| Error::new(Some(path), self.explain(cache, path, cause)))?,
        }
        Ok(bytes)
    }

    fn read_range(&self, path: &Path, offset: u64, mip: u32, out: &mut Vec<u8>) -> Result<()> {
        let (mut file, _) = open_regular(path)?;
        file.seek(SeekFrom::Start(offset))?;
        let len = self.mip_bytes(mip);
        if file.take(len).read_to_end(out)? as u64 != len {
            return Err(io::Error::from(ErrorKind::UnexpectedEof).into());
        }
        if crc32fast::hash(out) != self.description().checksums[mip as usize] {
            return Err(Cause::damaged(format!("mip {mip} does not match its checksum")));
        }
        Ok(())
    }

    /// Wrong bytes are damage only if the file has not become another, whole entry.
    fn explain(&self, cache: &DiskCache, path: &Path, cause: Cause) -> Cause {
        if !matches!(cause, Cause::Damaged(_) | Cause::Truncated) {
            return cause;
        }
        if current_description(path).is_ok_and(|now| now.as_ref() != Some(self.description())) {
            return Cause::Changed;
        }
        cache.discard_damaged(path, &cause);
        cause
    }
}

impl PartialEq for StoredTexture {
    fn eq(&self, other: &Self) -> bool {
        self.description() == other.description()
    }
}

impl Eq for StoredTexture {}

impl fmt::Debug for StoredTexture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StoredTexture")
            .field("format", &self.format())
            .field("extent", &self.extent(0))
            .field("path", &self.path())
            .finish_non_exhaustive()
    }
}
