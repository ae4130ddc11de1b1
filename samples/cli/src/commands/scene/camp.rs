//! A fire, and three spheres that show materials.

use std::f32::consts::TAU;

use kelson_gfx::glam::{Quat, Vec3, Vec4};
use kelson_gfx::scene::{Emitter, ModelInstance, Name, Parent, Transform, World, shapes};

pub(super) const FIRE: Vec3 = Vec3::new(0.9, 0.0, -0.4);
/// The radius of the path around it.
pub(super) const RING: f32 = 2.9;
const BREEZE: Vec3 = Vec3::new(0.7, 0.0, -0.2);

pub(super) fn spawn(world: &mut World) {
    let cube = ModelInstance::from(shapes::cube());
    let sphere = ModelInstance::from(shapes::sphere());
    let painted = |shape: &ModelInstance, color: [f32; 3]| {
        shape.clone().with_tint(Vec3::from(color).extend(1.0))
    };
    let block = |translation, scale: [f32; 3], rotation| Transform {
        translation,
        rotation,
        scale: scale.into(),
    };

    let fire =
        world.spawn((Name::new("fire"), Transform { translation: FIRE, ..Transform::IDENTITY }));
    for index in 0..11 {
        let rotation = Quat::from_rotation_y(index as f32 * TAU / 11.0);
        let size = 0.26 + 0.05 * (index as f32 * 2.4).sin();
        let stone =
            block(rotation * Vec3::new(0.62, 0.03, 0.0), [size, size * 0.75, size * 1.3], rotation);
        world.spawn((Parent(fire), stone, painted(&sphere, [0.2, 0.19, 0.18])));
        if index % 2 == 0 {
            let log = block(
                rotation * Vec3::new(0.22, 0.2, 0.0),
                [0.08, 0.62, 0.08],
                rotation * Quat::from_rotation_z(0.7),
            );
            world.spawn((Parent(fire), log, painted(&cube, [0.05, 0.025, 0.015])));
        }
    }
    for (name, height, emitter) in emitters() {
        let place = Transform { translation: Vec3::Y * height, ..Transform::IDENTITY };
        world.spawn((Name::new(name), Parent(fire), place, emitter));
    }

    let finishes = [
        ([1.0, 0.71, 0.29], 1.0, 0.25),
        ([0.9, 0.92, 0.95], 1.0, 0.06),
        ([0.5, 0.02, 0.02], 0.0, 0.25),
    ];
    for (index, (color, metallic, roughness)) in finishes.into_iter().enumerate() {
        let foot = FIRE + Quat::from_rotation_y(0.42 + 0.27 * index as f32) * Vec3::X * 4.6;
        let rotation = Quat::from_rotation_y(0.5 + 0.3 * index as f32);
        world.spawn((
            block(foot + Vec3::Y * 0.4, [0.5, 0.8, 0.5], rotation),
            painted(&cube, [0.36, 0.34, 0.3]),
        ));
        let ball = painted(&sphere, color).with_metallic(metallic).with_roughness(roughness);
        world.spawn((block(foot + Vec3::Y * 1.13, [0.7; 3], rotation), ball));
    }
}

fn emitters() -> [(&'static str, f32, Emitter); 3] {
    let colors = |colors: [[f32; 4]; 3]| colors.map(Vec4::from);
    let rising =
        Emitter::default().with_acceleration(Vec3::Y * 1.6).with_drag(1.2).with_wind(BREEZE);
    let flames = rising
        .with_rate(420.0)
        .with_lifetime([0.45, 0.95])
        .with_radius(0.22)
        .with_velocity(Vec3::Y * 0.7)
        .with_spread(0.2)
        .with_acceleration(Vec3::Y * 2.4)
        .with_wind(BREEZE * 0.4)
        .with_turbulence(1.0)
        .with_colors(colors([[2.2, 0.8, 0.12, 0.1], [2.4, 0.42, 0.04, 0.4], [1.2, 0.1, 0.01, 0.0]]))
        .with_sizes([0.3, 0.2, 0.04])
        .with_glow(0.75)
        .with_stretch(0.1);
    let sparks = rising
        .with_rate(110.0)
        .with_lifetime([1.0, 3.2])
        .with_radius(0.2)
        .with_velocity(Vec3::Y * 1.8)
        .with_spread(1.3)
        .with_turbulence(2.2)
        .with_colors(colors([[9.0, 3.6, 0.6, 1.0], [7.0, 1.5, 0.12, 1.0], [3.0, 0.3, 0.02, 0.0]]))
        .with_sizes([0.022, 0.02, 0.012])
        .with_glow(0.3)
        .with_stretch(0.04);
    let smoke = rising
        .with_rate(14.0)
        .with_lifetime([3.0, 5.0])
        .with_radius(0.15)
        .with_velocity(Vec3::Y * 0.8)
        .with_spread(0.3)
        .with_acceleration(Vec3::Y)
        .with_turbulence(0.3)
        .with_colors(colors([[0.2, 0.18, 0.17, 0.0], [0.4, 0.4, 0.4, 0.1], [0.6, 0.6, 0.6, 0.0]]))
        .with_sizes([0.3, 1.0, 1.9])
        .with_glow(0.0)
        .with_stretch(0.0);
    [("flames", 0.2, flames), ("sparks", 0.4, sparks), ("smoke", 0.7, smoke)]
}
