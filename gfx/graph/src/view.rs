//! Which part of a diagram is shown, and what stands out in it.

use glam::Vec2;
use kelson_gfx_core::setters;
use kelson_gfx_core::{Color, Rect};

use super::Diagram;

const ZOOMS: [f32; 2] = [1e-5, 16.0];
/// A node this many pixels from the pointer is still picked, since it may be smaller than that.
const PICK_REACH: f32 = 4.0;
/// The pixels that a fit leaves free on each side.
const MARGIN: f32 = 12.0;

/// The colours of all but the nodes. The default suits a dark background.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct GraphStyle {
    /// Edges and their labels.
    pub edge: Color,
    /// The highlighted path.
    pub path: Color,
    /// The selected node's rim, and its edges.
    pub selection: Color,
}

setters!(GraphStyle {
    with_edge(edge: Color),
    with_path(path: Color),
    with_selection(selection: Color),
});

impl Default for GraphStyle {
    fn default() -> Self {
        Self { edge: Color::hex(0x8b96a8), path: Color::hex(0xff7a45), selection: Color::WHITE }
    }
}

/// A diagram in a viewport. Pixels count from the viewport's top left corner.
///
/// Movements that are not finite are ignored.
///
/// ```
/// use kelson_gfx::graph::{Diagram, Graph, GraphView, Layout};
///
/// let mut graph = Graph::new();
/// let only = graph.add_node("only", kelson_gfx::Color::GREEN);
/// let mut view = GraphView::new(Diagram::new(graph, Layout::Layered)?);
/// view.fit([800.0, 600.0]);
/// view.zoom_at([400.0, 300.0], 1.2); // the wheel
/// view.pan([50.0, 0.0]); // a drag
/// view.selected = view.pick([450.0, 300.0]); // a click
/// assert_eq!(view.selected, Some(only));
/// # Ok::<(), kelson_gfx::graph::UnknownNode>(())
/// ```
#[derive(Clone, Debug)]
pub struct GraphView {
    /// The node that stands out, with its edges.
    pub selected: Option<usize>,
    /// The colours.
    pub style: GraphStyle,
    diagram: Diagram,
    path: Vec<usize>,
    /// The pixel at which the diagram's origin shows.
    origin: Vec2,
    zoom: f32,
}

impl GraphView {
    /// Shows the diagram's top left corner at a zoom of 1.
    pub fn new(diagram: Diagram) -> Self {
        let origin = MARGIN - diagram.bounds().min;
        let style = GraphStyle::default();
        Self { selected: None, style, diagram, path: Vec::new(), origin, zoom: 1.0 }
    }

    /// What it shows.
    pub fn diagram(&self) -> &Diagram {
        &self.diagram
    }

    /// Highlights these nodes, and the way from each to the next. Unknown nodes are left out.
    pub fn set_path(&mut self, nodes: impl IntoIterator<Item = usize>) {
        self.path = nodes.into_iter().filter(|&node| node < self.diagram.rects().len()).collect();
    }

    /// The highlighted nodes.
    pub(crate) fn path(&self) -> &[usize] {
        &self.path
    }

    /// Pixels for each unit of the diagram.
    pub fn zoom(&self) -> f32 {
        self.zoom
    }

    /// Moves the picture by so many pixels.
    pub fn pan(&mut self, pixels: impl Into<Vec2>) {
        let origin = self.origin + pixels.into();
        if origin.is_finite() {
            self.origin = origin;
        }
    }

    /// Multiplies the zoom, up to 16. What is under `pixel` stays there.
    pub fn zoom_at(&mut self, pixel: impl Into<Vec2>, factor: f32) {
        let pixel = pixel.into();
        if factor > 0.0 && pixel.is_finite() {
            let zoom = (self.zoom * factor).clamp(ZOOMS[0], ZOOMS[1]);
            self.pan((self.origin - pixel) * (zoom / self.zoom - 1.0));
            self.zoom = zoom;
        }
    }

    /// Shows the whole diagram in the middle of a viewport of this size, at a zoom of 2 at most.
    pub fn fit(&mut self, size: impl Into<Vec2>) {
        let size = size.into();
        let bounds = self.diagram.bounds();
        let zoom = ((size - 2.0 * MARGIN).max(Vec2::ONE) / bounds.size).min_element().min(2.0);
        self.look_at(bounds.center(), size / 2.0, zoom);
    }

    /// Shows a point of the diagram at `pixel`, at this zoom.
    pub fn look_at(&mut self, point: Vec2, pixel: impl Into<Vec2>, zoom: f32) {
        let zoom = zoom.clamp(ZOOMS[0], ZOOMS[1]);
        let origin = pixel.into() - point * zoom;
        if origin.is_finite() {
            (self.origin, self.zoom) = (origin, zoom);
        }
    }

    /// The pixel at which a point of the diagram shows.
    pub fn project(&self, point: Vec2) -> Vec2 {
        self.origin + point * self.zoom
    }

    /// The node under a pixel, or else the nearest within four pixels.
    pub fn pick(&self, pixel: impl Into<Vec2>) -> Option<usize> {
        let point =
            Some((pixel.into() - self.origin) / self.zoom).filter(|point| point.is_finite())?;
        let distance = |rect: &Rect| point.distance_squared(point.max(rect.min).min(rect.max()));
        let distances = self.diagram.rects().iter().map(distance).enumerate();
        let near = distances.filter(|&(_, squared)| squared <= (PICK_REACH / self.zoom).powi(2));
        near.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(node, _)| node)
    }
}
