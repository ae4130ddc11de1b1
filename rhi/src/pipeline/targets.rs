//! The formats that a pass and its pipelines must agree on.

use std::fmt;

use ash::vk::{self, FormatFeatureFlags as Can, ImageAspectFlags as Aspects};

use crate::{Block, Result, context::Context, error::require_support, format};

const MAX_COLORS: usize = 8;

/// The formats and the sample count of a pass's attachments. A renderer can keep one pipeline for
/// each value that [`Pass::targets`](crate::Pass::targets) gives it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[must_use]
pub struct Targets {
    colors: [vk::Format; MAX_COLORS],
    /// Over the maximum if too many were asked for, which is refused on use.
    count: u32,
    depth: vk::Format,
    samples: u32,
}

impl Targets {
    /// These colour formats, with no depth and one sample.
    pub fn new(colors: &[vk::Format]) -> Self {
        let all = std::array::from_fn(|index| colors.get(index).copied().unwrap_or_default());
        Self { colors: all, count: colors.len() as u32, depth: vk::Format::UNDEFINED, samples: 1 }
    }

    /// With a depth or stencil attachment. `UNDEFINED` means none.
    pub fn depth(self, format: vk::Format) -> Self {
        Self { depth: format, ..self }
    }

    /// With this many samples.
    pub fn samples(self, samples: u32) -> Self {
        Self { samples, ..self }
    }

    /// The colour formats.
    pub fn color_formats(&self) -> &[vk::Format] {
        &self.colors[..MAX_COLORS.min(self.count as usize)]
    }

    /// The depth and stencil format, if there is one.
    pub fn depth_format(&self) -> Option<vk::Format> {
        (self.depth != vk::Format::UNDEFINED).then_some(self.depth)
    }

    /// The number of samples.
    pub fn sample_count(&self) -> u32 {
        self.samples
    }

    pub(crate) fn has(&self, aspect: Aspects) -> bool {
        format::aspects(self.depth).contains(aspect)
    }

    pub(crate) fn format_of(&self, aspect: Aspects) -> vk::Format {
        if self.has(aspect) { self.depth } else { vk::Format::UNDEFINED }
    }

    pub(crate) fn check_count(&self, context: &Context, object: &dyn fmt::Display) -> Result<()> {
        let most = context.limits().max_color_attachments.min(MAX_COLORS as u32);
        require_support!(
            self.count <= most,
            object,
            ("{} colour attachments are over the limit of {most}", self.count),
            "use fewer",
        );
        Ok(())
    }

    pub(crate) fn check(&self, context: &Context, object: &dyn fmt::Display) -> Result<()> {
        self.check_count(context, object)?;
        let colors = self.color_formats().iter().map(|format| (*format, Can::COLOR_ATTACHMENT));
        for (format, can) in
            colors.chain(self.depth_format().map(|depth| (depth, Can::DEPTH_STENCIL_ATTACHMENT)))
        {
            require_support!(
                Block::of(format).is_some()
                    && context.format_features(format).optimal_tiling_features.contains(can),
                object,
                ("{format:?} cannot be a {can:?} on this device"),
                "choose another format",
            );
        }
        let limits = context.limits();
        let kinds = [
            (self.count > 0, limits.framebuffer_color_sample_counts),
            (self.has(Aspects::DEPTH), limits.framebuffer_depth_sample_counts),
            (self.has(Aspects::STENCIL), limits.framebuffer_stencil_sample_counts),
        ];
        let offered = kinds.into_iter().filter_map(|(used, counts)| used.then_some(counts));
        let offered =
            offered.reduce(|a, b| a & b).unwrap_or(limits.framebuffer_no_attachments_sample_counts);
        require_support!(
            self.samples.is_power_of_two() && offered.as_raw() & self.samples != 0,
            object,
            ("this device offers {offered:?}, not {} samples", self.samples),
            "choose one of those",
        );
        Ok(())
    }
}

impl fmt::Debug for Targets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:?} with depth {:?} and {} samples",
            self.color_formats(),
            self.depth_format(),
            self.samples
        )
    }
}
