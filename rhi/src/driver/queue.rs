//! The roles of queues, and what is known of the `VkQueue` behind each.

use std::fmt;

use ash::vk::{self, QueueFlags as Can};

/// The role of a queue. Each gets the most specialised family there is; roles share a `VkQueue`
/// where the device has too few.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Queue {
    /// Can do everything, and presents.
    Graphics,
    /// Compute and copies, beside graphics.
    Compute,
    /// Copies to the GPU.
    Upload,
    /// Copies from the GPU.
    Download,
}

impl Queue {
    /// All four.
    pub const ALL: [Self; 4] = [Self::Graphics, Self::Compute, Self::Upload, Self::Download];

    pub(crate) fn needs(self) -> Can {
        match self {
            Self::Graphics => Can::GRAPHICS | Can::COMPUTE,
            Self::Compute => Can::COMPUTE,
            Self::Upload | Self::Download => Can::TRANSFER,
        }
    }
}

impl fmt::Display for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["graphics", "compute", "upload", "download"][*self as usize])
    }
}

/// The `VkQueue` behind a role.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct QueueInfo {
    /// The index of its family.
    pub family: u32,
    /// Its index within the family.
    pub index: u32,
    /// What it can do.
    pub abilities: vk::QueueFlags,
    /// What the regions of image copies must be multiples of, in blocks. Zeros mean whole mips.
    pub granularity: [u32; 3],
    /// The valid bits of a timestamp, or 0 if it has none.
    pub timestamp_bits: u32,
}

impl QueueInfo {
    pub(crate) fn new(family: u32, index: u32, properties: &vk::QueueFamilyProperties) -> Self {
        let vk::Extent3D { width, height, depth } = properties.min_image_transfer_granularity;
        let mut abilities = properties.queue_flags;
        if abilities.intersects(Can::GRAPHICS | Can::COMPUTE) {
            abilities |= Can::TRANSFER;
        }
        let timestamp_bits = properties.timestamp_valid_bits;
        Self { family, index, abilities, granularity: [width, height, depth], timestamp_bits }
    }
}
