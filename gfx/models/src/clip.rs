//! Animation clips.

use glam::{Quat, Vec4};

use super::Transform;

/// An animation of a model's nodes. Play it with [`Pose::animate`](super::Pose::animate).
#[derive(Clone, Debug)]
pub struct Clip {
    name: Option<String>,
    duration: f32,
    channels: Vec<Channel>,
}

#[derive(Clone, Debug)]
pub(super) struct Channel {
    pub(super) node: usize,
    pub(super) property: Property,
    pub(super) interpolation: Interpolation,
    /// At least one, finite and never falling.
    pub(super) times: Vec<f32>,
    /// One for each time, or for a cubic curve three: in-tangent, value and out-tangent.
    pub(super) values: Vec<Vec4>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Property {
    Translation,
    Rotation,
    Scale,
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

    pub(super) fn apply(&self, time: f32, locals: &mut [Transform]) {
        for channel in &self.channels {
            let Some(local) = locals.get_mut(channel.node) else { continue };
            let value = channel.sample(time);
            match channel.property {
                Property::Translation => local.translation = value.truncate(),
                Property::Rotation => local.rotation = unit_rotation(value),
                Property::Scale => local.scale = value.truncate(),
            }
        }
    }
}

impl Channel {
    fn sample(&self, time: f32) -> Vec4 {
        let is_cubic = self.interpolation == Interpolation::Cubic;
        let value = |key: usize| self.values[if is_cubic { key * 3 + 1 } else { key }];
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
                let leaving = self.values[key * 3 + 2];
                let arriving = self.values[next * 3];
                let slopes = (leaving * (1.0 - t) - arriving * t) * (t * (1.0 - t) * span);
                from.lerp(to, t * t * (3.0 - 2.0 * t)) + slopes
            }
        }
    }
}

pub(super) fn unit_rotation(value: Vec4) -> Quat {
    Quat::from_vec4(value.normalize_or(Vec4::W))
}
