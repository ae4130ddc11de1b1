//! The phases of a picture, and their targets.

use kelson_rhi::{Targets, vk::Format};

pub(super) const HDR_FORMAT: Format = Format::R16G16B16A16_SFLOAT;
pub(super) const DEPTH_FORMAT: Format = Format::D32_SFLOAT;

/// The parts of a picture, in order. Depth is reversed in all: test with `GREATER_OR_EQUAL`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Phase {
    /// Depth alone, as the sun sees it. Left out when nothing casts shadows.
    Shadow,
    /// Light into the HDR image, and depth.
    Opaque,
    /// Light over the HDR image, with premultiplied alpha. Depth can be tested and sampled.
    Transparent,
    /// Over the caller's image, after tone mapping. Depth can be tested and sampled.
    Overlay,
}

impl Phase {
    /// The targets of its pipelines. `None` for the overlay, whose format is the caller's: use
    /// [`PipelineVariants`](kelson_gfx_core::pipelines::PipelineVariants) there.
    pub fn targets(self) -> Option<Targets> {
        match self {
            Self::Shadow => Some(Targets::new(&[]).depth(DEPTH_FORMAT)),
            Self::Opaque | Self::Transparent => Some(hdr_targets()),
            Self::Overlay => None,
        }
    }
}

pub(super) fn hdr_targets() -> Targets {
    Targets::new(&[HDR_FORMAT]).depth(DEPTH_FORMAT)
}
