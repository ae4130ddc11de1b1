//! Turns the parts of one call into records.

use bytemuck::Pod;
use glam::{Affine3A, Mat3A, Vec2, Vec3, Vec3A};
use kelson_gfx_core::Color;
use kelson_gfx_core::text::{Glyph, TextStyle};

use super::Depth;
use super::mesh::Mesh;
use super::record::{Bucket, Instance, JoinedLine, Kind, Layer, Line, Stroke};
use super::sink::Writer;

#[derive(Clone, Copy)]
pub(super) struct Style {
    pub(super) color: Color,
    pub(super) stroke: Stroke,
    pub(super) layer: Layer,
    /// The opacity of the fill, relative to the colour's.
    pub(super) solid: f32,
    pub(super) seconds: f32,
}

impl Style {
    pub(super) fn new() -> Self {
        let stroke = Stroke::default().with_width(1.5);
        Self { color: Color::WHITE, stroke, layer: Layer::OnTop, solid: 0.0, seconds: 0.0 }
    }

    /// Flat layers have no depth.
    #[inline(always)]
    pub(super) fn set_depth(&mut self, depth: Depth) {
        self.layer = match (self.layer, depth) {
            (flat @ (Layer::World2d | Layer::Screen), _) => flat,
            (_, Depth::OnTop) => Layer::OnTop,
            (_, Depth::Tested) => Layer::Tested,
            (_, Depth::Dimmed) => Layer::Dimmed,
        };
    }
}

/// Public only because the sealed half of [`Figure`](super::Figure) names it.
#[derive(Clone, Copy)]
pub struct Pen<'a> {
    writer: Writer<'a>,
    transform: Option<&'a Affine3A>,
    style: Style,
}

impl<'a> Pen<'a> {
    #[inline(always)]
    pub(super) fn new(writer: Writer<'a>, transform: Option<&'a Affine3A>, style: Style) -> Self {
        Self { writer, transform: transform.filter(|_| style.layer != Layer::Screen), style }
    }

    /// Keeps the opacity of the call's own colour as a factor.
    #[inline(always)]
    pub(super) fn colored(mut self, color: Color) -> Self {
        let a = (u16::from(color.a) * u16::from(self.style.color.a) / 255) as u8;
        self.style.color = Color { a, ..color };
        self
    }

    #[inline(always)]
    fn push<T: Pod>(self, kind: Kind, record: T) {
        let bucket = Bucket::new(self.style.layer, kind);
        if self.style.seconds > 0.0 {
            self.writer.push_timed(bucket, record, self.style.seconds);
        } else {
            self.writer.push(bucket, record);
        }
    }

    #[inline(always)]
    fn place(self, point: Vec3) -> Vec3 {
        match self.transform {
            Some(transform) => {
                std::hint::cold_path();
                transform.transform_point3(point)
            }
            None => point,
        }
    }

    /// The vertex shader skips lines that are not finite, at no cost here.
    #[inline(always)]
    pub(super) fn line(self, from: Vec3, to: Vec3) {
        let Style { color, stroke, .. } = self.style;
        self.push(Kind::Line, Line { from: self.place(from), color, to: self.place(to), stroke });
    }

    /// Lines from each point to the next, with joints. It is closed if it ends where it starts.
    #[inline]
    pub(super) fn polyline(self, points: impl DoubleEndedIterator<Item = Vec3> + Clone) {
        let mut points = points.map(|point| self.place(point));
        let Some(first) = points.next() else { return };
        let closed = points.clone().next_back() == Some(first);
        let last_but_one = || points.clone().rfind(|&point| point != first);
        let mut before = closed.then(last_but_one).flatten().unwrap_or(first);
        // A point that is given twice would part its two neighbours.
        let mut latest = first;
        let mut points = points.filter(|&point| std::mem::replace(&mut latest, point) != point);
        let Some(second) = points.next() else {
            if closed {
                self.piece([first; 4]);
            }
            return;
        };
        let mut from = first;
        let mut to = second;
        for after in points {
            self.piece([before, from, to, after]);
            [before, from, to] = [from, to, after];
        }
        self.piece([before, from, to, if closed { second } else { to }]);
    }

    #[inline]
    fn piece(self, [before, from, to, after]: [Vec3; 4]) {
        let Style { color, stroke, .. } = self.style;
        let neighbours = [before, after].map(|point| point.extend(0.0).to_array());
        let line = Line { from, color, to, stroke };
        self.push(Kind::JoinedLine, JoinedLine { line, neighbours });
    }

    #[inline(always)]
    pub(super) fn point(self, position: Vec3) {
        let at = self.place(position);
        let Style { color, stroke, .. } = self.style;
        self.push(
            Kind::Point,
            Line { from: at, color, to: at, stroke: stroke.with_dashes(0.0, 0.0) },
        );
    }

    /// The outline of a mesh, and its fill if the call asks for one.
    #[inline(always)]
    pub(super) fn mesh(self, mesh: Mesh, frame: Affine3A, radius: f32, extent: f32) {
        let Some(instance) = self.instance(frame, radius, extent) else { return };
        if self.style.stroke.width() > 0.0 {
            self.push(Kind::Wire(mesh), instance);
        }
        if self.style.solid > 0.0 {
            self.push(Kind::Solid(mesh), Instance { color: self.fill_color(), ..instance });
        }
    }

    /// The outline of a flat convex polygon, and its fill if the call asks for one.
    #[inline]
    pub(super) fn polygon<const N: usize>(self, corners: [Vec3; N]) {
        self.polyline(corners.into_iter().chain([corners[0]]));
        self.fill(corners);
    }

    #[inline]
    pub(super) fn fill<const N: usize>(self, corners: [Vec3; N]) {
        if self.style.solid > 0.0 {
            let first = corners[0];
            for [b, c] in corners[1..].array_windows() {
                let [x, y, origin] = [*b - first, *c - first, first].map(Vec3A::from);
                let frame = Affine3A::from_cols(x, y, Vec3A::ZERO, origin);
                if let Some(instance) = self.instance(frame, 1.0, 0.0) {
                    let color = self.fill_color();
                    self.push(Kind::Solid(Mesh::Triangle), Instance { color, ..instance });
                }
            }
        }
    }

    #[inline]
    fn fill_color(self) -> Color {
        let Style { color, solid, .. } = self.style;
        color.with_alpha(f32::from(color.a) / 255.0 * solid.min(1.0))
    }

    #[inline(always)]
    fn instance(self, frame: Affine3A, radius: f32, extent: f32) -> Option<Instance> {
        let Affine3A { matrix3: Mat3A { x_axis, y_axis, z_axis }, translation } =
            match self.transform {
                Some(transform) => *transform * frame,
                None => frame,
            };
        // NaN or infinity in any term makes the sum so.
        let sum = x_axis + y_axis + z_axis + translation + (radius + extent);
        (radius >= 0.0 && sum.is_finite()).then(|| Instance {
            x_axis: x_axis.into(),
            radius,
            y_axis: y_axis.into(),
            extent,
            z_axis: z_axis.into(),
            color: self.style.color,
            origin: translation.into(),
            stroke: self.style.stroke,
        })
    }

    pub(super) fn text(self, text: &str, position: Vec3, offset: Vec2, style: TextStyle) {
        let channel = u32::from(self.style.stroke.channel()) << 24;
        style.color(self.style.color).lay_out(text, self.place(position), offset, |glyph| {
            self.push(Kind::Glyph, Glyph { flags: glyph.flags | channel, ..glyph });
        });
    }
}
