//! The layered layout.
//!
//! A node's column is the length of the longest path to it. Sweeps across the columns then move each
//! node towards the mean height of its neighbours, which both untangles and straightens the edges.
//! Nodes without edges go into a block below.

use glam::Vec2;

use super::Graph;

const ROW_GAP: f32 = 8.0;
const COLUMN_GAP: f32 = 44.0;
const SWEEPS: usize = 9;
/// Tall columns are moved apart, until the whole is this much wider than it is high.
const ASPECT: f32 = 2.5;

/// The centre of each node.
pub(super) fn place(graph: &Graph, sizes: &[Vec2], label_room: f32) -> Vec<Vec2> {
    let order = forward_order(graph);
    let mut rank = vec![0; order.len()];
    order.iter().enumerate().for_each(|(place, &node)| rank[node] = place);
    let forward = || graph.links().map(|(a, b)| if rank[a] < rank[b] { (a, b) } else { (b, a) });
    let after = graph.adjacency(forward());
    let before = graph.adjacency(forward().map(|(from, to)| (to, from)));
    let (loose, linked): (Vec<_>, Vec<_>) =
        order.into_iter().partition(|&node| before[node].is_empty() && after[node].is_empty());

    let mut columns = columns(&linked, &before, &after);
    let mut centers = vec![Vec2::ZERO; sizes.len()];
    for sweep in 0..SWEEPS {
        if sweep % 2 == 0 {
            columns.iter_mut().for_each(|column| settle(column, &before, sizes, &mut centers));
        } else {
            columns.iter_mut().rev().for_each(|column| settle(column, &after, sizes, &mut centers));
        }
    }

    let edge = |node: &usize, side: f32| side * centers[*node].y + sizes[*node].y / 2.0;
    let [above, below] =
        [-1.0, 1.0].map(|side| linked.iter().map(|node| edge(node, side)).fold(0.0, f32::max));
    let pitch = (above + below) * ASPECT / columns.len().max(4) as f32;
    let mut left = 0.0;
    for column in &columns {
        let width = column.iter().map(|&node| sizes[node].x).fold(0.0, f32::max);
        column.iter().for_each(|&node| centers[node].x = left + width / 2.0);
        left += pitch.max(width + COLUMN_GAP + label_room);
    }

    let cell = loose.iter().map(|&node| sizes[node]).fold(Vec2::ZERO, Vec2::max) + ROW_GAP;
    let across = (loose.len() as f32 * ASPECT * cell.y / cell.x).sqrt().max(left / cell.x);
    let across = (across as usize).max(1);
    for (place, &node) in loose.iter().enumerate() {
        let slot = Vec2::new((place % across) as f32, (place / across) as f32) + 0.5;
        centers[node] = slot * cell + Vec2::Y * (below + COLUMN_GAP);
    }
    centers
}

/// The nodes in an order in which only edges that close a cycle point backwards.
fn forward_order(graph: &Graph) -> Vec<usize> {
    let inputs = graph.adjacency(graph.links().map(|(from, to)| (to, from)));
    let mut seen = vec![false; inputs.len()];
    let mut order = Vec::new();
    let mut stack = Vec::new();
    for root in 0..inputs.len() {
        if !std::mem::replace(&mut seen[root], true) {
            stack.push((root, inputs[root].iter()));
        }
        while let Some((node, rest)) = stack.last_mut() {
            if let Some(&input) = rest.find(|&&input| !seen[input]) {
                seen[input] = true;
                stack.push((input, inputs[input].iter()));
            } else {
                order.push(*node);
                stack.pop();
            }
        }
    }
    order
}

fn columns(order: &[usize], before: &[Vec<usize>], after: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut depth = vec![0; before.len()];
    for &node in order {
        depth[node] = before[node].iter().map(|&input| depth[input] + 1).max().unwrap_or(0);
    }
    let mut columns = vec![Vec::new(); depth.iter().max().map_or(0, |last| last + 1)];
    for &node in order {
        // A node without inputs stands just before its first use.
        let uses = after[node].iter().filter(|_| before[node].is_empty());
        columns[uses.map(|&next| depth[next] - 1).min().unwrap_or(depth[node])].push(node);
    }
    columns
}

/// Sorts a column by the mean height of each node's neighbours, and puts the nodes as near to those
/// heights as their sizes allow: nodes that would overlap form a stack, which sits at their mean.
fn settle(column: &mut [usize], neighbours: &[Vec<usize>], sizes: &[Vec2], centers: &mut [Vec2]) {
    for &node in &*column {
        if !neighbours[node].is_empty() {
            let sum = neighbours[node].iter().map(|&other| centers[other].y).sum::<f32>();
            centers[node].y = sum / neighbours[node].len() as f32;
        }
    }
    column.sort_by(|&a, &b| centers[a].y.total_cmp(&centers[b].y));

    // With the nodes above it taken off each height, the heights need only never decrease.
    let room = |node: usize| f64::from(sizes[node].y + ROW_GAP);
    let offsets = Vec::from_iter(column.iter().scan(0.0, |top, &node| {
        *top += room(node);
        Some(*top - room(node) / 2.0)
    }));
    let mut stacks: Vec<(f64, usize)> = Vec::new();
    let mean = |(sum, count): (f64, usize)| sum / count as f64;
    for (&node, offset) in column.iter().zip(&offsets) {
        let mut stack = (f64::from(centers[node].y) - offset, 1);
        while let Some((sum, count)) = stacks.pop_if(|above| mean(*above) > mean(stack)) {
            stack = (stack.0 + sum, stack.1 + count);
        }
        stacks.push(stack);
    }
    let tops = stacks.into_iter().flat_map(|stack| std::iter::repeat_n(mean(stack), stack.1));
    for ((&node, offset), top) in column.iter().zip(offsets).zip(tops) {
        centers[node].y = (top + offset) as f32;
    }
}
