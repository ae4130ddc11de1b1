//! Animations.

use glam::{Vec3, Vec4};
use gltf::json::validation::Checked::{Invalid, Valid};
use gltf::json::{self, animation};

use super::data::Data;
use crate::Clip;
use crate::clip::{Channel, Interpolation, Property};
use crate::error::Parsed;

pub(super) fn read(clip: &json::Animation, data: &Data) -> Parsed<Clip> {
    let channels = super::each("channel", &clip.channels, |_, channel| {
        read_channel(&channel.target, &clip.samplers[channel.sampler.value()], data)
    })?;
    Ok(Clip::new(clip.name.clone(), channels.into_iter().flatten().collect()))
}

fn read_channel(
    target: &animation::Target,
    sampler: &animation::Sampler,
    data: &Data,
) -> Parsed<Option<Channel>> {
    let property = match target.path {
        Valid(animation::Property::Translation) => Property::Translation,
        Valid(animation::Property::Rotation) => Property::Rotation,
        Valid(animation::Property::Scale) => Property::Scale,
        Valid(animation::Property::MorphTargetWeights) | Invalid => return Ok(None),
    };
    let (interpolation, values_per_key) = match sampler.interpolation {
        Valid(animation::Interpolation::Step) => (Interpolation::Step, 1),
        Valid(animation::Interpolation::Linear) => (Interpolation::Linear, 1),
        Valid(animation::Interpolation::CubicSpline) => (Interpolation::Cubic, 3),
        Invalid => return Err("its interpolation is not STEP, LINEAR or CUBICSPLINE".into()),
    };
    let times = data.finite::<1>(sampler.input)?.into_flattened();
    if !times.is_sorted() {
        return Err(format!("the times in accessor {} do not rise", sampler.input));
    }
    let values: Vec<Vec4> = match property {
        Property::Rotation => {
            data.finite(sampler.output)?.into_iter().map(Vec4::from_array).collect()
        }
        _ => data
            .finite(sampler.output)?
            .into_iter()
            .map(|it| Vec3::from_array(it).extend(0.0))
            .collect(),
    };
    if values.len() != times.len() * values_per_key {
        return Err(format!("it has {} times but {} values", times.len(), values.len()));
    }
    let node = target.node.value();
    Ok((!times.is_empty()).then_some(Channel { node, property, interpolation, times, values }))
}
