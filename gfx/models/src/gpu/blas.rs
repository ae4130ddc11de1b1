//! Acceleration structures of models.
//!
//! Meshes are built in batches, one after another, and each batch is compacted before the next is
//! built. So no submission holds the compute queue for long, and only one batch at a time has its
//! staging memory and its uncompacted structures. Each step starts when the fence of the one before
//! has signalled, and no thread waits.

use std::ops::Range;
use std::sync::Arc;

use glam::Mat4;
use kelson_gfx_core::Gpu;
use kelson_rhi::{Blas, BlasDesc, Buffer, Device, Encoder, Geometry, Instance, Queue, Result, vk};
use kelson_runtime::Handle;

use super::{GpuModel, Vertex};
use crate::{AlphaMode, Mesh, Model, Part, Pose};

/// A batch ends with the mesh that takes it to this many triangles.
const BATCH_TRIANGLES: usize = 1 << 20;

/// A compacted bottom-level acceleration structure for each mesh of a [`Model`].
///
/// Each of [`Mesh::primitives`] is a geometry, which is non-opaque if its material is masked or
/// blended. So `gl_GeometryIndexEXT` names the primitive, and `gl_PrimitiveID` its triangle.
///
/// ```no_run
/// # use kelson_gfx::{Gpu, glam::Mat4, model::{Model, ModelBlas}, rhi::{Instances, Result}};
/// # fn example(gpu: &Gpu, model: std::sync::Arc<Model>, instances: &mut Instances) -> Result<()> {
/// let handle = ModelBlas::load(gpu, model.clone()); // returns at once
///
/// // In some later frame.
/// if let Some(structures) = handle.try_get() {
///     for (part, instance) in structures.instances(&model.rest_pose(), Mat4::IDENTITY) {
///         instances.push(instance.custom_index(part.mesh as u32))?;
///     }
/// }
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct ModelBlas {
    model: Arc<Model>,
    meshes: Vec<Option<Blas>>,
}

impl ModelBlas {
    /// Builds and compacts on workers and the compute queue. The handle fails on a device without
    /// ray tracing, and dropping it cancels the batches that have not started.
    pub fn load(gpu: &Gpu, model: Arc<Model>) -> Handle<Self> {
        let batches = batches(model.meshes(), BATCH_TRIANGLES);
        let mut handle = Handle::ready(Self { model, meshes: Vec::new() });
        for batch in batches {
            let gpu = gpu.clone();
            handle = handle.then(move |so_far| so_far.clone().extend(gpu, batch));
        }
        handle
    }

    /// Adds the next meshes.
    fn extend(mut self, gpu: Gpu, batch: Range<usize>) -> Handle<Self> {
        let model = self.model.clone();
        let device = gpu.device().clone();
        let built = gpu.job(Queue::Compute, move |cmd| device.paced(|| build(cmd, &model, batch)));
        built.then(move |built| {
            let built = built.clone();
            let device = gpu.device().clone();
            gpu.job(Queue::Compute, move |cmd| {
                for blas in &built {
                    // Its build has finished, so its size is known.
                    let small = blas.as_ref().map(|it| device.paced(|| cmd.compact_blas(it)));
                    self.meshes.push(small.transpose()?.flatten());
                }
                Ok(self)
            })
        })
    }

    /// The model that it was made from.
    pub fn model(&self) -> &Arc<Model> {
        &self.model
    }

    /// That of the mesh with this index in [`Model::meshes`], unless it has no triangles.
    pub fn mesh(&self, index: usize) -> Option<&Blas> {
        self.meshes.get(index)?.as_ref()
    }

    /// An instance for each rigid part of a copy that has this pose and stands at `placement`. A part
    /// that is scaled to nothing is left out. For skinned parts, see [`GpuModel::geometries`].
    ///
    /// # Panics
    /// If `pose` belongs to another model.
    pub fn instances<'a>(
        &'a self,
        pose: &Pose,
        placement: Mat4,
    ) -> impl Iterator<Item = (Part, Instance<'a>)> {
        let rigid = self.model.parts().filter(|part| !self.model.is_skinned(*part));
        rigid.filter_map(move |part| {
            let transform = placement * self.model.part_matrices(part, pose)[0];
            let instance =
                Instance::new(self.mesh(part.mesh)?).transform(transform.to_cols_array());
            transform.determinant().is_normal().then_some((part, instance))
        })
    }
}

