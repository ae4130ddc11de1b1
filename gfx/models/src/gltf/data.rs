//! From the document's views and accessors to bytes that are known to be there.

use std::cell::OnceCell;
use std::rc::Rc;

use gltf::json::accessor::{GenericComponentType, IndexComponentType, sparse};
use gltf::json::buffer::View;
use gltf::json::validation::Checked::Valid;
use gltf::json::validation::USize64;
use gltf::json::{self, Index};
use kelson_runtime::Bytes;

use super::accessor::{Accessor, Sparse, Strided, integer};
use crate::error::Parsed;
use crate::import::Import;

/// Checks and unpacks each view and accessor once, when it is first asked for.
pub(super) struct Data<'a> {
    pub(super) root: &'a json::Root,
    pub(super) import: &'a Import<'a>,
    buffers: Vec<Bytes>,
    views: Vec<OnceCell<Parsed<Bytes>>>,
    accessors: Vec<OnceCell<Parsed<Accessor>>>,
}

impl<'a> Data<'a> {
    pub(super) fn new(root: &'a json::Root, buffers: Vec<Bytes>, import: &'a Import<'a>) -> Self {
        let views = vec![OnceCell::new(); root.buffer_views.len()];
        let accessors = vec![OnceCell::new(); root.accessors.len()];
        Self { root, import, buffers, views, accessors }
    }

    pub(super) fn view(&self, index: usize) -> Parsed<Bytes> {
        let view =
            self.views.get(index).ok_or_else(|| format!("there is no buffer view {index}"))?;
        view.get_or_init(|| self.read_view(index, &self.root.buffer_views[index])).clone()
    }

    fn read_view(&self, index: usize, view: &View) -> Parsed<Bytes> {
        let range = |buffer: usize, start: usize, length: usize| {
            let bytes = self.buffers.get(buffer);
            let found = bytes.zip(start.checked_add(length)).filter(|(it, end)| *end <= it.len());
            let found = found.map(|(bytes, end)| bytes.slice(start..end));
            found.ok_or_else(|| format!("buffer view {index} runs past the end of buffer {buffer}"))
        };
        #[cfg(feature = "meshopt")]
        if let Some(extensions) = &view.extensions
            && let Some(packed) = super::MESHOPT.iter().find_map(|it| extensions.others.get(*it))
        {
            let field = |name: &str| super::document::whole(&packed[name]);
            let buffer = field("buffer").unwrap_or(usize::MAX);
            let start = field("byteOffset").unwrap_or(0);
            let bytes = range(buffer, start, field("byteLength").unwrap_or(0))?;
            let bytes = super::meshopt::unpack(&bytes, packed, &self.import.budget);
            return bytes.map_err(|problem| format!("buffer view {index}: {problem}"));
        }
        range(view.buffer.value(), view.byte_offset.map_or(0, size), size(view.byte_length))
    }

    pub(super) fn accessor(&self, index: usize) -> Parsed<Accessor> {
        let known =
            self.accessors.get(index).ok_or_else(|| format!("there is no accessor {index}"))?;
        let check = || self.check(index).map_err(|it| format!("accessor {index}: {it}"));
        known.get_or_init(check).clone()
    }

    fn check(&self, index: usize) -> Parsed<Accessor> {
        let from = &self.root.accessors[index];
        let (Valid(GenericComponentType(kind)), Valid(shape)) = (from.component_type, from.type_)
        else {
            return Err("its type is unknown".into());
        };
        let count = size(from.count);
        if u32::try_from(count).is_err() {
            return Err(format!("its {count} elements are far more than the file holds"));
        }
        let width = shape.multiplicity();
        let bytes = width * kind.size();
        let offset = from.byte_offset.unwrap_or_default();
        let dense =
            from.buffer_view.map(|it| self.strided(it, offset, count, bytes)).transpose()?;
        let sparse = from.sparse.as_ref().map(|it| self.sparse(it, count, bytes)).transpose()?;
        Ok(Accessor { index, count, width, kind, normalized: from.normalized, dense, sparse })
    }

    fn sparse(&self, from: &sparse::Sparse, elements: usize, bytes: usize) -> Parsed<Rc<Sparse>> {
        let sparse::Sparse { count, indices, values, .. } = from;
        let Valid(IndexComponentType(kind)) = indices.component_type else {
            return Err("the component type of its sparse indices is unknown".into());
        };
        let count = size(*count);
        let indices = self.strided(indices.buffer_view, indices.byte_offset, count, kind.size())?;
        let values = self.strided(values.buffer_view, values.byte_offset, count, bytes)?;
        self.import.budget.make(count, size_of::<(u32, u32)>())?;
        let mut places =
            Vec::from_iter((0..count as u32).map(|it| (integer(kind, indices.at(it)), it)));
        places.sort_unstable();
        match places.last() {
            Some(&(place, _)) if place as usize >= elements => {
                Err(format!("its sparse index {place} is out of range"))
            }
            _ => Ok(Rc::new(Sparse { places, values })),
        }
    }

    /// `count` elements of `width` bytes.
    fn strided(
        &self,
        view: Index<View>,
        offset: USize64,
        count: usize,
        width: usize,
    ) -> Parsed<Strided> {
        let bytes = self.view(view.value())?;
        let stride = self.root.buffer_views[view.value()].byte_stride;
        let stride = stride.map_or(width, |it| it.0.max(width));
        let needed =
            count.checked_sub(1).map_or(0, |it| it.saturating_mul(stride).saturating_add(width));
        match size(offset).checked_add(needed).filter(|&end| end <= bytes.len()) {
            Some(end) => Ok(Strided { bytes: bytes.slice(size(offset)..end), stride }),
            None => Err(format!("its {count} elements run past the end of buffer view {view}")),
        }
    }
}

fn size(value: USize64) -> usize {
    value.0.try_into().unwrap_or(usize::MAX)
}
