//! Models on the GPU.

mod blas;
mod mesh;
mod skin;
mod textures;

pub use blas::ModelBlas;
pub(crate) use mesh::Influence;
pub use mesh::{GpuMesh, GpuModel, GpuPrimitive, Vertex};
pub use skin::Skinner;
