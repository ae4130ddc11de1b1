//! Colliders and constraints.

use std::f32::consts::{PI, TAU};

use glam::{Affine3A, Quat, Vec3};
use kelson_gfx_core::Color;
use kelson_gfx_core::rig::{Collider, ColliderShape};
use kelson_gfx_debug::{Depth, Drawer};

/// What moves a body.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Motion {
    /// Nothing. Drawn in grey.
    Fixed,
    /// An animation or the game. Drawn in green.
    Kinematic,
    /// The simulation. Drawn in red.
    Dynamic,
}

/// A joint between two bodies. In both of its frames, X is the main axis and Y is an angle of zero.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Constraint {
    /// What it allows.
    pub kind: ConstraintKind,
    /// Where each body holds it, in the world. They coincide in a sound hinge or ball joint.
    pub anchors: [Vec3; 2],
    /// How each body holds it, in the world.
    pub frames: [Quat; 2],
}

impl Constraint {
    /// A constraint that each of its two bodies holds at an anchor and in a frame.
    pub fn new(kind: ConstraintKind, anchors: [Vec3; 2], frames: [Quat; 2]) -> Self {
        Self { kind, anchors, frames }
    }
}

/// What a [`Constraint`] allows. Angles are in radians, of the second frame against the first.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum ConstraintKind {
    /// Turning about X.
    Hinge {
        /// The least and the greatest angle.
        limits: Option<[f32; 2]>,
    },
    /// Turning in any way.
    Ball {
        /// The greatest angle between the two X axes.
        swing: Option<f32>,
        /// The least and the greatest angle about X, about Y and about Z.
        limits: [Option<[f32; 2]>; 3],
    },
    /// Anything else. Only its anchors are drawn.
    Other,
}

/// Draws colliders in the colour of their [`Motion`], and constraints.
///
/// A constraint is a blue line between its anchors, so that a failing one shows as a long line. A
/// hinge's axis, a ball joint's pivot and their limits are magenta, and the present angle is white.
///
/// ```
/// use kelson_gfx::debug::Drawer;
/// use kelson_gfx::glam::{Quat, Vec3};
/// use kelson_gfx::overlay::{Constraint, ConstraintKind, PhysicsOverlay};
///
/// let hinge = ConstraintKind::Hinge { limits: Some([0.0, 2.4]) };
/// let knee = Constraint::new(hinge, [Vec3::Y * 0.5; 2], [Quat::IDENTITY; 2]);
/// PhysicsOverlay::new().constraint(&Drawer::new(), &knee);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct PhysicsOverlay {
    colliders: bool,
    constraints: bool,
    pub(crate) marker: f32,
}

impl Default for PhysicsOverlay {
    fn default() -> Self {
        Self { colliders: true, constraints: true, marker: 0.08 }
    }
}

impl PhysicsOverlay {
    /// Shows everything, for bodies of human size in metres.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether to show colliders.
    pub fn colliders(self, colliders: bool) -> Self {
        Self { colliders, ..self }
    }

    /// Whether to show constraints.
    pub fn constraints(self, constraints: bool) -> Self {
        Self { constraints, ..self }
    }

    /// The length of axes and the radius of limits, in world units: 0.08 by default.
    pub fn marker_size(self, marker: f32) -> Self {
        Self { marker, ..self }
    }

    /// Draws one collider.
    pub fn collider(&self, debug: &Drawer, collider: &Collider, motion: Motion) {
        let Collider { shape, position: center, rotation } = *collider;
        let Some(debug) = self.drawer(debug, motion) else { return };
        let up = rotation * Vec3::Y;
        match shape {
            ColliderShape::Box { half_extents } => drop(debug.obb(center, rotation, half_extents)),
            ColliderShape::Sphere { radius } => drop(debug.sphere(center, radius)),
            ColliderShape::Capsule { radius, half_height } => {
                // In its own space, so that the outline shows how it is turned about its axis.
                debug.transformed(Affine3A::from_rotation_translation(rotation, center), |debug| {
                    debug.capsule(Vec3::Y * -half_height, Vec3::Y * half_height, radius);
                });
            }
            ColliderShape::Cylinder { radius, half_height } => {
                debug.cylinder(center - up * half_height, center + up * half_height, radius);
            }
            ColliderShape::Cone { radius, half_height } => {
                debug.cone(center - up * half_height, center + up * half_height, radius);
            }
        }
    }

    /// A drawer in the style of such a collider, for shapes that [`ColliderShape`] lacks. `None`
    /// if colliders are hidden.
    pub(crate) fn drawer(&self, debug: &Drawer, motion: Motion) -> Option<Drawer> {
        let (color, depth) = match motion {
            Motion::Fixed => (Color::GRAY, Depth::Tested),
            Motion::Kinematic => (Color::GREEN, Depth::OnTop),
            Motion::Dynamic => (Color::RED, Depth::OnTop),
        };
        (self.colliders && debug.is_on()).then(|| debug.with_color(color).with_depth(depth))
    }

    /// Draws one constraint.
    pub fn constraint(&self, debug: &Drawer, constraint: &Constraint) {
        if !self.constraints || !debug.is_on() {
            return;
        }
        let Constraint { kind, anchors: [pivot, other], frames: [first, second] } = *constraint;
        let marks = debug.with_color(Color::MAGENTA);
        let reach = self.marker;
        let axis = first * Vec3::X;
        let range = |about: Vec3, zero: Vec3, [min, max]: [f32; 2], radius: f32| {
            let about = first * about;
            let zero = first * zero * radius;
            let at = |angle| Quat::from_axis_angle(about, angle) * zero;
            if (0.0..TAU).contains(&(max - min)) {
                marks.arc(pivot, about, at(min), max - min);
                marks.polyline(&[pivot + at(min), pivot, pivot + at(max)]);
            }
        };
        match kind {
            ConstraintKind::Hinge { limits } => {
                marks.line(pivot - axis * reach, pivot + axis * reach).width(2.5);
                if let Some(limits) = limits {
                    range(Vec3::X, Vec3::Y, limits, reach);
                    debug.ray(pivot, second * Vec3::Y * reach).color(Color::WHITE);
                }
            }
            ConstraintKind::Ball { swing, limits: [x, y, z] } => {
                marks.sphere(pivot, reach * 0.25);
                if let Some(swing) = swing.filter(|it| (0.0..PI).contains(it)) {
                    let (sin, cos) = swing.sin_cos();
                    marks.cone(pivot + axis * (reach * cos), pivot, reach * sin);
                }
                x.into_iter().for_each(|limits| range(Vec3::X, Vec3::Y, limits, reach * 0.5));
                y.into_iter().for_each(|limits| range(Vec3::Y, Vec3::X, limits, reach));
                z.into_iter().for_each(|limits| range(Vec3::Z, Vec3::X, limits, reach));
                if swing.is_some() || y.or(z).is_some() {
                    debug.ray(pivot, second * Vec3::X * reach).color(Color::WHITE);
                }
            }
            ConstraintKind::Other => {}
        }
        debug.line(pivot, other).color(Color::BLUE).width(4.0);
    }
}
