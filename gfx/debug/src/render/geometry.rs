//! The vertices of all unit meshes, on the GPU.

use std::collections::HashMap;
use std::ops::Range;

use bytemuck::{Pod, Zeroable, cast_slice};
use kelson_gfx_core::painting;
use kelson_rhi::vk::BufferUsageFlags as Usage;
use kelson_rhi::{Access, Device, Result};

use super::upload::Resident;
use crate::mesh::Mesh;

/// A corner of an edge's quad, as `debug/wire.vert` reads it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct EdgeVertex {
    pub(super) before: [f32; 4],
    pub(super) from: [f32; 4],
    pub(super) to: [f32; 4],
    pub(super) after: [f32; 4],
    pub(super) corner: i32,
}

/// The indices of each mesh, by the mesh's number.
pub(super) type Ranges = [Range<u32>; Mesh::ALL.len()];

/// Draws are indexed, so that shared vertices are shaded once.
pub(super) struct Geometry {
    pub(super) edges: Resident,
    pub(super) faces: Resident,
    /// Of 16 bits, into either array.
    pub(super) indices: Resident,
    pub(super) quads: Ranges,
    pub(super) native_lines: Ranges,
    pub(super) solids: Ranges,
}

impl Geometry {
    pub(super) fn upload(device: &Device) -> Result<Self> {
        let mut edges = Vertices::new();
        let mut faces = Vertices::new();
        let mut indices = Vec::new();
        let quads =
            Mesh::ALL.map(|mesh| edges.add(corners(mesh, &[0, 1, 2, 2, 1, 3]), &mut indices));
        let native_lines = Mesh::ALL.map(|mesh| edges.add(corners(mesh, &[0, 1]), &mut indices));
        let solids = Mesh::ALL.map(|mesh| faces.add(mesh.faces().into_flattened(), &mut indices));
        let upload = |name, bytes: &[u8], usage, access| {
            painting::upload(device, name, usage, bytes).map(|buffer| Resident::new(buffer, access))
        };
        let (vertex, index) = (Usage::VERTEX_BUFFER, Usage::INDEX_BUFFER);
        Ok(Self {
            edges: upload("debug outlines", cast_slice(&edges.all), vertex, Access::VERTEX)?,
            faces: upload("debug solids", cast_slice(&faces.all), vertex, Access::VERTEX)?,
            indices: upload("debug indices", cast_slice(&indices), index, Access::INDEX)?,
            quads,
            native_lines,
            solids,
        })
    }
}

/// Holds each vertex once.
struct Vertices<T> {
    all: Vec<T>,
    places: HashMap<Box<[u8]>, u16>,
}

impl<T: Pod> Vertices<T> {
    fn new() -> Self {
        Self { all: Vec::new(), places: HashMap::new() }
    }

    fn add(&mut self, vertices: Vec<T>, indices: &mut Vec<u16>) -> Range<u32> {
        let start = indices.len() as u32;
        for vertex in vertices {
            indices.push(*self.places.entry(bytemuck::bytes_of(&vertex).into()).or_insert_with(
                || {
                    self.all.push(vertex);
                    u16::try_from(self.all.len() - 1).expect("the meshes are small")
                },
            ));
        }
        start..indices.len() as u32
    }
}

fn corners(mesh: Mesh, order: &[i32]) -> Vec<EdgeVertex> {
    let mut vertices = Vec::new();
    let edges = mesh.edges();
    for curve in edges.chunk_by(|[_, end], [start, _]| end == start) {
        let [first, second] = curve[0];
        let [last_but_one, last] = curve[curve.len() - 1];
        let (before, after) = match mesh {
            // The shader joins these ends if the arc is a whole circle.
            Mesh::Arc => (2.0 * first - second, 2.0 * last - last_but_one),
            _ if first == last => (last_but_one, second),
            _ => (first, last),
        };
        let points = [before, first].into_iter().chain(curve.iter().map(|[_, end]| *end));
        let points: Vec<_> = points.chain([after]).map(<[f32; 4]>::from).collect();
        for &[before, from, to, after] in points.array_windows() {
            vertices.extend(order.iter().map(|&corner| EdgeVertex {
                before,
                from,
                to,
                after,
                corner,
            }));
        }
    }
    vertices
}
