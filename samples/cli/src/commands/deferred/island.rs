//! The land, the sea around it, and where the copies stand.

use std::f32::consts::TAU;

use anyhow::{Result, ensure};
use kelson_gfx::Orbit;
use kelson_gfx::glam::{Mat4, Quat, Vec2, Vec3, Vec3Swizzles, vec2, vec3};

use super::materials::Map;
use super::scene::{Content, Object, Shape};
use super::surface::{Surface, around, material, relief};

/// They fit into the 128 MiB that every device can bind.
const MOST_OBJECTS: usize = 1_500_000;

pub(super) struct Island {
    copies: u32,
    radius: f32,
}

impl Island {
    pub(super) fn new(copies: u32) -> Self {
        Self { copies, radius: 2.0 + 0.6 * (copies as f32).sqrt() }
    }

    /// How far from the origin shadows can fall.
    pub(super) fn reach(&self) -> f32 {
        1.6 * self.radius + 8.0
    }

    pub(super) fn orbit(&self) -> Orbit {
        let mut orbit = Orbit::new(vec3(0.0, 0.115 * self.radius, 0.0), 1.1 * self.radius + 2.0);
        orbit.field_of_view = 0.7;
        orbit.with_angles(0.5, -0.03)
    }

    /// The ground at a fraction of a turn, and of the way from the middle to the shore.
    fn ground(&self, turn: f32, out: f32) -> Vec3 {
        let turn = turn.fract();
        let bays = 0.9 + 0.12 * (3.0 * TAU * turn + 0.4).sin() + 0.06 * (7.0 * TAU * turn).sin();
        let at = around(turn, out * bays, 0.0);
        let ridges = 1.0 + 0.3 * (5.0 * at.x + 1.0).sin() * (4.0 * at.z + 1.0).cos();
        let hill = (0.2 * (-3.5 * out * out).exp() + 0.04) * ridges * (1.0 - out.powi(8));
        at.with_y(hill) * self.radius
    }

    /// Adds the land, the sea, and copies of the shapes. The first shape is the most common.
    pub(super) fn populate(&self, shapes: &[Shape], content: &mut Content) -> Result<()> {
        let parts = shapes.iter().map(Vec::len).fold(1, usize::max);
        let most = MOST_OBJECTS / parts;
        ensure!(
            self.copies as usize <= most,
            "a model of {parts} materials takes at most --copies {most}"
        );
        let mut random = fastrand::Rng::with_seed(1);
        let scenery = self.scenery(content)?;
        let mut place = |shape: &Shape, to_world, random: &mut fastrand::Rng| {
            for (part, materials) in shape {
                let material = materials[random.usize(..materials.len())];
                content.objects.push(Object::new(to_world, *part, material));
            }
        };
        place(&scenery, Mat4::IDENTITY, &mut random);
        for copy in 0..self.copies {
            // As the seeds of a sunflower, which lie evenly at any number.
            let turn = (f64::from(copy) * 0.381_966_011).fract() as f32;
            let foot = self.ground(turn, 0.96 * (copy as f32 / self.copies as f32).sqrt());
            let groves = (0.45 * foot.x).sin() * (0.4 * foot.z).sin();
            let shape =
                if groves + 1.6 * random.f32() < 0.9 { shapes.first() } else { shapes.last() };
            let scale = Vec3::splat(0.6 + 0.4 * random.f32() + 0.7 * random.f32().powi(12));
            let rotation = Quat::from_rotation_y(TAU * random.f32());
            let to_world = Mat4::from_scale_rotation_translation(scale, rotation, foot);
            shape.into_iter().for_each(|shape| place(shape, to_world, &mut random));
        }
        Ok(())
    }

    fn scenery(&self, content: &mut Content) -> Result<Shape> {
        let mut land = Surface::default();
        land.sheet(
            [160, 48],
            |u, v| self.ground(u, 1.05 * (1.0 - v)),
            |_, at| {
                let grass = (at.y / (0.012 * self.radius) - 0.5).clamp(0.0, 1.0);
                (Vec2::ZERO, vec3(0.6, 0.46, 0.3).lerp(vec3(0.13, 0.2, 0.05), grass))
            },
        );
        let earth = content.materials.add(&material(0xffffff, 0.0, 1.0), Map::NO_MAPS);

        let mut sea = Surface::default();
        let rings = |u, v: f32| around(u, 2000.0 * (1.0 - v).powi(4), 0.0);
        sea.sheet([16, 16], rings, |_, at| (at.xz() / 7.0, Vec3::ONE));
        let waves = relief(&mut content.materials, "waves", 2.2, |at| {
            let waves = [[1, 3], [-2, 5], [4, 3], [-5, 2], [3, -8], [9, 4], [-7, 11], [13, -3]];
            let wave = |[x, y]: [i8; 2]| {
                let direction = vec2(x.into(), y.into());
                (TAU * direction.dot(at) + direction.x * direction.y).sin() / direction.length()
            };
            0.5 + 0.35 * waves.map(wave).iter().sum::<f32>()
        })?;
        let water = content.materials.add(&material(0x0d3d52, 0.0, 0.12), waves);
        Ok(vec![land.finish(content, vec![earth])?, sea.finish(content, vec![water])?])
    }
}
