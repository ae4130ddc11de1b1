//! Models on the GPU.

mod mesh;
mod renderer;
mod skin;
mod textures;

pub use mesh::{GpuMesh, GpuModel, GpuPrimitive, Vertex};
pub use renderer::ModelRenderer;
pub use skin::Skinner;
