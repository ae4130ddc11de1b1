//! Skinning in a compute shader.

use glam::Mat4;
use kelson_gfx_core::Gpu;
use kelson_gfx_core::pipelines::LivePipeline;
use kelson_rhi::{Binding, Buffer, Encoder, Result};

use super::{GpuMesh, Vertex};
use crate::shaders::MODEL_SKIN_COMP;

const WORKGROUP: u32 = 64;
/// The most workgroups along one axis that every device allows.
const ROW: u32 = 65_535;

/// Deforms meshes on the GPU, once for all the passes that then draw them.
#[derive(Clone, Debug)]
pub struct Skinner(LivePipeline);

impl Skinner {
    /// Starts to build the pipeline.
    pub fn new(gpu: &Gpu) -> Self {
        Self(gpu.compute_pipeline("skinning", MODEL_SKIN_COMP, |desc| desc.push_set(0)))
    }

    /// Fills `skinned`, from [`GpuMesh::create_skinned_buffer`], with the mesh as `matrices` deform
    /// it. With [`Pose::skin_matrices`](crate::Pose::skin_matrices), that is in the world.
    /// A joint beyond the last matrix does not move.
    ///
    /// Returns false, having recorded nothing, if the mesh has no weights or the pipeline is not
    /// built yet. To rule out the second, wait for [`Gpu::pipelines_ready`].
    ///
    /// # Errors
    /// If the encoder's queue cannot compute, or `skinned` is too small or no storage buffer.
    pub fn skin(
        &self,
        encoder: &mut Encoder,
        mesh: &GpuMesh,
        matrices: impl IntoIterator<Item = Mat4>,
        skinned: &Buffer,
    ) -> Result<bool> {
        let (Some(pipeline), Some(influences)) = (self.0.try_get(), &mesh.influences) else {
            return Ok(false);
        };
        let matrices = matrices.into_iter().chain(std::iter::repeat(Mat4::IDENTITY));
        let matrices: Vec<_> = matrices.take(mesh.joint_count).collect();
        let bindings = [
            Binding::buffer(&mesh.vertices),
            Binding::buffer(influences),
            Binding::buffer(&matrices),
            Binding::buffer(skinned.slice(..mesh.vertices.size())),
        ];
        let count = (mesh.vertices.size() / size_of::<Vertex>() as u64) as u32;
        let groups = count.div_ceil(WORKGROUP);
        let compute = encoder.compute(&pipeline).push(0, &bindings).constants(&count);
        compute.dispatch([groups.min(ROW), groups.div_ceil(ROW), 1]).map(|()| true)
    }
}
