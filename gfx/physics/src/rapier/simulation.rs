//! A world with a fixed step, its characters and its force debugger.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use glam::Vec3;
use rapier3d::prelude::{ColliderBuilder, ColliderHandle, PhysicsWorld, SharedShape};

use super::generator::Load;
use super::{Character, CharacterDesc, CollisionGroups, Forces, record_forces};
use crate::overlay::ForceDebugger;

/// Twice rapier's default, which leaves visible gaps in the joints of a ragdoll that lands.
const SUBSTEPS: usize = 8;
/// Beyond this, a slow machine runs the simulation slowly instead of falling ever further behind.
const MOST_STEPS_AT_ONCE: u32 = 8;

type Generator = Box<dyn FnMut(&mut Forces<'_>) + Send + Sync>;

/// A character in a [`Simulation`]. No id is used twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CharacterId(u64);

/// A rapier world whose fixed step moves characters, runs force generators and feeds a
/// [`ForceDebugger`].
pub struct Simulation {
    /// The world, to add to and to change. Its `integration_parameters.dt` is the step.
    pub world: PhysicsWorld,
    /// Once it is enabled, it holds the forces of the last step.
    pub forces: ForceDebugger,
    /// The collision groups that characters have named.
    pub groups: CollisionGroups,
    characters: BTreeMap<CharacterId, Character>,
    spawned: u64,
    generators: Vec<Generator>,
    loads: Vec<Load>,
    time: f64,
    /// Time given to `advance` and not yet simulated.
    owed: f32,
}

impl Simulation {
    /// An empty world in metres with Y up, which takes 60 steps a second.
    pub fn new() -> Self {
        Self::with_length_unit(1.0)
    }

    /// The same for a world in which a metre is `unit` long: 100 for centimetres.
    pub fn with_length_unit(unit: f32) -> Self {
        let mut world = PhysicsWorld::new();
        world.gravity *= unit;
        world.integration_parameters.length_unit = unit;
        world.integration_parameters.num_solver_iterations = SUBSTEPS;
        world.into()
    }

    /// Adds an endless floor.
    pub fn add_ground(&mut self, height: f32) -> ColliderHandle {
        let ground = ColliderBuilder::new(SharedShape::halfspace(Vec3::Y));
        self.world.insert_collider(ground.translation(Vec3::Y * height).friction(0.8), None)
    }

    /// Runs `generator` before each step. Its forces are applied, and recorded under their labels.
    pub fn add_generator(
        &mut self,
        generator: impl FnMut(&mut Forces<'_>) + Send + Sync + 'static,
    ) {
        self.generators.push(Box::new(generator));
    }

    /// Adds a character. In force reports its bodies have their bones' names, and from the second
    /// character on its number too.
    pub fn spawn(&mut self, desc: CharacterDesc) -> CharacterId {
        let character = Character::new(desc, &mut self.world, &mut self.groups);
        self.spawned += 1;
        let number = if self.spawned > 1 { format!(" #{}", self.spawned) } else { String::new() };
        for (body, collider) in character.bodies().zip(character.colliders()) {
            self.forces
                .set_name(body.into(), character.model().node_label(collider.node) + &number);
        }
        self.characters.insert(CharacterId(self.spawned), character);
        CharacterId(self.spawned)
    }

    /// Removes a character, if it is still there.
    pub fn despawn(&mut self, id: CharacterId) {
        if let Some(character) = self.characters.remove(&id) {
            character.bodies().for_each(|body| self.forces.forget(body.into()));
            character.remove(&mut self.world);
        }
    }

    /// Does [`Character::set_ragdoll`], if the character is still there.
    pub fn set_ragdoll(&mut self, id: CharacterId, ragdoll: bool) {
        if let Some(character) = self.characters.get_mut(&id) {
            character.set_ragdoll(&mut self.world, ragdoll);
        }
    }

    /// One character.
    pub fn character(&self, id: CharacterId) -> Option<&Character> {
        self.characters.get(&id)
    }

    /// One character, to place or to give another clip.
    pub fn character_mut(&mut self, id: CharacterId) -> Option<&mut Character> {
        self.characters.get_mut(&id)
    }

    /// The seconds simulated so far.
    pub fn time(&self) -> f64 {
        self.time
    }

    /// Takes the steps that are due after `elapsed`, at most eight, and says how many.
    pub fn advance(&mut self, elapsed: Duration) -> u32 {
        let step = self.world.integration_parameters.dt;
        self.owed += elapsed.as_secs_f32();
        // The margin keeps rounding from turning one step a frame into none and then two.
        let due = (self.owed / step + 1e-3) as u32;
        self.owed = (self.owed - due as f32 * step).max(0.0);
        let steps = due.min(MOST_STEPS_AT_ONCE);
        (0..steps).for_each(|_| self.step());
        steps
    }

    /// Takes one step.
    pub fn step(&mut self) {
        let Self { world, loads, characters, .. } = self;
        characters.values_mut().for_each(|it| it.before_step(world));
        loads.clear();
        let mut forces = Forces { world, time: self.time, loads };
        self.generators.iter_mut().for_each(|generator| generator(&mut forces));

        let saved: Vec<_> = loads.iter().filter_map(|it| it.apply(&mut world.bodies)).collect();
        world.step();
        saved.into_iter().rev().for_each(|it| it.restore(&mut world.bodies));
        characters.values_mut().for_each(|it| it.after_step(world));
        self.time += f64::from(world.integration_parameters.dt);

        let mut step = self.forces.step();
        if step.is_enabled() {
            record_forces(world, &mut step);
            loads.iter().for_each(|load| load.record(&world.bodies, &mut step));
        }
    }
}

impl From<PhysicsWorld> for Simulation {
    fn from(world: PhysicsWorld) -> Self {
        Self {
            world,
            forces: ForceDebugger::new(),
            groups: CollisionGroups::default(),
            characters: BTreeMap::new(),
            spawned: 0,
            generators: Vec::new(),
            loads: Vec::new(),
            time: 0.0,
            owed: 0.0,
        }
    }
}

impl Default for Simulation {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Simulation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Simulation")
            .field("time", &self.time)
            .field("bodies", &self.world.bodies.len())
            .field("characters", &self.characters.len())
            .finish_non_exhaustive()
    }
}
