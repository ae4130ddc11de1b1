//! The shapes in 2D.

use std::fmt::Display;

use glam::{Vec2, Vec3};
use kelson_gfx_core::text::Anchor;

use super::record::Layer;
use super::shapes::SQUARE;
use super::{Drawer, Figure, Label, Shape};

/// Draws flat shapes over the 3D ones, from [`Drawer::screen`] or [`Drawer::world_2d`].
#[derive(Clone, Copy, Debug)]
pub struct Drawer2d<'a> {
    pub(super) drawer: &'a Drawer,
    pub(super) layer: Layer,
}

impl Drawer {
    /// Draws in pixels from the top left corner of the view, over everything else. The centre of
    /// the first pixel is at (0.5, 0.5).
    #[inline]
    pub fn screen(&self) -> Drawer2d<'_> {
        Drawer2d { drawer: self, layer: Layer::Screen }
    }

    /// Draws in the world of the view's [`Camera2d`](kelson_gfx_core::Camera2d).
    #[inline]
    pub fn world_2d(&self) -> Drawer2d<'_> {
        Drawer2d { drawer: self, layer: Layer::World2d }
    }
}

impl<'a> Drawer2d<'a> {
    /// A line between two points.
    #[inline]
    pub fn line(self, from: Vec2, to: Vec2) -> Shape<'a, impl Figure> {
        self.drawer.line(from.extend(0.0), to.extend(0.0)).layer(self.layer)
    }

    /// Lines from each point to the next, with round joints. It is closed if it ends where it starts.
    #[inline]
    pub fn polyline(self, points: &[Vec2]) -> Shape<'a, impl Figure> {
        let shape =
            self.drawer.shape(move |pen| pen.polyline(points.iter().map(|at| at.extend(0.0))));
        shape.layer(self.layer)
    }

    /// An arrow whose head takes a fifth of its length.
    #[inline]
    pub fn arrow(self, from: Vec2, to: Vec2) -> Shape<'a, impl Figure> {
        let base = to.lerp(from, 0.2);
        let side = (to - from).perp() * 0.07;
        let shape = self.drawer.shape(move |pen| {
            pen.line(from.extend(0.0), base.extend(0.0));
            pen.polygon([to, base + side, base - side].map(|corner| corner.extend(0.0)));
        });
        shape.layer(self.layer)
    }

    /// A round dot, 6 pixels across unless the call sets a width.
    #[inline]
    pub fn point(self, position: Vec2) -> Shape<'a, impl Figure> {
        self.drawer.point(position.extend(0.0)).layer(self.layer)
    }

    /// A circle.
    #[inline]
    pub fn circle(self, center: Vec2, radius: f32) -> Shape<'a, impl Figure> {
        self.drawer.circle(center.extend(0.0), Vec3::Z, radius).layer(self.layer)
    }

    /// A box that is turned by `angle` radians from X towards Y.
    #[inline]
    pub fn obb(self, center: Vec2, angle: f32, half_extents: Vec2) -> Shape<'a, impl Figure> {
        let shape = self.drawer.shape(move |pen| {
            if half_extents.min_element() >= 0.0 {
                let rotation = Vec2::from_angle(angle);
                pen.polygon(
                    SQUARE.map(|at| (center + rotation.rotate(at * half_extents)).extend(0.0)),
                );
            }
        });
        shape.layer(self.layer)
    }

    /// An axis-aligned box. One whose `min` is above its `max` is empty, and is skipped.
    #[inline]
    pub fn aabb(self, min: Vec2, max: Vec2) -> Shape<'a, impl Figure> {
        self.obb(min.midpoint(max), 0.0, (max - min) / 2.0)
    }

    /// A label. On the screen it starts at `position`; in the 2D world it is centred there.
    #[inline]
    pub fn text<T: Display>(self, position: Vec2, text: T) -> Label<'a, T> {
        let anchor = if self.layer == Layer::Screen { Anchor::TOP_LEFT } else { Anchor::CENTER };
        self.drawer.text(position.extend(0.0), text).anchor(anchor).layer(self.layer)
    }
}
