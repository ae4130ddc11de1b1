//! The vertices of all unit meshes, on the GPU.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use kelson_rhi::{Device, Result};

use super::upload::Resident;
use crate::debug::mesh::Mesh;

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

/// Where each mesh lies in its array, by the mesh's number.
pub(super) type Ranges = [Range<u32>; Mesh::ALL.len()];

pub(super) struct Geometry {
    pub(super) edges: Resident,
    pub(super) quads: Ranges,
    pub(super) native_lines: Ranges,
    pub(super) faces: Resident,
    pub(super) solids: Ranges,
}

impl Geometry {
    pub(super) fn upload(device: &Device) -> Result<Self> {
        let (mut edges, mut faces) = (Vec::new(), Vec::new());
        let quads = Mesh::ALL.map(|mesh| append(&mut edges, corners(mesh, &[0, 1, 2, 2, 1, 3])));
        let native_lines = Mesh::ALL.map(|mesh| append(&mut edges, corners(mesh, &[0, 1])));
        let solids = Mesh::ALL.map(|mesh| append(&mut faces, mesh.faces().into_flattened()));
        let edges = Resident::vertices(device, "debug outlines", bytemuck::cast_slice(&edges))?;
        let faces = Resident::vertices(device, "debug solids", bytemuck::cast_slice(&faces))?;
        Ok(Self { edges, quads, native_lines, faces, solids })
    }
}

fn append<T>(all: &mut Vec<T>, more: Vec<T>) -> Range<u32> {
    let start = all.len() as u32;
    all.extend(more);
    start..all.len() as u32
}

fn corners(mesh: Mesh, order: &[i32]) -> Vec<EdgeVertex> {
    let mut vertices = Vec::new();
    let edges = mesh.edges();
    for curve in edges.chunk_by(|[_, end], [start, _]| end == start) {
        let ([first, second], [last_but_one, last]) = (curve[0], curve[curve.len() - 1]);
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
