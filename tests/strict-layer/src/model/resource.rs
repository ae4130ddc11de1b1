//! Buffers and images, and the parts of them that commands touch.
//!
//! Both are numbered along one line: a buffer by byte, an image by aspect, then mip, then layer.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use ash::vk::{self, Handle, ImageAspectFlags as Aspect};
use parking_lot::Mutex;

use super::aliasing::Binding;
use super::hazards::Cell;
use super::ownership::Owner;
use super::range_map::RangeMap;

/// A buffer or an image.
pub(crate) struct Resource {
    pub(crate) kind: vk::ObjectType,
    pub(crate) handle: u64,
    pub(crate) shape: Shape,
    /// Only then does one of the device's families own it.
    pub(super) exclusive: bool,
    pub(super) owners: Mutex<RangeMap<Owner>>,
    /// Kept only where tables or acceleration structures are followed, or memory is shared.
    pub(super) cells: Mutex<RangeMap<Cell>>,
    pub(super) binding: OnceLock<Binding>,
}

/// A buffer has only `bytes`, and an image only the rest.
#[derive(Clone, Copy, Default)]
pub(crate) struct Shape {
    pub(crate) bytes: u64,
    pub(crate) format: vk::Format,
    pub(crate) extent: vk::Extent3D,
    pub(crate) mips: u32,
    pub(crate) layers: u32,
}

#[derive(Clone)]
pub(crate) struct Part {
    pub(crate) resource: Arc<Resource>,
    /// In order, and none empty.
    pub(crate) spans: Vec<Range<u64>>,
}

#[derive(Clone)]
pub(crate) struct View {
    pub(crate) image: Arc<Resource>,
    pub(crate) range: vk::ImageSubresourceRange,
}

impl Resource {
    pub(crate) fn new<H: Handle>(handle: H, shape: Shape, sharing: vk::SharingMode) -> Arc<Self> {
        Arc::new(Self {
            kind: H::TYPE,
            handle: handle.as_raw(),
            shape,
            exclusive: sharing == vk::SharingMode::EXCLUSIVE,
            owners: Mutex::new(RangeMap::new(Owner::Nobody)),
            cells: Mutex::new(RangeMap::new(Cell::UNUSED)),
            binding: OnceLock::new(),
        })
    }

    /// Bytes of a buffer, cut to its end, which also resolves `WHOLE_SIZE`.
    pub(crate) fn bytes(self: &Arc<Self>, offset: u64, size: u64) -> Part {
        self.spans([(offset, size)])
    }

    /// Several offsets and sizes, in order.
    pub(crate) fn spans(self: &Arc<Self>, pieces: impl IntoIterator<Item = (u64, u64)>) -> Part {
        let cut =
            |(offset, size): (u64, u64)| offset..offset.saturating_add(size).min(self.shape.bytes);
        self.part(pieces.into_iter().map(cut))
    }

    /// Subresources of an image, cut to those that it has, which also resolves `REMAINING_*`.
    pub(crate) fn subresources(self: &Arc<Self>, range: vk::ImageSubresourceRange) -> Part {
        let cut = |first: u32, count: u32, total: u32| {
            u64::from(first)..u64::from(first.saturating_add(count).min(total))
        };
        let Shape { mips, layers, .. } = self.shape;
        let levels = cut(range.base_mip_level, range.level_count, mips);
        // Views of a 3D image count its slices as layers, but all are one subresource.
        let sliced = self.shape.extent.depth > 1;
        let slots =
            if sliced { 0..1 } else { cut(range.base_array_layer, range.layer_count, layers) };
        // The planes of a YCbCr image count as one.
        let aspects =
            [!Aspect::STENCIL, Aspect::STENCIL].map(|one| range.aspect_mask.intersects(one));
        let rows = (0..2u64)
            .filter(|&aspect| aspects[aspect as usize])
            .flat_map(|aspect| levels.clone().map(move |mip| aspect * u64::from(mips) + mip));
        let start = |row| row * u64::from(layers);
        self.part(rows.map(|row| start(row) + slots.start..start(row) + slots.end))
    }

    fn part(self: &Arc<Self>, pieces: impl Iterator<Item = Range<u64>>) -> Part {
        let mut spans: Vec<Range<u64>> = Vec::new();
        for piece in pieces.filter(|piece| !piece.is_empty()) {
            match spans.last_mut() {
                Some(last) if last.end == piece.start => last.end = piece.end,
                _ => spans.push(piece),
            }
        }
        Part { resource: self.clone(), spans }
    }

    /// Whether a box that lies inside a mip and has this size is all of it.
    pub(crate) fn is_filled_by(&self, mip: u32, size: vk::Extent3D) -> bool {
        let fills = |side: u32, whole: u32| side >= whole.checked_shr(mip).unwrap_or(0).max(1);
        let whole = self.shape.extent;
        fills(size.width, whole.width)
            && fills(size.height, whole.height)
            && fills(size.depth, whole.depth)
    }

    pub(super) fn is_stencil(&self, cell: u64) -> bool {
        cell >= u64::from(self.shape.mips) * u64::from(self.shape.layers)
    }

    /// Names a span in the program's terms.
    pub(super) fn describe(&self, span: &Range<u64>) -> String {
        if self.kind == vk::ObjectType::BUFFER {
            return format!("bytes {span:?}");
        }
        let (mips, layers) = (u64::from(self.shape.mips), u64::from(self.shape.layers));
        let name = |index: u64| {
            let aspect = if self.is_stencil(index) { "stencil " } else { "" };
            format!("{aspect}mip {} layer {}", index / layers % mips, index % layers)
        };
        match span.end - span.start {
            1 => name(span.start),
            _ => format!("{} to {}", name(span.start), name(span.end - 1)),
        }
    }
}

impl Part {
    pub(super) fn describe(&self) -> String {
        let spans: Vec<_> = self.spans.iter().map(|span| self.resource.describe(span)).collect();
        spans.join(", ")
    }
}

impl View {
    pub(crate) fn part(&self) -> Part {
        self.image.subresources(self.range)
    }
}
