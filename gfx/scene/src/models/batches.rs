//! From the parts of all entities to instanced draws.

use std::collections::hash_map::{Entry, HashMap};
use std::ops::Range;

use kelson_gfx_core::Gpu;
use kelson_gfx_models::{AlphaMode, GpuMesh, Material, Skinner};
use kelson_rhi::{Buffer, Encoder, Pass, Result};

use super::InstanceStats;
use super::asset::{Asset, AssetId};
use super::item::{Instance, Item, Key};
use super::material::Palette;
use super::pipelines::{Pipelines, Variant};
use crate::{Phase, View};

type Assets = HashMap<AssetId, Asset>;

impl Key {
    fn triangles(self, assets: &Assets) -> Option<&GpuMesh> {
        assets[&self.asset].geometry.try_get()?.mesh(self.mesh)
    }

    /// Each primitive of the mesh, with its material and the phase in which the camera sees it.
    fn primitives(self, assets: &Assets) -> impl Iterator<Item = (usize, &Material, Phase)> {
        let model = &assets[&self.asset].model;
        model.meshes()[self.mesh].primitives.iter().enumerate().map(move |(index, primitive)| {
            let material = &model.materials()[primitive.material];
            let blended = self.faded || material.alpha_mode == AlphaMode::Blend;
            (index, material, if blended { Phase::Transparent } else { Phase::Opaque })
        })
    }
}

struct Draw {
    phase: Phase,
    key: Key,
    primitive: usize,
    instances: Range<u32>,
    /// Blended draws go from far to near.
    distance: f32,
}

pub(super) struct Batches {
    /// As of the last update, in the order of their keys.
    items: Vec<Item>,
    /// Those that the sun sees, and those that the camera does.
    instances: [Vec<Instance>; 2],
    draws: Vec<Draw>,
    skinner: Skinner,
    skinned: HashMap<Key, Buffer>,
}

impl Batches {
    pub(super) fn new(gpu: &Gpu) -> Self {
        let (items, instances, draws, skinned) = Default::default();
        Self { items, instances, draws, skinner: Skinner::new(gpu), skinned }
    }

    pub(super) fn clear(&mut self) {
        self.items.clear();
    }

    pub(super) fn extend(&mut self, items: impl Iterator<Item = Item>) {
        self.items.extend(items);
    }

    /// Ends the gathering, and asks for every pipeline that a picture could need.
    pub(super) fn finish(&mut self, assets: &Assets, pipelines: &mut Pipelines) {
        self.items.sort_by_key(|item| item.key);
        self.skinned.retain(|key, _| self.items.binary_search_by_key(key, |item| item.key).is_ok());
        for key in self.items.chunk_by(|a, b| a.key == b.key).map(|batch| batch[0].key) {
            for (_, material, phase) in key.primitives(assets) {
                pipelines.request(Variant::new(phase, material, key.mirrored));
                pipelines.request(Variant::new(Phase::Shadow, material, key.mirrored));
            }
        }
    }

    /// Culls, and skins what is left.
    pub(super) fn prepare(
        &mut self,
        encoder: &mut Encoder,
        view: &View<'_>,
        assets: &Assets,
    ) -> Result<()> {
        let [for_sun, for_camera] = &mut self.instances;
        for_sun.clear();
        for_camera.clear();
        self.draws.clear();
        let eye = view.camera.position();
        for batch in self.items.chunk_by(|a, b| a.key == b.key) {
            let key = batch[0].key;
            let Some(mesh) = key.triangles(assets) else { continue };
            let casters =
                batch.iter().filter(|it| it.casts_shadow && view.sees(Phase::Shadow, it.bounds));
            let visible =
                Vec::from_iter(batch.iter().filter(|it| view.sees(Phase::Opaque, it.bounds)));
            let casting = append(for_sun, casters);
            let seen = append(for_camera, visible.iter().copied());
            if key.skinned.is_some() && !(casting.is_empty() && seen.is_empty()) {
                let vertices = match self.skinned.entry(key) {
                    Entry::Occupied(entry) => entry.into_mut(),
                    Entry::Vacant(entry) => {
                        entry.insert(mesh.create_skinned_buffer(encoder.device())?)
                    }
                };
                if !self.skinner.skin(encoder, mesh, batch[0].joints.iter().copied(), vertices)? {
                    continue;
                }
            }
            for (primitive, _, phase) in key.primitives(assets) {
                let mut add = |phase, instances: Range<u32>, distance| {
                    if !instances.is_empty() {
                        self.draws.push(Draw { phase, key, primitive, instances, distance });
                    }
                };
                add(Phase::Shadow, casting.clone(), 0.0);
                if phase == Phase::Opaque {
                    add(phase, seen.clone(), 0.0);
                    continue;
                }
                for (index, item) in seen.clone().zip(&visible) {
                    add(phase, index..index + 1, item.bounds.center().distance(eye));
                }
            }
        }
        self.draws.sort_by(|a, b| b.distance.total_cmp(&a.distance));
        Ok(())
    }

    pub(super) fn draw(
        &self,
        phase: Phase,
        pass: &mut Pass<'_>,
        view: &View<'_>,
        (assets, palette, pipelines): (&Assets, &Palette, &mut Pipelines),
    ) -> Result<()> {
        let mut bound = None;
        for Draw { key, primitive, instances, .. } in
            self.draws.iter().filter(|it| it.phase == phase)
        {
            let Some(mesh) = key.triangles(assets) else { continue };
            let Asset { model, pictures, .. } = &assets[&key.asset];
            let triangles = &mesh.primitives()[*primitive];
            let material = &model.materials()[triangles.material];
            let variant = Variant::new(phase, material, key.mirrored);
            if bound != Some(variant) {
                let Some(pipeline) = pipelines.request(variant) else { continue };
                pass.pipeline(&pipeline)?;
                // The shadow pipelines do not declare the map, so it is not read there.
                pass.push(0, &[view.uniforms(), view.shadow_map()])?;
                if bound.replace(variant).is_none() {
                    pass.vertices(1, &self.instances[usize::from(phase != Phase::Shadow)])?;
                }
            }
            palette.bind(pass, material, pictures)?;
            mesh.bind(pass, self.skinned.get(key))?;
            pass.draw_indexed(triangles.indices.clone(), 0, instances.clone())?;
        }
        Ok(())
    }

    pub(super) fn stats(&self) -> InstanceStats {
        let draws = self.draws.iter().filter(|draw| draw.phase != Phase::Shadow).count();
        InstanceStats { parts: self.items.len(), visible: self.instances[1].len(), draws }
    }
}

fn append<'a>(to: &mut Vec<Instance>, items: impl Iterator<Item = &'a Item>) -> Range<u32> {
    let start = to.len() as u32;
    to.extend(items.map(|item| item.instance));
    start..to.len() as u32
}
