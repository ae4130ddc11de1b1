//! From an OBJ file's elements to geometry.

use std::collections::HashMap;

use glam::{DVec3, Vec2, Vec3, Vec4};

use super::document::{Corner, Document, Element, Group};
use super::triangulate::{face_normal, triangulate};
use crate::error::Parsed;
use crate::import::Import;
use crate::material::Mappings;
use crate::{Geometry, Topology};

/// From this coordinate on, 32-bit floats have steps of 1/128 or more.
const FAR: f64 = 65_536.0;
/// At this many times a model's size, they have about a thousand steps across it.
const FAR_FOR_ITS_SIZE: f64 = 16_384.0;

pub(super) struct Builder<'a> {
    document: &'a Document,
    import: &'a Import<'a>,
    /// What is taken off every position.
    pub(super) origin: DVec3,
    /// By position and smoothing group, the sum of the normals of the faces that meet there.
    smooth: HashMap<(u32, u32), Vec3>,
    /// 255 for a file whose colours are bytes.
    color_unit: f32,
}

impl<'a> Builder<'a> {
    pub(super) fn new(document: &'a Document, import: &'a Import<'a>) -> Parsed<Self> {
        let origin = origin(document);
        if origin != DVec3::ZERO {
            import.warnings.push(format!(
                "it lies too far from its origin for 32-bit positions, so {origin} is taken off them"
            ));
        }
        // Filters push colours a little past 1.
        let has_bytes = document.colors.iter().any(|it| it.max_element() >= 2.0);
        let color_unit = if has_bytes { 255.0 } else { 1.0 };
        let mut builder = Self { document, import, origin, smooth: HashMap::new(), color_unit };
        builder.smooth = builder.smooth_normals()?;
        Ok(builder)
    }

    /// Fills `points` with the element's positions. False if one is not finite.
    fn gather(&self, element: &Element, points: &mut Vec<DVec3>) -> bool {
        let corners = self.document.corners_of(element).iter();
        points.clear();
        points
            .extend(corners.map(|it| self.document.positions[it.position as usize] - self.origin));
        points.iter().all(|it| it.as_vec3().is_finite())
    }

    fn given_normal(&self, corner: &Corner) -> Option<Vec3> {
        self.document.normals.get(corner.normal as usize).copied().filter(|it| *it != Vec3::ZERO)
    }

    /// Each face counts by its angle at the position, so it does not matter how a surface is cut.
    /// Smoothing goes across objects and materials.
    fn smooth_normals(&self) -> Parsed<HashMap<(u32, u32), Vec3>> {
        let mut sums = HashMap::<_, Vec3>::new();
        let mut points = Vec::new();
        let groups = self.document.groups.iter().filter(|it| it.topology == Topology::Triangles);
        for face in groups.flat_map(|it| &it.elements).filter(|it| it.smoothing != 0) {
            let corners = self.document.corners_of(face);
            let has_normals = corners.iter().all(|it| self.given_normal(it).is_some());
            if has_normals || !self.gather(face, &mut points) {
                continue;
            }
            let normal = face_normal(&points);
            let known = sums.len();
            for (at, corner) in corners.iter().enumerate() {
                let [back, on] = [points.len() - 1, 1]
                    .map(|step| points[(at + step) % points.len()] - points[at]);
                let angle = on.cross(back).length().atan2(on.dot(back));
                *sums.entry((corner.position, face.smoothing)).or_default() +=
                    (normal * angle).as_vec3();
            }
            self.import.budget.make(sums.len() - known, size_of::<((u32, u32), Vec3)>())?;
        }
        Ok(sums)
    }

