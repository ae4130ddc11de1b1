//! Blending.

use ash::vk::{self, BlendFactor as Factor};

/// How a fragment is combined with a colour attachment.
#[derive(Clone, Copy, Debug)]
pub struct Blend(pub(super) vk::PipelineColorBlendAttachmentState);

impl Blend {
    /// Replaces it.
    pub const REPLACE: Self =
        Self::of(false, [Factor::ONE, Factor::ZERO], [Factor::ONE, Factor::ZERO]);
    /// Covers it with a colour that has straight alpha.
    pub const ALPHA: Self =
        Self::of(true, [Factor::SRC_ALPHA, Factor::ONE_MINUS_SRC_ALPHA], Self::OVER);
    /// Covers it with a colour that is already multiplied by its alpha.
    pub const PREMULTIPLIED: Self = Self::of(true, Self::OVER, Self::OVER);
    /// Adds to it.
    pub const ADD: Self = Self::of(true, [Factor::ONE; 2], [Factor::ONE; 2]);

    const OVER: [Factor; 2] = [Factor::ONE, Factor::ONE_MINUS_SRC_ALPHA];

    const fn of(enable: bool, color: [Factor; 2], alpha: [Factor; 2]) -> Self {
        Self(vk::PipelineColorBlendAttachmentState {
            blend_enable: enable as u32,
            src_color_blend_factor: color[0],
            dst_color_blend_factor: color[1],
            color_blend_op: vk::BlendOp::ADD,
            src_alpha_blend_factor: alpha[0],
            dst_alpha_blend_factor: alpha[1],
            alpha_blend_op: vk::BlendOp::ADD,
            color_write_mask: vk::ColorComponentFlags::RGBA,
        })
    }

    /// Any other state, without dual-source factors or the operations of extensions. The constant
    /// factors take their colour from [the pass](crate::Pass::blend_constants).
    pub const fn custom(state: vk::PipelineColorBlendAttachmentState) -> Self {
        Self(state)
    }

    fn factors(&self) -> [Factor; 4] {
        let state = &self.0;
        [
            state.src_color_blend_factor,
            state.dst_color_blend_factor,
            state.src_alpha_blend_factor,
            state.dst_alpha_blend_factor,
        ]
    }

    pub(super) fn uses_constants(&self) -> bool {
        let constants = Factor::CONSTANT_COLOR..=Factor::ONE_MINUS_CONSTANT_ALPHA;
        self.factors().iter().any(|factor| constants.contains(factor))
    }

    pub(super) fn scales_colour_by_constant_alpha(&self) -> bool {
        let alpha = [Factor::CONSTANT_ALPHA, Factor::ONE_MINUS_CONSTANT_ALPHA];
        self.factors()[..2].iter().any(|factor| alpha.contains(factor))
    }

    pub(super) fn is_core(&self) -> bool {
        let state = &self.0;
        self.factors()
            .iter()
            .all(|factor| (Factor::ZERO..=Factor::SRC_ALPHA_SATURATE).contains(factor))
            && [state.color_blend_op, state.alpha_blend_op]
                .iter()
                .all(|op| (0..=4).contains(&op.as_raw()))
            && vk::ColorComponentFlags::RGBA.contains(state.color_write_mask)
            && state.blend_enable <= 1
    }
}
