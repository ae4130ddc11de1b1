//! Files that hold textures as a device samples them: DDS, KTX and Basis.
//!
//! Only the header is read at first, and then one level at a time: a thumbnail needs one small mip.

mod astc;
pub(crate) mod basis;
pub(crate) mod dds;
pub(crate) mod ktx1;
pub(crate) mod ktx2;
mod opaque;
mod texels;
mod unpack;

use std::io::{Read, Seek, SeekFrom};

use crate::input::{Input, unzstd};
use crate::orient::Orientation;
use crate::pixel::{Layout, Sink};
use crate::{Cause, ColorSpace, Limits, Result, mips};
use texels::Coding;
pub(crate) use texels::Texels;
use unpack::{IDENTITY, ONE, Premultiplied, Swizzle, Unpacker};

const GREY: Swizzle = [0, 0, 0, ONE];

/// What alpha means. Textures and thumbnails alike are made straight.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Alpha {
    Straight,
    Premultiplied,
    /// It counts as 1, whatever is stored.
    Opaque,
    /// It is not opacity. A texture keeps it, and a thumbnail leaves it out.
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Compression {
    None,
    Zstd,
    Zlib,
}

#[derive(Clone)]
enum Storage {
    /// Each layer in turn with all its levels, `stride` bytes apart.
    Layers { start: u64, stride: u64 },
    /// Each level with all its layers, at an offset and of a length.
    Levels { ranges: Vec<[u64; 2]>, compression: Compression },
    /// The same, uncompressed, with rows that may be padded or in big-endian words of `word` bytes.
    Rows { ranges: Vec<[u64; 2]>, word: usize },
    /// Transcoded on request, from the whole file. `faces` is how the transcoder counts layers.
    Basis { file_len: u64, faces: u32 },
}

#[derive(Clone)]
pub(crate) struct Container {
    /// RGBA8 for a Basis file, which can also give others.
    pub(crate) texels: Texels,
    /// What the file says that it holds, if it says.
    pub(crate) space: Option<ColorSpace>,
    pub(crate) shape: Shape,
    pub(crate) extent: [u32; 3],
    /// With six for each cube.
    pub(crate) layers: u32,
    pub(crate) levels: u32,
    /// The slices of a volume are stored last first.
    pub(crate) mirror_z: bool,
    pub(crate) orientation: Orientation,
    swizzle: Swizzle,
    alpha: Alpha,
    storage: Storage,
}

/// How the layers and slices of a texture are sampled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Shape {
    /// One 2D picture. A 1D texture is one with a height of 1.
    Flat,
    /// An array of 2D pictures, perhaps of only one.
    Array,
    /// Six layers: +X, −X, +Y, −Y, +Z, −Z.
    Cube,
    /// Six layers for each cube.
    CubeArray,
    /// One layer with depth.
    Volume,
}

impl Shape {
    pub(crate) fn of(cube: bool, array: bool, volume: bool) -> Result<Self> {
        Ok(match (cube, array, volume) {
            (false, false, false) => Self::Flat,
            (false, true, false) => Self::Array,
            (true, false, false) => Self::Cube,
            (true, true, false) => Self::CubeArray,
            (false, false, true) => Self::Volume,
            _ => return Err(Cause::unsupported("an array of volumes")),
        })
    }
}

impl Container {
    /// Must pass before any size is worked out.
    fn check(&self, limits: &Limits) -> Result<()> {
        limits.check_extent(self.extent, self.layers)?;
        limits.check_bytes(self.level_bytes(0))?;
        if matches!(self.shape, Shape::Cube | Shape::CubeArray) && self.extent[0] != self.extent[1]
        {
            return Err(Cause::damaged("the faces of the cube are not square"));
        }
        if self.levels > mips::count(self.extent) {
            return Err(Cause::damaged("there are more mip levels than the size allows"));
        }
        Ok(())
    }

    /// Of the rows that [`show`](Self::show) delivers.
    pub(crate) fn layout(&self) -> Layout {
        self.viewer().layout()
    }

    fn layer_bytes(&self, level: u32) -> u64 {
        self.texels.coding.bytes(mips::extent(self.extent, level))
    }

    fn level_bytes(&self, level: u32) -> u64 {
        self.layer_bytes(level) * u64::from(self.layers)
    }

    /// The smallest level that is no smaller than `wanted`.
    pub(crate) fn level_for(&self, wanted: [u32; 2]) -> u32 {
        let covers =
            |&level: &u32| (0..2).all(|n| mips::extent(self.extent, level)[n] >= wanted[n]);
        (0..self.levels).rfind(covers).unwrap_or(0)
    }

    /// What [`read`](Self::read) holds at most.
    pub(crate) fn working_memory(&self, level: u32) -> u64 {
        match self.storage {
            // The window can be the whole level, in a buffer that doubles as it grows.
            Storage::Levels { compression: Compression::Zstd, .. } => {
                3 * self.level_bytes(level) + (8 << 20)
            }
            // The file, the level at a byte a texel once inflated, and one layer as RGBA8.
            Storage::Basis { file_len, .. } => {
                file_len + self.level_bytes(level) + self.layer_bytes(level) + (4 << 20)
            }
            _ => 0,
        }
    }

    /// Whether one level can be read without the rest of the file.
    pub(crate) fn has_ranges(&self) -> bool {
        !matches!(self.storage, Storage::Basis { .. })
    }

    /// Forgets the orientation and what alpha means.
    pub(crate) fn ignore_metadata(&mut self) {
        self.orientation = Orientation::default();
        self.mirror_z = false;
        self.alpha = Alpha::Straight;
    }

