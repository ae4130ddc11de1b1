//! Vertex and index buffers.

use std::mem::offset_of;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable, cast_slice};
use glam::{Vec2, Vec3, Vec4};
use kelson_gfx_core::Gpu;
use kelson_rhi::vk::{self, BufferUsageFlags as Usage};
use kelson_rhi::{Access, Buffer, BufferDesc, Device, Encoder, Pass, Queue, Result, VertexLayout};
use kelson_runtime::Handle;

use super::blas::with_builds;
use super::pack::{self, Extras, Packed};
use crate::{Geometry, Mesh, Model, Topology};

/// A vertex of a [`GpuMesh`], before and after skinning.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Vertex {
    /// Location 0.
    pub position: Vec3,
    /// Location 1.
    pub normal: Vec3,
    /// Location 2. Zero if the file has none.
    pub uv: Vec2,
    /// Location 3. Zero if the file has none.
    pub tangent: Vec4,
    /// Location 4. White if the file has none.
    pub color: Vec4,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Influence {
    joints: [u32; 4],
    weights: Vec4,
}

impl Vertex {
    /// The layout for a pipeline that draws these.
    pub fn layout() -> VertexLayout {
        VertexLayout::per_vertex::<Self>()
            .attribute(0, vk::Format::R32G32B32_SFLOAT, offset_of!(Self, position))
            .attribute(1, vk::Format::R32G32B32_SFLOAT, offset_of!(Self, normal))
            .attribute(2, vk::Format::R32G32_SFLOAT, offset_of!(Self, uv))
            .attribute(3, vk::Format::R32G32B32A32_SFLOAT, offset_of!(Self, tangent))
            .attribute(4, vk::Format::R32G32B32A32_SFLOAT, offset_of!(Self, color))
    }

    pub(super) fn of(primitive: &Geometry, vertex: usize) -> Self {
        Self {
            position: primitive.positions[vertex],
            normal: primitive.normals.get(vertex).copied().unwrap_or(Vec3::Y),
            uv: primitive.uvs.get(vertex).copied().unwrap_or_default(),
            tangent: primitive.tangents.get(vertex).copied().unwrap_or_default(),
            color: primitive.colors.get(vertex).copied().unwrap_or(Vec4::ONE),
        }
    }
}

impl Influence {
    pub(crate) fn layout() -> VertexLayout {
        VertexLayout::per_vertex::<Self>()
            .attribute(11, vk::Format::R32G32B32A32_UINT, offset_of!(Self, joints))
            .attribute(12, vk::Format::R32G32B32A32_SFLOAT, offset_of!(Self, weights))
    }

    pub(super) fn of(primitive: &Geometry, vertex: usize) -> Self {
        let mut all = Self::zeroed();
        for (slot, (joint, weight)) in primitive.influences(vertex).enumerate() {
            (all.joints[slot], all.weights[slot]) = (joint as u32, weight);
        }
        all
    }
}

/// The triangles, lines or points of one material in a [`GpuMesh`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GpuPrimitive {
    /// What to give [`Pass::draw_indexed`], with a base vertex of 0.
    pub indices: Range<u32>,
    /// An index into [`Model::materials`].
    pub material: usize,
    /// What the indices describe.
    pub topology: Topology,
    pub(crate) extras: Extras,
}

/// A [`Mesh`] of a [`GpuModel`]. Small meshes without weights share their buffers, and so do those
/// that share geometry.
#[derive(Clone, Debug)]
pub struct GpuMesh {
    pub(super) vertices: Buffer,
    indices: Buffer,
    pub(crate) influences: Option<Buffer>,
    /// One more than the highest joint in `influences`.
    pub(super) joint_count: usize,
    /// Further texture coordinates and morph targets, if any mesh in the buffers has them.
    pub(crate) extras: Option<Buffer>,
    primitives: Vec<GpuPrimitive>,
    points_and_lines: Vec<GpuPrimitive>,
}

impl GpuMesh {
    /// Records the upload of meshes that share buffers, for use on the graphics queue. Gives `None`
    /// for an empty one.
    fn upload(encoder: &mut Encoder, meshes: &[&Mesh]) -> Result<Vec<Option<Self>>> {
        let has_weights = meshes.iter().any(|it| it.has_weights());
        let mut packed = Packed::default();
        let primitives = Vec::from_iter(meshes.iter().map(|mesh| {
            [&mesh.primitives, &mesh.points_and_lines]
                .map(|all| Vec::from_iter(all.iter().map(|it| packed.add(it, has_weights))))
        }));
        let Packed { vertices, influences, indices, extras, .. } = packed;
        if indices.is_empty() {
            return Ok(vec![None; meshes.len()]);
        }
        let mut upload = |kind: &str, bytes: &[u8], usage, access| {
            let name = format!("{} {kind}", meshes[0].name.as_deref().unwrap_or("mesh"));
            let usage = with_builds(encoder.device(), usage);
            let buffer = encoder.upload_buffer(&name, usage, bytes)?;
            encoder.hand_over(&buffer, Queue::Graphics, access).map(|()| buffer)
        };
        let joints = influences.iter().flat_map(|it| it.joints);
        let shared = Self {
            vertices: upload("vertices", cast_slice(&vertices), VERTICES, Access::VERTEX)?,
            indices: upload("indices", cast_slice(&indices), INDICES, Access::INDEX)?,
            influences: (!influences.is_empty())
                .then(|| upload("weights", cast_slice(&influences), VERTICES, Access::VERTEX))
                .transpose()?,
            joint_count: joints.max().map_or(0, |last| last as usize + 1),
            extras: (!extras.is_empty())
                .then(|| upload("extras", cast_slice(&extras), Usage::STORAGE_BUFFER, EXTRAS))
                .transpose()?,
            primitives: Vec::new(),
            points_and_lines: Vec::new(),
        };
        let mesh = |(mesh, [primitives, points_and_lines]): (&&Mesh, [Vec<_>; 2])| {
            let influences = shared.influences.clone().filter(|_| mesh.has_weights());
            (primitives.len() + points_and_lines.len() > 0).then(|| Self {
                primitives,
                points_and_lines,
                influences,
                ..shared.clone()
            })
        };
        Ok(meshes.iter().zip(primitives).map(mesh).collect())
    }

