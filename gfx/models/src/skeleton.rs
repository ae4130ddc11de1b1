//! A model's joints, for the skeleton overlay.

use kelson_gfx_core::rig::Joint;

use super::{Model, Pose};

impl Model {
    /// The joints of all skins, each once, in the skins' order. Their ids are node indices.
    ///
    /// # Panics
    /// If `pose` belongs to a model with fewer nodes.
    pub fn skeleton(&self, pose: &Pose) -> Vec<Joint<'_>> {
        let mut places = vec![None; self.nodes.len()];
        let mut joints = Vec::new();
        for &id in self.skins.iter().flat_map(|skin| &skin.joints) {
            places[id].get_or_insert_with(|| {
                let name = self.nodes[id].name.as_deref();
                joints.push(Joint { id, name, parent: None, world: pose.world(id) });
                joints.len() - 1
            });
        }
        let parents = self.nearest_ancestors(&places);
        joints.iter_mut().for_each(|joint| joint.parent = parents[joint.id]);
        joints
    }

    /// For each node, the mark of its nearest ancestor that has one.
    #[doc(hidden)]
    pub fn nearest_ancestors<T: Copy>(&self, marks: &[Option<T>]) -> Vec<Option<T>> {
        let mut nearest = vec![None; self.nodes.len()];
        for &node in self.parents_first() {
            nearest[node] = self.nodes[node].parent.and_then(|it| marks[it].or(nearest[it]));
        }
        nearest
    }

    /// For each node, its index if it is a joint of any skin.
    #[doc(hidden)]
    pub fn joint_marks(&self) -> Vec<Option<usize>> {
        let mut marks = vec![None; self.nodes.len()];
        self.skins.iter().flat_map(|skin| &skin.joints).for_each(|&it| marks[it] = Some(it));
        marks
    }
}
