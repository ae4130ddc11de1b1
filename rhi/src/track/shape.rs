//! Lays the subresources of an image out as a line of cells, and back.

use std::ops::Range;

use ash::vk::{self, ImageAspectFlags as Aspects};

use super::Span;

/// A box in an image's aspect × mip × layer space.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Subresources {
    pub aspects: Aspects,
    pub mips: Range<u32>,
    pub layers: Range<u32>,
}

impl Subresources {
    pub(crate) fn raw(&self) -> vk::ImageSubresourceRange {
        vk::ImageSubresourceRange {
            aspect_mask: self.aspects,
            base_mip_level: self.mips.start,
            level_count: self.mips.len() as u32,
            base_array_layer: self.layers.start,
            layer_count: self.layers.len() as u32,
        }
    }

    /// Grows by `next` if the two form a box with `next` following on.
    pub(crate) fn join(&mut self, next: &Self) -> bool {
        if self.layers != next.layers {
            return false;
        }
        if self.aspects == next.aspects && self.mips.end == next.mips.start {
            self.mips.end = next.mips.end;
        } else if self.mips == next.mips {
            self.aspects |= next.aspects;
        } else {
            return false;
        }
        true
    }
}

/// All the subresources of an image. Layers lie side by side, then mips, then aspects, so that
/// a whole mip level is one span.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub aspects: Aspects,
    pub mips: u32,
    pub layers: u32,
    /// It is a volume whose views may take its depth slices for layers. They are no subresources.
    pub has_slices: bool,
}

impl Shape {
    fn planes(self) -> impl Iterator<Item = Aspects> {
        [Aspects::COLOR, Aspects::DEPTH, Aspects::STENCIL]
            .into_iter()
            .filter(move |aspect| self.aspects.contains(*aspect))
    }

    /// A part as a barrier names it. Under `VK_KHR_maintenance9`, a count of 1 means one slice.
    #[inline]
    pub(crate) fn barrier_range(self, part: &Subresources) -> vk::ImageSubresourceRange {
        if self.has_slices {
            part.raw().layer_count(vk::REMAINING_ARRAY_LAYERS)
        } else {
            part.raw()
        }
    }

    fn plane_len(self) -> u64 {
        u64::from(self.mips) * u64::from(self.layers)
    }

    #[inline]
    pub(crate) fn len(self) -> u64 {
        u64::from(self.aspects.as_raw().count_ones()) * self.plane_len()
    }

    /// The one span of a part that is whole mips of a colour image, as most parts are.
    #[inline]
    pub(crate) fn whole_mips(self, part: &Subresources) -> Option<Span> {
        let row = |mip| u64::from(mip) * u64::from(self.layers);
        (self.aspects == Aspects::COLOR && part.layers == (0..self.layers))
            .then(|| row(part.mips.start)..row(part.mips.end))
    }

    pub(crate) fn spans(self, part: &Subresources, mut each: impl FnMut(Span)) {
        let layers = u64::from(self.layers);
        for (plane, _) in (0..).zip(self.planes()).filter(|(_, a)| part.aspects.contains(*a)) {
            let row = |mip: u32| plane * self.plane_len() + u64::from(mip) * layers;
            if part.layers.len() as u64 == layers {
                each(row(part.mips.start)..row(part.mips.end));
            } else {
                for start in part.mips.clone().map(row) {
                    each(start + u64::from(part.layers.start)..start + u64::from(part.layers.end));
                }
            }
        }
    }

    /// The one box of a span, if this is a colour image of one layer.
    #[inline]
    pub(crate) fn flat_box(self, span: &Span) -> Option<Subresources> {
        let aspects = self.aspects;
        let mips = span.start as u32..span.end as u32;
        ((aspects, self.layers) == (Aspects::COLOR, 1)).then_some(Subresources {
            aspects,
            mips,
            layers: 0..1,
        })
    }

    /// Cuts a span into boxes. A span always gives the same ones, which is why a release and its
    /// acquire name the same ranges.
    pub(crate) fn boxes(self, span: Span, mut each: impl FnMut(Subresources)) {
        if span == (0..self.len()) {
            let (mips, layers) = (0..self.mips, 0..self.layers);
            return each(Subresources { aspects: self.aspects, mips, layers });
        }
        let width = u64::from(self.layers);
        for (plane, aspects) in (0..).zip(self.planes()) {
            let local = |cell: u64| cell.saturating_sub(plane * self.plane_len());
            let mut cell = local(span.start);
            let end = local(span.end).min(self.plane_len());
            while cell < end {
                let mip = (cell / width) as u32;
                let layer = (cell % width) as u32;
                let (mips, layers) = match (layer, (end - cell) / width) {
                    (0, rows @ 1..) => (rows as u32, self.layers),
                    _ => (1, (end - cell).min(u64::from(self.layers - layer)) as u32),
                };
                each(Subresources {
                    aspects,
                    mips: mip..mip + mips,
                    layers: layer..layer + layers,
                });
                cell += u64::from(mips) * u64::from(layers);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_boxes_of_every_span_hold_exactly_its_cells() {
        let shape = Shape {
            aspects: Aspects::DEPTH | Aspects::STENCIL,
            mips: 4,
            layers: 3,
            has_slices: false,
        };
        for start in 0..shape.len() {
            for end in start + 1..=shape.len() {
                let mut cells = Vec::new();
                shape.boxes(start..end, |part| shape.spans(&part, |span| cells.extend(span)));
                assert_eq!(cells, (start..end).collect::<Vec<_>>());
            }
        }
    }
}
