//! Buffers, views and accessors.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use gltf::json::accessor::ComponentType;
use gltf::json::validation::{Checked, USize64};
use gltf::json::{self, Accessor, Index};
use kelson_runtime::{Bytes, Source};
use percent_encoding::percent_decode_str;

use crate::error::Parsed;
use crate::text;

/// Accessors may overlap or have no data, so a small file could ask for any amount of memory.
/// A model may read this many numbers, and [`NUMBERS_PER_BYTE`] more for each byte of its buffers.
const FREE_NUMBERS: usize = 1 << 25;
const NUMBERS_PER_BYTE: usize = 16;

pub(super) enum Target {
    File(PathBuf),
    Inline(Bytes),
}

pub(super) struct Data<'a> {
    root: &'a json::Root,
    folder: &'a Path,
    buffers: Vec<Bytes>,
    /// Those that the buffers were read from.
    pub(super) files: Vec<PathBuf>,
    numbers_left: Cell<usize>,
}

impl<'a> Data<'a> {
    pub(super) fn new(root: &'a json::Root, blob: Option<Bytes>, folder: &'a Path) -> Parsed<Self> {
        let mut files = Vec::new();
        let mut data = Self {
            root,
            folder,
            buffers: Vec::new(),
            files: Vec::new(),
            numbers_left: Cell::new(0),
        };
        data.buffers = super::each("buffer", &root.buffers, |_, buffer| {
            let length = buffer.byte_length.0;
            let bytes = match buffer.uri.as_ref().map(|uri| data.resolve(uri)).transpose()? {
                Some(Target::File(path)) => {
                    files.push(path.clone());
                    Source::file(path).read_range(..length).map_err(|it| it.to_string())?
                }
                Some(Target::Inline(bytes)) => bytes,
                // Compression extensions leave a buffer without data for readers that know them.
                None if buffer.extensions.is_some() => return Ok(Bytes::new()),
                None => blob.clone().ok_or("it has no URI, and the file has no binary chunk")?,
            };
            if (bytes.len() as u64) < length {
                return Err(format!("it should have {length} bytes, but has {}", bytes.len()));
            }
            Ok(bytes)
        })?;
        data.files = files;
        let bytes: usize = data.buffers.iter().map(Bytes::len).sum();
        data.numbers_left.set(bytes.saturating_mul(NUMBERS_PER_BYTE).saturating_add(FREE_NUMBERS));
        Ok(data)
    }

    pub(super) fn resolve(&self, uri: &str) -> Parsed<Target> {
        // One letter before a colon is a Windows drive.
        let scheme = uri.split_once(':').filter(|(scheme, _)| {
            scheme.len() > 1 && scheme.bytes().all(|it| it.is_ascii_alphanumeric())
        });
        let name = match scheme {
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("data") => {
                return decode_inline(rest).map(Target::Inline);
            }
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("file") => {
                let path = rest.strip_prefix("//").unwrap_or(rest);
                // A drive comes after a slash that is not part of the path: `file:///C:/a.bin`.
                path.strip_prefix('/').filter(|it| it.get(1..2) == Some(":")).unwrap_or(path)
            }
            Some(_) => return Err(remote(uri)),
            None => uri,
        };
        let decoded = percent_decode_str(name).decode_utf8_lossy();
        // On Windows such a path names another computer.
        if decoded.replace('\\', "/").starts_with("//") {
            return Err(remote(uri));
        }
        // Some exporters do not encode, so `100%25.bin` may be the file's very name.
        let literal = Some(self.folder.join(name)).filter(|it| it.exists());
        match (text::locate(self.folder, &decoded), literal) {
            (Ok(path), _) if path.exists() => Ok(path),
            (_, Some(literal)) => Ok(literal),
            (missing, None) => missing,
        }
        .map(Target::File)
    }

    fn view(&self, index: Index<json::buffer::View>) -> Parsed<Bytes> {
        let view = &self.root.buffer_views[index.value()];
        let buffer = &self.buffers[view.buffer.value()];
        let start = view.byte_offset.map_or(0, size);
        match start.checked_add(size(view.byte_length)).filter(|&end| end <= buffer.len()) {
            Some(end) => Ok(buffer.slice(start..end)),
            None => Err(format!("buffer view {index} runs past the end of buffer {}", view.buffer)),
        }
    }

    /// A view that does not keep the whole file in memory.
    pub(super) fn copy(&self, index: Index<json::buffer::View>) -> Parsed<Bytes> {
        let bytes = self.view(index)?;
        self.spend(bytes.len(), 1)?;
        Ok(Bytes::copy_from_slice(&bytes))
    }

    fn spend(&self, count: usize, numbers_each: usize) -> Parsed<()> {
        let left = self.numbers_left.get().checked_sub(count.saturating_mul(numbers_each));
        let left = left.ok_or_else(|| format!("{count} elements are far more than the file holds"));
        left.map(|left| self.numbers_left.set(left))
    }

    /// The number of components in each element.
    pub(super) fn width(&self, index: Index<Accessor>) -> usize {
        match self.root.accessors[index.value()].type_ {
            Checked::Valid(kind) => kind.multiplicity(),
            Checked::Invalid => 0,
        }
    }

    pub(super) fn floats<const N: usize>(&self, index: Index<Accessor>) -> Parsed<Vec<[f32; N]>> {
        let normalized = self.root.accessors[index.value()].normalized;
        self.read(index, |kind, bytes| float(kind, bytes, normalized))
    }

    /// For colours and weights, whose whole numbers are fractions even if the file omits to say so.
    pub(super) fn fractions<const N: usize>(
        &self,
        index: Index<Accessor>,
    ) -> Parsed<Vec<[f32; N]>> {
        self.read(index, |kind, bytes| float(kind, bytes, true))
    }

