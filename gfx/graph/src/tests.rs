//! The layouts and the view, with no device.

#[path = "fixtures.rs"]
mod fixtures;

use glam::Vec2;
use kelson_gfx_core::Color;
use kelson_runtime::Scheduler;

use self::fixtures::{SIZE, center, graph, mesh, view};
use super::sketch::Sketch;
use super::{Diagram, Graph, GraphStats, GraphView, Layout, UnknownNode};

const LAYOUTS: [Layout; 2] = [Layout::Layered, Layout::ForceDirected];

fn crossings(diagram: &Diagram) -> usize {
    let at = |node: usize| diagram.rects()[node].center();
    let lines = Vec::from_iter(diagram.graph().edges().iter().map(|it| [at(it.from), at(it.to)]));
    let parts = |[a, b]: [Vec2; 2], [c, d]: [Vec2; 2]| {
        (b - a).perp_dot(c - a) * (b - a).perp_dot(d - a) < 0.0
    };
    let pairs = lines.iter().flat_map(|&a| lines.iter().map(move |&b| (a, b)));
    pairs.filter(|&(a, b)| parts(a, b) && parts(b, a)).count() / 2
}

#[test]
fn no_layout_overlaps_nodes_whatever_the_graph() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut tangle = graph(150, (0..220).map(|_| (random.usize(..150), random.usize(..150))));
    tangle.add_node("a long label\non two lines", Color::RED);
    let odd = graph(4, [(0, 0), (0, 1), (0, 1), (1, 2), (2, 0), (2, 1)]);
    let star = graph(80, (1..80).map(|leaf| (0, leaf)));
    for graph in [graph(0, []), graph(1, []), graph(60, []), odd, star, tangle] {
        for layout in LAYOUTS {
            let diagram = Diagram::new(graph.clone(), layout).unwrap();
            assert_eq!(diagram.rects().len(), graph.nodes().len());
            assert_eq!(diagram.rects(), Diagram::new(graph.clone(), layout).unwrap().rects());
            for (index, a) in diagram.rects().iter().enumerate() {
                assert!(a.min.is_finite() && a.min.cmpge(diagram.bounds().min).all());
                for b in &diagram.rects()[..index] {
                    let apart = a.min.cmpge(b.max()).any() || b.min.cmpge(a.max()).any();
                    assert!(apart, "{layout:?}: {a:?} overlaps {b:?}");
                }
            }
        }
    }
}

#[test]
fn layers_point_right_and_untangle_a_shuffled_tree() {
    let mut names = Vec::from_iter(0..127);
    fastrand::Rng::with_seed(1).shuffle(&mut names);
    let tree = graph(127, (1..127).map(|child| (names[(child - 1) / 2], names[child])));
    let chain = graph(30_000, (1..30_000).map(|node| (node, node - 1)));
    let diagrams = [tree, chain].map(|graph| Diagram::new(graph, Layout::Layered).unwrap());
    for diagram in &diagrams {
        let rects = diagram.rects();
        let edges = diagram.graph().edges();
        assert!(edges.iter().all(|edge| rects[edge.from].max().x < rects[edge.to].min.x));
    }
    assert_eq!(crossings(&diagrams[0]), 0);
}

#[test]
fn forces_unfold_a_mesh_and_part_two_clusters() {
    assert_eq!(crossings(&Diagram::new(mesh(12), Layout::ForceDirected).unwrap()), 0);

    let pairs = (0..16).flat_map(|a| (0..a).map(move |b| (a, b)));
    let clusters = graph(16, pairs.filter(|(a, b)| a % 2 == b % 2).chain([(0, 1)]));
    let diagram = Diagram::new(clusters, Layout::ForceDirected).unwrap();
    let members = |cluster: usize| diagram.rects()[cluster..].iter().step_by(2);
    let middles = [0, 1].map(|cluster| members(cluster).map(|it| it.center()).sum::<Vec2>() / 8.0);
    for (own, other) in [(0, 1), (1, 0)] {
        let distance = |at: Vec2, cluster: usize| at.distance(middles[cluster]);
        assert!(members(own).all(|it| distance(it.center(), own) < distance(it.center(), other)));
    }
}

