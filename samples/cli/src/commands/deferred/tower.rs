//! What stands on the island if no model is given.

use std::f32::consts::{PI, TAU};

use anyhow::Result;
use kelson_gfx::glam::{Vec2, Vec3, vec2, vec3};

use super::materials::Map;
use super::scene::{Content, Shape};
use super::surface::{Surface, around, material, relief};

/// The radius and the height of each ring of the walls.
#[rustfmt::skip]
const WALLS: [[f32; 2]; 14] = [
    [0.33, -0.5], [0.33, 0.1], [0.29, 0.14], [0.29, 0.52], [0.31, 0.54], [0.31, 0.57], [0.29, 0.58],
    [0.29, 0.92], [0.35, 0.99], [0.35, 1.06], [0.21, 1.06], [0.21, 1.34], [0.25, 1.38], [0.15, 1.4],
];
/// For each storey: its radius, the height of its sills, and the number of its windows.
const STOREYS: [(f32, f32, u32); 3] = [(0.29, 0.25, 4), (0.29, 0.66, 7), (0.21, 1.12, 8)];

fn plain(_: f32, _: Vec3) -> (Vec2, Vec3) {
    (Vec2::ZERO, Vec3::ONE)
}

pub(super) fn tower(content: &mut Content) -> Result<Shape> {
    let mut walls = Surface::default();
    for [low, high] in WALLS.map(Vec2::from).array_windows() {
        let point = |u, v| around(u, low.lerp(*high, v).x, low.lerp(*high, v).y);
        walls.sheet([32, 1], point, |u, at| {
            (vec2(5.0 * u, -2.8 * at.y), Vec3::splat((0.5 + 0.7 * at.y).clamp(0.2, 1.0)))
        });
    }
    let bricks = relief(&mut content.materials, "bricks", 1.5, |at| {
        let row = (at.y * 8.0).floor();
        let place = vec2(at.x * 4.0 + row / 2.0, at.y * 8.0);
        let inside = (0.5 - (place.fract() - 0.5).abs()) * vec2(22.0, 11.0);
        let shade = ((place.x.floor() % 4.0) * 12.7 + row * 5.3).sin();
        inside.min_element().min(1.0) * (0.85 + 0.15 * shade)
    })?;
    let stones = [0xf4e6cd, 0xfaf4ea, 0xe9c79c, 0xe8b49a, 0xf4e6cd];
    let stones = stones.map(|color| content.materials.add(&material(color, 0.0, 0.85), bricks));

    let mut dome = Surface::default();
    let onion = |u: f32, v: f32| {
        let bulb = (0.7 + (PI - 0.7) * (v * 1.25).min(1.0)).sin() * (1.0 - v * v);
        let ribs = 1.0 + 0.04 * (8.0 * TAU * u).sin().abs();
        around(u, 0.27 * bulb * ribs + 0.06 * (1.0 - v), 1.38 + 0.5 * v + 0.25 * v.powi(6))
    };
    dome.sheet([64, 20], onion, plain);
    let roofs =
        [(0xffc861, 1.0, 0.35), (0x2f9c94, 0.2, 0.35), (0xb8502e, 0.0, 0.55), (0x2f6ea8, 0.2, 0.3)];
    let roofs = roofs.map(|(color, metallic, roughness)| {
        content.materials.add(&material(color, metallic, roughness), Map::NO_MAPS)
    });

    let mut windows = Surface::default();
    for (radius, sill, count) in STOREYS {
        for window in 0..count {
            let point = |u: f32, v: f32| {
                let across = -(u * PI).cos() * 0.032 / (TAU * radius);
                let top = 0.11 + 0.04 * (u * PI).sin();
                around(window as f32 / count as f32 + across, radius + 0.004, sill + v * top)
            };
            windows.sheet([6, 1], |u, v| point(0.02 + 0.96 * u, v), plain);
        }
    }
    let lamps = [0.0, 0.0, 2.0, 5.0, 12.0].map(|brightness| {
        let mut glass = material(0x10141c, 0.0, 0.2);
        glass.emissive = vec3(1.0, 0.36, 0.06) * brightness;
        content.materials.add(&glass, Map::NO_MAPS)
    });
    Ok(vec![
        walls.finish(content, stones.into())?,
        dome.finish(content, roofs.into())?,
        windows.finish(content, lamps.into())?,
    ])
}

pub(super) fn tree(content: &mut Content) -> Result<Shape> {
    let mut crown = Surface::default();
    let cypress = |u: f32, v: f32| {
        let tufts =
            1.0 + 0.12 * (5.0 * TAU * u + 9.0 * v).sin() * (31.0 * v + (3.0 * TAU * u).sin()).sin();
        around(u, 0.2 * (PI * v.powf(0.6)).sin().abs() * tufts, 1.3 * v - 0.1)
    };
    crown.sheet([20, 28], cypress, |_, at| (Vec2::ZERO, Vec3::splat(0.35 + 0.5 * at.y)));
    let greens = [0x4d7a38, 0x6b8c36, 0x3a6a42];
    let greens =
        greens.map(|color| content.materials.add(&material(color, 0.0, 0.9), Map::NO_MAPS));
    Ok(vec![crown.finish(content, greens.into())?])
}
