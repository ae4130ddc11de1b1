//! What a model shows, and where that is in a pose.

use glam::{Mat4, Vec3};

use crate::{Bounds, Model, Pose, Primitive};

/// A mesh that a model shows, and the node that places it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Part {
    /// The index of the node.
    pub node: usize,
    /// The index of the mesh.
    pub mesh: usize,
    /// The skin that deforms the mesh. With one, the node's own transform has no effect.
    pub skin: Option<usize>,
    /// An index into the node's [`instances`](crate::Node::instances), if it has any.
    pub instance: Option<usize>,
}

impl Model {
    /// What there is to draw: the meshes of the file's default scene, once for each instance.
    pub fn parts(&self) -> impl Iterator<Item = Part> + '_ {
        self.first_parts().flat_map(|first| self.instances_of(first))
    }

    /// The first part of each node that shows any.
    #[doc(hidden)]
    pub fn first_parts(&self) -> impl Iterator<Item = Part> + '_ {
        let shown = self.nodes.iter().enumerate().filter(|(_, node)| node.in_scene);
        shown.filter_map(|(node, it)| {
            let instance = (!it.instances.is_empty()).then_some(0);
            Some(Part { node, mesh: it.mesh?, skin: it.skin, instance })
        })
    }

    /// All parts of this one's node. They differ only in their transforms.
    pub(crate) fn instances_of(&self, part: Part) -> impl Iterator<Item = Part> + use<> {
        let count = self.nodes[part.node].instances.len();
        (0..count.max(1)).map(move |index| Part { instance: (count > 0).then_some(index), ..part })
    }

    /// What takes a part without a skin into the world.
    ///
    /// # Panics
    /// If `part` or `pose` belongs to another model.
    pub fn part_transform(&self, part: Part, pose: &Pose) -> Mat4 {
        let world = pose.world(part.node);
        part.instance.map_or(world, |index| world * self.nodes[part.node].instances[index])
    }

    /// The box around every vertex shown, morphed and skinned on the CPU. Empty if nothing is shown.
    ///
    /// This visits each vertex, except that instances count with their
    /// [`part_bounds`](Self::part_bounds). For culling, use those.
    ///
    /// # Panics
    /// If `pose` belongs to a model with fewer nodes.
    pub fn bounds(&self, pose: &Pose) -> Bounds {
        let mut bounds = Bounds::EMPTY;
        for first in self.first_parts() {
            match first.instance {
                Some(_) => {
                    let boxes = self.instance_bounds(first, pose);
                    bounds = boxes.fold(bounds, |all, (_, it)| all.union(it));
                }
                None => self.visit_positions(first, pose, Mat4::IDENTITY, |_, _, positions| {
                    bounds = bounds.union(positions.iter().copied().collect());
                }),
            }
        }
        bounds
    }

    /// A box in the world that is sure to hold the part, found without visiting its vertices.
    ///
    /// # Panics
    /// If `part` or `pose` belongs to another model.
    pub fn part_bounds(&self, part: Part, pose: &Pose) -> Bounds {
        self.shifted_bounds(part, pose, self.morph_shift(part, pose))
    }

    /// All parts of this one's node, each with its [`part_bounds`](Self::part_bounds).
    pub(crate) fn instance_bounds(
        &self,
        part: Part,
        pose: &Pose,
    ) -> impl Iterator<Item = (Part, Bounds)> {
        let shift = self.morph_shift(part, pose);
        self.instances_of(part).map(move |part| (part, self.shifted_bounds(part, pose, shift)))
    }

    /// The box around all that morphing may add to a position.
    fn morph_shift(&self, part: Part, pose: &Pose) -> Bounds {
        let targets = &self.meshes[part.mesh].reach.targets;
        let mut shift = Bounds { min: Vec3::ZERO, max: Vec3::ZERO };
        for (reach, weight) in targets.iter().zip(self.weight_changes(part, pose)) {
            let [a, b] = [reach.min, reach.max].map(|corner| corner * weight);
            shift = Bounds { min: shift.min + a.min(b), max: shift.max + a.max(b) };
        }
        shift
    }

    fn shifted_bounds(&self, part: Part, pose: &Pose, shift: Bounds) -> Bounds {
        let mesh = &self.meshes[part.mesh];
        let morphed = |it: &Bounds| Bounds { min: it.min + shift.min, max: it.max + shift.max };
        let Some(skin) = part.skin else {
            return morphed(&mesh.bounds).transformed(self.part_transform(part, pose));
        };
        let boxes = pose.skin_matrices(&self.skins[skin]).zip(&mesh.reach.joints);
        boxes.fold(Bounds::EMPTY, |all, (matrix, it)| all.union(morphed(it).transformed(matrix)))
    }

    /// Whether a skin deforms the part. A mesh without weights only follows its skin's first joint.
    pub(crate) fn is_skinned(&self, part: Part) -> bool {
        part.skin.is_some() && self.meshes[part.mesh].has_weights()
    }

    /// How far each morph target's weight is above the default, which the vertices already have.
    pub(crate) fn weight_changes(&self, part: Part, pose: &Pose) -> impl Iterator<Item = f32> {
        let defaults = &self.meshes[part.mesh].weights;
        let weights = pose.weights(part.node);
        let change = |(at, default): (usize, &f32)| weights.get(at).map_or(0.0, |it| it - default);
        defaults.iter().enumerate().map(change)
    }

    /// What takes the part into the world: a matrix for each joint of its skin, or else just one.
    ///
    /// # Panics
    /// If `part` or `pose` belongs to another model.
    #[doc(hidden)]
    pub fn part_matrices(&self, part: Part, pose: &Pose) -> Vec<Mat4> {
        match part.skin {
            Some(skin) => pose.skin_matrices(&self.skins[skin]).collect(),
            None => vec![self.part_transform(part, pose)],
        }
    }

    /// Calls `visit` for each primitive of each part of this one's node, with the first of its
    /// matrices and its positions, posed and moved by `matrix`. Each primitive is morphed once.
    ///
    /// # Panics
    /// If `part` or `pose` belongs to another model.
    #[doc(hidden)]
    pub fn visit_positions(
        &self,
        part: Part,
        pose: &Pose,
        matrix: Mat4,
        mut visit: impl FnMut(&Primitive, Mat4, &[Vec3]),
    ) {
        let joints = part.skin.map(|skin| {
            Vec::from_iter(pose.skin_matrices(&self.skins[skin]).map(|joint| matrix * joint))
        });
        let mut placed = Vec::new();
        for primitive in self.meshes[part.mesh].all_primitives() {
            let mut positions = primitive.positions.clone();
            let targets = primitive.targets.iter().zip(self.weight_changes(part, pose));
            for (target, weight) in targets.filter(|it| it.1 != 0.0) {
                target.iter().for_each(|it| positions[it.vertex as usize] += it.position * weight);
            }
            for part in self.instances_of(part) {
                let own = || matrix * self.part_transform(part, pose);
                let first = joints.as_ref().map_or_else(own, |joints| joints[0]);
                placed.clear();
                placed.extend(positions.iter().enumerate().map(|(vertex, &position)| {
                    let skinned =
                        joints.as_ref().map(|joints| primitive.skin_matrix(vertex, joints));
                    skinned.unwrap_or(first).transform_point3(position)
                }));
                visit(primitive, first, &placed);
            }
        }
    }
}
