//! The formats that a pass and its pipelines must agree on.

use std::fmt;

use ash::vk::{self, FormatFeatureFlags as Can, ImageAspectFlags as Aspects};

use crate::{Block, Result, context::Context, error::require_support, format};

const MAX_COLORS: usize = 8;

/// The formats, sample count and view mask of a pass. A renderer can keep one pipeline for each
/// value that [`Pass::targets`](crate::Pass::targets) gives it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[must_use]
pub struct Targets {
    colors: [vk::Format; MAX_COLORS],
    /// Over the maximum if too many were asked for, which is refused on use.
    count: u32,
    depth: vk::Format,
    samples: u32,
    view_mask: u32,
}

impl Targets {
    /// These colour formats, with no depth and one sample.
    pub fn new(colors: &[vk::Format]) -> Self {
        Self::with_colors(colors.iter().copied())
    }

    #[inline]
    pub(crate) fn with_colors(formats: impl ExactSizeIterator<Item = vk::Format>) -> Self {
        let count = formats.len() as u32;
        let mut colors = [vk::Format::UNDEFINED; MAX_COLORS];
        colors.iter_mut().zip(formats).for_each(|(place, format)| *place = format);
        Self { colors, count, depth: vk::Format::UNDEFINED, samples: 1, view_mask: 0 }
    }

    /// With a depth or stencil attachment. `UNDEFINED` means none.
    pub fn depth(self, format: vk::Format) -> Self {
        Self { depth: format, ..self }
    }

    /// With this many samples.
    pub fn samples(self, samples: u32) -> Self {
        Self { samples, ..self }
    }

    /// With this [view mask](crate::PassDesc::view_mask). 0 means none.
    pub fn view_mask(self, view_mask: u32) -> Self {
        Self { view_mask, ..self }
    }

    /// The view mask, or 0.
    #[inline]
    pub fn views(&self) -> u32 {
        self.view_mask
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

    pub(crate) fn check_counts(&self, context: &Context, object: &dyn fmt::Display) -> Result<()> {
        let most = context.limits().max_color_attachments.min(MAX_COLORS as u32);
        require_support!(
            self.count <= most,
            object,
            ("{} colour attachments are over the limit of {most}", self.count),
            "use fewer",
        );
        if let Some(highest) = self.view_mask.checked_ilog2() {
            require_support!(
                context.features.multiview,
                object,
                ("it has a view mask, but this device lacks the feature `multiview`"),
                "draw each layer in a pass of its own",
            );
            let most = context.adapter.multiview.max_views;
            require_support!(
                highest < most,
                object,
                ("its view mask has bit {highest}, but this device has only {most} views"),
                "draw the others in a second pass",
            );
        }
        Ok(())
    }

    pub(crate) fn check(&self, context: &Context, object: &dyn fmt::Display) -> Result<()> {
        self.check_counts(context, object)?;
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
            ("this device offers {}, not {} samples", format::sample_counts(offered), self.samples),
            "choose one of those",
        );
        Ok(())
    }
}

impl fmt::Display for Targets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.color_formats() {
            [] => f.write_str("no colour")?,
            colors => write!(f, "colour {colors:?}")?,
        }
        match self.depth_format() {
            Some(depth) => write!(f, " and depth {depth:?}")?,
            None => f.write_str(" and no depth")?,
        }
        if self.samples != 1 {
            write!(f, " with {} samples", self.samples)?;
        }
        if self.view_mask != 0 {
            write!(f, " in the views {:#b}", self.view_mask)?;
        }
        Ok(())
    }
}

impl fmt::Debug for Targets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
