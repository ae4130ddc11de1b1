//! A graph whose nodes have their places.

use std::sync::Arc;

use glam::Vec2;
use kelson_gfx_core::Rect;
use kelson_gfx_core::text::TextStyle;

use super::{Graph, Layout, force, layered};

/// The size of a label at a zoom of 1.
pub(super) const TEXT_SIZE: f32 = 13.0;
/// From a label to the outline of its node.
const PADDING: Vec2 = Vec2::new(8.0, 4.0);

/// A [`Graph`], laid out. X runs right and Y down, and a unit is a pixel at a zoom of 1.
///
/// Clones share their data.
#[derive(Clone, Debug)]
pub struct Diagram {
    graph: Arc<Graph>,
    layout: Layout,
    rects: Arc<[Rect]>,
    bounds: Rect,
}

/// An edge names a node that its graph lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("edge {edge} names node {node}, which was never added to the graph")]
#[non_exhaustive]
pub struct UnknownNode {
    /// The first such edge, as an index into [`Graph::edges`].
    pub edge: usize,
    /// The number that it gives.
    pub node: usize,
}

impl Diagram {
    /// Lays a graph out on this thread. [`Graph::lay_out`] does so on a worker.
    ///
    /// # Errors
    /// If an edge names a node that was never added.
    pub fn new(graph: Graph, layout: Layout) -> Result<Self, UnknownNode> {
        let mut ends = graph.edges.iter().map(|edge| edge.from.max(edge.to)).enumerate();
        if let Some((edge, node)) = ends.find(|&(_, node)| node >= graph.nodes.len()) {
            return Err(UnknownNode { edge, node });
        }
        let style = TextStyle::new(TEXT_SIZE);
        let size = |label| style.measure(label).max(style.measure("x")) + 2.0 * PADDING;
        let sizes = Vec::from_iter(graph.nodes.iter().map(|node| size(&node.label)));
        let labels = graph.edges.iter().map(|edge| style.measure(&edge.label).x);
        let label_room = labels.fold(0.0, f32::max);
        let centers = match layout {
            Layout::Layered => layered::place(&graph, &sizes, label_room),
            Layout::ForceDirected => force::place(&graph, &sizes, label_room),
        };
        let around = |(center, size): (Vec2, Vec2)| Rect::new(center - size / 2.0, size);
        let rects = Vec::from_iter(centers.into_iter().zip(sizes).map(around));
        let min = rects.iter().map(|rect| rect.min).reduce(Vec2::min).unwrap_or_default();
        let max = rects.iter().map(|rect| rect.max()).fold(min, Vec2::max);
        let bounds = Rect::new(min, max - min);
        Ok(Self { graph: graph.into(), layout, rects: rects.into(), bounds })
    }

    /// What was laid out.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// How it was laid out.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// The box of each node.
    pub fn rects(&self) -> &[Rect] {
        &self.rects
    }

    /// The box around all nodes.
    pub fn bounds(&self) -> Rect {
        self.bounds
    }

    /// Where an edge between two different nodes starts and ends, on their outlines.
    pub(super) fn ends(&self, from: usize, to: usize) -> [Vec2; 2] {
        let (from, to) = (self.rects[from], self.rects[to]);
        let way = match to.center() - from.center() {
            way if self.layout == Layout::Layered => Vec2::X * way.x,
            way => way,
        };
        let reach = |rect: Rect| way * (rect.size / 2.0 / way.abs()).min_element();
        [from.center() + reach(from), to.center() - reach(to)]
    }
}
