//! Meshes and their primitives.

use std::ops::Deref;
use std::sync::Arc;

use super::{Bounds, Geometry, Topology};

/// Triangles, lines and points in one or more materials.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Mesh {
    /// The name in the file.
    pub name: Option<String>,
    /// The triangles of each material.
    pub primitives: Vec<Primitive>,
    /// The primitives that are not triangles.
    pub points_and_lines: Vec<Primitive>,
    /// The default weight of each morph target.
    pub weights: Vec<f32>,
    /// The box around all positions, unskinned.
    pub bounds: Bounds,
    pub(super) reach: Reach,
}

/// Geometry in one material. It dereferences to its [`Geometry`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Primitive {
    /// Primitives that the file makes from the same data share it.
    pub geometry: Arc<Geometry>,
    /// An index into [`Model::materials`](super::Model::materials).
    pub material: usize,
}

impl Deref for Primitive {
    type Target = Geometry;

    fn deref(&self) -> &Geometry {
        &self.geometry
    }
}

/// What it takes to bound vertices in any pose without visiting them.
#[derive(Clone, Debug, Default)]
pub(super) struct Reach {
    positions: Bounds,
    /// For each joint up to the last one used, the box around the positions that it moves.
    pub(super) joints: Vec<Bounds>,
    /// For each morph target, the box around its displacements and zero.
    pub(super) targets: Vec<Bounds>,
    pub(super) has_weights: bool,
}

impl Reach {
    pub(super) fn of(geometry: &Geometry) -> Self {
        let positions: Bounds = geometry.positions.iter().copied().collect();
        let has_weights = !geometry.joints.is_empty();
        let mut joints = if has_weights { Vec::new() } else { vec![positions] };
        for (vertex, &position) in geometry.positions.iter().enumerate().take(geometry.joints.len())
        {
            for (joint, _) in geometry.influences(vertex) {
                joints.resize(joints.len().max(joint + 1), Bounds::EMPTY);
                joints[joint] = joints[joint].with_point(position);
            }
        }
        let targets = geometry.targets.iter().map(|target| {
            target.iter().map(|change| change.position).chain([glam::Vec3::ZERO]).collect()
        });
        Self { positions, joints, targets: targets.collect(), has_weights }
    }

    /// The memory that it takes.
    pub(super) fn bytes(&self) -> usize {
        (self.joints.len() + self.targets.len()) * size_of::<Bounds>()
    }

    fn include(&mut self, other: &Self) {
        for (own, other) in [(&mut self.joints, &other.joints), (&mut self.targets, &other.targets)]
        {
            own.resize(own.len().max(other.len()), Bounds::EMPTY);
            own.iter_mut().zip(other).for_each(|(own, other)| *own = own.union(*other));
        }
        self.positions = self.positions.union(other.positions);
        self.has_weights |= other.has_weights;
    }
}

impl Mesh {
    /// One with a single primitive.
    pub(super) fn of(name: Option<String>, geometry: Geometry, material: usize) -> Self {
        let mut mesh = Self { name, ..Self::default() };
        let reach = Reach::of(&geometry);
        mesh.push(Primitive { geometry: Arc::new(geometry), material }, &reach);
        mesh
    }

    /// `reach` is that of the primitive's geometry.
    pub(super) fn push(&mut self, primitive: Primitive, reach: &Reach) {
        self.reach.include(reach);
        self.bounds = self.reach.positions;
        match primitive.topology {
            Topology::Triangles => self.primitives.push(primitive),
            Topology::Lines | Topology::Points => self.points_and_lines.push(primitive),
        }
    }

    /// Its triangles, then its points and lines.
    pub fn all_primitives(&self) -> impl Iterator<Item = &Primitive> + Clone {
        self.primitives.iter().chain(&self.points_and_lines)
    }

    pub(crate) fn has_weights(&self) -> bool {
        self.reach.has_weights
    }
}
