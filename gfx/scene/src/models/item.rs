//! One part of one entity, as an update leaves it for the pictures that follow.

use std::mem::offset_of;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use glam::Mat4;
use hecs::Entity;
use kelson_gfx_models::{Bounds, Model, Part, Pose};
use kelson_rhi::{VertexLayout, vk::Format};

use super::ModelInstance;
use super::asset::AssetId;
use crate::within;

/// What `scene/model.vert` takes for each instance.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Instance {
    rows: [[f32; 4]; 3],
    tint: [f32; 4],
    finish: [f32; 2],
}

impl Instance {
    pub(super) fn layout() -> VertexLayout {
        let four = Format::R32G32B32A32_SFLOAT;
        VertexLayout::per_instance::<Self>()
            .attribute(5, four, 0)
            .attribute(6, four, 16)
            .attribute(7, four, 32)
            .attribute(8, four, offset_of!(Self, tint))
            .attribute(9, Format::R32G32_SFLOAT, offset_of!(Self, finish))
    }
}

/// Parts with one key are drawn together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Key {
    pub(super) asset: AssetId,
    pub(super) mesh: usize,
    pub(super) mirrored: bool,
    pub(super) faded: bool,
    /// The entity and the node of a skinned part, which has vertices of its own.
    pub(super) skinned: Option<(Entity, usize)>,
}

pub(super) struct Item {
    pub(super) key: Key,
    pub(super) instance: Instance,
    /// From the mesh to the world, if it is skinned.
    pub(super) joints: Vec<Mat4>,
    pub(super) bounds: Bounds,
    pub(super) casts_shadow: bool,
}

impl Item {
    /// `place` takes the pose's space into the world.
    pub(super) fn new(
        (entity, of): (Entity, &ModelInstance),
        model: &Arc<Model>,
        part: Part,
        pose: &Pose,
        place: Mat4,
    ) -> Self {
        let skin = part.skin.into_iter().flat_map(|skin| pose.skin_matrices(&model.skins()[skin]));
        let joints = Vec::from_iter(skin.map(|matrix| place * matrix));
        // A skinned mesh without weights follows its first joint.
        let first = joints.first().copied().unwrap_or_else(|| place * pose.world(part.node));
        let has_weights =
            || model.meshes()[part.mesh].primitives.iter().any(|it| !it.joints.is_empty());
        let skinned = (!joints.is_empty() && has_weights()).then_some((entity, part.node));
        let matrix = if skinned.is_some() { Mat4::IDENTITY } else { first };

        let tint = of.tint.to_array().map(|value| within(value, 0.0, 1e4));
        let tint = [tint[0], tint[1], tint[2], tint[3].min(1.0)];
        let finish =
            [of.metallic, of.roughness].map(|it| it.map_or(-1.0, |it| within(it, 0.0, 1.0)));
        let mirrored = first.determinant() < 0.0;
        let faded = tint[3] < 1.0;
        Self {
            key: Key { asset: AssetId::of(model), mesh: part.mesh, mirrored, faded, skinned },
            instance: Instance { rows: [0, 1, 2].map(|row| matrix.row(row).into()), tint, finish },
            joints,
            bounds: match first.is_finite() {
                true => model.part_bounds(part, pose).transformed(place),
                false => Bounds::EMPTY,
            },
            casts_shadow: of.casts_shadow && tint[3] >= 0.5,
        }
    }
}
