//! Cameras. Matrices map to Vulkan's clip space: y points down, and depth runs from 0 to 1.

use glam::camera::rh::{proj::vulkan, view};
use glam::{Mat4, Quat, Vec2, Vec3};

/// Which end of the depth range is near.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DepthOrder {
    /// Near is 0. The depth buffer is cleared to 1.
    Normal,
    /// Near is 1. The depth buffer is cleared to 0.
    Reversed,
}

/// Where a picture is taken from, and through what lens.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Camera {
    /// From the world to the camera's space.
    pub view: Mat4,
    /// From the camera's space to clip space.
    pub projection: Mat4,
    /// The order that `projection` gives.
    pub depth_order: DepthOrder,
}

impl Camera {
    /// A camera from your own matrices.
    pub const fn new(view: Mat4, projection: Mat4, depth_order: DepthOrder) -> Self {
        Self { view, projection, depth_order }
    }

    /// From the world to clip space.
    pub fn view_projection(&self) -> Mat4 {
        self.projection * self.view
    }

    /// The camera's place in the world.
    pub fn position(&self) -> Vec3 {
        self.view.inverse().w_axis.truncate()
    }

    /// The pixel at which `point` shows in a viewport of `size`, counted from its top left corner.
    /// `None` behind the camera.
    pub fn project(&self, point: Vec3, size: Vec2) -> Option<Vec2> {
        let clip = self.view_projection() * point.extend(1.0);
        (clip.w > 0.0).then(|| (Vec2::new(clip.x, clip.y) / clip.w + 1.0) * 0.5 * size)
    }
}

/// A camera that circles a point, in a right-handed world with Y up.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Orbit {
    /// The point it looks at.
    pub target: Vec3,
    /// How far it is from the target.
    pub distance: f32,
    /// Radians about Y. At 0 the camera is on the target's +Z side.
    pub yaw: f32,
    /// Radians above the horizon.
    pub pitch: f32,
    /// The vertical field of view, in radians.
    pub field_of_view: f32,
}

impl Orbit {
    /// Looks at `target` from a little above and to the right.
    pub const fn new(target: Vec3, distance: f32) -> Self {
        Self { target, distance, yaw: 0.5, pitch: 0.35, field_of_view: 0.7 }
    }

    /// Stands back far enough to see the whole of a sphere.
    pub fn framing(center: Vec3, radius: f32) -> Self {
        let unit = Self::new(center, 1.0);
        let radius = if radius.is_normal() { radius.abs() } else { 1.0 };
        Self { distance: radius / (unit.field_of_view / 2.0).sin(), ..unit }
    }

    /// The same orbit at other angles.
    #[must_use]
    pub const fn with_angles(self, yaw: f32, pitch: f32) -> Self {
        Self { yaw, pitch, ..self }
    }

    /// Turns by a drag, given as a fraction of the viewport's height. Stops at the poles.
    pub fn turn(&mut self, drag: Vec2) {
        use std::f32::consts::{FRAC_PI_2, PI};
        self.yaw -= drag.x * PI;
        self.pitch = (self.pitch + drag.y * PI).clamp(-FRAC_PI_2, FRAC_PI_2);
    }

    /// Moves the target so that it follows a drag, given as a fraction of the viewport's height.
    pub fn pan(&mut self, drag: Vec2) {
        let height = 2.0 * self.distance * (self.field_of_view / 2.0).tan();
        self.target += self.rotation() * Vec3::new(-drag.x, drag.y, 0.0) * height;
    }

    /// Comes closer by a number of wheel steps.
    pub fn zoom(&mut self, steps: f32) {
        self.distance = (self.distance * 0.88f32.powf(steps)).clamp(1e-6, 1e9);
    }

    /// The camera for a viewport of this width over height. Its depth is reversed, with no far
    /// plane, and its near plane is at a hundredth of the distance.
    pub fn camera(&self, aspect: f32) -> Camera {
        let rotation = self.rotation();
        let eye = self.target + rotation * Vec3::Z * self.distance;
        Camera::new(
            view::look_to_mat4(eye, rotation * Vec3::NEG_Z, rotation * Vec3::Y),
            vulkan::perspective_infinite_reverse(self.field_of_view, aspect, self.distance / 100.0),
            DepthOrder::Reversed,
        )
    }

    fn rotation(&self) -> Quat {
        Quat::from_rotation_y(self.yaw) * Quat::from_rotation_x(-self.pitch)
    }
}

/// A camera over a flat world with Y up.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Camera2d {
    /// The point in the middle of the viewport.
    pub center: Vec2,
    /// Pixels for each unit of the world.
    pub zoom: f32,
    /// Radians by which the camera is turned anticlockwise.
    pub rotation: f32,
}

impl Camera2d {
    /// An upright camera.
    pub const fn new(center: Vec2, zoom: f32) -> Self {
        Self { center, zoom, rotation: 0.0 }
    }

    /// From the world to clip space, for a viewport of `size` pixels.
    pub fn view_projection(&self, size: Vec2) -> Mat4 {
        Mat4::from_scale((Vec2::new(2.0, -2.0) * self.zoom / size).extend(1.0))
            * Mat4::from_rotation_z(-self.rotation)
            * Mat4::from_translation(-self.center.extend(0.0))
    }
}

/// One pixel for each unit, with the origin in the middle.
impl Default for Camera2d {
    fn default() -> Self {
        Self::new(Vec2::ZERO, 1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIZE: Vec2 = Vec2::new(400.0, 200.0);

    #[test]
    fn an_orbit_is_upright_and_a_pan_follows_the_pointer() {
        let mut orbit = Orbit::new(Vec3::new(1.0, 2.0, 3.0), 5.0).with_angles(0.0, 0.4);
        let target = orbit.target;
        let camera = orbit.camera(2.0);
        assert!(camera.project(target, SIZE).unwrap().abs_diff_eq(SIZE / 2.0, 0.01));
        let corner = camera.project(target + Vec3::new(1.0, 1.0, 0.0), SIZE).unwrap();
        assert!(corner.x > 200.0 && corner.y < 100.0 && camera.position().y > target.y);
        assert_eq!(camera.project(target + Vec3::Z * 20.0, SIZE), None);

        orbit.pan(Vec2::new(0.25, 0.1));
        let moved = orbit.camera(2.0).project(target, SIZE).unwrap();
        assert!(moved.abs_diff_eq(Vec2::new(250.0, 120.0), 0.01), "{moved}");
        orbit.turn(Vec2::new(0.0, 9.0));
        assert!(orbit.camera(2.0).view_projection().is_finite());
    }
}
