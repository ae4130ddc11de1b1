//! Animation clips.

use std::sync::Arc;

use glam::{Quat, Vec4};

use super::Transform;

/// An animation of a model's nodes and morph weights. Play it with [`Pose::animate`](super::Pose::animate).
#[derive(Clone, Debug)]
pub struct Clip {
    name: Option<String>,
    duration: f32,
    pub(super) channels: Vec<Channel>,
}

#[derive(Clone, Debug)]
pub(super) struct Channel {
    pub(super) node: usize,
    pub(super) property: Property,
    pub(super) interpolation: Interpolation,
    /// At least one, finite and never falling.
    pub(super) times: Arc<[f32]>,
    /// One for each time, or for a cubic curve three: in-tangent, value and out-tangent.
    pub(super) values: Arc<[f32]>,
    /// The numbers in a value: 3, 4, or one for each morph target.
    pub(super) width: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Property {
    Translation,
    Rotation,
    Scale,
    Weights,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Interpolation {
    Step,
    Linear,
    Cubic,
}

impl Clip {
    pub(super) fn new(name: Option<String>, channels: Vec<Channel>) -> Self {
        let duration = channels.iter().filter_map(|it| it.times.last()).fold(0.0, |a, b| b.max(a));
        Self { name, duration, channels }
    }

    /// The name in the file.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The time of the last key, in seconds.
    pub fn duration(&self) -> f32 {
        self.duration
    }

    /// The time within the clip after playing it in a loop for `time` seconds.
    pub fn looped(&self, time: f32) -> f32 {
        let is_inside = (0.0..=self.duration).contains(&time);
        if is_inside { time } else { time.rem_euclid(self.duration).max(0.0) }
    }
}

impl Channel {
    /// Sets its property of the node, which has this transform and these weights.
    pub(super) fn apply(&self, time: f32, local: &mut Transform, weights: &mut [f32]) {
        match self.property {
            Property::Translation => local.translation = self.sample(time, 0).truncate(),
            Property::Rotation => local.rotation = unit_rotation(self.sample(time, 0)),
            Property::Scale => local.scale = self.sample(time, 0).truncate(),
            Property::Weights => {
                for (four, first) in weights.chunks_mut(4).zip((0..self.width).step_by(4)) {
                    four.copy_from_slice(&self.sample(time, first).to_array()[..four.len()]);
                }
            }
        }
    }

    /// Up to four numbers of the value at `time`, from its number `first` on.
    fn sample(&self, time: f32, first: usize) -> Vec4 {
        let entry = |index: usize| {
            let numbers = &self.values[index * self.width..][first..self.width];
            Vec4::from_array(std::array::from_fn(|it| numbers.get(it).copied().unwrap_or(0.0)))
        };
        let is_cubic = self.interpolation == Interpolation::Cubic;
        let value = |key: usize| entry(if is_cubic { key * 3 + 1 } else { key });
        let next = self.times.partition_point(|&key| key <= time);
        let key = next.saturating_sub(1);
        if next == 0 || next == self.times.len() {
            return value(key);
        }
        let (from, to) = (value(key), value(next));
        let span = self.times[next] - self.times[key];
        let t = (time - self.times[key]) / span;
        match self.interpolation {
            Interpolation::Step => from,
            Interpolation::Linear if self.property == Property::Rotation => {
                unit_rotation(from).slerp(unit_rotation(to), t).into()
            }
            Interpolation::Linear => from.lerp(to, t),
            Interpolation::Cubic => {
                let leaving = entry(key * 3 + 2);
                let arriving = entry(next * 3);
                let slopes = (leaving * (1.0 - t) - arriving * t) * (t * (1.0 - t) * span);
                from.lerp(to, t * t * (3.0 - 2.0 * t)) + slopes
            }
        }
    }
}

pub(super) fn unit_rotation(value: Vec4) -> Quat {
    Quat::from_vec4(value.normalize_or(Vec4::W))
}
