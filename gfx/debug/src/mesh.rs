//! The unit meshes that the GPU expands instances from.
//!
//! A vertex `v` lies at `v.xyz * radius + Y * v.w * extent`, so that one mesh serves capsules and
//! arrows of any proportions. An arc's vertex has its distance from the centre in `x`, and its
//! fraction of the angle in `w`. `debug/instance.glsl` does the same as `Instance::place`.

use std::f32::consts::{FRAC_PI_2, TAU};

use glam::{Vec3, Vec4, vec4};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mesh {
    Sphere,
    Capsule,
    Cylinder,
    Cone,
    Box,
    Arc,
    Arrow,
    Bone,
    Triangle,
}

/// Segments in a whole circle of a round shape, at each level of detail. An arc has twice as many.
pub(super) const LEVELS: [usize; 4] = [32, 16, 8, 4];
const ROUND: usize = LEVELS[0];
/// An arrow head's radius over its length.
const HEAD: f32 = 0.35;

/// A point of an outline that is turned about Y: its radius, its height and its `w`.
type Profile = [f32; 3];

impl Mesh {
    pub(super) const ALL: [Self; 9] = {
        use Mesh::*;
        [Sphere, Capsule, Cylinder, Cone, Box, Arc, Arrow, Bone, Triangle]
    };

    /// The outline in full detail.
    pub(super) fn edges(self) -> Vec<[Vec4; 2]> {
        self.edges_with(ROUND)
    }

    /// The outline with `round` segments in a circle, which is one of [`LEVELS`].
    pub(super) fn edges_with(self, round: usize) -> Vec<[Vec4; 2]> {
        match self {
            Self::Box => {
                let pairs = (0..8).flat_map(|i| [1, 2, 4].map(|bit| [i, i | bit]));
                pairs.filter(|[a, b]| a != b).map(|pair| pair.map(corner)).collect()
            }
            Self::Arc => arc(round).collect(),
            Self::Triangle => (0..3).map(|i| [TRIANGLE[i], TRIANGLE[(i + 1) % 3]]).collect(),
            Self::Sphere | Self::Cone => self.wire(round, &[[1.0, 0.0, 0.0]]),
            Self::Capsule | Self::Cylinder => {
                self.wire(round, &[[1.0, 0.0, -1.0], [1.0, 0.0, 1.0]])
            }
            Self::Bone => self.wire(round, &self.profile(round)[1..2]),
            Self::Arrow => {
                let shaft = [Vec4::ZERO, Vec4::W];
                self.wire(round, &self.profile(round)[..1]).into_iter().chain([shaft]).collect()
            }
        }
    }

    pub(super) fn faces(self) -> Vec<[Vec4; 3]> {
        let quad = |[a, b, c, d]: [Vec4; 4]| [[a, b, c], [c, b, d]];
        match self {
            Self::Box => {
                let sides = [[1, 2, 4], [2, 4, 1], [4, 1, 2]].into_iter();
                let sides =
                    sides.flat_map(|[u, v, w]| [0, w].map(|w| [w, w | u, w | v, w | u | v]));
                sides.flat_map(|side| quad(side.map(corner))).collect()
            }
            Self::Arc => arc(ROUND).map(|[from, to]| [Vec4::ZERO, from, to]).collect(),
            Self::Triangle => vec![TRIANGLE],
            _ => {
                // Closed with flat ends, which have no area where the outline ends on the axis.
                let mut profile = self.profile(ROUND);
                let [bottom, top] =
                    [profile[0], profile[profile.len() - 1]].map(|[_, y, w]| [0.0, y, w]);
                profile.insert(0, bottom);
                profile.push(top);
                let bands = profile.array_windows().flat_map(|&[low, high]| {
                    sectors(self.sides(ROUND)).map(move |[from, to]| {
                        [around(low, from), around(low, to), around(high, from), around(high, to)]
                    })
                });
                bands.flat_map(quad).collect()
            }
        }
    }

    /// Whether each ray that meets the solid passes through two faces.
    pub(super) fn is_closed(self) -> bool {
        !matches!(self, Self::Arc | Self::Triangle)
    }

    /// Four meridians, and a ring through each of `rings`.
    fn wire(self, round: usize, rings: &[Profile]) -> Vec<[Vec4; 2]> {
        let profile = self.profile(round);
        let mut edges = Vec::new();
        for [from, _] in sectors(4) {
            edges.extend(profile.array_windows().map(|ends| ends.map(|end| around(end, from))));
        }
        for &ring in rings {
            edges.extend(
                sectors(self.sides(round)).map(|ends| ends.map(|angle| around(ring, angle))),
            );
        }
        edges
    }

    fn sides(self, round: usize) -> usize {
        match self {
            Self::Bone => 4,
            Self::Arrow => 8,
            _ => round,
        }
    }

    /// From bottom to top, without flat ends. Empty for a mesh that is no surface of revolution.
    fn profile(self, round: usize) -> Vec<Profile> {
        let quarter = |start: f32, w: f32| {
            (0..=round / 4).map(move |i| {
                let (sin, cos) = (start + TAU * i as f32 / round as f32).sin_cos();
                [cos, sin, w]
            })
        };
        match self {
            Self::Sphere => quarter(-FRAC_PI_2, 0.0).chain(quarter(0.0, 0.0).skip(1)).collect(),
            Self::Capsule => quarter(-FRAC_PI_2, -1.0).chain(quarter(0.0, 1.0)).collect(),
            Self::Cylinder => vec![[1.0, 0.0, -1.0], [1.0, 0.0, 1.0]],
            Self::Cone => vec![[1.0, 0.0, 0.0], [0.0, 0.0, 1.0]],
            Self::Arrow => vec![[HEAD, -1.0, 1.0], [0.0, 0.0, 1.0]],
            Self::Bone => vec![[0.0, 0.0, 0.0], [1.0, 0.0, 0.15], [0.0, 0.0, 1.0]],
            Self::Box | Self::Arc | Self::Triangle => Vec::new(),
        }
    }
}

const TRIANGLE: [Vec4; 3] = [Vec4::ZERO, Vec4::X, Vec4::Y];

/// Anticlockwise, seen from +Y.
pub(super) fn around([radius, height, w]: Profile, angle: f32) -> Vec4 {
    vec4(radius * angle.cos(), height, -radius * angle.sin(), w)
}

/// The last one ends at exactly the angle where the first begins, which leaves no crack.
fn sectors(count: usize) -> impl Iterator<Item = [f32; 2]> {
    (0..count).map(move |i| [i, (i + 1) % count].map(|i| TAU * i as f32 / count as f32))
}

fn arc(round: usize) -> impl Iterator<Item = [Vec4; 2]> {
    let vertex = move |i| vec4(1.0, 0.0, 0.0, i as f32 / (2 * round) as f32);
    (0..2 * round).map(move |i| [i, i + 1].map(vertex))
}

/// Bits 0, 1 and 2 of `index` choose the side along X, Y and Z.
fn corner(index: usize) -> Vec4 {
    Vec3::from([1, 2, 4].map(|bit| if index & bit == 0 { -1.0 } else { 1.0 })).extend(0.0)
}