/// Lets a buffer be the input of builds too, where the device has those.
pub(super) fn with_builds(device: &Device, usage: vk::BufferUsageFlags) -> vk::BufferUsageFlags {
    if device.features().acceleration_structures { usage | Geometry::USAGE } else { usage }
}

fn batches(meshes: &[Mesh], enough: usize) -> Vec<Range<usize>> {
    let mut batches = Vec::new();
    let mut start = 0;
    let mut triangles = 0;
    for (end, mesh) in (1..).zip(meshes) {
        triangles += mesh.primitives.iter().map(|it| it.indices.len() / 3).sum::<usize>();
        if triangles >= enough || end == meshes.len() {
            batches.push(start..end);
            start = end;
            triangles = 0;
        }
    }
    batches
}

fn in_material<'a>(geometry: Geometry<'a>, model: &Model, material: usize) -> Geometry<'a> {
    match model.materials()[material].alpha_mode {
        AlphaMode::Opaque => geometry,
        AlphaMode::Mask(_) | AlphaMode::Blend => geometry.non_opaque(),
    }
}

/// Gives `None` for a mesh without triangles.
fn build(cmd: &mut Encoder, model: &Model, batch: Range<usize>) -> Result<Vec<Option<Blas>>> {
    let meshes = &model.meshes()[batch];
    let geometries = Vec::from_iter(meshes.iter().map(|mesh| {
        Vec::from_iter(mesh.primitives.iter().map(|primitive| {
            let triangles = Geometry::triangles(&primitive.positions, 12);
            // SAFETY: they are host data, which the build checks.
            let triangles = unsafe { triangles.indices(&primitive.indices, vk::IndexType::UINT32) };
            in_material(triangles, model, primitive.material)
        }))
    }));
    let descs = meshes.iter().zip(&geometries).filter(|(_, geometries)| !geometries.is_empty());
    let descs = Vec::from_iter(descs.map(|(mesh, geometries)| {
        BlasDesc::new(mesh.name.as_deref().unwrap_or("mesh"), geometries).compactable()
    }));
    let mut built = cmd.build_blases(&descs)?.into_iter();
    Ok(geometries.iter().map(|it| if it.is_empty() { None } else { built.next() }).collect())
}

impl GpuModel {
    /// The geometries of a mesh as a [`Skinner`](super::Skinner) has deformed it, to build or refit a
    /// bottom level of your own. They are in the order of a [`ModelBlas`], and in the space of the pose.
    ///
    /// Empty if the mesh has no triangles, or `skinned` has not the size that
    /// [`create_skinned_buffer`](super::GpuMesh::create_skinned_buffer) gives it.
    pub fn geometries<'a>(&'a self, mesh: usize, skinned: &'a Buffer) -> Vec<Geometry<'a>> {
        let Some(mesh) = self.mesh(mesh).filter(|it| it.vertices().size() == skinned.size()) else {
            return Vec::new();
        };
        Vec::from_iter(mesh.primitives().iter().map(|primitive| {
            let [start, end] = [primitive.indices.start, primitive.indices.end].map(u64::from);
            let indices = mesh.indices().slice(4 * start..4 * end);
            let triangles = Geometry::triangles(skinned, size_of::<Vertex>() as u32);
            // SAFETY: a model's indices were checked against its vertices, and `skinned` has as many.
            let triangles = unsafe { triangles.indices(indices, vk::IndexType::UINT32) };
            in_material(triangles, self.model(), primitive.material)
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_cover_all_meshes_and_end_once_they_are_large() {
        let mesh = Model::mannequin().meshes()[0].clone();
        let triangles: usize = mesh.primitives.iter().map(|it| it.indices.len() / 3).sum();
        let meshes = [mesh.clone(), Mesh::default(), mesh.clone(), mesh];
        assert_eq!(batches(&meshes, triangles + 1), [0..3, 3..4]);
        assert_eq!(batches(&meshes, triangles), [0..1, 1..3, 3..4]);
        assert!(batches(&[], 1).is_empty());
    }
}
