//! Joints and the bones between them.

use glam::{Affine3A, Vec2, Vec3};
use kelson_gfx_core::Color;
use kelson_gfx_core::rig::Joint;
use kelson_gfx_core::text::Anchor;
use kelson_gfx_debug::Drawer;

/// Draws an orange sphere at each joint, and a yellow line from it to its parent.
///
/// ```
/// use kelson_gfx::debug::Drawer;
/// use kelson_gfx::glam::{Mat4, Vec3};
/// use kelson_gfx::overlay::{Joint, SkeletonOverlay};
///
/// let hip = Joint::new(0, None, Mat4::from_translation(Vec3::Y)).named("hip");
/// let knee = Joint::new(1, Some(0), Mat4::from_translation(Vec3::Y * 0.5)).named("knee");
/// SkeletonOverlay::new().names(true).draw(&Drawer::new(), &[hip, knee]);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[must_use]
pub struct SkeletonOverlay {
    axes: bool,
    names: bool,
    size: Option<f32>,
}

impl SkeletonOverlay {
    /// Without axes and names.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether to show each joint's X, Y and Z.
    pub fn axes(self, axes: bool) -> Self {
        Self { axes, ..self }
    }

    /// Whether to show each joint's name.
    pub fn names(self, names: bool) -> Self {
        Self { names, ..self }
    }

    /// The size of the model, to which spheres and axes are scaled. By default, the diagonal of
    /// the box around the joints.
    pub fn size(self, size: f32) -> Self {
        Self { size: Some(size), ..self }
    }

    /// Draws a skeleton, which may have any number of roots.
    pub fn draw(&self, debug: &Drawer, joints: &[Joint<'_>]) {
        if !debug.is_on() {
            return;
        }
        let size = self.size.unwrap_or_else(|| extent(joints));
        for joint in joints {
            let position = joint.position();
            if let Some(parent) = joint.parent.and_then(|parent| joints.get(parent)) {
                debug.line(parent.position(), position).color(Color::YELLOW).width(2.0);
            }
            debug.sphere(position, size * 0.007).color(Color::ORANGE).solid(1.0);
            if self.axes {
                let axis = |index| joint.world.col(index).truncate().normalize_or_zero().into();
                let space = Affine3A::from_cols(axis(0), axis(1), axis(2), position.into());
                debug.axes(space, size * 0.04);
            }
            if self.names {
                let label = |text: std::fmt::Arguments<'_>| {
                    debug
                        .text(position, text)
                        .size(12.0)
                        .anchor(Anchor::LEFT)
                        .offset(Vec2::X * 8.0);
                };
                match joint.name {
                    Some(name) => label(format_args!("{name}")),
                    None => label(format_args!("{}", joint.id)),
                }
            }
        }
    }
}

fn extent(joints: &[Joint<'_>]) -> f32 {
    let positions = joints.iter().map(Joint::position).filter(|it| it.is_finite());
    let diagonal = positions.clone().reduce(Vec3::max).zip(positions.reduce(Vec3::min));
    diagonal.map(|(max, min)| max.distance(min)).filter(|it| it.is_normal()).unwrap_or(1.0)
}
