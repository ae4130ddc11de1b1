//! The force-directed layout, after Fruchterman and Reingold, in units of the ideal edge's length.

use std::collections::HashSet;

use glam::{IVec2, Vec2};

use super::Graph;
use super::quadtree::Quadtree;

const STEPS: usize = 120;
/// The pull towards the origin, which keeps unconnected parts together.
const GRAVITY: f32 = 0.5;
const GAP: f32 = 12.0;

/// The centre of each node.
pub(super) fn place(graph: &Graph, sizes: &[Vec2], label_room: f32) -> Vec<Vec2> {
    let mut points = first_guess(graph);
    let mut tree = Quadtree::default();
    let mut forces = vec![Vec2::ZERO; points.len()];
    let hottest = 0.5 + (points.len() as f32).sqrt() / 10.0;
    for step in (0..STEPS).take_while(|_| kelson_runtime::is_wanted()) {
        tree.build(&points);
        for (force, &point) in forces.iter_mut().zip(&points) {
            *force = tree.repulsion(point) - point * GRAVITY;
        }
        for (from, to) in graph.links() {
            let way = points[to] - points[from];
            forces[from] += way * way.length();
            forces[to] -= way * way.length();
        }
        let reach = hottest * (1.0 - step as f32 / STEPS as f32).powi(2);
        for (point, force) in points.iter_mut().zip(&forces) {
            *point += (*force * 0.2).clamp_length_max(reach);
        }
    }
    let cell = sizes.iter().copied().fold(Vec2::ZERO, Vec2::max) + GAP;
    snap(&points, cell.max_element() + label_room, cell)
}

/// Forces alone take very long to unfold a large graph. So each connected part starts out with a
/// node's coordinates given by its distances, in edges, to four nodes that are far apart.
fn first_guess(graph: &Graph) -> Vec<Vec2> {
    let near = graph.adjacency(graph.links().flat_map(|(a, b)| [(a, b), (b, a)]));
    let mut hops = [(); 5].map(|()| vec![u32::MAX; near.len()]);
    let mut points = vec![Vec2::ZERO; near.len()];
    let mut placed = 0;
    for root in 0..near.len() {
        if hops[0][root] != u32::MAX {
            continue;
        }
        let part = walk(&near, root, &mut hops[0]);
        for round in 1..hops.len() {
            let known = &hops[usize::from(round > 1)..round];
            let remoteness = |node: &&usize| match round {
                4 => Some(known[2][**node]),
                _ => known.iter().map(|hops| hops[**node]).min(),
            };
            let pivot = *part.iter().max_by_key(remoteness).unwrap_or(&root);
            walk(&near, pivot, &mut hops[round]);
        }
        for (index, &node) in part.iter().enumerate() {
            let [_, a, b, c, d] = hops.each_ref().map(|hops| hops[node] as f32);
            let apart = spiral(index) / (part.len() as f32).sqrt();
            points[node] = Vec2::new(a - b, c - d) + apart + spiral(placed);
        }
        placed += part.len();
    }
    points
}

/// Notes the distance of each node that `root` reaches, and lists them.
fn walk(near: &[Vec<usize>], root: usize, hops: &mut [u32]) -> Vec<usize> {
    let mut reached = vec![root];
    let mut next = 0;
    hops[root] = 0;
    while let Some(&node) = reached.get(next) {
        for &other in &near[node] {
            if hops[other] == u32::MAX {
                hops[other] = hops[node] + 1;
                reached.push(other);
            }
        }
        next += 1;
    }
    reached
}

/// Points that fill a disc evenly, like the seeds of a sunflower.
fn spiral(index: usize) -> Vec2 {
    Vec2::from_angle(index as f32 * 2.399_963) * (index as f32).sqrt()
}

/// Gives each point a cell of its own, the nearest along a spiral, so that no nodes overlap.
fn snap(points: &[Vec2], scale: f32, cell: Vec2) -> Vec<Vec2> {
    let mut taken = HashSet::<IVec2>::new();
    let mut claim = |point: Vec2| {
        let cells = (0..).map(|index| (point + spiral(index) * cell.min_element()) / cell);
        cells.map(|at| at.round().as_ivec2()).find(|&at| taken.insert(at)).unwrap_or_default()
    };
    points.iter().map(|&point| claim(point * scale).as_vec2() * cell).collect()
}
