//! Models from glTF and OBJ files: nodes, meshes, materials, skins and clips.
//!
//! A [`Model`] is plain data on the CPU, and every index in it has been checked. A [`Pose`] says
//! where its nodes are at one moment. [`GpuModel`] and [`Skinner`] serve any renderer, and
//! [`ModelRenderer`] is a simple one.
//!
//! ```no_run
//! use kelson_gfx::model::ModelCache;
//! # let scheduler = kelson_runtime::Scheduler::new();
//!
//! let models = ModelCache::new(&scheduler);
//! let fox = models.load("Fox.glb"); // returns at once; equal requests share one load
//! let fox = fox.wait()?;
//!
//! let mut pose = fox.rest_pose();
//! let walk = &fox.clips()[1];
//! pose.animate(walk, walk.looped(3.0));
//! println!("the fox fills {:?}", fox.bounds(&pose));
//! # Ok::<(), kelson_runtime::Error>(())
//! ```

mod baked;
mod bounds;
mod cache;
mod clip;
mod colliders;
mod error;
mod geometry;
mod gltf;
mod gpu;
mod import;
mod mannequin;
mod material;
mod mesh;
mod node;
mod obj;
mod parts;
pub mod pass;
mod pose;
mod renderer;
mod shaders;
mod skeleton;
#[cfg(test)]
mod tests;
mod text;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use glam::DVec3;
use kelson_runtime::Source;

pub use self::bounds::Bounds;
pub use self::cache::ModelCache;
pub use self::clip::Clip;
pub use self::colliders::{BoneCollider, BoneConstraint};
pub use self::error::ModelError;
pub use self::geometry::{Displacement, Geometry, Topology};
pub use self::gpu::{GpuMesh, GpuModel, GpuPrimitive, ModelBlas, Skinner, Vertex};
use self::import::Import;
pub use self::import::ReadOptions;
pub use self::material::{AlphaMode, ImageData, Material, TextureRef, Wrap};
pub use self::mesh::{Mesh, Primitive};
use self::node::Hierarchy;
pub use self::node::{Node, Skin, Transform};
pub use self::parts::Part;
pub use self::pose::Pose;
pub use self::renderer::{ModelRenderer, Studio};

/// The contents of a glTF or OBJ file. Nodes, meshes, skins and clips keep their glTF indices.
///
/// ```
/// use kelson_gfx::model::Model;
///
/// let model = Model::mannequin(); // or Model::load("hero.glb")?
/// let mut pose = model.rest_pose();
/// pose.animate(&model.clips()[0], 0.25);
/// let head = model.find_node("head").unwrap();
/// assert!(pose.world(head).w_axis.y > 1.0);
/// ```
#[derive(Clone, Debug, Default)]
pub struct Model {
    path: PathBuf,
    /// Buffers and material libraries.
    data_files: Vec<PathBuf>,
    nodes: Vec<Node>,
    hierarchy: Arc<Hierarchy>,
    meshes: Vec<Mesh>,
    materials: Vec<Material>,
    images: Vec<ImageData>,
    skins: Vec<Skin>,
    clips: Vec<Clip>,
    colliders: Vec<BoneCollider>,
    warnings: Vec<String>,
    origin: DVec3,
    /// Whether its pictures' colour profiles and orientations count, which glTF forbids.
    pictures_have_metadata: bool,
}

impl Model {
    /// Reads a `.glb`, `.gltf` or `.obj` file on this thread. [`ModelCache`] does so on a worker.
    ///
    /// # Errors
    /// As for [`read`](Self::read).
    pub fn load(path: impl Into<PathBuf>) -> Result<Self, ModelError> {
        Self::read(&Source::file(path))
    }

    /// Reads a model, telling the format from the contents. Files that it refers to are looked for
    /// beside the source's name, and never on a network.
    ///
    /// # Errors
    /// If the source or one of its buffers is missing or damaged, an index is out of range, the
    /// nodes form a cycle, an extension that Kelson lacks is required, or the model goes beyond the
    /// default [`ReadOptions`].
    pub fn read(source: &Source) -> Result<Self, ModelError> {
        Self::read_with(source, &ReadOptions::new())
    }

