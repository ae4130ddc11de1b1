//! Writing KTX2 files.

use std::borrow::Cow;
use std::io::{self, Write};

use ktx2::dfd::{Basic, Block};
use ktx2::{Header, Index, LevelIndex, SupercompressionScheme};
use ruzstd::encoding::{CompressionLevel, compress_to_vec};

use super::TextureData;
use crate::Shape;

const WRITER: &str = concat!("Kelson ", env!("CARGO_PKG_VERSION"), "\0");

/// A texture's levels as a KTX2 file holds them.
pub(crate) struct Ktx2<'a> {
    data: &'a TextureData,
    /// With an empty index.
    header: Header,
    descriptor: Basic,
    levels: Vec<Cow<'a, [u8]>>,
}

/// A whole file, ready to be written.
pub(crate) struct Layout<'a> {
    /// All that comes before the levels.
    head: Vec<u8>,
    levels: &'a [Cow<'a, [u8]>],
    /// Of each level, largest first. They lie in the file in the opposite order.
    pub(crate) offsets: Vec<u64>,
    pub(crate) len: u64,
}

impl TextureData {
    /// Writes a KTX2 file, with each level packed by Zstandard if `zstd` is set.
    ///
    /// # Errors
    /// If writing fails.
    pub fn write_ktx2(&self, to: &mut dyn Write, zstd: bool) -> io::Result<()> {
        Ktx2::new(self, zstd)?.lay_out(&[]).write(to)
    }
}

impl<'a> Ktx2<'a> {
    pub(crate) fn new(data: &'a TextureData, zstd: bool) -> io::Result<Self> {
        let format = ktx2::Format::new(data.format.as_raw() as u32).expect("it is defined");
        let (descriptor, type_size) = Basic::from_format(format).map_err(io::Error::other)?;
        let [pixel_width, pixel_height, depth] = data.extent();
        let (face_count, layer_count, pixel_depth) = match data.shape {
            Shape::Flat => (1, 0, 0),
            Shape::Array => (1, data.layers, 0),
            Shape::Cube => (6, 0, 0),
            Shape::CubeArray => (6, data.layers / 6, 0),
            Shape::Volume => (1, 0, depth),
        };
        let header = Header {
            format: Some(format),
            type_size,
            pixel_width,
            pixel_height,
            pixel_depth,
            layer_count,
            face_count,
            level_count: data.levels.len() as u32,
            supercompression_scheme: zstd.then_some(SupercompressionScheme::Zstandard),
            index: index(0, 0, 0),
        };
        let levels = data.levels.iter().map(|level| match zstd {
            true => Cow::Owned(compress_to_vec(level.bytes(), CompressionLevel::Fastest)),
            false => Cow::Borrowed(level.bytes()),
        });
        Ok(Self { data, header, descriptor, levels: levels.collect() })
    }

    pub(crate) fn header(&self) -> Header {
        self.header
    }

    /// The keys of `pairs` must be sorted, and come after `KTXwriter`.
    pub(crate) fn lay_out(&self, pairs: &[(&str, &[u8])]) -> Layout<'_> {
        let block = Block::Basic(self.descriptor.clone()).to_vec();
        let descriptor = [&(4 + block.len() as u32).to_le_bytes()[..], &block].concat();
        let mut keys = Vec::new();
        for (key, value) in [("KTXwriter", WRITER.as_bytes())].iter().chain(pairs) {
            keys.extend(((key.len() + 1 + value.len()) as u32).to_le_bytes());
            keys.extend([key.as_bytes(), b"\0", value].concat());
            keys.resize(keys.len().next_multiple_of(4), 0);
        }
        let descriptor_at = Header::LENGTH + self.levels.len() * LevelIndex::LENGTH;

        // Every block's size is a power of two, so this is the common multiple that KTX2 asks for.
        let alignment = match self.header.supercompression_scheme {
            Some(_) => 1,
            None => u64::from(self.descriptor.bytes_planes[0]).max(4),
        };
        let mut len = (descriptor_at + descriptor.len() + keys.len()) as u64;
        let mut offsets = vec![0; self.levels.len()];
        for (offset, level) in offsets.iter_mut().zip(&self.levels).rev() {
            *offset = len.next_multiple_of(alignment);
            len = *offset + level.len() as u64;
        }

        let index = index(descriptor_at, descriptor.len(), keys.len());
        let mut head = Header { index, ..self.header }.as_bytes().to_vec();
        for ((&byte_offset, stored), level) in
            offsets.iter().zip(&self.levels).zip(&self.data.levels)
        {
            let byte_length = stored.len() as u64;
            let uncompressed_byte_length = level.bytes.len() as u64;
            head.extend(
                LevelIndex { byte_offset, byte_length, uncompressed_byte_length }.as_bytes(),
            );
        }
        head.extend(descriptor);
        head.extend(keys);
        Layout { head, levels: &self.levels, offsets, len }
    }
}

fn index(descriptor_at: usize, descriptor_len: usize, keys_len: usize) -> Index {
    Index {
        dfd_byte_offset: descriptor_at as u32,
        dfd_byte_length: descriptor_len as u32,
        kvd_byte_offset: (descriptor_at + descriptor_len) as u32,
        kvd_byte_length: keys_len as u32,
        sgd_byte_offset: 0,
        sgd_byte_length: 0,
    }
}

impl Layout<'_> {
    pub(crate) fn write(&self, to: &mut dyn Write) -> io::Result<()> {
        to.write_all(&self.head)?;
        let mut at = self.head.len() as u64;
        for (&offset, level) in self.offsets.iter().zip(self.levels).rev() {
            to.write_all(&vec![0; (offset - at) as usize])?;
            to.write_all(level)?;
            at = offset + level.len() as u64;
        }
        Ok(())
    }
}
