//! What a pass looks through: the camera, or a cascade of the sun's shadow map.

use bytemuck::NoUninit;
use kelson_gfx::Camera;
use kelson_gfx::glam::camera::rh::view::look_to_mat4;
use kelson_gfx::glam::{Mat4, UVec2, Vec2, Vec3, vec3};

use super::targets::CASCADES;

/// As in `view.glsl`.
#[derive(Clone, Copy, NoUninit)]
#[repr(C)]
pub(super) struct View {
    pub(super) to_clip: Mat4,
    from_clip: Mat4,
    eye: Vec3,
    pixel_base: f32,
    to_sun: Vec3,
    pixel_growth: f32,
    size: Vec2,
    culls: u32,
    padding: u32,
}

impl View {
    pub(super) fn of_camera(camera: &Camera, size: [u32; 2], culls: bool) -> Self {
        let size = UVec2::from(size).as_vec2();
        Self {
            to_clip: camera.view_projection(),
            from_clip: camera.view.inverse() * camera.projection.inverse(),
            eye: camera.position(),
            pixel_base: 0.0,
            to_sun: vec3(-0.8, 0.34, 0.52).normalize(),
            pixel_growth: 2.0 / (camera.projection.y_axis.y.abs() * size.y),
            size,
            culls: culls.into(),
            padding: 0,
        }
    }

    /// Squares around the eye as the sun sees it, and a last one around the whole scene. Each is as
    /// deep as the scene, whose shadows are within `radius` of the origin.
    pub(super) fn cascades(&self, radius: f32, side: u32) -> [Self; CASCADES] {
        let rotation = look_to_mat4(Vec3::ZERO, -self.to_sun, Vec3::Y);
        let squares = [(self.eye, 0.12 * radius), (self.eye, 0.36 * radius), (Vec3::ZERO, radius)];
        squares.map(|(center, reach)| {
            let texel = 2.0 * reach / side as f32;
            // Moving by whole texels keeps the edges of shadows still.
            let center = (rotation.transform_point3(center).truncate() / texel).round() * texel;
            let to_clip = Mat4::from_scale(vec3(reach, reach, 2.0 * radius).recip())
                * Mat4::from_translation((-center).extend(radius))
                * rotation;
            Self { to_clip, pixel_base: texel, pixel_growth: 0.0, ..*self }
        })
    }
}
