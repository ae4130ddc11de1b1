//! Adding presets and model files to the world.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use kelson_gfx::{
    glam::{Quat, Vec3, Vec4},
    model::Model,
    runtime::Handle,
    scene::{
        Animation, Clouds, Emitter, Entity, ModelInstance, Name, Sky, Sun, Transform, World,
        hecs::EntityBuilder,
    },
};

use super::{ModelSource, Preset, Ragdoll, models::Builtin, presets};
use crate::{AssetPath, Engine};

/// A model whose longest side is outside this range is taken to be in some other unit than metres.
const PLAUSIBLE: std::ops::RangeInclusive<f32> = 0.2..=20.0;
/// The longest side that such a model is given.
const FITTED: f32 = 2.0;

/// What can be spawned.
#[derive(Clone, Debug)]
pub(crate) enum Thing {
    Preset(Preset),
    Model(PathBuf),
    Ragdoll(PathBuf),
}

pub(crate) fn is_model(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    ["glb", "gltf", "obj"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}

/// On a model from a file until it has loaded and been measured: what stands it on the origin.
pub(crate) struct Fitting(Handle<Transform>);

impl Engine {
    /// A place to start from, and nothing that needs a file.
    pub(crate) fn spawn_first_scene(&mut self) {
        let ground = Transform { scale: Vec3::new(4000.0, 1.0, 4000.0), ..Transform::IDENTITY };
        let plane = self.builtin(Builtin::Plane).with_casts_shadow(false);
        self.spawn(Thing::Preset(Preset::Daylight), Some(Vec3::ZERO));
        self.spawn(Thing::Preset(Preset::Clouds), Some(Vec3::ZERO));
        let plane = plane.with_tint(Vec4::new(0.13, 0.15, 0.12, 1.0));
        self.scene.world.spawn((Name::new("ground"), ground, plane));
        for (preset, x, z) in
            [(Preset::Walker, 0.0, 0.0), (Preset::Sphere, -2.0, -0.4), (Preset::Sparks, 1.5, -1.4)]
        {
            self.spawn(Thing::Preset(preset), Some(Vec3::new(x, 0.0, z)));
        }
        self.selected = None;
        self.number_entities();
        self.history.clear();
    }

    /// Spawns and selects a thing, standing on `at` or else near what the camera looks at.
    pub(crate) fn spawn(&mut self, thing: Thing, at: Option<Vec3>) -> Entity {
        let at = at.unwrap_or_else(|| self.next_free_place());
        let mut parts = EntityBuilder::new();
        let name = match &thing {
            Thing::Preset(preset) => {
                self.add_preset(&mut parts, *preset, at);
                preset.name()
            }
            Thing::Model(path) | Thing::Ragdoll(path) => {
                self.stage.models.forget_unused(&self.models, &self.scene.world);
                let source = ModelSource::File(AssetPath(path.clone()));
                let model = self.stage.models.load(&self.models, source);
                if let Thing::Ragdoll(_) = thing {
                    parts.add(Ragdoll::new(true));
                }
                let place = Transform { translation: at, ..Transform::IDENTITY };
                parts
                    .add(Fitting(model.map(|it| fit(it))))
                    .add(ModelInstance::new(model))
                    .add(place);
                path.file_stem().unwrap_or_default().to_string_lossy().into()
            }
        };
        let world = &mut self.scene.world;
        let is_daylight = parts.has::<Sun>();
        let lit = world.query_mut::<Entity>().with::<(&Sun, &Sky)>().into_iter().next();
        let entity = lit.filter(|_| is_daylight).unwrap_or_else(|| {
            let name = unused_name(&mut self.scene.world, name);
            let entity = self.scene.world.spawn(parts.add(name).build());
            self.record_spawn(entity);
            entity
        });
        self.ctx.request_repaint();
        *self.selected.insert(entity)
    }

    /// The next seed of a sunflower around the camera's target, so that things do not pile up.
    fn next_free_place(&mut self) -> Vec3 {
        self.stage.scattered = self.stage.scattered % 24 + 1;
        let seed = self.stage.scattered as f32;
        let orbit = self.stage.orbit;
        let rotation = Quat::from_rotation_y(orbit.yaw + 1.0 + (seed - 1.0) * 2.4);
        orbit.target.with_y(0.0) + rotation * Vec3::Z * (0.6 + 0.6 * seed.sqrt())
    }

    fn add_preset(&mut self, parts: &mut EntityBuilder, preset: Preset, at: Vec3) {
        let above =
            |height| Transform { translation: at + Vec3::Y * height, ..Transform::IDENTITY };
        match preset {
            Preset::Cube => {
                let cube = self.builtin(Builtin::Cube);
                parts.add(above(0.5)).add(cube.with_tint(Vec4::new(0.1, 0.25, 0.6, 1.0)))
            }
            Preset::Sphere => {
                let sphere = self.builtin(Builtin::Sphere);
                let gold = sphere.with_tint(Vec4::new(1.0, 0.71, 0.29, 1.0)).with_metallic(1.0);
                parts.add(above(0.5)).add(gold.with_roughness(0.25))
            }
            Preset::Mannequin => {
                let mannequin = self.builtin(Builtin::Mannequin);
                parts.add(above(0.0)).add(mannequin).add(Animation::default())
            }
            Preset::Walker | Preset::Ragdoll => {
                let ragdoll = Ragdoll::new(preset == Preset::Ragdoll);
                parts.add(above(0.0)).add(self.builtin(Builtin::Mannequin)).add(ragdoll)
            }
            Preset::Sparks => parts.add(above(0.05)).add(Emitter::default()),
            Preset::Fire => parts.add(above(0.2)).add(presets::fire()),
            Preset::Smoke => parts.add(above(0.3)).add(presets::smoke()),
            Preset::Snow => parts.add(above(5.0)).add(presets::snow()),
            Preset::Clouds => {
                let layers = self.scene.world.query_mut::<&Clouds>().into_iter();
                let top = layers.map(|it| it.altitude + it.thickness).fold(0.0, f32::max);
                let clouds = Clouds::default().with_coverage(0.4);
                parts.add(clouds.with_altitude(top + clouds.altitude))
            }
            Preset::Daylight => parts.add(Sun::default()).add(Sky::default()),
        };
    }

    fn builtin(&mut self, model: Builtin) -> ModelInstance {
        ModelInstance::new(self.stage.models.load(&self.models, ModelSource::Builtin(model)))
    }
}

fn unused_name(world: &mut World, name: String) -> Name {
    let used = HashSet::<&str>::from_iter(world.query_mut::<&Name>().into_iter().map(|it| &*it.0));
    let numbered = (2..).map(|number| format!("{name} {number}"));
    let mut names = std::iter::once(name.clone()).chain(numbered);
    Name(names.find(|name| !used.contains(name.as_str())).unwrap_or_default())
}

fn fit(model: &Model) -> Transform {
    let bounds = model.bounds(&model.rest_pose());
    let side = bounds.size().max_element();
    let scale = if PLAUSIBLE.contains(&side) || !side.is_normal() { 1.0 } else { FITTED / side };
    let feet = bounds.center() - Vec3::Y * bounds.size().y / 2.0;
    Transform { translation: -feet * scale, scale: Vec3::splat(scale), ..Transform::IDENTITY }
}

pub(crate) fn is_fitting(world: &World) -> bool {
    world.query::<&Fitting>().iter().len() > 0
}

pub(super) fn is_fitted(world: &World, entity: Entity) -> bool {
    !world.satisfies::<&Fitting>(entity)
}

/// Stands the models that have arrived on their places, and starts their clips.
pub(super) fn fit_new_models(world: &mut World) {
    let waiting = world.query_mut::<(Entity, &Fitting)>().into_iter();
    let arrived = waiting.filter(|(_, fitting)| fitting.0.is_finished());
    for (entity, fit) in
        Vec::from_iter(arrived.map(|(entity, it)| (entity, it.0.try_get().copied())))
    {
        _ = world.remove_one::<Fitting>(entity);
        let parts =
            world.query_one_mut::<(&mut Transform, &ModelInstance, Option<&Ragdoll>)>(entity);
        let (Some(fit), Ok((place, instance, ragdoll))) = (fit, parts) else { continue };
        *place = Transform::from_matrix(place.matrix() * fit.matrix());
        if ragdoll.is_none() && instance.model.try_get().is_some_and(|it| !it.clips().is_empty()) {
            _ = world.insert_one(entity, Animation::default());
        }
    }
}
