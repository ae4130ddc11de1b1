//! A meadow among mountains, with thousands of instances of one pine and one tuft of grass.

use std::f32::consts::TAU;
use std::fmt::Write;
use std::sync::Arc;

use anyhow::Result;
use fastrand::Rng;
use kelson_gfx::glam::{Quat, Vec2, Vec3, Vec3Swizzles};
use kelson_gfx::model::Model;
use kelson_gfx::runtime::Source;
use kelson_gfx::scene::{ModelInstance, Name, Parent, Transform, World};

use super::camp::{FIRE, RING};

/// A position and an sRGB colour.
type Corner = (Vec3, Vec3);

pub(super) fn spawn(world: &mut World) -> Result<()> {
    let mut rng = Rng::with_seed(7);
    let land = world.spawn((Name::new("land"), terrain()?.with_casts_shadow(false)));
    let pine = pine()?;
    let tuft = tuft(&mut rng)?.with_casts_shadow(false);
    let plants = [(pine, 1500, 24.0..700_f32, 3.0..6.5), (tuft, 5000, 1.4..20.0, 0.1..0.26)];
    for (shape, count, reach, sizes) in plants {
        for _ in 0..count {
            let distance = reach.start * (reach.end / reach.start).powf(rng.f32().sqrt());
            let at = FIRE.xz() + Vec2::from_angle(rng.f32() * TAU) * distance;
            // They grow in patches, and not on the path around the fire.
            if waves(at * 2.2 / reach.start.max(6.0)) < rng.f32() - 0.4
                || (distance - RING).abs() < 0.5
            {
                continue;
            }
            let size = sizes.start + (sizes.end - sizes.start) * rng.f32();
            let place = Transform {
                translation: Vec3::new(at.x, height(at) - 0.002 * distance, at.y),
                rotation: Quat::from_rotation_y(rng.f32() * TAU),
                scale: Vec3::splat(size),
            };
            let tint = Vec3::new(0.8 + 0.6 * rng.f32(), 0.9 + 0.3 * rng.f32(), 1.0).extend(1.0);
            world.spawn((Parent(land), place, shape.clone().with_tint(tint)));
        }
    }
    Ok(())
}

/// Smooth noise from about -1 to 1.
fn waves(at: Vec2) -> f32 {
    let wave =
        |angle: f32, scale: f32| (at.dot(Vec2::from_angle(angle)) * scale + angle * 5.0).sin();
    (wave(0.3, 1.0) + wave(1.5, 0.83) + wave(2.4, 1.37) + 0.6 * wave(4.0, 2.1)) / 2.4
}

fn height(at: Vec2) -> f32 {
    let beyond = |near: f32, far: f32| ((at.length() - near) / (far - near)).clamp(0.0, 1.0);
    let ridges = |scale: f32| 1.0 - waves(at / scale).abs();
    let hills = beyond(16.0, 300.0) * (3.0 + 9.0 * waves(at / 70.0));
    let peaks = ridges(900.0).powi(2) * 400.0 + ridges(310.0) * 110.0 + ridges(130.0) * 40.0;
    hills + beyond(900.0, 3600.0) * peaks
}

fn terrain() -> Result<ModelInstance> {
    const SPOKES: u32 = 192;
    let corner = |ring: u32, spoke: u32| {
        let distance = if ring < 44 {
            0.5 * (1.19f32.powi(ring as i32) - 1.0)
        } else {
            1000.0 + 140.0 * (ring - 44) as f32
        };
        let at =
            FIRE.xz() + Vec2::from_angle(-TAU * (spoke % SPOKES) as f32 / SPOKES as f32) * distance;
        let y = height(at);
        let patch = waves(at / if distance < 45.0 { 2.5 } else { 40.0 }) * 0.5 + 0.5;
        let grass = Vec3::new(0.38, 0.48, 0.19).lerp(Vec3::new(0.55, 0.56, 0.25), patch);
        let worn = (1.5 - distance).max(1.0 - (distance - RING).abs() * 1.3).clamp(0.0, 1.0);
        let color = match y + 60.0 * patch {
            240.0.. => Vec3::new(0.33, 0.32, 0.33),
            _ if distance > 800.0 => Vec3::new(0.2, 0.3, 0.17),
            _ => grass.lerp(Vec3::new(0.5, 0.42, 0.3), worn),
        };
        (Vec3::new(at.x, y, at.y), color)
    };
    let cells = (0..68).flat_map(|ring| (0..SPOKES).map(move |spoke| (ring, spoke)));
    model(
        "terrain",
        cells.flat_map(|(ring, spoke)| {
            let [a, b, c, d] =
                [(0, 0), (1, 0), (1, 1), (0, 1)].map(|(r, s)| corner(ring + r, spoke + s));
            [[a, b, c], [a, c, d]]
        }),
    )
}

fn pine() -> Result<ModelInstance> {
    let cone = |foot: f32, top: f32, radius: f32, color: Vec3| {
        let rim = move |side: u32| {
            let rotation = Quat::from_rotation_y(TAU * side as f32 / 7.0 + foot * 9.0);
            (rotation * Vec3::new(radius, foot, 0.0), color)
        };
        (0..7).map(move |side| [rim(side), rim(side + 1), (Vec3::Y * top, color * 0.75)])
    };
    let needles = (0..5).flat_map(|tier| {
        let foot = 0.13 + 0.155 * tier as f32;
        cone(foot, foot + 0.32, 0.23 - 0.036 * tier as f32, Vec3::new(0.2, 0.35, 0.19))
    });
    model("pine", needles.chain(cone(-0.2, 0.6, 0.04, Vec3::new(0.3, 0.2, 0.13))))
}

fn tuft(rng: &mut Rng) -> Result<ModelInstance> {
    let root = Vec3::new(0.42, 0.52, 0.2);
    let tip = Vec3::new(0.68, 0.72, 0.32);
    model(
        "tuft",
        (0..9).map(|_| {
            let rotation = Quat::from_rotation_y(rng.f32() * TAU);
            let out = rng.f32() * 0.8;
            let tall = 0.6 + 0.5 * rng.f32();
            [
                ([-0.06, 0.0, out], root),
                ([0.06, 0.0, out], root),
                ([0.1, tall, out * 1.3 + 0.2], tip),
            ]
            .map(|(position, color)| (rotation * Vec3::from(position), color))
        }),
    )
}

/// Flat triangles with a colour at each corner, by way of OBJ text.
fn model(name: &str, triangles: impl Iterator<Item = [Corner; 3]>) -> Result<ModelInstance> {
    let mut text = String::new();
    for triangle in triangles {
        for (Vec3 { x, y, z }, Vec3 { x: r, y: g, z: b }) in triangle {
            writeln!(text, "v {x} {y} {z} {r} {g} {b}")?;
        }
        text.push_str("f -3 -2 -1\n");
    }
    let model = Arc::new(Model::read(&Source::memory(name, text))?);
    Ok(ModelInstance::from(model).with_roughness(1.0))
}
