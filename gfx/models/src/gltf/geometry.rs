//! One primitive's geometry, from the accessors that it names.

use glam::{Affine2, Vec2, Vec3, Vec4};
use gltf::json::mesh::{LINE_LOOP, LINE_STRIP, LINES, POINTS, TRIANGLE_FAN, TRIANGLE_STRIP};
use smallvec::SmallVec;

use super::accessor::{Accessor, Selection};
use crate::error::Parsed;
use crate::import::Budget;
use crate::{Displacement, Geometry, Topology};

/// All that a [`Geometry`] is made from. Every attribute has as many elements as `positions`.
/// Floats are kept as their bits, so that plans can be compared.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Plan {
    /// As the file numbers it.
    pub(super) mode: u32,
    pub(super) indices: Option<Accessor>,
    pub(super) positions: Accessor,
    pub(super) normals: Option<Accessor>,
    pub(super) tangents: Option<Accessor>,
    /// At least one entry.
    pub(super) uvs: Vec<Option<UvSet>>,
    pub(super) colors: Option<Accessor>,
    /// Joints and weights.
    pub(super) influences: Vec<(Accessor, Accessor)>,
    pub(super) targets: Vec<Target>,
}

#[derive(PartialEq, Eq, Hash)]
pub(super) struct UvSet {
    pub(super) values: Accessor,
    pub(super) transform: [u32; 6],
}

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Target {
    /// Of positions, normals and tangents.
    pub(super) changes: [Option<Accessor>; 3],
    pub(super) default_weight: u32,
}

impl Target {
    fn is_dense(&self) -> bool {
        self.changes.iter().flatten().any(|it| it.dense.is_some())
    }
}

impl Plan {
    fn topology(&self) -> Topology {
        match self.mode {
            POINTS => Topology::Points,
            LINES | LINE_LOOP | LINE_STRIP => Topology::Lines,
            _ => Topology::Triangles,
        }
    }

    /// Each corner then gets a vertex of its own, with the normal of its face.
    fn is_faceted(&self) -> bool {
        self.normals.is_none() && self.topology() == Topology::Triangles
    }

    fn stored_indices(&self) -> usize {
        self.indices.as_ref().unwrap_or(&self.positions).count
    }

    /// The length of the list, once strips, fans and loops are written out.
    pub(super) fn index_count(&self) -> usize {
        let stored = self.stored_indices();
        match self.mode {
            POINTS => stored,
            LINES => stored / 2 * 2,
            LINE_LOOP if stored > 2 => stored.saturating_mul(2),
            LINE_LOOP | LINE_STRIP => stored.saturating_sub(1).saturating_mul(2),
            TRIANGLE_STRIP | TRIANGLE_FAN => stored.saturating_sub(2).saturating_mul(3),
            _ => stored / 3 * 3,
        }
    }

    /// Counts the most memory that [`build`](Self::build) can take, but for sparse morph targets.
    pub(super) fn charge(&self, budget: &Budget) -> Parsed<()> {
        let vertices = match self.is_faceted() {
            true => self.index_count(),
            false => self.stored_indices().min(self.positions.count),
        };
        let vectors = [&self.tangents, &self.colors].into_iter().flatten().count();
        let vertex_bytes = 2 * size_of::<Vec3>()
            + vectors * size_of::<Vec4>()
            + self.uvs.iter().flatten().count() * size_of::<Vec2>()
            + self.influences.len() * 2 * size_of::<Vec4>()
            + self.targets.iter().filter(|it| it.is_dense()).count() * size_of::<Displacement>();
        budget.make(vertices, vertex_bytes)?;
        budget.make(self.index_count(), size_of::<u32>())
    }

    pub(super) fn build(&self, budget: &Budget) -> Parsed<Geometry> {
        let mut indices = self.read_indices()?;
        let used = Selection::new(match self.is_faceted() {
            true => {
                let in_order = (0..indices.len() as u32).collect();
                std::mem::replace(&mut indices, in_order)
            }
            false => compact(&mut indices),
        });
        let mut geometry = Geometry {
            positions: convert(self.positions.finite(&used)?, Vec3::from_array),
            indices,
            topology: self.topology(),
            faceted: self.is_faceted(),
            ..Geometry::default()
        };
        if let Some(normals) = &self.normals {
            geometry.normals = convert(normals.floats(&used)?, Vec3::from_array);
        }
        if let Some(tangents) = &self.tangents {
            geometry.tangents = convert(tangents.floats(&used)?, Vec4::from_array);
        }
        for set in &self.uvs {
            geometry.more_uvs.push(set.as_ref().map_or(Ok(Vec::new()), |it| it.read(&used))?);
        }
        geometry.uvs = geometry.more_uvs.remove(0);
        if let Some(colors) = &self.colors {
            geometry.colors = match colors.width {
                3 => convert(colors.floats(&used)?, |it| Vec3::from_array(it).extend(1.0)),
                _ => convert(colors.floats(&used)?, Vec4::from_array),
            };
        }
        let mut sets = Vec::new();
        for (joints, weights) in &self.influences {
            sets.push((joints.integers::<4>(&used)?, weights.floats::<4>(&used)?));
        }
        if !sets.is_empty() {
            let influences = |vertex: usize| {
                heaviest(sets.iter().flat_map(|set| set.0[vertex].into_iter().zip(set.1[vertex])))
            };
            (geometry.joints, geometry.weights) = (0..used.len()).map(influences).unzip();
        }
        for target in &self.targets {
            let displacements = target.read(&used)?;
            if !target.is_dense() {
                budget.make(displacements.len(), size_of::<Displacement>())?;
            }
            geometry.targets.push(displacements);
        }
        geometry.apply_weights(self.targets.iter().map(|it| f32::from_bits(it.default_weight)));
        if !self.targets.is_empty() && !geometry.positions.iter().all(|it| it.is_finite()) {
            return Err("with its default weights, a position is not finite".into());
        }
        geometry.complete_normals();
        Ok(geometry)
    }

