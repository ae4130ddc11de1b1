//! From a list of parts to instanced draws.

use std::collections::BTreeMap;

use bytemuck::{Pod, Zeroable};
use glam::{Mat4, Vec4};
use kelson_gfx_core::{Camera, DepthOrder, SetCache};
use kelson_rhi::{Binding, Pass, Result};

use super::list::{DrawList, Item, Key};
use super::shading::{MeshPhase, Output};
use super::variant::Features;
use crate::{Bounds, Geometry, GpuMesh, GpuPrimitive, Topology};

/// The sets of the shaders in `model/`.
const LIGHTING: u32 = 0;
const EYE: u32 = 1;
const MAPS: u32 = 2;
const EXTRAS: u32 = 3;

/// Keeping blended parts in order takes up to a draw for each primitive of each. The nearest get
/// this many.
const MOST_SORTED_DRAWS: usize = 4096;

/// A part that is seen, and how many of its primitives belong to the phase.
type Seen<'a> = (&'a Item, usize);

/// Who looks at a [`DrawList`], and in what light.
#[derive(Clone, Copy)]
pub struct MeshView<'a> {
    /// In [`MeshPhase::Shadow`], the light's.
    pub camera: &'a Camera,
    /// Set 0 of the [`Shading`](super::Shading)'s shader. Shadows do not use it.
    pub lighting: &'a [Binding<'a>],
    /// Whether any of a box in the world may show.
    pub sees: &'a dyn Fn(Bounds) -> bool,
    /// The width of lines, in pixels of the pass. Points are twice as wide.
    pub line_width: u32,
}

/// What one phase drew.
#[derive(Clone, Copy, Debug, Default)]
pub struct DrawStats {
    /// The parts that the view sees, in whichever phase they are drawn.
    pub visible: usize,
    /// The draw calls.
    pub draws: usize,
}

/// The block of `model/vertex.glsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Eye {
    to_clip: Mat4,
    eye: Vec4,
}

impl Eye {
    fn of(camera: &Camera) -> Self {
        // Clip space's W grows with distance, except through an orthographic lens.
        let is_orthographic = camera.projection.z_axis.w == 0.0;
        let eye = camera.view.inverse() * if is_orthographic { Vec4::Z } else { Vec4::W };
        Self { to_clip: camera.view_projection(), eye }
    }
}

/// Whether the camera shows a mirror image, as one for a reflection does.
fn mirrors(camera: &Camera) -> bool {
    let determinant = (camera.projection.as_dmat4() * camera.view.as_dmat4()).determinant();
    (determinant < 0.0) != (camera.depth_order == DepthOrder::Reversed)
}

/// The shifts on the screen at which a primitive is drawn. Wide lines are optional in Vulkan, so a
/// thin one is repeated along each axis.
fn shifts(topology: Topology, line_width: u32, size: [u32; 2]) -> impl Iterator<Item = [f32; 2]> {
    let copies = if topology == Topology::Lines && line_width > 1 { 2 * line_width } else { 1 };
    (0..copies).map(move |copy| {
        let axis = copy as usize % 2;
        let pixels = (copy / 2) as f32 - ((copies - 1) / 2) as f32 / 2.0;
        std::array::from_fn(|it| if it == axis { pixels * 2.0 / size[axis] as f32 } else { 0.0 })
    })
}

/// A draw goes through its instances in order, but a second primitive would start again.
fn stay_in_order((a, primitives): &Seen, (b, _): &Seen) -> bool {
    a.key == b.key && *primitives == 1
}

/// Sorts from far to near, and gives the number of parts at the far end that there are no draws
/// left for. Among those, the copies of a mesh are put together, in the place of the farthest.
fn sort_blended(items: &mut [Seen], camera: &Camera) -> usize {
    let eye = camera.position();
    // The bits of a distance are in the order of its value.
    let distance = |item: &Item| item.bounds.center().distance(eye).to_bits();
    items.sort_by_cached_key(|(item, _)| std::cmp::Reverse(distance(item)));

    let mut draws = 0;
    let near = items.chunk_by(stay_in_order).rev().take_while(|batch| {
        draws += batch[0].1;
        draws <= MOST_SORTED_DRAWS
    });
    let far = items.len() - near.map(<[_]>::len).sum::<usize>();
    let mut places = BTreeMap::new();
    for (place, (item, _)) in items[..far].iter().enumerate() {
        places.entry(item.key).or_insert(place);
    }
    items[..far].sort_by_cached_key(|(item, _)| places[&item.key]);
    far
}