    /// `None` if nothing of the group can be drawn.
    pub(super) fn build(&self, group: &Group, mappings: &Mappings) -> Parsed<Option<Geometry>> {
        let Self { document, import, .. } = self;
        let mut geometry = Geometry { topology: group.topology, ..Geometry::default() };
        // For each vertex.
        let mut sources: Vec<Corner> = Vec::new();
        let mut shared = HashMap::new();
        let mut points = Vec::new();
        let mut order = Vec::new();
        let mut vertices = Vec::new();
        for element in &group.elements {
            let corners = document.corners_of(element);
            let is_finite = self.gather(element, &mut points);
            let mut flat = Vec3::ZERO;
            order.clear();
            match group.topology {
                Topology::Points => {
                    order.extend((0..points.len()).filter(|&it| points[it].as_vec3().is_finite()));
                }
                _ if !is_finite => {}
                Topology::Lines => order.extend((1..points.len()).flat_map(|it| [it - 1, it])),
                Topology::Triangles => {
                    let normal = face_normal(&points);
                    flat = normal.as_vec3();
                    if !triangulate(&points, normal, &mut order) {
                        let count = points.len();
                        let problem = format!("a face of {count} corners that crosses itself");
                        import.warnings.push(format!("{problem} is left out"));
                    }
                }
            }
            if !is_finite {
                import.warnings.push("what uses a position that is not finite is left out".into());
            }

            let known = sources.len();
            vertices.clear();
            vertices.resize(corners.len(), None);
            for &at in &order {
                geometry.indices.push(*vertices[at].get_or_insert_with(|| {
                    let corner = corners[at];
                    let next = sources.len() as u32;
                    let given = self.given_normal(&corner);
                    let smoothing = if given.is_some() { 0 } else { element.smoothing };
                    let vertex = match given.is_none() && smoothing == 0 {
                        true => next,
                        false => *shared.entry((corner, smoothing)).or_insert(next),
                    };
                    if vertex == next {
                        let smooth =
                            || self.smooth.get(&(corner.position, smoothing))?.try_normalize();
                        sources.push(corner);
                        geometry.positions.push(points[at].as_vec3());
                        geometry.normals.push(given.or_else(smooth).unwrap_or(flat));
                    }
                    vertex
                }));
            }
            import
                .budget
                .make(sources.len() - known, 2 * size_of::<Vec3>() + size_of::<Corner>())?;
            import.budget.make(order.len(), size_of::<u32>())?;
        }
        match group.topology {
            _ if sources.is_empty() => return Ok(None),
            Topology::Triangles => wind_by_normals(&mut geometry, |vertex| {
                self.given_normal(&sources[vertex as usize]).unwrap_or_default()
            }),
            // They are lit only if all have normals.
            _ if geometry.normals.contains(&Vec3::ZERO) => geometry.normals = Vec::new(),
            Topology::Lines | Topology::Points => {}
        }
        geometry.complete_normals();
        self.paint(&mut geometry, &sources, mappings)?;
        Ok(Some(geometry))
    }

    /// Adds colours and texture coordinates.
    fn paint(
        &self,
        geometry: &mut Geometry,
        sources: &[Corner],
        mappings: &Mappings,
    ) -> Parsed<()> {
        let Self { document, import, .. } = self;
        if !document.colors.is_empty() {
            import.budget.make(sources.len(), size_of::<Vec4>())?;
            let color = |corner: &Corner| {
                let color = document.colors.get(corner.position as usize);
                // Merged files have colours on only some of their vertices.
                let color = color.filter(|it| it.is_finite());
                color.map_or(Vec4::ONE, |it| (it / self.color_unit).map(srgb_to_linear).extend(1.0))
            };
            geometry.colors = sources.iter().map(color).collect();
        }
        if sources.iter().any(|it| (it.uv as usize) < document.uvs.len()) {
            for mapping in mappings.iter() {
                import.budget.make(sources.len(), size_of::<Vec2>())?;
                let uv = |corner: &Corner| {
                    let uv = document.uvs.get(corner.uv as usize).copied().unwrap_or_default();
                    let uv = mapping.transform.transform_point2(uv);
                    Vec2::new(uv.x, 1.0 - uv.y)
                };
                geometry.more_uvs.push(sources.iter().map(uv).collect());
            }
            geometry.uvs = geometry.more_uvs.remove(0);
        }
        Ok(())
    }
}

/// Zero, unless the model would lose its detail there: then its middle, in round numbers. Surveys
/// and scans come in map coordinates, millions of metres out.
fn origin(document: &Document) -> DVec3 {
    let mut min = DVec3::INFINITY;
    let mut max = DVec3::NEG_INFINITY;
    // Some exporters start with a vertex at zero that nothing uses.
    let used = document.corners.iter().map(|it| document.positions[it.position as usize]);
    for position in used.filter(|it| it.is_finite()) {
        min = min.min(position);
        max = max.max(position);
    }
    let size = (max - min).max_element();
    let middle = (min + max) / 2.0;
    let distance = middle.abs().max_element();
    let is_far = distance > size * FAR_FOR_ITS_SIZE || (distance > FAR && distance > size * 16.0);
    if !(size.is_normal() && size > 0.0 && is_far) {
        return DVec3::ZERO;
    }
    let step = size.log2().floor().min(0.0).exp2();
    (middle / step).round() * step
}

/// OBJ files wind their faces either way, so where there are normals, those say what is in front.
fn wind_by_normals(geometry: &mut Geometry, given: impl Fn(u32) -> Vec3) {
    for triangle in geometry.indices.as_chunks_mut::<3>().0 {
        let normal: Vec3 = triangle.iter().map(|&it| given(it)).sum();
        if normal != Vec3::ZERO {
            let [a, b, c] = triangle.map(|it| geometry.positions[it as usize].as_dvec3());
            if (b - a).cross(c - a).dot(normal.as_dvec3()) < 0.0 {
                triangle.swap(1, 2);
            }
        }
    }
}

fn srgb_to_linear(value: f32) -> f32 {
    if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
}
