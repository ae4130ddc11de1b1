//! Where the handles are: what is drawn, and what the pointer is over.

use std::f32::consts::TAU;

use glam::{Quat, Vec2, Vec3};
use kelson_gfx_core::Color;

use super::viewport::Viewport;
use super::{HandleMode, Placement};
use crate::shapes::AXIS_COLORS;
use crate::{Depth, Drawer};

/// How many pixels from a handle the pointer may be.
const REACH: f32 = 8.0;
/// The radius of the dot, in pixels.
const DOT: f32 = 7.0;
/// These are shares of an axis.
const SQUARE: [f32; 2] = [0.3, 0.55];
const OUTER_RING: f32 = 1.2;
const RING_PIECES: u32 = 48;
/// An axis or a plane that shows less of itself than this would jump about when dragged.
pub(super) const EDGE_ON: f32 = 0.2;
const HIGHLIGHT: Color = Color::hex(0xffe040);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Part {
    /// The dot, or the outer ring.
    View,
    /// The square across this axis.
    Plane(usize),
    /// The arrow or the box on this axis, or the ring about it.
    Axis(usize),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    pub(super) mode: HandleMode,
    pub(super) center: Vec3,
    rotation: Quat,
    /// From the centre towards the camera.
    pub(super) facing: Vec3,
    /// Of an axis, in the world and in pixels.
    pub(super) length: f32,
    pub(super) pixels: f32,
}

impl Layout {
    /// `None` if the object is behind the camera, or a value is not finite.
    pub(super) fn new(
        viewport: &Viewport,
        placement: &Placement,
        mode: HandleMode,
        local: bool,
        pixels: f32,
    ) -> Option<Self> {
        let center = placement.translation;
        let pixel = viewport.pixel(center)?;
        let facing = -viewport.ray(pixel).direction;
        let length = viewport.ray(pixel + Vec2::Y * pixels).hit(center, facing)?.distance(center);
        let local = local || mode == HandleMode::Scale;
        let rotation = if local { placement.rotation.normalize() } else { Quat::IDENTITY };
        (length.is_normal() && rotation.is_finite()).then_some(Self {
            mode,
            center,
            rotation,
            facing,
            length,
            pixels,
        })
    }

    pub(super) fn axis(&self, index: usize) -> Vec3 {
        self.rotation * Vec3::AXES[index % 3]
    }

    /// The part's axis, or the normal of its plane.
    pub(super) fn direction(&self, part: Part) -> Vec3 {
        match part {
            Part::View => self.facing,
            Part::Plane(index) | Part::Axis(index) => self.axis(index),
        }
    }

    fn parts(&self) -> impl Iterator<Item = Part> {
        let all =
            [Part::View].into_iter().chain((0..3).map(Part::Plane)).chain((0..3).map(Part::Axis));
        all.filter(|&part| match (self.mode, part) {
            (_, Part::View) | (HandleMode::Rotate, Part::Axis(_)) => true,
            (HandleMode::Move, Part::Plane(index)) => {
                self.axis(index).dot(self.facing).abs() > EDGE_ON
            }
            (HandleMode::Rotate | HandleMode::Scale, Part::Plane(_)) => false,
            (HandleMode::Move | HandleMode::Scale, Part::Axis(index)) => {
                self.axis(index).cross(self.facing).length() > EDGE_ON
            }
        })
    }

    /// The points of a part's polyline. That of a square is closed.
    pub(super) fn outline(&self, part: Part) -> Vec<Vec3> {
        let place = |offset: Vec3| self.center + offset * self.length;
        match (self.mode, part) {
            (_, Part::Plane(index)) => {
                let [near, far] = SQUARE;
                let corners = [[near, near], [far, near], [far, far], [near, far], [near, near]];
                corners
                    .map(|[u, v]| place(self.axis(index + 1) * u + self.axis(index + 2) * v))
                    .into()
            }
            (HandleMode::Rotate, Part::View | Part::Axis(_)) => {
                let axis = self.direction(part);
                let radius = if part == Part::View { OUTER_RING } else { 1.0 };
                // Only the half towards the camera, unless the ring faces it.
                let towards = self.facing.reject_from_normalized(axis);
                let whole = towards.length() < EDGE_ON;
                let middle =
                    if whole { axis.any_orthonormal_vector() } else { towards.normalize() };
                let pieces = if whole { RING_PIECES } else { RING_PIECES / 2 };
                let angle =
                    |piece: u32| TAU * ((piece % RING_PIECES) as f32 / RING_PIECES as f32 - 0.25);
                (0..=pieces)
                    .map(|piece| place(Quat::from_axis_angle(axis, angle(piece)) * middle * radius))
                    .collect()
            }
            (HandleMode::Move | HandleMode::Scale, Part::View) => vec![self.center; 2],
            (HandleMode::Move | HandleMode::Scale, Part::Axis(index)) => {
                vec![self.center, place(self.axis(index))]
            }
        }
    }

