//! The parts that a frame draws, gathered from posed models.

use std::collections::HashMap;
use std::mem::offset_of;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use glam::{Mat4, Vec4};
use kelson_gfx_core::SetCache;
use kelson_rhi::vk::{self, Format};
use kelson_rhi::{Buffer, BufferDesc, Encoder, Result, VertexLayout};
use kelson_runtime::Handle;

use super::{Materials, Shading};
use crate::material::MAPS;
use crate::{Bounds, GpuModel, Part, Pose};

/// All that the GPU holds of one model. Any number of posed copies share it.
#[derive(Debug)]
pub struct RenderModel {
    /// Its buffers. It is not drawn until they are there.
    pub geometry: Handle<GpuModel>,
    /// Its materials and textures.
    pub materials: Materials,
    first_parts: Vec<Part>,
}

impl RenderModel {
    /// Joins the two, which must be of one model.
    pub fn new(geometry: Handle<GpuModel>, materials: Materials) -> Arc<Self> {
        Arc::new(Self { geometry, first_parts: materials.model.first_parts().collect(), materials })
    }
}

/// How one copy of a model differs from its file.
#[derive(Clone, Copy, Debug)]
pub struct Overrides {
    /// Multiplies the base colour. With alpha below 1, all of the copy is blended.
    pub tint: Vec4,
    /// Replaces the metalness of all materials. Not negative.
    pub metallic: Option<f32>,
    /// Replaces their roughness. Not negative.
    pub roughness: Option<f32>,
    /// Whether it is in [`MeshPhase::Shadow`](super::MeshPhase::Shadow).
    pub casts_shadow: bool,
}

impl Overrides {
    /// As the file has it.
    pub const NONE: Self =
        Self { tint: Vec4::ONE, metallic: None, roughness: None, casts_shadow: true };
}

/// What `model/vertex.glsl` takes for each instance.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Instance {
    pub(super) rows: [[f32; 4]; 3],
    tint: [f32; 4],
    finish: [f32; 2],
    /// Where its joints and its morph weights start in [`DrawList::joints`].
    first_matrices: [u32; 2],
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
            .attribute(10, Format::R32G32_UINT, offset_of!(Self, first_matrices))
    }
}

/// Parts with one key can be instances of one draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key {
    /// An index into [`DrawList::models`].
    pub(super) model: usize,
    pub(super) mesh: usize,
    pub(super) skinned: bool,
    pub(super) mirrored: bool,
    pub(super) faded: bool,
}

/// One part of one copy.
#[derive(Debug)]
pub(super) struct Item {
    pub(super) key: Key,
    pub(super) instance: Instance,
    pub(super) bounds: Bounds,
    pub(super) casts_shadow: bool,
}

/// What to draw. In each frame: `clear`, `add`, `prepare`, then `draw` for each phase.
#[derive(Debug)]
pub struct DrawList {
    pub(super) shading: Arc<Shading>,
    pub(super) models: Vec<Arc<RenderModel>>,
    /// The index in `models`, by address.
    indices: HashMap<usize, usize>,
    /// In the order of their keys, once prepared.
    pub(super) items: Vec<Item>,
    /// The matrices of skins, and morph weights, sixteen to a matrix.
    joints: Vec<Mat4>,
    pub(super) joint_buffer: Option<Buffer>,
    /// By the image and the sampler of each map.
    pub(super) map_sets: SetCache<[(u64, vk::Sampler); MAPS]>,
    /// By the buffer.
    pub(super) extras_sets: SetCache<u64>,
}

impl DrawList {
    /// An empty list.
    pub fn new(shading: &Arc<Shading>) -> Self {
        Self {
            shading: shading.clone(),
            models: Vec::new(),
            indices: HashMap::new(),
            items: Vec::new(),
            joints: Vec::new(),
            joint_buffer: None,
            map_sets: SetCache::new(shading.gpu.device()),
            extras_sets: SetCache::new(shading.gpu.device()),
        }
    }

