//! Curves. Each is cut into a polyline, and so has its joints.

use std::f32::consts::TAU;

use glam::{Vec2, Vec3};

use super::pen::Pen;
use super::{Drawer, Drawer2d, Figure, Shape};

const MOST_PIECES: u32 = 4096;
/// How far a polyline may be from its Bézier curve, as a share of the curve's size.
const TOLERANCE: f32 = 1.0 / 2000.0;
const ELLIPSE_PIECES: u32 = 64;

impl Drawer {
    /// A cubic Bézier curve from the first point to the last.
    #[inline]
    pub fn bezier(&self, points: [Vec3; 4]) -> Shape<'_, impl Figure> {
        self.shape(move |pen| pen.polyline([points[0]].into_iter().chain(bezier(points))))
    }

    /// A smooth curve through all the points. It is closed if it ends where it starts.
    #[inline]
    pub fn spline(&self, points: &[Vec3]) -> Shape<'_, impl Figure> {
        self.shape(move |pen| spline(pen, points.len(), |index| points[index]))
    }

    /// The path of `point(t)` as `t` goes from 0 to 1, in so many straight pieces, at most 4096.
    #[inline]
    pub fn curve(&self, pieces: u32, point: impl Fn(f32) -> Vec3) -> Shape<'_, impl Figure> {
        self.shape(move |pen| curve(pen, pieces, &point))
    }

    /// An ellipse with these two half axes.
    #[inline]
    pub fn ellipse(&self, center: Vec3, first: Vec3, second: Vec3) -> Shape<'_, impl Figure> {
        self.shape(move |pen| {
            let point = |t: f32| {
                let (sin, cos) = (t.fract() * TAU).sin_cos();
                center + first * cos + second * sin
            };
            curve(pen, ELLIPSE_PIECES, &point);
            for piece in 0..ELLIPSE_PIECES {
                let [from, to] =
                    [piece, piece + 1].map(|i| point(i as f32 / ELLIPSE_PIECES as f32));
                pen.fill([center, from, to]);
            }
        })
    }
}

impl<'a> Drawer2d<'a> {
    /// A cubic Bézier curve from the first point to the last.
    #[inline]
    pub fn bezier(self, points: [Vec2; 4]) -> Shape<'a, impl Figure> {
        self.drawer.bezier(points.map(|at| at.extend(0.0))).layer(self.layer)
    }

    /// A smooth curve through all the points. It is closed if it ends where it starts.
    #[inline]
    pub fn spline(self, points: &[Vec2]) -> Shape<'a, impl Figure> {
        let point = |index: usize| points[index].extend(0.0);
        self.drawer.shape(move |pen| spline(pen, points.len(), point)).layer(self.layer)
    }

    /// The path of `point(t)` as `t` goes from 0 to 1, in so many straight pieces, at most 4096.
    #[inline]
    pub fn curve(self, pieces: u32, point: impl Fn(f32) -> Vec2) -> Shape<'a, impl Figure> {
        self.drawer.curve(pieces, move |t| point(t).extend(0.0)).layer(self.layer)
    }

    /// An ellipse with these two half axes.
    #[inline]
    pub fn ellipse(self, center: Vec2, first: Vec2, second: Vec2) -> Shape<'a, impl Figure> {
        let [center, first, second] = [center, first, second].map(|at| at.extend(0.0));
        self.drawer.ellipse(center, first, second).layer(self.layer)
    }
}

fn curve(pen: Pen<'_>, pieces: u32, point: &dyn Fn(f32) -> Vec3) {
    let pieces = pieces.clamp(1, MOST_PIECES);
    pen.polyline((0..=pieces).map(|index| point(index as f32 / pieces as f32)));
}

/// The points after the first. The last is exactly the curve's end.
fn bezier([a, b, c, d]: [Vec3; 4]) -> impl DoubleEndedIterator<Item = Vec3> + Clone {
    // A chord over a step of 1/n is off by at most an eighth of the second derivative over n².
    let bend = 6.0 * (a - 2.0 * b + c).length().max((b - 2.0 * c + d).length());
    let size = a.distance(b) + b.distance(c) + c.distance(d);
    let pieces = ((bend / (8.0 * TOLERANCE * size)).sqrt().ceil() as u32).min(MOST_PIECES);
    let inner = (1..pieces).map(move |index| {
        let t = index as f32 / pieces as f32;
        let s = 1.0 - t;
        a * (s * s * s) + b * (3.0 * s * s * t) + c * (3.0 * s * t * t) + d * (t * t * t)
    });
    inner.chain([d])
}

/// At each point the curve runs along the mean of the directions in and out. A handle is a third of
/// its own span, so points at uneven distances make no loop.
fn spline(pen: Pen<'_>, count: usize, point: impl Fn(usize) -> Vec3 + Copy) {
    let Some(last) = count.checked_sub(1) else { return };
    let closed = point(0) == point(last);
    let chord = move |span: usize| (point(span + 1) - point(span)).normalize_or_zero();
    let tangent = move |index: usize| match index {
        _ if index > 0 && index < last => {
            chord(index - 1).midpoint(chord(index)).normalize_or_zero()
        }
        _ if closed => chord(last - 1).midpoint(chord(0)).normalize_or_zero(),
        0 => chord(0),
        _ => chord(last - 1),
    };
    let spans = (0..last).flat_map(move |span| {
        let [from, to] = [span, span + 1].map(point);
        let handle = from.distance(to) / 3.0;
        bezier([from, from + tangent(span) * handle, to - tangent(span + 1) * handle, to])
    });
    pen.polyline([point(0)].into_iter().chain(spans));
}
