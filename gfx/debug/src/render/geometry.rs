//! The vertices of all unit meshes, on the GPU.

use std::collections::HashMap;
use std::ops::Range;

use bytemuck::cast_slice;
use glam::Vec4;
use kelson_gfx_core::painting;
use kelson_rhi::vk::BufferUsageFlags as Usage;
use kelson_rhi::{Access, Device, Result};

use super::upload::Resident;
use crate::mesh::{LEVELS, Mesh};
use crate::record::Kind;

/// `Edge` of `debug/outline.glsl`: the point before, the two ends, and the point after.
type Edge = [Vec4; 4];

/// A range for each mesh, by the mesh's number.
pub(super) type Ranges = [Range<u32>; Mesh::ALL.len()];

/// Draws are indexed, so that shared vertices are shaded once.
pub(super) struct Geometry {
    /// Each edge at all levels of detail. A level's unused edges come last in their mesh, so that
    /// they are skipped together.
    pub(super) edges: Resident,
    pub(super) faces: Resident,
    /// Of 16 bits. That of an outline is four times the edge's number, plus a corner of its quad.
    pub(super) indices: Resident,
    /// Of edges. The other three are of indices.
    outlines: Ranges,
    pub(super) quads: Ranges,
    pub(super) native_lines: Ranges,
    pub(super) solids: Ranges,
    /// The edges in full detail, for estimates on the CPU.
    pub(super) ends: Vec<[Vec4; 2]>,
}

impl Geometry {
    pub(super) fn upload(device: &Device) -> Result<Self> {
        let mut edges = Vec::new();
        let outlines = Mesh::ALL.map(|mesh| {
            let levels = LEVELS.map(|round| with_neighbours(mesh, round));
            let at_all_levels = |index| {
                levels.each_ref().map(|level| level.get(index).copied().unwrap_or_default())
            };
            append(&mut edges, (0..levels[0].len()).map(at_all_levels))
        });

        let index = |vertex: usize| u16::try_from(vertex).expect("the meshes are small");
        let mut indices = Vec::new();
        let mut add_corners = |corners: &[usize]| {
            outlines.clone().map(|outline| {
                let of_edge =
                    |edge| corners.iter().map(move |corner| index(4 * edge as usize + corner));
                append(&mut indices, outline.flat_map(of_edge))
            })
        };
        let quads = add_corners(&[0, 1, 2, 2, 1, 3]);
        let native_lines = add_corners(&[0, 1]);

        let mut faces = Vec::new();
        let mut places = HashMap::new();
        let solids = Mesh::ALL.map(|mesh| {
            let place = |vertex: Vec4| {
                *places.entry(vertex.to_array().map(f32::to_bits)).or_insert_with(|| {
                    faces.push(vertex);
                    index(faces.len() - 1)
                })
            };
            append(&mut indices, mesh.faces().into_flattened().into_iter().map(place))
        });

        let upload = |name, bytes: &[u8], usage, access| {
            painting::upload(device, name, usage, bytes).map(|buffer| Resident::new(buffer, access))
        };
        Ok(Self {
            edges: upload(
                "debug outlines",
                cast_slice(&edges),
                Usage::STORAGE_BUFFER,
                Access::STORAGE_READ,
            )?,
            faces: upload(
                "debug solids",
                cast_slice(&faces),
                Usage::VERTEX_BUFFER,
                Access::VERTEX,
            )?,
            indices: upload(
                "debug indices",
                cast_slice(&indices),
                Usage::INDEX_BUFFER,
                Access::INDEX,
            )?,
            outlines,
            quads,
            native_lines,
            solids,
            ends: edges.iter().map(|&[[_, from, to, _], ..]| [from, to]).collect(),
        })
    }

    /// The edges of one record of a stroked kind. A line counts as one.
    pub(super) fn edges_of(&self, kind: Kind) -> Range<u32> {
        if let Kind::Wire(mesh) = kind { self.outlines[mesh as usize].clone() } else { 0..1 }
    }
}

fn append<T>(all: &mut Vec<T>, more: impl Iterator<Item = T>) -> Range<u32> {
    let start = all.len() as u32;
    all.extend(more);
    start..all.len() as u32
}

fn with_neighbours(mesh: Mesh, round: usize) -> Vec<Edge> {
    let mut all = Vec::new();
    let edges = mesh.edges_with(round);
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
        let points: Vec<_> = points.chain([after]).collect();
        all.extend(points.array_windows::<4>());
    }
    all
}
