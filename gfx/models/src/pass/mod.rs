//! The one pass that draws models, for thumbnails, [`ModelRenderer`](crate::ModelRenderer) and the
//! scene alike.
//!
//! All that a file says about a surface is decided here: which sides show, what each map and
//! colour space means, alpha, glass, skins and morph targets.
//! A caller brings only light, as a fragment shader that includes
//! `model/surface.glsl`, and the bindings of that shader's set 0.
//!
//! | Type | Lives as long as | Holds |
//! | --- | --- | --- |
//! | [`Shading`] | The caller | Its pipelines and samplers |
//! | [`RenderModel`] | A model is shown | Its buffers and [`Materials`] |
//! | [`DrawList`] | The caller, filled anew for each frame | The parts to draw, and their joints |
//!
//! Copies of a mesh are instances of one draw, skinned ones too, and a material's factors are push
//! constants. So descriptor sets follow the combinations of textures, and not the parts, the meshes
//! or the materials. Nothing needs descriptor indexing or push descriptors.

mod draw;
mod list;
mod materials;
mod shading;
mod streamed;
mod variant;

pub use self::draw::{DrawStats, MeshView};
pub use self::list::{DrawList, Overrides, RenderModel};
pub use self::materials::{Materials, Missing, Textures};
pub use self::shading::{MeshPhase, Output, Shading};