    /// The unskinned [`Vertex`]es. Shaders can also read them as a storage buffer.
    pub fn vertices(&self) -> &Buffer {
        &self.vertices
    }

    /// The 32-bit indices. Shaders can also read them as a storage buffer.
    pub fn indices(&self) -> &Buffer {
        &self.indices
    }

    /// The draws, in the order of [`Mesh::primitives`].
    pub fn primitives(&self) -> &[GpuPrimitive] {
        &self.primitives
    }

    /// The draws, in the order of [`Mesh::points_and_lines`].
    pub fn points_and_lines(&self) -> &[GpuPrimitive] {
        &self.points_and_lines
    }

    /// A buffer for [`Skinner::skin`](super::Skinner::skin) to fill. Each posed copy needs one.
    ///
    /// # Errors
    /// If the buffer cannot be made.
    pub fn create_skinned_buffer(&self, device: &Device) -> Result<Buffer> {
        device.create_buffer(
            "skinned vertices",
            &BufferDesc::new(self.vertices.size(), with_builds(device, VERTICES)),
        )
    }

    /// Binds the indices, and in slot 0 `skinned` or else the mesh's own vertices.
    ///
    /// # Errors
    /// As for [`Pass::vertices`].
    pub fn bind(&self, pass: &mut Pass<'_>, skinned: Option<&Buffer>) -> Result<()> {
        pass.vertices(0, skinned.unwrap_or(&self.vertices))?;
        pass.indices(&self.indices, vk::IndexType::UINT32)
    }
}

const EXTRAS: Access = Access::STORAGE_READ;
const INDICES: Usage =
    Usage::from_raw(Usage::INDEX_BUFFER.as_raw() | Usage::STORAGE_BUFFER.as_raw());
const VERTICES: Usage =
    Usage::from_raw(Usage::VERTEX_BUFFER.as_raw() | Usage::STORAGE_BUFFER.as_raw());

/// Every mesh of a [`Model`] in device memory. Any number of posed copies can share it.
///
/// ```no_run
/// # use kelson_gfx::model::{GpuModel, Pose, Skinner};
/// # use kelson_gfx::rhi::{Encoder, Result};
/// # fn skin(meshes: &GpuModel, skinner: &Skinner, pose: &Pose, encoder: &mut Encoder) -> Result<()> {
/// let model = meshes.model();
/// for part in model.parts() {
///     if let (Some(mesh), Some(skin)) = (meshes.mesh(part.mesh), part.skin) {
///         let skinned = mesh.create_skinned_buffer(encoder.device())?; // keep it between frames
///         skinner.skin(encoder, mesh, pose.skin_matrices(&model.skins()[skin]), &skinned)?;
///     }
/// }
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct GpuModel {
    model: Arc<Model>,
    meshes: Vec<Option<GpuMesh>>,
}

impl GpuModel {
    /// Uploads on a worker and the upload queue. The handle resolves when the meshes are usable.
    pub fn load(gpu: &Gpu, model: Arc<Model>) -> Handle<Self> {
        let device = gpu.device().clone();
        gpu.job(Queue::Upload, move |encoder| device.paced(|| Self::upload(encoder, model)))
    }

    /// Records the upload in your own encoder.
    ///
    /// # Errors
    /// If the buffers cannot be made.
    pub fn upload(encoder: &mut Encoder, model: Arc<Model>) -> Result<Self> {
        let mut meshes = vec![None; model.meshes().len()];
        for group in pack::groups(model.meshes()) {
            let together = Vec::from_iter(group.iter().map(|&it| &model.meshes()[it]));
            for (index, mesh) in group.into_iter().zip(GpuMesh::upload(encoder, &together)?) {
                meshes[index] = mesh;
            }
        }
        Ok(Self { model, meshes })
    }

    /// The model that it was made from.
    pub fn model(&self) -> &Arc<Model> {
        &self.model
    }

    /// The mesh with this index in [`Model::meshes`], unless it has nothing to draw.
    pub fn mesh(&self, index: usize) -> Option<&GpuMesh> {
        self.meshes.get(index)?.as_ref()
    }
}
