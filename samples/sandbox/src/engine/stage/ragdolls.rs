//! Keeps a character in the simulation for each entity with a [`Ragdoll`].

use std::{collections::HashMap, time::Duration};

use kelson_gfx::{
    glam::{Mat4, Vec3},
    model::{BoneCollider, Model, Pose},
    physics::{CharacterDesc, CharacterId, Simulation},
    runtime::Handle,
    scene::{Entity, ModelInstance, WorldTransform},
};
use log::Level;

use super::{name_of, spawn::is_fitted};
use crate::Engine;

/// Gives the entity's model a body for each bone collider, and drives its [`Pose`].
pub(crate) struct Ragdoll {
    /// Whether the physics moves it, or its clip.
    pub(crate) limp: bool,
    pub(crate) clip: usize,
    /// Fitting them visits each vertex, so a worker does it. The first step starts that.
    colliders: Option<Handle<Vec<BoneCollider>>>,
    live: Option<Live>,
}

/// A copy gets a character of its own.
impl Clone for Ragdoll {
    fn clone(&self) -> Self {
        Self { colliders: self.colliders.clone(), live: None, ..*self }
    }
}

struct Live {
    id: CharacterId,
    /// What the character was last told.
    place: Mat4,
    clip: usize,
}

/// The characters that belong to entities. An application may have others.
pub(super) type CharacterOwners = HashMap<CharacterId, Entity>;

impl Ragdoll {
    pub(crate) fn new(limp: bool) -> Self {
        Self { limp, clip: 0, colliders: None, live: None }
    }

    /// Lets it fall from above its place, as a new limp one does.
    pub(crate) fn drop_again(&mut self) {
        (self.limp, self.live) = (true, None);
    }

    pub(crate) fn bodies(&self) -> usize {
        self.colliders.as_ref().and_then(Handle::try_get).map_or(0, Vec::len)
    }

    pub(super) fn is_waiting(&self) -> bool {
        self.live.is_none() && self.colliders.as_ref().is_none_or(|it| it.error().is_none())
    }

    fn enter(&mut self, physics: &mut Simulation, desc: CharacterDesc, place: Mat4) -> CharacterId {
        let foot = place.w_axis.truncate();
        // Lifted and tipped, or it would only sink to its knees.
        let lifted = Mat4::from_translation(foot + Vec3::Y * 1.2)
            * Mat4::from_axis_angle(Vec3::new(-0.8, 0.0, 0.6), 0.5)
            * Mat4::from_translation(-foot);
        let start = if self.limp { lifted * place } else { place };
        let id = physics.spawn(desc.clip(Some(self.clip), 0.0).placement(start));
        self.live = Some(Live { id, place, clip: self.clip });
        id
    }

    /// Passes on what has been edited.
    fn direct(&mut self, physics: &mut Simulation, place: Mat4) -> Option<()> {
        let live = self.live.as_mut()?;
        let character = physics.character_mut(live.id)?;
        character.set_placement(place);
        if std::mem::replace(&mut live.clip, self.clip) != self.clip {
            character.play(Some(self.clip), 0.0);
        }
        let moved = (place.w_axis - std::mem::replace(&mut live.place, place).w_axis).truncate();
        if character.is_ragdoll() && moved != Vec3::ZERO {
            for body in Vec::from_iter(character.bodies()) {
                let body = physics.world.bodies.get_mut(body)?;
                body.set_translation(body.translation() + moved, true);
            }
        }
        physics.set_ragdoll(live.id, self.limp);
        Some(())
    }
}

pub(super) fn step(engine: &mut Engine, elapsed: Duration) {
    let Engine { scene, physics, stage, .. } = engine;
    let world = &mut scene.world;
    stage.owners.retain(|&id, &mut entity| {
        let mut ragdoll = world.query_one::<&Ragdoll>(entity).with::<&ModelInstance>();
        let stays = ragdoll.get().is_ok_and(|it| it.live.as_ref().is_some_and(|it| it.id == id));
        if !stays {
            physics.despawn(id);
        }
        stays
    });

    let mut unfit = Vec::new();
    type Parts<'a> = (Entity, &'a mut Ragdoll, &'a ModelInstance, &'a WorldTransform);
    for (entity, ragdoll, instance, &WorldTransform(place)) in world.query::<Parts<'_>>().iter() {
        // One that Undo has brought back has lost its character.
        ragdoll.live.take_if(|live| stage.owners.get(&live.id) != Some(&entity));
        let fit = || instance.model.map(|model| colliders(model));
        let colliders = ragdoll.colliders.get_or_insert_with(fit).try_get();
        // The scene reports a model that has failed. Its ragdoll stays, to be saved with it.
        let Some((model, colliders)) = instance.model.try_get().zip(colliders) else { continue };
        if colliders.is_empty() {
            unfit.push(entity);
            continue;
        }
        if ragdoll.live.is_none() && is_fitted(world, entity) {
            let desc = CharacterDesc::new(model.clone()).colliders(colliders.clone());
            stage.owners.insert(ragdoll.enter(physics, desc, sane(place)), entity);
        }
        ragdoll.direct(physics, sane(place));
    }

    physics.advance(elapsed);
    for (&id, &entity) in &stage.owners {
        let Some(character) = physics.character(id) else { continue };
        let mut pose = character.pose().clone();
        if !character.is_ragdoll() {
            // It may have been moved while no step was taken.
            pose.set_root(super::places::place(world, entity));
        }
        _ = world.insert_one(entity, pose);
    }

    for entity in unfit {
        let world = &mut engine.scene.world;
        _ = (world.remove_one::<Ragdoll>(entity), world.remove_one::<Pose>(entity));
        let name = name_of(world, entity);
        let text = format!("{name} cannot be a ragdoll: no bone has a collider or moves a skin.");
        engine.notify(Level::Warn, text);
    }
}

fn colliders(model: &Model) -> Vec<BoneCollider> {
    match model.colliders() {
        [] => model.fit_colliders(),
        authored => authored.to_vec(),
    }
}

/// The solver must not meet infinities, whatever has been typed.
fn sane(place: Mat4) -> Mat4 {
    let is_sane = place.to_cols_array().iter().all(|value| value.abs() <= 1e6);
    if is_sane { place } else { Mat4::IDENTITY }
}
