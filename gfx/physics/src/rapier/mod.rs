//! Characters, ragdolls and the overlays, wired to rapier.
//!
//! ```
//! use std::sync::Arc;
//! use kelson_gfx::physics::{CharacterDesc, Simulation};
//! use kelson_gfx::{debug::Drawer, model::Model, overlay::PhysicsOverlay};
//!
//! let mut simulation = Simulation::new();
//! simulation.add_ground(0.0);
//! let walker = simulation.spawn(CharacterDesc::new(Arc::new(Model::mannequin())));
//! simulation.step();
//!
//! simulation.set_ragdoll(walker, true);
//! simulation.forces.set_enabled(true);
//! simulation.step();
//!
//! PhysicsOverlay::new().world(&Drawer::new(), &simulation.world);
//! println!("{}", simulation.forces.report());
//! let pose_to_draw = simulation.character(walker).unwrap().pose();
//! ```
//!
//! [`Simulation`] only composes the other parts. [`Character`], [`record_forces`] and
//! [`PhysicsOverlay::world`](crate::overlay::PhysicsOverlay::world) work on a world of your own.

mod character;
mod draw;
mod forces;
mod generator;
mod groups;
mod joint_forces;
mod links;
mod simulation;
#[cfg(test)]
mod tests;

pub use character::{Character, CharacterDesc};
pub use draw::WorldView;
pub use forces::record_forces;
pub use generator::Forces;
pub use groups::CollisionGroups;
pub use rapier3d;
pub use simulation::{CharacterId, Simulation};
