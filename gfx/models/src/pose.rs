//! Where a model's nodes are at one moment.

use std::sync::Arc;

use glam::Mat4;

use super::clip::Channel;
use super::node::Hierarchy;
use super::{Clip, Skin, Transform};

/// The transform and the morph weights of every node of a model. Get one from
/// [`Model::rest_pose`](super::Model::rest_pose).
///
/// World matrices are always up to date, and include every ancestor and the [root](Self::root).
#[derive(Clone, Debug)]
pub struct Pose {
    hierarchy: Arc<Hierarchy>,
    root: Mat4,
    locals: Vec<Transform>,
    worlds: Vec<Mat4>,
    weights: Vec<f32>,
}

impl Pose {
    pub(super) fn new(hierarchy: Arc<Hierarchy>) -> Self {
        let locals = hierarchy.rest.clone();
        let worlds = vec![Mat4::IDENTITY; locals.len()];
        let weights = hierarchy.weights.clone();
        let mut pose = Self { hierarchy, root: Mat4::IDENTITY, locals, worlds, weights };
        pose.override_worlds(|_, world| world);
        pose
    }

    /// Whether it came from this model, or from a clone of it.
    pub fn is_of(&self, model: &super::Model) -> bool {
        Arc::ptr_eq(&self.hierarchy, &model.hierarchy)
    }

    /// Takes the pose of `clip` at `time` seconds. What it does not move goes to rest.
    ///
    /// Outside the clip, its first or last key holds; see [`Clip::looped`].
    pub fn animate(&mut self, clip: &Clip, time: f32) {
        self.take(&clip.channels, time);
    }

    /// Puts every node and weight at rest. The root stays.
    pub fn reset(&mut self) {
        self.take(&[], 0.0);
    }

    fn take(&mut self, channels: &[Channel], time: f32) {
        self.locals.copy_from_slice(&self.hierarchy.rest);
        self.weights.copy_from_slice(&self.hierarchy.weights);
        for channel in channels {
            if let Some(range) = self.hierarchy.weight_ranges.get(channel.node) {
                let weights = &mut self.weights[range.clone()];
                channel.apply(time, &mut self.locals[channel.node], weights);
            }
        }
        self.override_worlds(|_, world| world);
    }

    /// The weight of each morph target of the node's mesh.
    ///
    /// # Panics
    /// If there is no such node.
    pub fn weights(&self, node: usize) -> &[f32] {
        &self.weights[self.hierarchy.weight_ranges[node].clone()]
    }

    /// The same, to change.
    ///
    /// # Panics
    /// If there is no such node.
    pub fn weights_mut(&mut self, node: usize) -> &mut [f32] {
        &mut self.weights[self.hierarchy.weight_ranges[node].clone()]
    }

    /// Changes the transforms relative to the parents. `change` also gets those at rest.
    pub fn edit(&mut self, change: impl FnOnce(&mut [Transform], &[Transform])) {
        change(&mut self.locals, &self.hierarchy.rest);
        self.override_worlds(|_, world| world);
    }

    /// Computes the world matrices anew, parents first, and lets `replace` change each before its
    /// children use it. This is how a ragdoll drives a skeleton. It lasts until the next change.
    #[doc(hidden)]
    pub fn override_worlds(&mut self, mut replace: impl FnMut(usize, Mat4) -> Mat4) {
        for &node in &self.hierarchy.order {
            let parent = self.hierarchy.parents[node].map_or(self.root, |it| self.worlds[it]);
            self.worlds[node] = replace(node, parent * self.locals[node].matrix());
        }
    }

    /// What places the whole model in the world. At first, the identity.
    pub fn root(&self) -> Mat4 {
        self.root
    }

    /// Places the whole model in the world.
    pub fn set_root(&mut self, root: Mat4) {
        self.root = root;
        self.override_worlds(|_, world| world);
    }

    /// Each node's transform relative to its parent.
    pub fn locals(&self) -> &[Transform] {
        &self.locals
    }

    /// What takes the node's space into the world.
    ///
    /// # Panics
    /// If there is no such node.
    pub fn world(&self, node: usize) -> Mat4 {
        self.worlds[node]
    }

    /// For each joint, what takes a vertex of the skinned mesh into the world.
    ///
    /// # Panics
    /// If `skin` belongs to a model with more nodes.
    pub fn skin_matrices<'a>(&'a self, skin: &'a Skin) -> impl ExactSizeIterator<Item = Mat4> + 'a {
        skin.joints.iter().zip(&skin.inverse_binds).map(|(&node, &bind)| self.worlds[node] * bind)
    }
}
