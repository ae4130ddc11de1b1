//! What a drag does to the object.

use std::f32::consts::{PI, TAU};

use glam::{Quat, Vec2, Vec3};
use kelson_gfx_core::Color;
use kelson_gfx_core::text::Anchor;

use super::layout::{EDGE_ON, Layout, Part};
use super::viewport::Viewport;
use super::{HandleMode, Placement};
use crate::{Depth, Drawer};

/// A drag never flattens or mirrors the object, which no further drag could undo.
const SMALLEST_FACTOR: f32 = 0.01;

#[derive(Clone, Debug)]
pub(super) struct Drag {
    /// As it was when the drag began. So are the next three.
    pub(super) layout: Layout,
    pub(super) start: Placement,
    pixel: Vec2,
    /// From the centre to where the part is held.
    grip: Vec3,
    pub(super) part: Part,
    /// The angle before snapping, which goes on past a half turn.
    turned: f32,
    /// The distance, angle or factor that is applied.
    amount: f32,
}

fn snapped(value: f32, step: f32) -> f32 {
    if step.is_normal() { (value / step).round() * step } else { value }
}

impl Drag {
    pub(super) fn new(
        viewport: &Viewport,
        layout: Layout,
        part: Part,
        pixel: Vec2,
        start: Placement,
    ) -> Option<Self> {
        let amount = if layout.mode == HandleMode::Scale { 1.0 } else { 0.0 };
        let drag = Self { layout, start, pixel, grip: Vec3::ZERO, part, turned: 0.0, amount };
        let grip = if drag.is_ring_on_edge() {
            let (_, [from, to]) = layout.nearest(viewport, part, pixel)?;
            from.midpoint(to) - layout.center
        } else {
            drag.reach(viewport, pixel)?
        };
        Some(Self { grip, ..drag })
    }

    fn is_ring_on_edge(&self) -> bool {
        self.layout.mode == HandleMode::Rotate
            && self.layout.direction(self.part).dot(self.layout.facing).abs() < EDGE_ON
    }

    /// From the centre to the point under the pointer, on the part's axis or in its plane. `None`
    /// beyond their horizon.
    fn reach(&self, viewport: &Viewport, pixel: Vec2) -> Option<Vec3> {
        let Layout { mode, center, facing, length, .. } = self.layout;
        let direction = self.layout.direction(self.part);
        if mode == HandleMode::Rotate || !matches!(self.part, Part::Axis(_)) {
            return Some(viewport.ray(pixel).hit(center, direction)? - center);
        }
        // Only the movement along the axis as it shows should count.
        let [from, to] = [viewport.pixel(center)?, viewport.pixel(center + direction * length)?];
        let ray = viewport.ray(from + (pixel - from).project_onto(to - from));
        let point = ray.hit(center, facing.reject_from_normalized(direction).normalize())?;
        Some((point - center).project_onto_normalized(direction))
    }

    /// The placement for this position of the pointer, if it gives one.
    pub(super) fn follow(
        &mut self,
        viewport: &Viewport,
        pixel: Vec2,
        step: f32,
    ) -> Option<Placement> {
        let mut placement = self.start;
        match self.layout.mode {
            HandleMode::Move => {
                let moved = self.reach(viewport, pixel)? - self.grip;
                let axes = match self.part {
                    Part::Axis(index) => index..index + 1,
                    Part::Plane(index) => index + 1..index + 3,
                    Part::View => 0..3,
                };
                let along = |axis: Vec3| axis * snapped(moved.dot(axis), step);
                let moved: Vec3 = axes.map(|index| along(self.layout.axis(index))).sum();
                self.amount = moved.length();
                placement.translation += moved;
            }
            HandleMode::Rotate => {
                self.turned = self.angle(viewport, pixel)?;
                self.amount = snapped(self.turned, step);
                if self.amount != 0.0 {
                    let turn = Quat::from_axis_angle(self.layout.direction(self.part), self.amount);
                    placement.rotation = (turn * placement.rotation).normalize();
                }
            }
            HandleMode::Scale => {
                let (factor, axes) = match self.part {
                    Part::Axis(index) => (
                        self.reach(viewport, pixel)?.dot(self.grip) / self.grip.length_squared(),
                        index..index + 1,
                    ),
                    // Right and up make it larger.
                    Part::View | Part::Plane(_) => (
                        ((pixel - self.pixel).dot(Vec2::new(1.0, -1.0)) / self.layout.pixels)
                            .exp2(),
                        0..3,
                    ),
                };
                self.amount = (1.0 + snapped(factor - 1.0, step)).max(SMALLEST_FACTOR);
                axes.for_each(|index| placement.scale[index] *= self.amount);
            }
        }
        let Placement { translation, rotation, scale } = placement;
        (translation.is_finite() && rotation.is_finite() && scale.is_finite()).then_some(placement)
    }

    fn angle(&self, viewport: &Viewport, pixel: Vec2) -> Option<f32> {
        let axis = self.layout.direction(self.part);
        if self.is_ring_on_edge() {
            // The ring is a line on the screen, and is rolled along it.
            let forward = axis.cross(self.layout.facing).normalize() * self.layout.length;
            let center = self.layout.center;
            let along =
                (viewport.pixel(center + forward)? - viewport.pixel(center)?).normalize_or_zero();
            return Some((pixel - self.pixel).dot(along) / self.layout.pixels);
        }
        let now = self.reach(viewport, pixel)?;
        let angle = self.grip.cross(now).dot(axis).atan2(self.grip.dot(now));
        Some(angle + TAU * ((self.turned - angle + PI) / TAU).floor())
    }

    /// Shows how far it has come. `center` is where the object is now.
    pub(super) fn draw(&self, debug: &Drawer, center: Vec3) {
        let debug = debug.with_color(Color::WHITE).with_depth(Depth::OnTop).with_width(1.5);
        let Layout { mode, length, pixels, .. } = self.layout;
        let text = match mode {
            HandleMode::Move => {
                debug.line(self.start.translation, center).dashed(4.0, 4.0);
                format!("{:.3}", self.amount)
            }
            HandleMode::Rotate => {
                let start = self.grip.normalize_or_zero() * length;
                debug
                    .arc(center, self.layout.direction(self.part), start, self.amount)
                    .width(0.0)
                    .solid(0.15);
                format!("{:.1}°", self.amount.to_degrees())
            }
            HandleMode::Scale => format!("×{:.2}", self.amount),
        };
        debug.text(center, text).anchor(Anchor::TOP).offset(Vec2::Y * pixels * 1.3);
    }
}