    /// Whether its thumbnails in version 1 of the disk cache may differ. That divided encoded values
    /// by alpha, and dropped the alpha of grey where the mask was wrong.
    pub(crate) fn was_misread_in_version_1(&self) -> bool {
        self.premultiplied() == Premultiplied::Light
            || matches!(self.texels.coding, Coding::Fields { masks: dds::GREY_AND_ALPHA, .. })
    }

    fn premultiplied(&self) -> Premultiplied {
        match (self.alpha, self.texels.coding) {
            // With one bit of alpha, it makes no difference.
            (Alpha::Straight | Alpha::Opaque | Alpha::Other, _) | (_, Coding::Bc1 { .. }) => {
                Premultiplied::No
            }
            _ if self.space == Some(ColorSpace::Srgb) => Premultiplied::Light,
            _ => Premultiplied::Values,
        }
    }

    /// The texels that the file can give as `space` with no unpacking, best first. What is read as
    /// one of them must then be [finished](Self::finish).
    pub(crate) fn offers(&self, space: ColorSpace) -> Vec<Texels> {
        let is_plain =
            self.swizzle_as(space) == IDENTITY && self.premultiplied() == Premultiplied::No;
        match (&self.storage, self.alpha, self.texels.coding) {
            _ if !is_plain || self.mirror_z => Vec::new(),
            (Storage::Basis { .. }, ..) => basis::targets().collect(),
            (_, Alpha::Opaque, Coding::Bc1 { .. }) => {
                vec![Texels::coded(Coding::Bc1 { alpha: false })]
            }
            _ => vec![self.texels],
        }
    }

    /// Makes texels that were read as stored what the file declares them to be.
    pub(crate) fn finish(&self, texels: &mut [u8]) {
        if self.alpha == Alpha::Opaque {
            opaque::fill_alpha(self.texels.coding, texels);
        }
    }

    /// Calls `layer` for each of the first `layers` of a level, to read it as `texels`.
    pub(crate) fn read(
        &self,
        input: &mut Input,
        level: u32,
        layers: u32,
        texels: Texels,
        layer: &mut dyn FnMut(&mut dyn Read) -> Result<()>,
    ) -> Result<()> {
        match &self.storage {
            Storage::Layers { start, stride } => {
                let start = start + (0..level).map(|level| self.layer_bytes(level)).sum::<u64>();
                (0..layers).try_for_each(|index| {
                    input.seek(SeekFrom::Start(start + u64::from(index) * stride))?;
                    layer(input)
                })
            }
            Storage::Levels { ranges, compression } => {
                let [offset, len] = ranges[level as usize];
                input.seek(SeekFrom::Start(offset))?;
                let stored = input.take(len);
                let mut stream: Box<dyn Read> = match compression {
                    Compression::None => Box::new(stored),
                    Compression::Zlib => Box::new(flate2::bufread::ZlibDecoder::new(stored)),
                    Compression::Zstd => Box::new(unzstd(stored, self.level_bytes(level))?),
                };
                (0..layers).try_for_each(|_| layer(&mut stream)).map_err(|cause| match cause {
                    // Decompressors report bad content as a failure to read.
                    Cause::Io(text) if *compression != Compression::None => Cause::Damaged(text),
                    cause => cause,
                })
            }
            Storage::Rows { ranges, word } => {
                let [offset, len] = ranges[level as usize];
                input.seek(SeekFrom::Start(offset))?;
                let mut rows = ktx1::Rows::new(input, self, level, len, *word);
                (0..layers).try_for_each(|_| layer(&mut rows))
            }
            Storage::Basis { faces, .. } => {
                let file = input.range(0, input.len())?;
                let images = (0..layers).map(|index| [index / faces, index % faces]);
                basis::transcode(&file, level, images, texels, &mut |mut bytes| layer(&mut bytes))
            }
        }
    }

    /// Colour in one channel of integers is grey. Any other lone channel is data, and stays in red.
    fn swizzle_as(&self, space: ColorSpace) -> Swizzle {
        let is_color = space == ColorSpace::Srgb && !self.texels.coding.sample().is_float();
        if is_color && self.is_red_alone() { GREY } else { self.swizzle }
    }

    pub(crate) fn is_red_alone(&self) -> bool {
        self.texels.coding.is_red_alone() && self.swizzle == IDENTITY
    }

    /// Unpacks to what a sampler should give.
    pub(crate) fn unpacker(&self, space: ColorSpace) -> Unpacker {
        let mut swizzle = self.swizzle_as(space);
        if self.alpha == Alpha::Opaque {
            swizzle[3] = ONE;
        }
        let premultiplied = self.premultiplied();
        Unpacker { coding: self.texels.coding, swizzle, bias: false, premultiplied }
    }

    /// Unpacks to something fit to look at.
    fn viewer(&self) -> Unpacker {
        let mut viewer = self.unpacker(ColorSpace::Linear);
        viewer.bias = viewer.coding.is_signed_integer();
        if self.is_red_alone() {
            viewer.swizzle = GREY;
        }
        if self.alpha == Alpha::Other {
            viewer.swizzle[3] = ONE;
        }
        viewer
    }

    /// Delivers the first layer, face or slice of the smallest level that will do.
    pub(crate) fn show(
        &self,
        input: &mut Input,
        wanted: [u32; 2],
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let level = self.level_for(wanted);
        let [width, height, _] = mips::extent(self.extent, level);
        let viewer = self.viewer();
        self.read(input, level, 1, self.texels, &mut |from| {
            viewer.slice(from, [width, height], sink)
        })
    }
}
