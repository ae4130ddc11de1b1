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

mod bounds;
mod cache;
mod clip;
mod colliders;
mod error;
mod gltf;
mod gpu;
mod mannequin;
mod material;
mod mesh;
mod node;
mod obj;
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

use glam::Mat4;
use kelson_runtime::Source;

pub use self::bounds::Bounds;
pub use self::cache::ModelCache;
pub use self::clip::Clip;
pub use self::colliders::{BoneCollider, BoneConstraint};
pub use self::error::ModelError;
pub use self::gpu::{GpuMesh, GpuModel, GpuPrimitive, ModelBlas, Skinner, Vertex};
pub use self::material::{AlphaMode, ImageData, Material, TextureRef, Wrap};
pub use self::mesh::{Mesh, Primitive};
use self::node::Hierarchy;
pub use self::node::{Node, Skin, Transform};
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
}

/// A mesh that a model shows, and the node that places it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Part {
    /// The index of the node.
    pub node: usize,
    /// The index of the mesh.
    pub mesh: usize,
    /// The skin that deforms the mesh. With one, the node's own transform has no effect.
    pub skin: Option<usize>,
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
    /// nodes form a cycle, or an extension that Kelson lacks is required.
    pub fn read(source: &Source) -> Result<Self, ModelError> {
        let path = source.name();
        let bytes = source.read().map_err(ModelError::unreadable)?;
        let folder = path.parent().unwrap_or(Path::new(""));
        let model = if bytes.starts_with(b"glTF") {
            gltf::read_binary(&bytes, folder)
        } else if bytes.is_empty() {
            Err("the file is empty".into())
        } else if bytes.starts_with(b"version https://git-lfs") {
            Err("it is a Git LFS pointer, not the model; run `git lfs pull`".into())
        } else {
            let text = text::decode(&bytes);
            let is_named = |name| path.extension().is_some_and(|it| it.eq_ignore_ascii_case(name));
            if text.trim_start().starts_with('{') || is_named("gltf") {
                gltf::read_text(&text, None, folder)
            } else if is_named("glb") {
                Err("it does not start with the glTF signature".into())
            } else {
                obj::read(&text, folder)
            }
        };
        let model = model.map_err(|problem| ModelError::invalid(path, problem))?;
        Ok(Self { path: path.to_owned(), ..model })
    }

    /// One node that shows these triangles, which must be valid and name material 0.
    #[doc(hidden)]
    pub fn from_primitive(name: &str, triangles: Primitive, material: Material) -> Self {
        let nodes = vec![Node { mesh: Some(0), in_scene: true, ..Node::default() }];
        let hierarchy = Arc::new(Hierarchy::new(&nodes).expect("one root is no cycle"));
        let meshes = vec![Mesh::new(None, vec![triangles])];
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

    /// What there is to draw: the meshes of the file's default scene.
    pub fn parts(&self) -> impl Iterator<Item = Part> + '_ {
        let shown = self.nodes.iter().enumerate().filter(|(_, node)| node.in_scene);
        shown.filter_map(|(node, it)| Some(Part { node, mesh: it.mesh?, skin: it.skin }))
    }

    /// The pose that the file stores in its nodes.
    pub fn rest_pose(&self) -> Pose {
        Pose::new(self.hierarchy.clone())
    }

    /// The box around every vertex shown, skinned on the CPU. Empty if nothing is shown.
    ///
    /// This visits each vertex. For culling, see [`part_bounds`](Self::part_bounds).
    ///
    /// # Panics
    /// If `pose` belongs to a model with fewer nodes.
    pub fn bounds(&self, pose: &Pose) -> Bounds {
        let mut bounds = Bounds::EMPTY;
        for part in self.parts() {
            let matrices = self.part_matrices(part, pose);
            for primitive in &self.meshes[part.mesh].primitives {
                for (vertex, &position) in primitive.positions.iter().enumerate() {
                    let matrix = match part.skin {
                        Some(_) => primitive.skin_matrix(vertex, &matrices),
                        None => matrices[0],
                    };
                    bounds = bounds.with_point(matrix.transform_point3(position));
                }
            }
        }
        bounds
    }

    /// A box in the world that is sure to hold the part, found without visiting its vertices.
    ///
    /// # Panics
    /// If `part` or `pose` belongs to another model.
    pub fn part_bounds(&self, part: Part, pose: &Pose) -> Bounds {
        let mesh = &self.meshes[part.mesh];
        let Some(skin) = part.skin else { return mesh.bounds.transformed(pose.world(part.node)) };
        let boxes = pose.skin_matrices(&self.skins[skin]).zip(&mesh.joint_bounds);
        boxes.fold(Bounds::EMPTY, |all, (matrix, bounds)| all.union(bounds.transformed(matrix)))
    }

    /// Whether a skin deforms the part. A mesh without weights only follows its skin's first joint.
    pub(crate) fn is_skinned(&self, part: Part) -> bool {
        part.skin.is_some() && self.meshes[part.mesh].has_weights()
    }

    /// What takes the part into the world: a matrix for each joint of its skin, or else just one.
    ///
    /// # Panics
    /// If `part` or `pose` belongs to another model.
    #[doc(hidden)]
    pub fn part_matrices(&self, part: Part, pose: &Pose) -> Vec<Mat4> {
        match part.skin {
            Some(skin) => pose.skin_matrices(&self.skins[skin]).collect(),
            None => vec![pose.world(part.node)],
        }
    }
}