    /// As a list of triangles, lines or points.
    fn read_indices(&self) -> Parsed<Vec<u32>> {
        let vertices = self.positions.count;
        let mut indices = match &self.indices {
            Some(it) => it.integers::<1>(&Selection::first(it.count))?.into_flattened(),
            None => (0..vertices as u32).collect(),
        };
        if let Some(index) = indices.iter().find(|&&index| index as usize >= vertices) {
            return Err(format!(
                "the index {index} is out of range: there are {vertices} vertices"
            ));
        }
        let runs = indices.windows(3);
        Ok(match self.mode {
            TRIANGLE_STRIP => {
                let wind = |(run, n): (&[u32], usize)| [run[0], run[1 + n % 2], run[2 - n % 2]];
                runs.zip(0..).flat_map(wind).collect()
            }
            TRIANGLE_FAN => runs.flat_map(|run| [run[1], run[2], indices[0]]).collect(),
            LINE_STRIP | LINE_LOOP => {
                let ends = indices.iter().cycle().skip(1);
                let lines = indices.iter().zip(ends).flat_map(|(&from, &to)| [from, to]);
                lines.take(self.index_count()).collect()
            }
            _ => {
                indices.truncate(self.index_count());
                indices
            }
        })
    }
}

impl UvSet {
    fn read(&self, used: &Selection) -> Parsed<Vec<Vec2>> {
        let transform = Affine2::from_cols_array(&self.transform.map(f32::from_bits));
        Ok(convert(self.values.floats(used)?, |uv| transform.transform_point2(uv.into())))
    }
}

impl Target {
    fn read(&self, used: &Selection) -> Parsed<Vec<Displacement>> {
        let mut all = Vec::new();
        for (attribute, changes) in self.changes.iter().enumerate() {
            let Some(changes) = changes else { continue };
            all.extend(changes.nonzero(used)?.into_iter().map(|(vertex, change)| {
                let mut three = [Vec3::ZERO; 3];
                three[attribute] = change.into();
                let [position, normal, tangent] = three;
                Displacement { vertex, position, normal, tangent }
            }));
        }
        all.sort_by_key(|it| it.vertex);
        all.dedup_by(|next, kept| {
            let is_same = next.vertex == kept.vertex;
            if is_same {
                kept.position += next.position;
                kept.normal += next.normal;
                kept.tangent += next.tangent;
            }
            is_same
        });
        all.shrink_to_fit();
        Ok(all)
    }
}

/// Returns the vertices that `indices` use, in the file's order, and makes `indices` refer to those.
fn compact(indices: &mut [u32]) -> Vec<u32> {
    let first = indices.iter().copied().min().unwrap_or(0);
    let span = (indices.iter().copied().max().unwrap_or(0) - first) as usize + 1;
    // A table is quicker, but must not be much larger than the indices.
    if span / 8 > indices.len() {
        let mut used = indices.to_vec();
        used.sort_unstable();
        used.dedup();
        indices.iter_mut().for_each(|it| *it = used.partition_point(|other| other < it) as u32);
        return used;
    }
    let mut slots = vec![None; span];
    indices.iter().for_each(|it| slots[(it - first) as usize] = Some(0));
    let mut used = Vec::new();
    for (slot, vertex) in slots.iter_mut().zip(first..) {
        if let Some(slot) = slot {
            *slot = used.len() as u32;
            used.push(vertex);
        }
    }
    if first > 0 || used.len() < span {
        indices.iter_mut().for_each(|it| *it = slots[(*it - first) as usize].unwrap_or(0));
    }
    used
}

fn convert<T, U>(values: Vec<T>, convert: impl Fn(T) -> U) -> Vec<U> {
    values.into_iter().map(convert).collect()
}

/// Unused slots name joint 0, since files leave anything there and a shader reads all four.
fn heaviest(influences: impl Iterator<Item = (u32, f32)>) -> ([u16; 4], Vec4) {
    let mut used: SmallVec<[_; 8]> =
        influences.filter(|it| it.1 > 0.0 && it.1.is_finite()).collect();
    used.sort_by(|a, b| b.1.total_cmp(&a.1));
    let slots: [_; 4] = std::array::from_fn(|slot| used.get(slot).copied().unwrap_or_default());
    let weights = Vec4::from(slots.map(|it| it.1));
    let weights = Some(weights / weights.element_sum()).filter(|it| it.x > 0.0);
    (slots.map(|it| it.0.try_into().unwrap_or(u16::MAX)), weights.unwrap_or(Vec4::X))
}