impl DrawList {
    /// Draws what belongs to `phase`, and leaves out what has no buffers or pipeline yet.
    ///
    /// # Errors
    /// If `view.lighting` does not suit the shader, or as for [`Pass::draw_indexed`].
    pub fn draw(&self, pass: &mut Pass<'_>, phase: MeshPhase, view: MeshView) -> Result<DrawStats> {
        let is_shadow = phase == MeshPhase::Shadow;
        let mut stats = DrawStats::default();
        let mut items = Vec::new();
        for same in self.items.chunk_by(|a, b| a.key == b.key) {
            let seen = same.iter().filter(|it| it.casts_shadow || !is_shadow);
            let seen = seen.filter(|it| !it.bounds.is_empty() && (view.sees)(it.bounds));
            let seen = seen.inspect(|_| stats.visible += 1);
            let primitives = self.primitives(same[0].key, phase).count();
            items.extend(seen.filter(|_| primitives > 0).map(|item| (item, primitives)));
        }
        if items.is_empty() {
            return Ok(stats);
        }
        let is_blended = phase == MeshPhase::Blended;
        let by_mesh = if is_blended { sort_blended(&mut items, view.camera) } else { items.len() };
        pass.vertices(1, &Vec::from_iter(items.iter().map(|(item, _)| item.instance)))?;

        let output =
            Output { phase, targets: pass.targets(), depth_order: view.camera.depth_order };
        let camera_mirrors = mirrors(view.camera);
        let eye = Eye::of(view.camera);
        let joints = self.joint_buffer.as_ref().map_or(Binding::NONE, Binding::buffer);
        let eye = [Binding::value(&eye), joints];
        let view_sets = SetCache::new(self.shading.gpu.device());
        let mut bound = None;
        let mut next_instance = 0;
        let (by_mesh, in_order) = items.split_at(by_mesh);
        let batches = by_mesh.chunk_by(|(a, _), (b, _)| a.key == b.key);
        for batch in batches.chain(in_order.chunk_by(stay_in_order)) {
            let key = batch[0].0.key;
            let instances = next_instance..next_instance + batch.len() as u32;
            next_instance = instances.end;
            let mirrored = key.mirrored != camera_mirrors;
            for (mesh, primitive, geometry, features) in self.primitives(key, phase) {
                let materials = &self.models[key.model].materials;
                let (maps, mut constants) =
                    materials.resolve(&self.shading, (primitive, geometry), mirrored);
                constants.point_size = 2.0 * view.line_width as f32;
                let ids = maps.each_ref().map(|(image, sampler)| (image.id(), sampler.raw()));
                let maps = maps.each_ref().map(|(image, sampler)| Binding::texture(image, sampler));
                for variant in features.variants(output, mirrored) {
                    let pipeline = match &bound {
                        Some((current, pipeline)) if *current == variant => pipeline,
                        _ => {
                            let pipeline = self.shading.pipelines.get(variant).try_get();
                            let Some(pipeline) = pipeline else { continue };
                            pass.pipeline(&pipeline)?;
                            view_sets.bind(pass, (&pipeline, LIGHTING), LIGHTING, view.lighting)?;
                            view_sets.bind(pass, (&pipeline, EYE), EYE, &eye)?;
                            &bound.insert((variant, pipeline)).1
                        }
                    };
                    self.map_sets.bind(pass, (pipeline, MAPS), ids, &maps)?;
                    if let Some(extras) = mesh.extras.as_ref().filter(|_| geometry.has_extras()) {
                        let binding = [Binding::buffer(extras)];
                        self.extras_sets.bind(pass, (pipeline, EXTRAS), extras.id(), &binding)?;
                    }
                    mesh.bind(pass, None)?;
                    if let Some(influences) = mesh.influences.as_ref().filter(|_| key.skinned) {
                        pass.vertices(2, influences)?;
                    }
                    for shift in shifts(primitive.topology, view.line_width, pass.size()) {
                        constants.shift = shift;
                        pass.constants(&constants)?;
                        pass.draw_indexed(primitive.indices.clone(), 0, instances.clone())?;
                        stats.draws += 1;
                    }
                }
            }
        }
        Ok(stats)
    }

    /// Those of a mesh that belong to `phase`. There are none until it is uploaded.
    fn primitives(
        &self,
        key: Key,
        phase: MeshPhase,
    ) -> impl Iterator<Item = (&GpuMesh, &GpuPrimitive, &Geometry, Features)> {
        let shown = &self.models[key.model];
        let model = &shown.materials.model;
        let mesh = shown.geometry.try_get().and_then(|geometry| geometry.mesh(key.mesh));
        let all = mesh.into_iter().flat_map(move |mesh| {
            let placed = mesh.primitives().iter().chain(mesh.points_and_lines());
            placed.zip(model.meshes()[key.mesh].all_primitives()).map(move |(placed, it)| {
                let features = Features::new(&model.materials()[it.material], it, key.skinned);
                (mesh, placed, &*it.geometry, features)
            })
        });
        all.filter(move |(.., features)| features.is_in(phase, key.faded))
    }
}
