//! The dynamic state of a pass.
//!
//! Viewport, scissor and stencil reference are dynamic in every pipeline. Blend constants and depth
//! bias are so only in those that use them, and binding any other overwrites them. So the pass
//! keeps these two, and gives them to the driver along with each pipeline that takes them.

use ash::vk;

use super::Pass;
use crate::{
    Result,
    error::{require, require_support},
    pipeline::DynamicStates,
    recording::Setting,
};

#[derive(Default)]
pub(super) struct DynamicValues {
    blend_constants: [f32; 4],
    /// The constant, the slope and the clamp.
    depth_bias: [f32; 3],
    /// Those that the bound pipeline takes.
    taken: DynamicStates,
}

impl Pass<'_> {
    pub(super) fn reset_state(&mut self) {
        let area = self.rendering.area;
        let [x, y] = area.offset.map(|side| side as f32);
        let [width, height] = area.size.map(|side| side as f32);
        let viewport = vk::Viewport { x, y, width, height, min_depth: 0.0, max_depth: 1.0 };
        self.set(Setting::Viewport(Some(area.cut([0; 2], area.size))), move |context, commands| {
            // SAFETY: a framebuffer is never larger than a viewport can be.
            unsafe { context.raw.cmd_set_viewport(commands, 0, &[viewport]) }
        });
        self.scissor([0, 0], area.size);
        self.stencil_reference(0);
        self.dynamic = DynamicValues::default();
    }

    /// To be called when a pipeline has been bound.
    #[inline]
    pub(super) fn set_dynamic_states(&mut self, taken: DynamicStates) {
        self.dynamic.taken = taken;
        if taken != DynamicStates::default() {
            self.write_blend_constants();
            self.write_depth_bias();
        }
    }

    /// Maps clip space to a rectangle in pixels. A negative height turns it upside down.
    ///
    /// # Errors
    /// If it is empty, not finite, or outside the device's limits.
    pub fn viewport(&mut self, offset: [f32; 2], [width, height]: [f32; 2]) -> Result<()> {
        let [x, y] = [0, 1].map(|axis| offset[axis] + self.rendering.area.offset[axis] as f32);
        require!(
            width > 0.0 && [x, y, width, height].iter().all(|value| value.is_finite()),
            "the viewport",
            ("{width}×{height} at ({x}, {y}) is empty or not finite"),
            "give it a finite place, and a width above 0",
        );
        let limits = self.recorder.context.limits();
        let [low, high] = limits.viewport_bounds_range;
        let [widest, tallest] = limits.max_viewport_dimensions;
        require!(
            (width <= widest as f32 && height.abs() <= tallest as f32)
                && [x, y, x + width, y + height].iter().all(|edge| (low..=high).contains(edge)),
            "the viewport",
            ("{width}×{height} at ({x}, {y}) is over this device's limit of {widest}×{tallest}, \
                 with edges from {low} to {high}"),
            "make it smaller, and scale the projection instead",
        );
        let viewport = vk::Viewport { x, y, width, height, min_depth: 0.0, max_depth: 1.0 };
        self.set(Setting::Viewport(None), move |context, commands| {
            // SAFETY: it was checked above.
            unsafe { context.raw.cmd_set_viewport(commands, 0, &[viewport]) }
        });
        Ok(())
    }

    /// Limits drawing to a rectangle in pixels, which is cut to the pass's area.
    pub fn scissor(&mut self, offset: [u32; 2], size: [u32; 2]) {
        let scissor = self.rendering.area.cut(offset, size);
        self.set(Setting::Scissor(scissor), move |context, commands| {
            // SAFETY: it lies within the render area.
            unsafe { context.raw.cmd_set_scissor(commands, 0, &[scissor]) }
        });
    }

    /// Sets the value that stencil tests compare with. It starts as 0.
    pub fn stencil_reference(&mut self, reference: u32) {
        if self.rendering.targets.has(vk::ImageAspectFlags::STENCIL) {
            let faces = vk::StencilFaceFlags::FRONT_AND_BACK;
            self.record(move |context, commands| {
                // SAFETY: the state is dynamic in every pipeline for these targets.
                unsafe { context.raw.cmd_set_stencil_reference(commands, faces, reference) }
            });
        }
    }

    /// Sets the colour of the `CONSTANT` [blend factors](crate::Blend::custom). It starts as zeros.
    pub fn blend_constants(&mut self, constants: [f32; 4]) {
        self.dynamic.blend_constants = constants;
        self.write_blend_constants();
    }

    /// Shifts depth in pipelines with a [dynamic bias](crate::GraphicsDesc::dynamic_depth_bias),
    /// by no more than `clamp` unless that is 0. All three start as 0.
    ///
    /// # Errors
    /// If there is a clamp, and the device has none.
    pub fn depth_bias(&mut self, constant: f32, slope: f32, clamp: f32) -> Result<()> {
        require_support!(
            clamp == 0.0 || self.recorder.context.features.depth_bias_clamp,
            "the depth bias",
            ("it is clamped to {clamp}, but this device lacks the feature `depth_bias_clamp`"),
            "pass a clamp of 0",
        );
        self.dynamic.depth_bias = [constant, slope, clamp];
        self.write_depth_bias();
        Ok(())
    }

    fn write_blend_constants(&mut self) {
        if self.dynamic.taken.blend_constants {
            let constants = self.dynamic.blend_constants;
            self.record(move |context, commands| {
                // SAFETY: the state is dynamic in the bound pipeline.
                unsafe { context.raw.cmd_set_blend_constants(commands, &constants) }
            });
        }
    }

    fn write_depth_bias(&mut self) {
        if self.dynamic.taken.depth_bias {
            let [constant, slope, clamp] = self.dynamic.depth_bias;
            self.record(move |context, commands| {
                // SAFETY: the state is dynamic in the bound pipeline, and the clamp was checked.
                unsafe { context.raw.cmd_set_depth_bias(commands, constant, clamp, slope) }
            });
        }
    }
}
