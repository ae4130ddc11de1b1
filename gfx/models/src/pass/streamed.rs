//! A model's textures as streamed ones, and how sharp a camera needs them.
//!
//! The need is worked out on the host, so the pass writes no feedback and keeps its early depth test
//! for cut-outs too. It is the length in the world over which a map's coordinates rise by 1, times
//! the pixels that a unit of the world spans at the nearest point of the part's bounds.

use std::collections::HashMap;
use std::sync::Arc;

use glam::{UVec2, Vec2, Vec3, Vec4Swizzles};
use kelson_gfx_core::Camera;
use kelson_gfx_core::textures::streaming::{StreamedTexture, Streamer};
use kelson_runtime::Handle;

use super::DrawList;
use super::list::Item;
use crate::{Bounds, Geometry, Model, Topology};

/// Of a larger mesh, so many triangles are looked at.
const MOST_TRIANGLES: usize = 4096;
/// This share of a surface gets all the sharpness that it needs. The rest may be slivers whose
/// coordinates hardly change, and that would ask for every mip from any distance.
const SHARE: f32 = 0.95;

/// The streamed textures of one model.
#[derive(Debug)]
pub(super) struct Streamed {
    pub(super) textures: Vec<StreamedTexture>,
    /// By mesh.
    pub(super) uses: Handle<Vec<Vec<Use>>>,
}

/// A texture on one primitive.
#[derive(Clone, Copy, Debug)]
pub(super) struct Use {
    texture: usize,
    /// The lengths in the mesh's space over which U and V rise by 1.
    span: Vec2,
}

impl Streamed {
    /// `maps` gives each material's textures, each with the set of coordinates that it takes.
    pub(super) fn new(
        streamer: &Streamer,
        model: &Arc<Model>,
        textures: Vec<StreamedTexture>,
        maps: Vec<Vec<(usize, usize)>>,
    ) -> Self {
        let model = model.clone();
        let task = streamer.cache().gpu().scheduler().task().name("measure texture coordinates");
        let uses = task.spawn(move || {
            let mut spans = HashMap::new();
            let mut uses = vec![Vec::new(); model.meshes().len()];
            for (uses, mesh) in uses.iter_mut().zip(model.meshes()) {
                for primitive in mesh.all_primitives() {
                    for &(texture, set) in &maps[primitive.material] {
                        let known = spans.entry((Arc::as_ptr(&primitive.geometry), set));
                        let span = *known.or_insert_with(|| span(primitive, set));
                        uses.push(Use { texture, span });
                    }
                }
            }
            uses
        });
        Self { textures, uses }
    }
}

fn span(geometry: &Geometry, set: usize) -> Vec2 {
    let uvs = geometry.uv_set(set);
    let triangles = match geometry.topology {
        Topology::Triangles if !uvs.is_empty() => geometry.indices.as_chunks().0,
        Topology::Triangles | Topology::Lines | Topology::Points => &[],
    };
    let measure = |corners: &[u32; 3]| {
        let [a, b, c] = corners.map(|index| geometry.positions[index as usize]);
        let [p, q, r] = corners.map(|index| uvs[index as usize]);
        let along_u = (b - a) * (r - p).y - (c - a) * (q - p).y;
        let along_v = (c - a) * (q - p).x - (b - a) * (r - p).x;
        let span = Vec2::new(along_u.length(), along_v.length()) / (q - p).perp_dot(r - p).abs();
        span.is_finite().then(|| (span, (b - a).cross(c - a).length()))
    };
    let step = triangles.len().div_ceil(MOST_TRIANGLES).max(1);
    let mut measured: Vec<_> = triangles.iter().step_by(step).filter_map(measure).collect();
    let enough = SHARE * measured.iter().map(|(_, area)| area).sum::<f32>();
    let of_axis = |axis: usize| {
        measured.sort_by(|a, b| a.0[axis].total_cmp(&b.0[axis]));
        let mut covered = 0.0;
        let last = measured.iter().find(|(_, area)| {
            covered += area;
            covered >= enough
        });
        // Coordinates that do not change, as into a palette, are sampled from the largest mip.
        last.map_or(f32::INFINITY, |(span, _)| span[axis])
    };
    [0, 1].map(of_axis).into()
}

/// The most pixels that a unit of the world spans within `bounds`.
fn pixels_per_unit(camera: &Camera, height: u32) -> impl Fn(Bounds) -> f32 {
    let focal = camera.projection.y_axis.y.abs() * height as f32 / 2.0;
    let depth = camera.view_projection().row(3);
    let eye = camera.position();
    move |bounds| {
        let least =
            depth.dot(bounds.center().extend(1.0)) - depth.xyz().abs().dot(bounds.size()) / 2.0;
        // Bounds may reach behind the camera. What it sees of them is not much nearer than they are.
        let distance = eye.distance(eye.max(bounds.min).min(bounds.max));
        focal / least.max(0.6 * distance * depth.xyz().length()).max(f32::MIN_POSITIVE)
    }
}

impl Item {
    /// By how much its mesh is enlarged.
    fn scale(&self, model: &Model) -> f32 {
        if self.key.skinned {
            return self.bounds.radius() / model.meshes()[self.key.mesh].bounds.radius();
        }
        let [x, y, z] = self.instance.rows.map(|row| Vec3::from_slice(&row).powf(2.0));
        (x + y + z).max_element().sqrt()
    }
}

impl DrawList {
    /// Tells each streamed texture how sharp it has to be in a picture of this height.
    pub fn want_textures(&self, camera: &Camera, height: u32, sees: &dyn Fn(Bounds) -> bool) {
        let pixels_per_unit = pixels_per_unit(camera, height);
        let mut nearest = HashMap::<_, f32>::new();
        for item in &self.items {
            let materials = &self.models[item.key.model].materials;
            if materials.streamed.is_some() && sees(item.bounds) {
                let most = nearest.entry((item.key.model, item.key.mesh)).or_default();
                *most = most.max(pixels_per_unit(item.bounds) * item.scale(&materials.model));
            }
        }
        let streamed = self.models.iter().filter_map(|shown| shown.materials.streamed.as_ref());
        streamed.flat_map(|it| &it.textures).for_each(|texture| texture.want(0.0));
        for ((model, mesh), pixels) in nearest {
            let Some(streamed) = &self.models[model].materials.streamed else { continue };
            for used in streamed.uses.try_get().iter().flat_map(|uses| &uses[mesh]) {
                let texture = &streamed.textures[used.texture];
                let size =
                    texture.residency().map_or(Vec2::ONE, |it| UVec2::from(it.size).as_vec2());
                texture.want(pixels * (used.span / size).max_element() * size.max_element());
            }
        }
    }
}
