//! How sharp a texture has to be, from what shaders and the application say.
//!
//! Both speak of pixels across the texture's longer side, and not of mips. So a need holds whichever
//! mips are resident, before the size is known, and across a reload.

use bytemuck::{Pod, Zeroable};
use kelson_runtime::Priority;

/// These two mirror `streaming.glsl` and `streaming.slang`.
const STEPS_PER_MIP: f32 = 32.0;
const PIXELS_PER_SAMPLE: f32 = 64.0;

/// What shaders have reported of one table entry in one frame.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Feedback {
    /// 0 if it was not sampled. Otherwise 1 more than the logarithm of the pixels across, in steps.
    pub(super) sharpness: u32,
    pub(super) samples: u32,
}

impl Feedback {
    pub(super) fn merge(self, other: Self) -> Self {
        let sharpness = self.sharpness.max(other.sharpness);
        Self { sharpness, samples: self.samples.saturating_add(other.samples) }
    }
}

/// What the application has said.
#[derive(Clone, Default)]
pub(super) struct Need {
    pub(super) priority: Priority,
    /// The last frame in which its first resident mip was needed.
    pub(super) last_needed: u64,
    /// The largest figure of `frame`.
    asked: f32,
    /// That of the frame before which gave one. It counts while `frame` may give more.
    earlier: f32,
    frame: u64,
}

impl Need {
    pub(super) fn ask(&mut self, pixels: f32, frame: u64) {
        if std::mem::replace(&mut self.frame, frame) != frame {
            self.earlier = std::mem::take(&mut self.asked);
        }
        self.asked = self.asked.max(pixels);
    }

    /// Adds what was said of another spelling of the texture, as if it were said in `frame`.
    pub(super) fn include(&mut self, other: &Self, frame: u64) {
        let pixels = self.asked(Some(frame)).max(other.asked(Some(frame)));
        self.ask(pixels, frame);
        if other.priority != Priority::default() {
            self.priority = other.priority;
        }
    }

    /// The pixels across that were asked for, or 0.
    pub(super) fn asked(&self, unfinished_frame: Option<u64>) -> f32 {
        match unfinished_frame == Some(self.frame) {
            true => self.asked.max(self.earlier),
            false => self.asked,
        }
    }

    /// The level of detail and the weight of a [plan's item](super::plan::Item).
    pub(super) fn weigh(&self, size: [u32; 2], asked: f32, seen: Feedback) -> (f32, f32) {
        let [width, height] = size.map(|side| side as f32);
        let full = width.max(height).log2();
        let mut lod = f32::INFINITY;
        let mut share = 0.0;
        if seen.sharpness > 0 {
            lod = full - (seen.sharpness - 1) as f32 / STEPS_PER_MIP;
            // About 1 if all of it shows once. A few samples more steady that of a small one.
            let pixels = (seen.samples as f32 + 4.0) * PIXELS_PER_SAMPLE;
            let visible = pixels / (width * height) * (2.0 * lod).exp2();
            share = (visible.log2() / 4.0).clamp(-2.0, 0.5);
        }
        if asked > 0.0 && full - asked.log2() < lod {
            lod = full - asked.log2();
            share = 0.0;
        }
        let priority = f32::from(self.priority as i8 - Priority::Normal as i8);
        // Rounded, so that a texel to a pixel needs no larger mip for an error in the last place.
        // And bounded, so that one enlarged texture cannot outbid all others.
        ((lod.max(-1.0) * STEPS_PER_MIP).round() / STEPS_PER_MIP, share + priority)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_figure_of_a_frame_stands_until_another_frame_gives_one() {
        let mut need = Need::default();
        [100.0, 300.0, f32::NAN, -1.0].into_iter().for_each(|pixels| need.ask(pixels, 1));
        assert_eq!(need.asked(Some(9)), 300.0);
        need.ask(50.0, 9);
        assert_eq!([need.asked(Some(9)), need.asked(Some(10))], [300.0, 50.0]);
    }

    #[test]
    fn a_texture_weighs_less_the_less_of_it_is_seen() {
        let seen = |samples| {
            Need::default().weigh([1024, 512], 0.0, Feedback { sharpness: 9 * 32 + 1, samples })
        };
        assert_eq!([seen(2044), seen(124), seen(0)], [(1.0, 0.0), (1.0, -1.0), (1.0, -2.0)]);
        let unseen = |asked| Need::default().weigh([1024, 512], asked, Feedback::default()).0;
        assert_eq!(
            [unseen(0.0), unseen(256.01), unseen(f32::INFINITY)],
            [f32::INFINITY, 2.0, -1.0]
        );
    }
}
