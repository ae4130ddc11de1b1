//! Lays meshes out for their buffers.
//!
//! Meshes share buffers in groups, so that a model of many small ones takes few. Those that share
//! geometry are always in one group, and that geometry is stored once.
//!
//! What few meshes have lies apart from the [`Vertex`]es, in one array of words that
//! `model/extras.glsl` reads: further texture coordinates, and the displacements of morph targets.

use std::collections::HashMap;
use std::sync::Arc;

use bytemuck::cast;

use super::{GpuPrimitive, Influence, Vertex};
use crate::{Geometry, Mesh, Primitive};

/// Meshes that share no geometry share buffers up to this size.
const SHARED_BYTES: usize = 16 << 20;
/// The index of the target, then the changes of position, normal and tangent.
const DISPLACEMENT_WORDS: usize = 10;

/// Where a primitive's extras are. `model/constants.glsl` mirrors it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(crate) struct Extras {
    first_vertex: u32,
    /// The sets after the first, which lie vertex by vertex from `first_uv` on.
    uv_sets: u32,
    first_uv: u32,
    /// From here on, a word for each vertex says where its displacements start, and one more where
    /// the last ends. Zero without morph targets.
    first_start: u32,
}

/// The contents of one group's buffers.
#[derive(Default)]
pub(super) struct Packed {
    pub(super) vertices: Vec<Vertex>,
    /// For every vertex, or empty.
    pub(super) influences: Vec<Influence>,
    pub(super) indices: Vec<u32>,
    pub(super) extras: Vec<u32>,
    /// By the address of the geometry.
    placed: HashMap<usize, GpuPrimitive>,
}

fn address(primitive: &Primitive) -> usize {
    Arc::as_ptr(&primitive.geometry).addr()
}

/// The indices of the meshes, in the groups that share buffers.
pub(super) fn groups(meshes: &[Mesh]) -> Vec<Vec<usize>> {
    // A union-find forest, in which a mesh points to an earlier one that it shares geometry with.
    let mut parents = Vec::from_iter(0..meshes.len());
    let root = |parents: &mut [usize], mut mesh: usize| {
        while parents[mesh] != mesh {
            parents[mesh] = parents[parents[mesh]];
            mesh = parents[mesh];
        }
        mesh
    };
    let mut first_users = HashMap::new();
    let mut own_bytes = vec![0; meshes.len()];
    for (index, mesh) in meshes.iter().enumerate() {
        for primitive in mesh.all_primitives() {
            let first = *first_users.entry(address(primitive)).or_insert_with(|| {
                let displacements: usize = primitive.targets.iter().map(Vec::len).sum();
                own_bytes[index] += primitive.positions.len() * size_of::<Vertex>()
                    + displacements * DISPLACEMENT_WORDS * size_of::<u32>();
                index
            });
            let [a, b] = [first, index].map(|it| root(&mut parents, it));
            parents[a.max(b)] = a.min(b);
        }
    }
    let mut families = vec![Vec::new(); meshes.len()];
    (0..meshes.len()).for_each(|mesh| families[root(&mut parents, mesh)].push(mesh));

    let mut groups: Vec<Vec<usize>> = Vec::new();
    let mut room = 0;
    for family in families.into_iter().filter(|it| !it.is_empty()) {
        let bytes: usize = family.iter().map(|&it| own_bytes[it]).sum();
        // One with weights stands alone, because a `Skinner` deforms a whole buffer.
        let has_weights = family.iter().any(|&it| meshes[it].has_weights());
        match groups.last_mut().filter(|_| bytes < room && !has_weights) {
            Some(last) => last.extend(family),
            None => {
                groups.push(family);
                room = if has_weights { 0 } else { SHARED_BYTES };
            }
        }
        room = room.saturating_sub(bytes);
    }
    groups
}

impl Packed {
    /// `has_weights` must be the same for all of a group.
    pub(super) fn add(&mut self, primitive: &Primitive, has_weights: bool) -> GpuPrimitive {
        let material = primitive.material;
        if let Some(known) = self.placed.get(&address(primitive)) {
            return GpuPrimitive { material, ..known.clone() };
        }
        let first_vertex = self.vertices.len() as u32;
        let first_index = self.indices.len() as u32;
        let all = 0..primitive.positions.len();
        self.vertices.extend(all.clone().map(|it| Vertex::of(primitive, it)));
        if has_weights {
            self.influences.extend(all.map(|it| Influence::of(primitive, it)));
        }
        self.indices.extend(primitive.indices.iter().map(|index| first_vertex + index));
        let placed = GpuPrimitive {
            indices: first_index..self.indices.len() as u32,
            material,
            topology: primitive.topology,
            extras: self.add_extras(primitive, first_vertex),
        };
        self.placed.insert(address(primitive), placed.clone());
        placed
    }

    fn add_extras(&mut self, geometry: &Geometry, first_vertex: u32) -> Extras {
        if !geometry.has_extras() {
            return Extras::default();
        }
        let words = &mut self.extras;
        // So that no list starts at zero.
        words.push(0);
        let count = geometry.positions.len();
        let first_uv = words.len() as u32;
        for vertex in 0..count {
            let uvs =
                geometry.more_uvs.iter().map(|it| it.get(vertex).copied().unwrap_or_default());
            words.extend(uvs.flat_map(cast::<_, [u32; 2]>));
        }
        let uv_sets = geometry.more_uvs.len() as u32;
        let mut extras = Extras { first_vertex, uv_sets, first_uv, first_start: 0 };
        if geometry.targets.is_empty() {
            return extras;
        }

        extras.first_start = words.len() as u32;
        let mut starts = vec![0; count + 1];
        starts[0] = words.len() + count + 1;
        for change in geometry.targets.iter().flatten() {
            starts[change.vertex as usize + 1] += DISPLACEMENT_WORDS;
        }
        (0..count).for_each(|vertex| starts[vertex + 1] += starts[vertex]);
        words.extend(starts.iter().map(|&it| it as u32));
        words.resize(starts[count], 0);
        for (target, changes) in (0..).zip(&geometry.targets) {
            for change in changes {
                let next = &mut starts[change.vertex as usize];
                let vectors: [u32; 9] = cast([change.position, change.normal, change.tangent]);
                words[*next] = target;
                words[*next + 1..*next + DISPLACEMENT_WORDS].copy_from_slice(&vectors);
                *next += DISPLACEMENT_WORDS;
            }
        }
        extras
    }
}

impl Geometry {
    /// Whether it has more for each vertex than a [`Vertex`] and its weights hold.
    pub(crate) fn has_extras(&self) -> bool {
        !self.more_uvs.is_empty() || !self.targets.is_empty()
    }
}
