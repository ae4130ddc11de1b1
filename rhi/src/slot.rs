//! One binding of a set, as a shader declares it.

use std::fmt;

use ash::vk;

use crate::{format::Numeric, kinds::DescriptorKind};

/// One binding, and what a resource must be to suit it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Slot {
    pub binding: u32,
    pub kind: DescriptorKind,
    /// 0 for a run-time array.
    pub count: u32,
    pub view: vk::ImageViewType,
    pub multisampled: bool,
    /// Of an image or a texel buffer.
    pub numeric: Option<Numeric>,
    /// Of a storage image or a storage texel buffer; `UNDEFINED` if the shader names none.
    pub format: vk::Format,
    /// Whether it is sampled with a depth comparison. `None` if it is only fetched or measured.
    pub compares: Option<bool>,
    /// The bytes of a block, without the run-time array at its end.
    pub min_size: u64,
    /// A buffer of which shaders see `min_size` bytes, from an offset that is given when binding.
    pub dynamic: bool,
}

impl Slot {
    /// One descriptor, which asks nothing more of its resource than two dimensions.
    pub(crate) const fn new(binding: u32, kind: DescriptorKind) -> Self {
        Self {
            binding,
            kind,
            count: 1,
            view: vk::ImageViewType::TYPE_2D,
            multisampled: false,
            numeric: None,
            format: vk::Format::UNDEFINED,
            compares: None,
            min_size: 0,
            dynamic: false,
        }
    }

    #[inline]
    pub(crate) fn descriptor_type(&self) -> vk::DescriptorType {
        match self.kind.row().raw {
            vk::DescriptorType::UNIFORM_BUFFER if self.dynamic => {
                vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC
            }
            vk::DescriptorType::STORAGE_BUFFER if self.dynamic => {
                vk::DescriptorType::STORAGE_BUFFER_DYNAMIC
            }
            raw => raw,
        }
    }

    /// The slot that serves two declarations of one binding, if there is any. Elements of run-time
    /// arrays may be declared with several types of image, of which the first is kept.
    pub(crate) fn join(self, other: Self) -> Option<Self> {
        use DescriptorKind::{CombinedImageSampler as Both, SampledImage, Sampler};
        let kinds = [self.kind, other.kind];
        let kind = if self.kind == other.kind {
            self.kind
        } else if kinds.iter().all(|kind| [Sampler, SampledImage, Both].contains(kind)) {
            Both
        } else {
            return None;
        };
        let count = if self.count.min(other.count) == 0 { 0 } else { self.count.max(other.count) };
        let image = if self.kind == Sampler { other } else { self };
        let shape = |slot: Self| (slot.view, slot.multisampled, slot.numeric);
        let named = [self.format, other.format].map(|format| format != vk::Format::UNDEFINED);
        let agree = kinds.contains(&Sampler)
            || (shape(self) == shape(other) && (named != [true; 2] || self.format == other.format));
        (agree || count == 0).then_some(Self {
            kind,
            count,
            format: if named[0] { self.format } else { other.format },
            compares: self.compares.max(other.compares),
            min_size: self.min_size.max(other.min_size),
            ..image
        })
    }
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.count {
            0 => write!(f, "a run-time array, each element a {}", self.kind)?,
            1 => write!(f, "a {}", self.kind)?,
            count => write!(f, "an array of {count}, each a {}", self.kind)?,
        }
        let notes = [
            (self.view != vk::ImageViewType::TYPE_2D).then(|| format!("{:?}", self.view)),
            self.multisampled.then(|| "multisampled".into()),
            match self.format {
                vk::Format::UNDEFINED => self.numeric.map(|numeric| format!("{numeric:?}")),
                format => Some(format!("{format:?}")),
            },
            (self.compares == Some(true)).then(|| "for comparisons".into()),
            (self.min_size > 0).then(|| format!("{} bytes", self.min_size)),
        ];
        match Vec::from_iter(notes.into_iter().flatten()).join(", ") {
            notes if notes.is_empty() => Ok(()),
            notes => write!(f, " ({notes})"),
        }
    }
}