    /// How far `pixel` is from a part, and the piece of the part that is nearest.
    pub(super) fn nearest(
        &self,
        viewport: &Viewport,
        part: Part,
        pixel: Vec2,
    ) -> Option<(f32, [Vec3; 2])> {
        let outline = self.outline(part);
        let measure = |&piece: &[Vec3; 2]| {
            let [from, to] = [viewport.pixel(piece[0])?, viewport.pixel(piece[1])?];
            let share = (pixel - from).dot(to - from) / from.distance_squared(to).max(1e-6);
            Some((pixel.distance(from.lerp(to, share.clamp(0.0, 1.0))), piece))
        };
        outline.array_windows().filter_map(measure).min_by(|a, b| a.0.total_cmp(&b.0))
    }

    pub(super) fn pick(&self, viewport: &Viewport, pixel: Vec2) -> Option<Part> {
        let distance = |part: Part| {
            let distance = self.nearest(viewport, part, pixel)?.0;
            Some(match part {
                Part::View if self.mode != HandleMode::Rotate => distance - DOT,
                Part::Plane(index) if self.is_over_square(viewport, index, pixel) => 0.0,
                Part::View | Part::Plane(_) | Part::Axis(_) => distance,
            })
        };
        let within_reach =
            self.parts().filter_map(|part| Some((part, distance(part).filter(|it| *it <= REACH)?)));
        within_reach.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(part, _)| part)
    }

    fn is_over_square(&self, viewport: &Viewport, index: usize, pixel: Vec2) -> bool {
        viewport.ray(pixel).hit(self.center, self.axis(index)).is_some_and(|point| {
            let share = |axis| (point - self.center).dot(self.axis(axis)) / self.length;
            [index + 1, index + 2]
                .iter()
                .all(|&axis| (SQUARE[0]..=SQUARE[1]).contains(&share(axis)))
        })
    }

    pub(super) fn draw(&self, debug: &Drawer, active: Option<Part>) {
        for part in self.parts() {
            let color = match part {
                _ if active == Some(part) => HIGHLIGHT,
                Part::View => Color::hex(0xe0e0e0),
                Part::Plane(index) | Part::Axis(index) => AXIS_COLORS[index],
            };
            let debug = debug.with_color(color).with_depth(Depth::OnTop).with_width(3.0);
            let outline = self.outline(part);
            let [start, end] = [outline[0], outline[1]];
            match (self.mode, part) {
                (_, Part::Plane(_)) => {
                    debug.polyline(&outline).width(1.5);
                    debug.mesh(&outline, &[0, 1, 2, 0, 2, 3]).width(0.0).solid(0.35);
                }
                (HandleMode::Rotate, Part::View | Part::Axis(_)) => drop(debug.polyline(&outline)),
                (HandleMode::Move | HandleMode::Scale, Part::View) => {
                    drop(debug.point(start).width(2.0 * DOT))
                }
                (HandleMode::Move, Part::Axis(_)) => {
                    let base = start.lerp(end, 0.78);
                    debug.line(start, base);
                    debug.cone(base, end, self.length * 0.07).width(1.0).solid(1.0);
                }
                (HandleMode::Scale, Part::Axis(_)) => {
                    debug.line(start, end);
                    debug
                        .obb(end, self.rotation, Vec3::splat(self.length * 0.055))
                        .width(1.0)
                        .solid(1.0);
                }
            }
        }
    }
}