    /// Reads a model with a wider root for its buffers, or another limit on its memory.
    ///
    /// # Errors
    /// As for [`read`](Self::read).
    pub fn read_with(source: &Source, options: &ReadOptions) -> Result<Self, ModelError> {
        let path = source.name();
        let invalid = |problem| ModelError::invalid(path, problem);
        let import = Import::new(path, options);
        import.budget.store(source.size().map_err(ModelError::unreadable)?).map_err(invalid)?;
        let bytes = source.read().map_err(ModelError::unreadable)?;
        let model = if bytes.starts_with(b"glTF") {
            gltf::read_binary(&bytes, &import)
        } else if bytes.is_empty() {
            Err("the file is empty".into())
        } else if bytes.starts_with(b"version https://git-lfs") {
            Err("it is a Git LFS pointer, not the model; run `git lfs pull`".into())
        } else {
            let text = text::decode(&bytes);
            let is_named = |name| path.extension().is_some_and(|it| it.eq_ignore_ascii_case(name));
            if text.trim_start().starts_with('{') || is_named("gltf") {
                gltf::read_text(&text, None, &import)
            } else if is_named("glb") {
                Err("it does not start with the glTF signature".into())
            } else {
                obj::read(&text, &import)
            }
        };
        let mut model = model.map_err(invalid)?;
        model.warnings.drain(..).for_each(|warning| import.warnings.push(warning));
        Ok(Self { path: path.to_owned(), warnings: import.warnings.into_vec(), ..model })
    }

    /// One node that shows this geometry, which must be valid.
    #[doc(hidden)]
    pub fn from_geometry(name: &str, geometry: Geometry, material: Material) -> Self {
        let nodes = vec![Node { mesh: Some(0), in_scene: true, ..Node::default() }];
        let hierarchy = Arc::new(Hierarchy::new(&nodes).expect("one root is no cycle"));
        let meshes = vec![Mesh::of(None, geometry, 0)];
        let materials = vec![material];
        Self { path: name.into(), nodes, hierarchy, meshes, materials, ..Self::default() }
    }

    /// The name of the source that the model was read from.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The other files that the model refers to: buffers, material libraries and pictures.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let pictures = self.images.iter().filter_map(|image| match image {
            ImageData::File(path) => Some(path),
            ImageData::Embedded(_) => None,
        });
        self.data_files.iter().chain(pictures).map(PathBuf::as_path)
    }

    /// All nodes, in the file's order.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The index of every node, each after its parent.
    #[doc(hidden)]
    pub fn parents_first(&self) -> &[usize] {
        &self.hierarchy.order
    }

    /// The index of the first node with this name.
    pub fn find_node(&self, name: &str) -> Option<usize> {
        self.nodes.iter().position(|node| node.name.as_deref() == Some(name))
    }

    /// The node's name, or `node 7` if it has none.
    ///
    /// # Panics
    /// If there is no such node.
    #[doc(hidden)]
    pub fn node_label(&self, node: usize) -> String {
        self.nodes[node].name.clone().unwrap_or_else(|| format!("node {node}"))
    }

    /// All meshes, shown or not.
    pub fn meshes(&self) -> &[Mesh] {
        &self.meshes
    }

    /// The file's materials, then a default one if any primitive names none: in glTF, rough white
    /// metal, as its specification says.
    pub fn materials(&self) -> &[Material] {
        &self.materials
    }

    /// The pictures that materials refer to, not yet decoded.
    pub fn images(&self) -> &[ImageData] {
        &self.images
    }

    /// All skins.
    pub fn skins(&self) -> &[Skin] {
        &self.skins
    }

    /// All animation clips.
    pub fn clips(&self) -> &[Clip] {
        &self.clips
    }

    /// What the file holds that could not be used, in words for its author.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Where the model's origin is in the file's coordinates. It is zero, except for an OBJ file so
    /// far from its origin that 32-bit positions would lose its detail.
    pub fn origin(&self) -> DVec3 {
        self.origin
    }

    /// The pose that the file stores in its nodes.
    pub fn rest_pose(&self) -> Pose {
        Pose::new(self.hierarchy.clone())
    }
}
