//! Graphs for the tests here, and for those that draw them on a device.

use super::{Color, Diagram, Graph, GraphView, Layout, Vec2};

pub(super) const SIZE: Vec2 = Vec2::new(320.0, 160.0);

pub(super) fn graph(nodes: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> Graph {
    let mut graph = Graph::new();
    (0..nodes).for_each(|node| _ = graph.add_node(format!("node {node}"), Color::GREEN));
    edges.into_iter().for_each(|(from, to)| graph.add_edge(from, to, ""));
    graph
}

/// A square mesh whose edges run right and down.
pub(super) fn mesh(side: usize) -> Graph {
    let right = (0..side * side).filter(|node| node % side > 0).map(|node| (node - 1, node));
    graph(side * side, right.chain((side..side * side).map(|node| (node - side, node))))
}

pub(super) fn view(graph: Graph) -> GraphView {
    let mut view = GraphView::new(Diagram::new(graph, Layout::Layered).unwrap());
    view.fit(SIZE);
    view
}

pub(super) fn center(view: &GraphView, node: usize) -> Vec2 {
    view.project(view.diagram().rects()[node].center())
}
