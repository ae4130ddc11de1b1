//! One picture's camera, light and images, as renderers see them.

use std::fmt;
use std::time::Duration;

use bytemuck::{Pod, Zeroable};
use glam::camera::rh::{proj::vulkan, view::look_to_mat4};
use glam::{Mat4, UVec2, Vec2, Vec3, Vec4};
use hecs::World;
use kelson_gfx_core::{Camera, DepthOrder};
use kelson_gfx_models::Bounds;
use kelson_rhi::{Binding, Image, Sampler};

use super::light::Lighting;
use super::{Phase, within};

pub(super) const SHADOW_SIDE: u32 = 2048;

#[derive(Clone)]
pub(super) struct Images {
    pub(super) depth: Image,
    pub(super) shadow: Image,
    pub(super) nearest: Sampler,
    pub(super) compare: Sampler,
}

/// What a [`Renderer`](super::Renderer) is given for one picture.
pub struct View<'a> {
    /// The entities.
    pub world: &'a World,
    /// The camera, with reversed depth whatever the caller's had.
    pub camera: Camera,
    pub(super) images: Images,
    uniforms: Uniforms,
    /// The planes of the camera and of the sun, facing inwards.
    frusta: [[Vec4; 6]; 2],
}

/// The block of `scene/view.glsl`.
#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Uniforms {
    to_clip: Mat4,
    clip_to_camera: Mat4,
    camera_to_world: Mat4,
    to_shadow: Mat4,
    to_sun: Vec3,
    shadow_texel: f32,
    sunlight: Vec3,
    haze: f32,
    zenith: Vec3,
    glow: f32,
    horizon: Vec3,
    time: f32,
    ground: Vec3,
    exposure: f32,
    size: Vec2,
    padding: Vec2,
}

impl<'a> View<'a> {
    pub(super) fn new(
        world: &'a World,
        camera: &Camera,
        images: Images,
        time: Duration,
        exposure: f32,
    ) -> Self {
        let camera = reversed(camera);
        let light = Lighting::of(world);
        let has_shadows = light.shadow_distance > 1e-3 && light.sunlight != Vec3::ZERO;
        let (to_shadow, shadow_texel) = match has_shadows {
            true => fit_shadows(&camera, light.to_sun, light.shadow_distance),
            false => (Mat4::IDENTITY, 0.0),
        };
        let uniforms = Uniforms {
            to_clip: camera.view_projection(),
            clip_to_camera: camera.projection.inverse(),
            camera_to_world: camera.view.inverse(),
            to_shadow,
            to_sun: light.to_sun,
            shadow_texel,
            sunlight: light.sunlight,
            haze: light.haze,
            zenith: light.zenith,
            glow: f32::from(light.has_sky),
            horizon: light.horizon,
            time: time.as_secs_f32(),
            ground: light.ground,
            exposure: within(exposure, 0.0, 1e6),
            size: UVec2::from(images.depth.size()).as_vec2(),
            padding: Vec2::ZERO,
        };
        Self { world, camera, images, frusta: [uniforms.to_clip, to_shadow].map(planes), uniforms }
    }

    /// The picture's width and height.
    pub fn size(&self) -> [u32; 2] {
        self.images.depth.size()
    }

    /// The camera, the sun and the sky, for binding 0 of set 0 in a shader that includes
    /// `scene/view.glsl`.
    pub fn uniforms(&self) -> Binding<'_> {
        Binding::value(&self.uniforms)
    }

    /// The depth of the opaque phase, for a `sampler2D` in the phases after it.
    pub fn depth(&self) -> Binding<'_> {
        Binding::texture(&self.images.depth, &self.images.nearest)
    }

    /// The depth of the shadow phase, for a `sampler2DShadow` in the phases after it.
    pub(crate) fn shadow_map(&self) -> Binding<'_> {
        Binding::texture(&self.images.shadow, &self.images.compare)
    }

    /// Whether any of a box in the world may show in this phase.
    pub fn sees(&self, phase: Phase, bounds: Bounds) -> bool {
        let planes = match phase {
            Phase::Shadow if !self.has_shadows() => return false,
            Phase::Shadow => &self.frusta[1],
            _ => &self.frusta[0],
        };
        let center = bounds.center().extend(1.0);
        let half = bounds.size() / 2.0;
        let reaches = |plane: &Vec4| plane.dot(center) + plane.truncate().abs().dot(half) >= 0.0;
        !bounds.is_empty() && planes.iter().all(reaches)
    }

    /// A number that stays the same while the camera, the light and the size do, for a renderer
    /// that can reuse work from the last picture.
    pub(crate) fn fingerprint(&self) -> u64 {
        use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
        let timeless = Uniforms { time: 0.0, ..self.uniforms };
        BuildHasherDefault::<DefaultHasher>::new().hash_one(bytemuck::bytes_of(&timeless))
    }

    /// The camera of the shadow phase.
    pub(super) fn sun_camera(&self) -> Camera {
        Camera::new(Mat4::IDENTITY, self.uniforms.to_shadow, DepthOrder::Reversed)
    }

    pub(super) fn has_shadows(&self) -> bool {
        self.uniforms.shadow_texel > 0.0
    }

    pub(super) fn exposure(&self) -> f32 {
        self.uniforms.exposure
    }
}

impl fmt::Debug for View<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("View").field("camera", &self.camera).field("size", &self.size()).finish()
    }
}

fn reversed(camera: &Camera) -> Camera {
    let flip = Mat4::from_cols(Vec4::X, Vec4::Y, Vec4::NEG_Z, Vec4::Z + Vec4::W);
    match camera.depth_order {
        DepthOrder::Reversed => *camera,
        DepthOrder::Normal => {
            Camera::new(camera.view, flip * camera.projection, DepthOrder::Reversed)
        }
    }
}

/// The sun's view of a ball in front of the camera, and the side of one texel. It moves by whole
/// texels, so that shadows do not crawl.
fn fit_shadows(camera: &Camera, to_sun: Vec3, distance: f32) -> (Mat4, f32) {
    let radius = distance * 0.6;
    let texel = 2.0 * radius / SHADOW_SIDE as f32;
    let ahead = camera.view.inverse().transform_point3(Vec3::NEG_Z * (distance - radius));
    let rotation = look_to_mat4(Vec3::ZERO, -to_sun, to_sun.any_orthonormal_vector());
    let center = (rotation.transform_point3(ahead) / texel).round() * texel;
    // The far plane comes first, to reverse depth. Casters may stand well outside the ball.
    let lens = vulkan::orthographic(-radius, radius, -radius, radius, 2.0 * radius, -4.0 * radius);
    (lens * Mat4::from_translation(-center) * rotation, texel)
}

fn planes(to_clip: Mat4) -> [Vec4; 6] {
    let [x, y, z, w] = [0, 1, 2, 3].map(|row| to_clip.row(row));
    [w + x, w - x, w + y, w - y, z, w - z]
}
