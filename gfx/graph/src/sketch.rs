//! What is in sight of a view, as shapes and labels in pixels, in as much detail as can be seen.

use bytemuck::{Pod, Zeroable};
use glam::Vec2;
use kelson_gfx_core::Color;
use kelson_gfx_core::text::{Anchor, TextBatch, TextStyle};

use super::GraphView;
use super::diagram::TEXT_SIZE;

/// Smaller labels are left out, and arrowheads with them. So the screen's size bounds their number.
const SMALLEST_TEXT: f32 = 6.0;
/// What lies this far outside the viewport, in pixels or in units, cannot reach into it.
const OVERHANG: f32 = 16.0;

/// What went into a picture of a graph.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct GraphStats {
    /// The nodes in sight.
    pub nodes: usize,
    /// The edges in sight.
    pub edges: usize,
    /// The labels of both that were large enough to draw.
    pub labels: usize,
}

/// An instance of `graph/shape.vert`: a rounded box whose width lies along `axis`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Shape {
    pub(super) center: Vec2,
    axis: Vec2,
    pub(super) half_size: Vec2,
    radius: f32,
    pub(super) color: Color,
}

pub(super) struct Sketch<'a> {
    /// From the back.
    pub(super) shapes: Vec<Shape>,
    pub(super) text: TextBatch,
    pub(super) stats: GraphStats,
    view: &'a GraphView,
    /// The viewport with its overhang: the middle, and half the size.
    sight: [Vec2; 2],
    detailed: bool,
}

impl<'a> Sketch<'a> {
    pub(super) fn new(view: &'a GraphView, size: Vec2) -> Self {
        let zoom = view.zoom();
        let style = view.style;
        let graph = view.diagram().graph();
        let mut sketch = Self {
            shapes: Vec::new(),
            text: TextBatch::new(),
            stats: GraphStats::default(),
            view,
            sight: [size / 2.0, size / 2.0 + OVERHANG * zoom.max(1.0)],
            detailed: TEXT_SIZE * zoom >= SMALLEST_TEXT,
        };
        // Distant edges fade, or their crowd would hide the nodes.
        let opacity = f32::from(style.edge.a) / 255.0 * (zoom * 1.5).clamp(0.15, 1.0);
        let faint = style.edge.with_alpha(opacity);
        let width = zoom.max(1.0);
        for edge in graph.edges() {
            let Some(middle) = sketch.edge(edge.from, edge.to, width, faint) else { continue };
            sketch.stats.edges += 1;
            sketch.label(middle, &edge.label, style.edge, Anchor::BOTTOM);
        }
        for &[from, to] in view.path().array_windows() {
            sketch.edge(from, to, 2.5 * width, style.path);
        }
        let selected = view.selected.filter(|&node| node < graph.nodes().len());
        if let Some(node) = selected {
            for edge in graph.edges().iter().filter(|edge| edge.from == node || edge.to == node) {
                sketch.edge(edge.from, edge.to, 1.5 * width, style.selection);
            }
        }

        let rim = (2.5 * zoom).max(1.5);
        view.path().iter().for_each(|&node| _ = sketch.node(node, rim, style.path));
        selected.map(|node| sketch.node(node, rim, style.selection));
        for (index, node) in graph.nodes().iter().enumerate() {
            let Some(center) = sketch.node(index, 0.0, node.color) else { continue };
            sketch.stats.nodes += 1;
            sketch.label(center, &node.label, ink_on(node.color), Anchor::CENTER);
        }
        sketch
    }

    /// Adds a node's box, grown by `rim` pixels, and gives its centre if it is in sight.
    fn node(&mut self, node: usize, rim: f32, color: Color) -> Option<Vec2> {
        let rect = self.view.diagram().rects()[node];
        let zoom = self.view.zoom();
        let center = self.view.project(rect.center());
        let half_size = (rect.size * zoom / 2.0).max(Vec2::splat(0.75)) + rim;
        let shape = Shape { center, axis: Vec2::X, half_size, radius: 4.0 * zoom + rim, color };
        self.sees(center, half_size).then(|| {
            self.shapes.push(shape);
            center
        })
    }

    /// Adds an arrow, and gives the place of its label if it is in sight.
    fn edge(&mut self, from: usize, to: usize, width: f32, color: Color) -> Option<Vec2> {
        let view = self.view;
        let zoom = self.view.zoom();
        let ([start, end], middle) = if from == to {
            let rect = view.diagram().rects()[from];
            let top = view.project(rect.center().with_y(rect.min.y));
            let [a, b, c, d] = [[-8.0, 0.0], [-8.0, -7.0], [8.0, -7.0], [8.0, 0.0]]
                .map(|corner| top + Vec2::from(corner) * zoom);
            self.line(a, b, width, color);
            self.line(b, c, width, color);
            ([c, d], b.midpoint(c))
        } else {
            let ends = view.diagram().ends(from, to).map(|point| view.project(point));
            (ends, ends[0].midpoint(ends[1]))
        };
        let axis = self.line(start, end, width, color)?;
        if self.detailed {
            for side in [-1.0, 1.0] {
                self.line(end - (axis * 6.0 + axis.perp() * side * 3.0) * zoom, end, width, color);
            }
        }
        Some(middle)
    }

    /// Adds a line, and gives its direction if it is in sight.
    fn line(&mut self, start: Vec2, end: Vec2, width: f32, color: Color) -> Option<Vec2> {
        let center = start.midpoint(end);
        let half = (end - start) / 2.0;
        let [middle, reach] = self.sight;
        let crosses = || half.perp_dot(center - middle).abs() <= half.perp().abs().dot(reach);
        (self.sees(center, half.abs()) && crosses()).then(|| {
            let axis = half.normalize_or(Vec2::X);
            let radius = width / 2.0;
            let half_size = Vec2::new(half.length() + radius, radius);
            self.shapes.push(Shape { center, axis, half_size, radius, color });
            axis
        })
    }

    fn label(&mut self, at: Vec2, text: &str, color: Color, anchor: Anchor) {
        if self.detailed && !text.is_empty() {
            let style = TextStyle::new(TEXT_SIZE * self.view.zoom()).color(color).anchor(anchor);
            if self.sees(at, style.measure(text)) {
                self.text.add(at, text, style);
                self.stats.labels += 1;
            }
        }
    }

    fn sees(&self, center: Vec2, half_size: Vec2) -> bool {
        (center - self.sight[0]).abs().cmple(self.sight[1] + half_size).all()
    }
}

fn ink_on(Color { r, g, b, .. }: Color) -> Color {
    let is_light = 3 * u32::from(r) + 6 * u32::from(g) + u32::from(b) > 1280;
    if is_light { Color::hex(0x101318) } else { Color::WHITE }
}
