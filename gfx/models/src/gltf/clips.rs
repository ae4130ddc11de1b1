//! Animations.

use std::collections::HashMap;
use std::sync::Arc;

use gltf::json::animation;
use gltf::json::validation::Checked::{Invalid, Valid};

use super::accessor::{Accessor, Selection};
use super::data::Data;
use crate::clip::{Channel, Interpolation, Property};
use crate::error::Parsed;
use crate::{Clip, Node};

pub(super) fn read(data: &Data, nodes: &[Node]) -> Parsed<Vec<Clip>> {
    let mut reader = Reader { data, nodes, times: HashMap::new(), values: HashMap::new() };
    super::each("animation", &data.root.animations, |_, clip| {
        let channels = super::each("channel", &clip.channels, |_, channel| {
            reader.channel(&channel.target, &clip.samplers[channel.sampler.value()])
        })?;
        Ok(Clip::new(clip.name.clone(), channels.into_iter().flatten().collect()))
    })
}

/// Channels share the keys that they read from one accessor.
struct Reader<'a> {
    data: &'a Data<'a>,
    nodes: &'a [Node],
    times: HashMap<Accessor, Arc<[f32]>>,
    /// Also by the components that an element must have.
    values: HashMap<(Accessor, usize), Arc<[f32]>>,
}

impl Reader<'_> {
    fn channel(
        &mut self,
        target: &animation::Target,
        sampler: &animation::Sampler,
    ) -> Parsed<Option<Channel>> {
        let node = target.node.value();
        let (property, components) = match target.path {
            Valid(animation::Property::Translation) => (Property::Translation, 3),
            Valid(animation::Property::Rotation) => (Property::Rotation, 4),
            Valid(animation::Property::Scale) => (Property::Scale, 3),
            Valid(animation::Property::MorphTargetWeights) => (Property::Weights, 1),
            Invalid => return Ok(None),
        };
        let (interpolation, values_per_key) = match sampler.interpolation {
            Valid(animation::Interpolation::Step) => (Interpolation::Step, 1),
            Valid(animation::Interpolation::Linear) => (Interpolation::Linear, 1),
            Valid(animation::Interpolation::CubicSpline) => (Interpolation::Cubic, 3),
            Invalid => return Err("its interpolation is not STEP, LINEAR or CUBICSPLINE".into()),
        };
        let times = self.times(self.data.accessor(sampler.input.value())?)?;
        let output = self.data.accessor(sampler.output.value())?;
        let count = output.count;
        let elements = match property {
            Property::Weights => self.nodes[node].weights.len(),
            Property::Translation | Property::Rotation | Property::Scale => 1,
        };
        if count != (times.len() * values_per_key).saturating_mul(elements) {
            if property != Property::Weights {
                return Err(format!("it has {} times but {count} values", times.len()));
            }
            // Exporters leave such channels behind when they drop morph targets.
            self.data.import.warnings.push(format!(
                "node {node}: an animation of weights does not fit its {elements} morph targets, \
                 and is left out"
            ));
            return Ok(None);
        }
        let values = self.values(output, components)?;
        let width = components * elements;
        Ok((count > 0).then_some(Channel { node, property, interpolation, times, values, width }))
    }

    fn times(&mut self, accessor: Accessor) -> Parsed<Arc<[f32]>> {
        if let Some(known) = self.times.get(&accessor) {
            return Ok(known.clone());
        }
        let times = self.numbers::<1>(&accessor)?;
        if !times.is_sorted() {
            return Err(format!("the times in accessor {} do not rise", accessor.index));
        }
        Ok(self.times.entry(accessor).or_insert(times).clone())
    }

    fn values(&mut self, accessor: Accessor, components: usize) -> Parsed<Arc<[f32]>> {
        let key = (accessor, components);
        if let Some(known) = self.values.get(&key) {
            return Ok(known.clone());
        }
        let values = match components {
            1 => self.numbers::<1>(&key.0),
            3 => self.numbers::<3>(&key.0),
            _ => self.numbers::<4>(&key.0),
        }?;
        Ok(self.values.entry(key).or_insert(values).clone())
    }

    fn numbers<const N: usize>(&self, accessor: &Accessor) -> Parsed<Arc<[f32]>> {
        self.data.import.budget.make(accessor.count, size_of::<[f32; N]>())?;
        Ok(accessor.finite::<N>(&Selection::first(accessor.count))?.as_flattened().into())
    }
}
