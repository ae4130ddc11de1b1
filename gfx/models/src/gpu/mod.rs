//! Models on the GPU.

mod blas;
mod mesh;
mod pack;
mod skin;
mod textures;

pub use blas::ModelBlas;
pub(crate) use mesh::Influence;
pub use mesh::{GpuMesh, GpuModel, GpuPrimitive, Vertex};
pub(crate) use pack::Extras;
pub use skin::Skinner;