    /// How many parts it holds.
    pub fn part_count(&self) -> usize {
        self.items.len()
    }

    /// Forgets all copies, and lets go of their models.
    pub fn clear(&mut self) {
        self.models.clear();
        self.indices.clear();
        self.items.clear();
        self.joints.clear();
    }

    /// Adds a copy of a model. `place` takes the space of `pose` into the world.
    ///
    /// # Panics
    /// If `pose` belongs to a model with fewer nodes.
    pub fn add(&mut self, shown: &Arc<RenderModel>, pose: &Pose, place: Mat4, with: Overrides) {
        let index = *self.indices.entry(Arc::as_ptr(shown).addr()).or_insert_with(|| {
            self.models.push(shown.clone());
            self.models.len() - 1
        });
        let model = &shown.materials.model;
        let mut first_joints = HashMap::new();
        let mut first_weights = HashMap::new();
        let parts = shown.first_parts.iter().flat_map(|&first| model.instance_bounds(first, pose));
        for (part, bounds) in parts {
            let first_weights = (!model.meshes()[part.mesh].weights.is_empty()).then(|| {
                *first_weights.entry(part.node).or_insert_with(|| {
                    let first = self.joints.len();
                    let mut weights = Vec::from_iter(model.weight_changes(part, pose));
                    weights.resize(weights.len().next_multiple_of(16), 0.0);
                    self.joints.extend(weights.as_chunks().0.iter().map(Mat4::from_cols_array));
                    first
                })
            });
            let first_joint = part.skin.map(|skin| {
                *first_joints.entry(skin).or_insert_with(|| {
                    let first = self.joints.len();
                    self.joints.extend(pose.skin_matrices(&model.skins()[skin]));
                    first
                })
            });
            // The first joint says whether a skin is mirrored, and moves a mesh without weights.
            let own = || model.part_transform(part, pose);
            let to_world = place * first_joint.map_or_else(own, |it| self.joints[it]);
            let skinned = model.is_skinned(part);
            let matrix = if skinned { place } else { to_world };
            self.items.push(Item {
                key: Key {
                    model: index,
                    mesh: part.mesh,
                    skinned,
                    mirrored: to_world.as_dmat4().determinant() < 0.0,
                    faded: with.tint.w < 1.0,
                },
                instance: Instance {
                    rows: [0, 1, 2].map(|row| matrix.row(row).into()),
                    tint: with.tint.into(),
                    finish: [with.metallic, with.roughness].map(|it| it.unwrap_or(-1.0)),
                    first_matrices: [first_joint, first_weights].map(|it| it.unwrap_or(0) as u32),
                },
                bounds: match to_world.is_finite() {
                    true => bounds.transformed(place),
                    false => Bounds::EMPTY,
                },
                casts_shadow: with.casts_shadow,
            });
        }
    }

    /// Sorts the parts, and records the upload of the joints. Call it before the first pass.
    ///
    /// # Errors
    /// If the device is out of memory.
    pub fn prepare(&mut self, encoder: &mut Encoder) -> Result<()> {
        self.items.sort_by_key(|item| item.key);
        // The shader that reads extras has a binding for them, even where it reads none.
        if self.joints.is_empty() && self.models.iter().any(|it| it.materials.has_extras) {
            self.joints.push(Mat4::IDENTITY);
        }
        let size = size_of_val(&self.joints[..]) as u64;
        self.joint_buffer.take_if(|buffer| !(size..=size * 4).contains(&buffer.size()));
        let buffer = match &mut self.joint_buffer {
            _ if size == 0 => return Ok(()),
            Some(buffer) => buffer,
            none => {
                let usage = vk::BufferUsageFlags::STORAGE_BUFFER;
                let desc = BufferDesc::new(size.next_power_of_two(), usage);
                none.insert(encoder.device().create_buffer("joints", &desc)?)
            }
        };
        encoder.write_buffer(buffer.slice(..size), &self.joints)
    }
}
