//! What the scene, the tree and the spawner share: the camera, the clock and ways to change the
//! world.

mod models;
pub(crate) mod places;
mod presets;
mod ragdolls;
mod spawn;

use std::time::Duration;

use kelson_gfx::{
    Orbit,
    glam::Vec3,
    rhi,
    runtime::Scheduler,
    scene::{Entity, ModelInstance, Name, World},
};

use crate::{Engine, engine::history::id_of};
use ragdolls::CharacterOwners;
pub(crate) use {
    models::{ModelSource, Models},
    presets::Preset,
    ragdolls::Ragdoll,
    spawn::{Fitting, Thing, is_fitting, is_model},
};

pub(crate) struct Stage {
    pub(crate) orbit: Orbit,
    pub(crate) models: Models,
    owners: CharacterOwners,
    /// How many things were spawned with no place of their own.
    scattered: u32,
}

impl Stage {
    pub(crate) fn new(scheduler: &Scheduler) -> Self {
        Self {
            orbit: home(),
            models: Models::new(scheduler),
            owners: CharacterOwners::default(),
            scattered: 0,
        }
    }
}

/// Where the camera starts.
pub(crate) fn home() -> Orbit {
    Orbit::new(Vec3::Y * 1.3, 7.0).with_angles(0.45, 0.1)
}

/// What the views call an entity.
pub(crate) fn name_of(world: &World, entity: Entity) -> String {
    let name = world.get::<&Name>(entity).ok().filter(|name| !name.0.trim().is_empty());
    let number = || id_of(world, entity).map_or(entity.id().into(), |id| id.0);
    name.map_or_else(|| format!("entity {}", number()), |name| name.0.clone())
}

impl Engine {
    /// The selected entity, if it still exists.
    pub(crate) fn selection(&self) -> Option<Entity> {
        self.selected.filter(|&entity| self.scene.world.contains(entity))
    }

    /// Gives an entity another parent or none, as an edit. False if that cannot be.
    pub(crate) fn reparent(&mut self, entity: Entity, parent: Option<Entity>) -> bool {
        let reparent =
            |engine: &mut Self| places::reparent(&mut engine.scene.world, entity, parent);
        places::parent(&self.scene.world, entity) == parent
            || self.edit_entity("reparent", entity, reparent)
    }

    /// Turns the camera to an entity, near enough to fill the picture.
    pub(crate) fn look_at(&mut self, entity: Entity) {
        let bounds = places::bounds(&self.scene.world, entity);
        let Orbit { yaw, pitch, .. } = self.stage.orbit;
        let radius = bounds.radius() * 1.2;
        let radius = if places::is_solid(&self.scene.world, entity) { radius } else { 2.0 };
        if bounds.center().is_finite() {
            self.stage.orbit = Orbit::framing(bounds.center(), radius).with_angles(yaw, pitch);
        }
    }

    /// Advances the physics and the scene. It runs in every frame, so that edits take effect and
    /// what was deleted is freed even while no time passes.
    pub(crate) fn step_world(&mut self, elapsed: Duration) -> rhi::Result<()> {
        // Before the fitting, whose result a ragdoll can see only after the scene's update.
        ragdolls::step(self, elapsed);
        spawn::fit_new_models(&mut self.scene.world);
        // Planning is a task, which would be all that an idle trace shows.
        if self.streamer.stats().textures > 0 {
            let real = self.ctx.input(|input| input.unstable_dt.max(0.0));
            self.streamer.update(Duration::from_secs_f32(real))?;
        }
        self.scene.update(elapsed)
    }

    /// Whether any entity is still on its way.
    pub(crate) fn world_is_loading(&self) -> bool {
        let world = &self.scene.world;
        self.scene.is_loading()
            || !self.streamer.is_idle()
            || spawn::is_fitting(world)
            || world.query::<&Ragdoll>().with::<&ModelInstance>().iter().any(Ragdoll::is_waiting)
    }
}
