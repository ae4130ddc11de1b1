//! The sets of queue families that a device can be shown as.

use std::fmt;

use ash::vk;

/// The queue families that the program sees.
///
/// All but [`Native`](Self::Native) run on one real queue. Family 0 always does graphics.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Topology {
    /// The driver's own families and queues.
    #[default]
    Native,
    /// One family with one queue.
    Single,
    /// 0: graphics ×1. 1: transfer ×1.
    GraphicsTransfer,
    /// 0: graphics ×16. 1: video decode ×1, a decoy that also has the transfer bit.
    /// 2: transfer ×2. 3: compute ×8.
    Nvidia,
    /// 0: graphics ×1. 1: compute ×4. 2: transfer ×1, with image granularity 16×16×8.
    Amd,
    /// 0: graphics ×2. 1: transfer ×1, with image granularity (0,0,0) and no timestamps.
    WholeMips,
}

pub(crate) fn device_is_chosen() -> bool {
    std::env::var_os("KELSON_DEVICE").is_some_and(|name| !name.is_empty())
}

impl Topology {
    /// Every topology but [`Native`](Self::Native).
    pub const EMULATED: &[Self] =
        &[Self::Single, Self::GraphicsTransfer, Self::Nvidia, Self::Amd, Self::WholeMips];

    /// What a test suite should cover: [`EMULATED`](Self::EMULATED) on lavapipe, or the real
    /// families when `KELSON_DEVICE` names a device.
    pub fn under_test() -> &'static [Self] {
        if device_is_chosen() { &[Self::Native] } else { Self::EMULATED }
    }

    /// Whether an emulated family can present: the first, and AMD's compute family as on RADV.
    pub(crate) fn presents(self, family: u32) -> bool {
        family == 0 || (self == Self::Amd && family == 1)
    }

    /// The families shown, or `None` for [`Native`](Self::Native). Those that have timestamps are
    /// shown with the real family's number of valid bits.
    pub fn families(self) -> Option<Vec<vk::QueueFamilyProperties>> {
        let transfer = vk::QueueFlags::TRANSFER;
        let compute = transfer | vk::QueueFlags::COMPUTE;
        let graphics = compute | vk::QueueFlags::GRAPHICS;
        let video = transfer | vk::QueueFlags::VIDEO_DECODE_KHR;
        let family = |queue_flags, queue_count| vk::QueueFamilyProperties {
            queue_flags,
            queue_count,
            timestamp_valid_bits: 64,
            min_image_transfer_granularity: vk::Extent3D { width: 1, height: 1, depth: 1 },
        };
        let coarse = |width, height, depth| {
            family(transfer, 1).min_image_transfer_granularity(vk::Extent3D {
                width,
                height,
                depth,
            })
        };
        Some(match self {
            Self::Native => return None,
            Self::Single => vec![family(graphics, 1)],
            Self::GraphicsTransfer => vec![family(graphics, 1), family(transfer, 1)],
            Self::Nvidia => {
                vec![
                    family(graphics, 16),
                    family(video, 1),
                    family(transfer, 2),
                    family(compute, 8),
                ]
            }
            Self::Amd => vec![family(graphics, 1), family(compute, 4), coarse(16, 16, 8)],
            Self::WholeMips => vec![family(graphics, 2), coarse(0, 0, 0).timestamp_valid_bits(0)],
        })
    }
}

/// The name that `KELSON_STRICT_TOPOLOGY` takes.
impl fmt::Display for Topology {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Native => "native",
            Self::Single => "single",
            Self::GraphicsTransfer => "graphics-transfer",
            Self::Nvidia => "nvidia",
            Self::Amd => "amd",
            Self::WholeMips => "whole-mips",
        })
    }
}
