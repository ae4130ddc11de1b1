//! Models on the GPU.

mod mesh;
mod skin;
mod textures;

pub(crate) use mesh::Influence;
pub use mesh::{GpuMesh, GpuModel, GpuPrimitive, Vertex};
pub use skin::Skinner;
