//! The sun and the sky.

use std::f32::consts::PI;

use glam::Vec3;
use hecs::World;
use kelson_gfx_core::setters;

use super::{WorldTransform, finite, within};

/// A light that is infinitely far away. A scene uses one; without any, it has ambient light alone.
///
/// ```
/// # use kelson_gfx::{glam::Vec3, scene::{Sky, Sun, World}};
/// # let mut world = World::new();
/// let evening = Sun::default().with_direction(Vec3::new(-1.0, 0.1, 0.0));
/// world.spawn((evening, Sky::default()));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sun {
    /// Where it is in the sky, in the entity's space. The length does not matter.
    pub direction: Vec3,
    /// Its colour above the air. A [`Sky`] reddens it as it sets.
    pub color: Vec3,
    /// Multiplies the colour. At π, a white surface that faces it gives light of 1.
    pub intensity: f32,
    /// How far from the camera shadows reach. Less is sharper, and 0 turns them off.
    pub shadow_distance: f32,
}

setters!(Sun {
    with_direction(direction: Vec3),
    with_color(color: Vec3),
    with_intensity(intensity: f32),
    with_shadow_distance(shadow_distance: f32),
});

impl Default for Sun {
    fn default() -> Self {
        let direction = Vec3::new(-0.6, 0.6, 0.5);
        Self { direction, color: Vec3::ONE, intensity: 3.6, shadow_distance: 40.0 }
    }
}

/// The air: a background, ambient light and haze. Its colours are those of the day, and fade as
/// the [`Sun`] sets. A scene uses one; without any, it has a plain grey background.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sky {
    /// The light from straight above.
    pub zenith: Vec3,
    /// The light from the horizon.
    pub horizon: Vec3,
    /// The colour of the land, which shows below the horizon and lights things from beneath.
    pub ground: Vec3,
    /// The distance over which haze takes 63% of a thing's light.
    pub visibility: f32,
}

setters!(Sky {
    with_zenith(zenith: Vec3),
    with_horizon(horizon: Vec3),
    with_ground(ground: Vec3),
    with_visibility(visibility: f32),
});

impl Default for Sky {
    fn default() -> Self {
        Self {
            zenith: Vec3::new(0.035, 0.115, 0.40),
            horizon: Vec3::new(0.38, 0.48, 0.62),
            ground: Vec3::new(0.14, 0.15, 0.10),
            visibility: 5000.0,
        }
    }
}

/// What the sun and the sky of a world come to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Lighting {
    pub(super) to_sun: Vec3,
    pub(super) sunlight: Vec3,
    pub(super) shadow_distance: f32,
    pub(super) zenith: Vec3,
    pub(super) horizon: Vec3,
    pub(super) ground: Vec3,
    pub(super) haze: f32,
    pub(super) has_sky: bool,
}

impl Lighting {
    /// The optical depth of the air straight up, for red, green and blue.
    const AIR: Vec3 = Vec3::new(0.035, 0.085, 0.19);

    pub(super) fn of(world: &World) -> Self {
        let color = |color| finite(color).clamp(Vec3::ZERO, Vec3::splat(1e3));
        let mut suns = world.query::<(&Sun, &WorldTransform)>();
        let (to_sun, sunlight, shadow_distance) = match suns.iter().next() {
            Some((sun, place)) => (
                place.0.transform_vector3(sun.direction).normalize_or(Vec3::Y),
                color(sun.color * sun.intensity),
                within(sun.shadow_distance, 0.0, 1e6),
            ),
            None => (Vec3::Y, Vec3::ZERO, 0.0),
        };
        let (zenith, horizon, ground) = (Vec3::splat(0.3), Vec3::splat(0.2), Vec3::splat(0.1));
        let haze = 0.0;
        let has_sky = false;
        let bare =
            Self { to_sun, sunlight, shadow_distance, zenith, horizon, ground, haze, has_sky };
        let Some(sky) = world.query::<&Sky>().iter().next().copied() else { return bare };

        let air_masses = 1.0 / (to_sun.y.max(0.0) + 0.06);
        let through = (-Self::AIR * air_masses).exp();
        let sunlight = sunlight * through * within(1.0 + to_sun.y * 20.0, 0.0, 1.0);
        let day = within((to_sun.y + 0.2) / 0.5, 0.1, 1.0).powi(2);
        let zenith = color(sky.zenith) * day;
        let horizon = color(sky.horizon) * day * through.lerp(Vec3::ONE, 0.6);
        let lit = sunlight * to_sun.y.max(0.0) / PI + zenith.lerp(horizon, 0.4);
        let haze = if sky.visibility > 1e-3 { sky.visibility.recip() } else { 0.0 };
        let ground = color(sky.ground) * lit;
        Self { sunlight, zenith, horizon, ground, haze, has_sky: true, ..bare }
    }
}