    pub(super) fn finite<const N: usize>(&self, index: Index<Accessor>) -> Parsed<Vec<[f32; N]>> {
        let values = self.floats(index)?;
        match values.iter().position(|value| value.iter().any(|it| !it.is_finite())) {
            Some(at) => Err(format!("element {at} of accessor {index} is not finite")),
            None => Ok(values),
        }
    }

    pub(super) fn integers<const N: usize>(&self, index: Index<Accessor>) -> Parsed<Vec<[u32; N]>> {
        self.read(index, integer)
    }

    fn read<T: Copy + Default, const N: usize>(
        &self,
        index: Index<Accessor>,
        convert: impl Fn(ComponentType, &[u8]) -> T,
    ) -> Parsed<Vec<[T; N]>> {
        let accessor = &self.root.accessors[index.value()];
        let values = if self.width(index) == N {
            self.read_elements(accessor, convert)
        } else {
            Err(format!("its elements should have {N} components, but have {}", self.width(index)))
        };
        values.map_err(|problem| format!("accessor {index}: {problem}"))
    }

    fn read_elements<T: Copy + Default, const N: usize>(
        &self,
        accessor: &Accessor,
        convert: impl Fn(ComponentType, &[u8]) -> T,
    ) -> Parsed<Vec<[T; N]>> {
        let Checked::Valid(json::accessor::GenericComponentType(kind)) = accessor.component_type
        else {
            return Err("its component type is unknown".into());
        };
        let count = size(accessor.count);
        self.spend(count, N)?;

        let width = kind.size();
        let element = |bytes: &[u8]| std::array::from_fn(|it| convert(kind, &bytes[it * width..]));
        let offset = accessor.byte_offset.unwrap_or_default();
        let mut values = match accessor.buffer_view {
            Some(view) => self.gather(view, offset, count, N * width, element)?,
            None => vec![[T::default(); N]; count],
        };
        if let Some(json::accessor::sparse::Sparse { count, indices, values: changes, .. }) =
            &accessor.sparse
        {
            let Checked::Valid(json::accessor::IndexComponentType(kind)) = indices.component_type
            else {
                return Err("the component type of its sparse indices is unknown".into());
            };
            let count = size(*count);
            let index = |bytes: &[u8]| integer(kind, bytes) as usize;
            let places =
                self.gather(indices.buffer_view, indices.byte_offset, count, kind.size(), index)?;
            let changes =
                self.gather(changes.buffer_view, changes.byte_offset, count, N * width, element)?;
            for (place, change) in places.into_iter().zip(changes) {
                let out_of_range = || format!("its sparse index {place} is out of range");
                *values.get_mut(place).ok_or_else(out_of_range)? = change;
            }
        }
        Ok(values)
    }

    fn gather<T>(
        &self,
        view: Index<json::buffer::View>,
        offset: USize64,
        count: usize,
        width: usize,
        element: impl Fn(&[u8]) -> T,
    ) -> Parsed<Vec<T>> {
        let bytes = self.view(view)?;
        let stride = self.root.buffer_views[view.value()].byte_stride;
        let stride = stride.map_or(width, |it| it.0.max(width));
        let needed =
            count.checked_sub(1).map_or(0, |it| it.saturating_mul(stride).saturating_add(width));
        match bytes.get(size(offset)..).and_then(|bytes| bytes.get(..needed)) {
            Some(bytes) => Ok(bytes.chunks(stride).map(element).collect()),
            None => Err(format!("its {count} elements run past the end of buffer view {view}")),
        }
    }
}

fn size(value: USize64) -> usize {
    value.0.try_into().unwrap_or(usize::MAX)
}

fn remote(uri: &str) -> String {
    format!("{uri:.100} is not a local file, and nothing is fetched from a network")
}

fn decode_inline(uri: &str) -> Parsed<Bytes> {
    let (header, payload) = uri.split_once(',').ok_or("its data URI has no comma")?;
    let mut bytes: Vec<u8> = percent_decode_str(payload).collect();
    if !header.to_ascii_lowercase().ends_with(";base64") {
        return Ok(bytes.into());
    }
    bytes.retain(|byte| !byte.is_ascii_whitespace());
    let config =
        GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
    let decoded = GeneralPurpose::new(&base64::alphabet::STANDARD, config).decode(bytes);
    decoded.map(Bytes::from).map_err(|error| format!("its data URI is damaged: {error}"))
}

fn integer(kind: ComponentType, bytes: &[u8]) -> u32 {
    match kind {
        ComponentType::I8 | ComponentType::U8 => bytes[0].into(),
        ComponentType::I16 | ComponentType::U16 => u16::from_le_bytes([bytes[0], bytes[1]]).into(),
        ComponentType::U32 => u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]),
        ComponentType::F32 => float(kind, bytes, false) as u32,
    }
}

fn float(kind: ComponentType, bytes: &[u8], normalized: bool) -> f32 {
    let (value, unit) = match kind {
        ComponentType::F32 => return f32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]),
        ComponentType::I8 => (f32::from(bytes[0].cast_signed()), 127.0),
        ComponentType::I16 => (f32::from(i16::from_le_bytes([bytes[0], bytes[1]])), 32767.0),
        ComponentType::U8 => (f32::from(bytes[0]), 255.0),
        ComponentType::U16 => (integer(kind, bytes) as f32, 65535.0),
        ComponentType::U32 => (integer(kind, bytes) as f32, u32::MAX as f32),
    };
    if normalized { (value / unit).max(-1.0) } else { value }
}
