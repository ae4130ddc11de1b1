//! The things that can be spawned without a file.

use kelson_gfx::{
    glam::{Vec3, Vec4},
    scene::Emitter,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Preset {
    Cube,
    Sphere,
    Mannequin,
    Walker,
    Ragdoll,
    Sparks,
    Fire,
    Smoke,
    Snow,
    Clouds,
    Daylight,
}

impl Preset {
    /// All of them, under the spawner's headings.
    pub(crate) const GROUPS: [(&str, &[Self]); 4] = [
        ("Models", &[Self::Cube, Self::Sphere, Self::Mannequin]),
        ("Physics", &[Self::Walker, Self::Ragdoll]),
        ("Emitters", &[Self::Sparks, Self::Fire, Self::Smoke, Self::Snow]),
        ("Weather", &[Self::Clouds, Self::Daylight]),
    ];

    pub(crate) fn all() -> impl Iterator<Item = Self> {
        Self::GROUPS.into_iter().flat_map(|(_, presets)| presets.iter().copied())
    }

    /// In lower case.
    pub(crate) fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub(crate) fn help(self) -> &'static str {
        match self {
            Self::Cube => "A matte cube, a metre across",
            Self::Sphere => "A golden sphere, a metre across",
            Self::Mannequin => "A skinned model that plays its clip",
            Self::Walker => "A mannequin with colliders, which walks until you make it limp",
            Self::Ragdoll => "A limp mannequin that drops to the ground",
            Self::Sparks => "A fountain of glowing streaks",
            Self::Fire => "Flames that add light",
            Self::Smoke => "Lit puffs that drift with the wind",
            Self::Snow => "Some 20,000 flakes",
            Self::Clouds => "A layer of clouds, above any that are there",
            Self::Daylight => "The sun and the sky, of which a scene has one each",
        }
    }
}

pub(super) fn fire() -> Emitter {
    Emitter::default()
        .with_rate(320.0)
        .with_lifetime([0.45, 0.95])
        .with_radius(0.22)
        .with_velocity(Vec3::Y * 0.7)
        .with_spread(0.2)
        .with_acceleration(Vec3::Y * 2.4)
        .with_drag(1.2)
        .with_turbulence(1.0)
        .with_colors(colors([[2.2, 0.8, 0.12, 0.1], [2.4, 0.42, 0.04, 0.4], [1.2, 0.1, 0.01, 0.0]]))
        .with_sizes([0.3, 0.2, 0.04])
        .with_glow(0.75)
        .with_stretch(0.1)
}

pub(super) fn smoke() -> Emitter {
    fire()
        .with_rate(18.0)
        .with_lifetime([3.0, 5.0])
        .with_acceleration(Vec3::Y)
        .with_wind(Vec3::X * 0.4)
        .with_turbulence(0.3)
        .with_colors(colors([[0.1, 0.1, 0.1, 0.3], [0.3, 0.3, 0.3, 0.2], [0.5, 0.5, 0.5, 0.0]]))
        .with_sizes([0.3, 1.0, 1.8])
        .with_glow(0.0)
        .with_stretch(0.0)
}

pub(super) fn snow() -> Emitter {
    Emitter::default()
        .with_rate(4000.0)
        .with_lifetime([4.0, 6.0])
        .with_radius(9.0)
        .with_velocity(Vec3::NEG_Y)
        .with_spread(0.3)
        .with_acceleration(Vec3::NEG_Y * 2.0)
        .with_drag(2.0)
        .with_turbulence(0.8)
        .with_colors(colors([[1.0, 1.0, 1.0, 0.4], [1.0; 4], [1.0, 1.0, 1.0, 0.4]]))
        .with_sizes([0.02, 0.035, 0.02])
        .with_glow(0.0)
        .with_stretch(0.0)
}

fn colors(colors: [[f32; 4]; 3]) -> [Vec4; 3] {
    colors.map(Vec4::from)
}
