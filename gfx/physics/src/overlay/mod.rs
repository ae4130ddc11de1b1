//! Skeletons, colliders, constraints and forces, drawn with a [`Drawer`](kelson_gfx_debug::Drawer).
//!
//! Everything here takes plain data, so it serves any physics engine and any animation system.
//!
//! ```
//! use kelson_gfx::debug::Drawer;
//! use kelson_gfx::glam::{Quat, Vec3};
//! use kelson_gfx::overlay::{Collider, ColliderShape, Motion, PhysicsOverlay};
//!
//! let capsule = ColliderShape::Capsule { radius: 0.05, half_height: 0.15 };
//! let shin = Collider::new(capsule, Vec3::new(0.1, 0.3, 0.0), Quat::IDENTITY);
//! PhysicsOverlay::new().collider(&Drawer::new(), &shin, Motion::Dynamic);
//! ```

mod forces;
mod physics;
mod skeleton;
#[cfg(test)]
pub(crate) mod tests;

pub use forces::{
    BodyForces, BodyId, BodyReport, Force, ForceDebugger, ForceOverlay, ForceReport, ForceStep,
    ForceView,
};
pub use kelson_gfx_core::rig::{Collider, ColliderShape, Joint};
pub use physics::{Constraint, ConstraintKind, Motion, PhysicsOverlay};
pub use skeleton::SkeletonOverlay;
