//! All triangles in a few arrays: each part at several levels of detail, as indices and as meshlets.
//!
//! The structures are those of `scene.glsl`.

use anyhow::Result;
use bytemuck::{Pod, Zeroable, cast_slice};
use kelson_gfx::glam::{Vec2, Vec3, Vec4};
use kelson_gfx::model::Bounds;
use meshopt::{SimplifyOptions, VertexDataAdapter};

/// What `draw.mesh` has room for.
const MESHLET_VERTICES: usize = 64;
const MESHLET_TRIANGLES: usize = 96;

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Vertex {
    position: Vec3,
    color: [u8; 4],
    normal: Vec3,
    padding: u32,
    uvs: [Vec2; 2],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Meshlet {
    center: [f32; 3],
    radius: f32,
    cone_axis: [f32; 3],
    cone_cutoff: f32,
    first_word: u32,
    vertex_count: u32,
    triangle_count: u32,
    padding: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Level {
    pub(super) first_index: u32,
    pub(super) index_count: u32,
    first_meshlet: u32,
    meshlet_count: u32,
    /// How far it may lie from the full surface.
    error: f32,
}

/// Triangles that share a material.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Part {
    center: Vec3,
    level_count: u32,
    half_size: Vec3,
    pub(super) levels: [Level; 8],
    padding: u32,
}

#[derive(Default)]
pub(super) struct Arrays {
    pub(super) parts: Vec<Part>,
    pub(super) vertices: Vec<Vertex>,
    pub(super) indices: Vec<u32>,
    pub(super) meshlets: Vec<Meshlet>,
    pub(super) words: Vec<u32>,
}

impl Vertex {
    pub(super) fn new(position: Vec3, normal: Vec3, color: Vec4, uvs: [Vec2; 2]) -> Self {
        let color = color.to_array().map(|channel| (channel.sqrt() * 255.0).round() as u8);
        Self { position, color, normal, padding: 0, uvs }
    }
}

impl Arrays {
    /// Adds a part of at least one triangle, and returns its number.
    pub(super) fn add(&mut self, vertices: &[Vertex], mut indices: Vec<u32>) -> Result<u32> {
        let positions = VertexDataAdapter::new(cast_slice(vertices), size_of::<Vertex>(), 0)?;
        let bounds = Bounds::from_iter(vertices.iter().map(|vertex| vertex.position));
        let mut part =
            Part { center: bounds.center(), half_size: bounds.size() / 2.0, ..Part::zeroed() };
        let mut error = 0.0;
        for level in &mut part.levels {
            *level = self.add_level(&indices, &positions, error);
            part.level_count += 1;

            // The normal and the first coordinates count too, so that the shading stays.
            let attributes = &cast_slice::<_, f32>(vertices)[4..];
            let mut added = 0.0;
            let fewer = meshopt::simplify_with_attributes_and_locks(
                &indices,
                &positions,
                attributes,
                &[0.02, 0.02, 0.02, 0.0, 0.05, 0.05],
                size_of::<Vertex>(),
                &vec![false; vertices.len()],
                indices.len() / 3,
                f32::MAX,
                SimplifyOptions::Permissive
                    | SimplifyOptions::Prune
                    | SimplifyOptions::ErrorAbsolute,
                Some(&mut added),
            );
            if fewer.is_empty() || fewer.len() == indices.len() {
                break;
            }
            indices = fewer;
            error += added;
        }
        self.vertices.extend(vertices);
        self.parts.push(part);
        Ok(self.parts.len() as u32 - 1)
    }

    fn add_level(
        &mut self,
        indices: &[u32],
        positions: &VertexDataAdapter<'_>,
        error: f32,
    ) -> Level {
        let base = self.vertices.len() as u32;
        let meshlets =
            meshopt::build_meshlets(indices, positions, MESHLET_VERTICES, MESHLET_TRIANGLES, 0.25);
        let level = Level {
            first_index: self.indices.len() as u32,
            index_count: indices.len() as u32,
            first_meshlet: self.meshlets.len() as u32,
            meshlet_count: meshlets.len() as u32,
            error,
        };
        for meshlet in meshlets.iter() {
            let bounds = meshopt::compute_meshlet_bounds(meshlet, positions);
            let triangles = meshlet.triangles.as_chunks().0;
            self.meshlets.push(Meshlet {
                center: bounds.center,
                radius: bounds.radius,
                cone_axis: bounds.cone_axis,
                cone_cutoff: bounds.cone_cutoff,
                first_word: self.words.len() as u32,
                vertex_count: meshlet.vertices.len() as u32,
                triangle_count: triangles.len() as u32,
                padding: 0,
            });
            self.words.extend(meshlet.vertices.iter().map(|vertex| base + vertex));
            self.words.extend(triangles.iter().map(|&[a, b, c]| u32::from_le_bytes([a, b, c, 0])));
            // The order of the meshlets also suits the vertex cache.
            let vertex = |corner: &u8| base + meshlet.vertices[usize::from(*corner)];
            self.indices.extend(meshlet.triangles.iter().map(vertex));
        }
        level
    }
}
