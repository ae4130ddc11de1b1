//! Graphs of labelled nodes and edges: laid out on a worker, then panned, zoomed and picked.
//!
//! ```no_run
//! use kelson_gfx::graph::{Graph, GraphRenderer, GraphView, Layout};
//! use kelson_gfx::{Color, Gpu, rhi::Pass};
//! # fn f(gpu: &Gpu, pass: &mut Pass<'_>) -> Result<(), Box<dyn std::error::Error>> {
//!
//! let mut graph = Graph::new();
//! let [decode, upload] = ["decode", "upload"].map(|name| graph.add_node(name, Color::ORANGE));
//! graph.add_edge(decode, upload, "pixels");
//! let diagram = graph.lay_out(gpu.scheduler(), Layout::Layered);
//!
//! let mut view = GraphView::new(diagram.wait()?.clone());
//! view.fit([800.0, 600.0]);
//! view.set_path([decode, upload]);
//!
//! let renderer = GraphRenderer::new(gpu)?;
//! renderer.draw(pass, &view)?; // in each frame
//! # Ok(()) }
//! ```

mod diagram;
mod force;
mod layered;
mod quadtree;
mod renderer;
mod shaders;
mod sketch;
#[cfg(test)]
mod tests;
mod view;

use std::collections::HashMap;

use kelson_gfx_core::Color;
use kelson_runtime::trace::Trace;
use kelson_runtime::{Handle, Scheduler};

pub use self::diagram::{Diagram, UnknownNode};
pub use self::renderer::GraphRenderer;
pub use self::sketch::GraphStats;
pub use self::view::{GraphStyle, GraphView};

/// Nodes, numbered from 0 in the order they were added, and directed edges between them.
///
/// It may have cycles, repeated edges and parts that are not connected.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    nodes: Vec<Node>,
    edges: Vec<Edge>,
}

/// A box with a text in it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Node {
    /// Its text, which may have several lines.
    pub label: String,
    /// Its fill.
    pub color: Color,
}

/// An arrow between two nodes.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Edge {
    /// The node that it leaves.
    pub from: usize,
    /// The node that it points at.
    pub to: usize,
    /// The text at its middle, which may be empty.
    pub label: String,
}

/// A way to place nodes. Each gives the same result every time, and lets no two nodes overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Layout {
    /// In columns, so that every edge that closes no cycle points to the right.
    #[default]
    Layered,
    /// Edges pull and nodes push, so that clusters show.
    ForceDirected,
}

impl Graph {
    /// An empty graph.
    pub fn new() -> Self {
        Self::default()
    }

    /// The scheduler's dependency graph. Node `i` is task `i`, and tasks of one name share a
    /// colour. [`Trace::critical_path`] suits [`GraphView::set_path`].
    pub fn from_trace(trace: &Trace) -> Self {
        const HUES: [u32; 7] =
            [0xc39bf5, 0x7fb4fb, 0x8fd08a, 0x63cfd0, 0xe9c874, 0xf09ac0, 0xb8c0cc];
        let mut graph = Self::new();
        let mut kinds = HashMap::new();
        for task in trace.tasks() {
            let next = kinds.len();
            let kind = *kinds.entry(task.name).or_insert(next);
            graph.add_node(task.name, Color::hex(HUES[kind % HUES.len()]));
        }
        for (index, task) in trace.tasks().iter().enumerate() {
            task.dependencies.iter().for_each(|&input| graph.add_edge(input, index, ""));
        }
        graph
    }

    /// Adds a node, and gives its number.
    pub fn add_node(&mut self, label: impl Into<String>, color: impl Into<Color>) -> usize {
        self.nodes.push(Node { label: label.into(), color: color.into() });
        self.nodes.len() - 1
    }

    /// Adds an edge. Its nodes may be added later; a layout fails if they never are.
    pub fn add_edge(&mut self, from: usize, to: usize, label: impl Into<String>) {
        self.edges.push(Edge { from, to, label: label.into() });
    }

    /// The nodes.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The edges.
    pub fn edges(&self) -> &[Edge] {
        &self.edges
    }

    /// Places the nodes on a worker. Dropping the handle stops the work. It fails as
    /// [`Diagram::new`] does.
    pub fn lay_out(self, scheduler: &Scheduler, layout: Layout) -> Handle<Diagram> {
        scheduler.task().name("graph layout").try_spawn(move || Diagram::new(self, layout))
    }

    /// The edges that have a say in a layout.
    fn links(&self) -> impl Iterator<Item = (usize, usize)> {
        self.edges.iter().map(|edge| (edge.from, edge.to)).filter(|(from, to)| from != to)
    }

    /// For each node, the far ends of the links that start there.
    fn adjacency(&self, links: impl Iterator<Item = (usize, usize)>) -> Vec<Vec<usize>> {
        let mut lists = vec![Vec::new(); self.nodes.len()];
        links.for_each(|(from, to)| lists[from].push(to));
        lists
    }
}
