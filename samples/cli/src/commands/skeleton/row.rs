//! The output of `--json`.

use kelson_gfx::overlay::ColliderShape;
use serde::Serialize;

use super::subject::Subject;

#[derive(Serialize)]
pub(super) struct Row<'a> {
    joints: Vec<Joint<'a>>,
    colliders: Vec<Collider>,
    warnings: Vec<String>,
}

#[derive(Serialize)]
struct Joint<'a> {
    node: usize,
    name: Option<&'a str>,
    /// The node of the nearest ancestor that is a joint.
    parent: Option<usize>,
    position: [f32; 3],
}

#[derive(Serialize)]
struct Collider {
    node: usize,
    shape: &'static str,
    radius: Option<f32>,
    half_height: Option<f32>,
    half_extents: Option<[f32; 3]>,
    mass: f32,
    position: [f32; 3],
}

impl<'a> Row<'a> {
    pub(super) fn new(subject: &'a Subject) -> Self {
        let skeleton = subject.model.skeleton(&subject.pose);
        let joints = skeleton.iter().map(|joint| Joint {
            node: joint.id,
            name: joint.name,
            parent: joint.parent.map(|parent| skeleton[parent].id),
            position: joint.position().to_array(),
        });
        let colliders = subject.colliders.iter().map(|collider| {
            let placed = collider.in_world(&subject.pose);
            let (shape, radius, half_height, half_extents) = match placed.shape {
                ColliderShape::Capsule { radius, half_height } => {
                    ("capsule", Some(radius), Some(half_height), None)
                }
                other => ("box", None, None, Some(other.half_extents().to_array())),
            };
            let node = collider.node;
            let mass = collider.mass;
            let position = placed.position.to_array();
            Collider { node, shape, radius, half_height, half_extents, mass, position }
        });
        Self {
            joints: joints.collect(),
            colliders: colliders.collect(),
            warnings: subject.warnings(),
        }
    }
}