#[test]
fn a_trace_becomes_its_dependency_graph() {
    let scheduler = Scheduler::builder().workers(2).build().unwrap();
    let recorder = scheduler.record();
    let first = scheduler.task().name("read").spawn(|| ());
    let middle = [(); 2].map(|()| scheduler.task().name("decode").after(&first).spawn(|| ()));
    scheduler.task().name("join").after(&middle[0]).after(&middle[1]).spawn(|| ()).wait().unwrap();
    let diagram = Graph::from_trace(&recorder.finish()).lay_out(&scheduler, Layout::Layered);
    let graph = diagram.wait().unwrap().graph();
    let labels = Vec::from_iter(graph.nodes().iter().map(|node| &node.label));
    assert_eq!(labels, ["read", "decode", "decode", "join"]);
    let edges = Vec::from_iter(graph.edges().iter().map(|edge| (edge.from, edge.to)));
    assert_eq!(edges, [(0, 1), (0, 2), (1, 3), (2, 3)]);
    let [read, decode, again] = [0, 1, 2].map(|node| graph.nodes()[node].color);
    assert!(read != decode && decode == again);
}

#[test]
fn picking_follows_pan_and_zoom_and_ignores_bad_values() {
    let mut view = view(mesh(6));
    assert!((0..36).all(|node| view.pick(center(&view, node)) == Some(node)));
    let pointer = center(&view, 14);
    view.zoom_at(pointer, 5.0);
    assert!(center(&view, 14).abs_diff_eq(pointer, 0.01));
    view.pan(Vec2::new(30.0, -20.0));
    view.pan(Vec2::NAN);
    [f32::NAN, 0.0, -1.0].into_iter().for_each(|factor| view.zoom_at(pointer, factor));
    assert_eq!(view.pick(pointer + Vec2::new(30.0, -20.0)), Some(14));

    let corner = view.project(view.diagram().rects()[0].min);
    let picks = [3.0, 5.0, f32::NAN].map(|left| view.pick(corner - Vec2::X * left));
    assert_eq!(picks, [Some(0), None, None]);
}

#[test]
fn an_edge_to_a_missing_node_is_named() {
    let scheduler = Scheduler::builder().workers(1).build().unwrap();
    for (layout, bad) in LAYOUTS.into_iter().zip([(1, 2), (usize::MAX, 0)]) {
        let error = graph(2, [(0, 1), bad]).lay_out(&scheduler, layout).wait().unwrap_err();
        assert_eq!(error.downcast_ref(), Some(&UnknownNode { edge: 1, node: bad.0.max(bad.1) }));
    }
}

#[test]
fn only_the_edge_that_closes_a_ring_points_left() {
    let ring = graph(20_000, (0..20_000).map(|node| (node, (node + 1) % 20_000)));
    let diagram = Diagram::new(ring, Layout::Layered).unwrap();
    let rects = diagram.rects();
    let edges = diagram.graph().edges();
    assert_eq!(
        edges.iter().filter(|edge| rects[edge.to].min.x <= rects[edge.from].min.x).count(),
        1
    );
}

#[test]
fn forces_keep_the_neighbours_of_a_long_chain_together() {
    let chain = graph(600, (1..600).map(|node| (node - 1, node)));
    let diagram = Diagram::new(chain, Layout::ForceDirected).unwrap();
    let steps = diagram.rects().array_windows().map(|[a, b]| a.center().distance(b.center()));
    assert!(steps.fold(0.0, f32::max) < diagram.bounds().size.length() / 10.0);
}

#[test]
fn an_empty_graph_can_be_fitted_picked_and_sketched() {
    let mut view = view(Graph::new());
    view.set_path([0]);
    view.selected = Some(0);
    assert!(view.zoom().is_normal() && view.path().is_empty() && view.pick(SIZE / 2.0).is_none());
    assert_eq!(Sketch::new(&view, SIZE).stats, GraphStats::default());
}

#[test]
fn an_edge_is_in_sight_when_only_its_middle_is() {
    let mut view = view(graph(2, [(0, 1)]));
    view.look_at(view.diagram().bounds().center(), Vec2::splat(10.0), 16.0);
    let stats = Sketch::new(&view, Vec2::splat(20.0)).stats;
    assert_eq!((stats.nodes, stats.edges), (0, 1));
}
