//! Triangulates a polygon in O(n log n), in one sweep from left to right.
//!
//! The sweep line crosses the inside of the polygon in intervals, each between a lower edge and an
//! upper one. Behind an interval lies its *front*: the chain of passed corners that borders what is
//! not cut yet. A corner on either edge joins that end of the front, and cuts off each triangle that
//! it sees. A corner where two intervals meet joins their fronts. A corner inside an interval splits
//! the front at its newest corner, which it always sees.
//!
//! Holes, which OBJ writes with a bridge there and back, are handled by dropping the bridge.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashMap};

use glam::DVec2;

use crate::import::work;

/// Corners are numbered in the order of the sweep, and those that coincide are one.
#[derive(Clone, Copy)]
struct Corner {
    rank: usize,
    at: DVec2,
}

/// Positive if `c` is to the left of the way from `a` to `b`.
fn side(a: DVec2, b: DVec2, c: DVec2) -> f64 {
    work::count(1);
    (b - a).perp_dot(c - a)
}

/// From its earlier corner to its later one. Edges that the sweep line crosses are ordered upwards.
#[derive(Clone, Copy)]
struct Edge(Corner, Corner);

impl Ord for Edge {
    fn cmp(&self, other: &Self) -> Ordering {
        if self.0.rank < other.0.rank {
            return other.cmp(self).reverse();
        }
        let above = |it: Corner| side(other.0.at, other.1.at, it.at).partial_cmp(&0.0);
        let above = |it| above(it).unwrap_or(Ordering::Equal);
        above(self.0).then_with(|| above(self.1))
    }
}

impl PartialOrd for Edge {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Edge {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Edge {}

/// The ends of a front, as indices into [`Front::ends`] and [`Link::next`].
const LOW: usize = 0;
const HIGH: usize = 1;

struct Link {
    corner: Corner,
    /// The neighbours towards each end.
    next: [Option<usize>; 2],
}

/// Indices into [`Sweep::links`].
#[derive(Clone, Copy)]
struct Front {
    ends: [usize; 2],
    newest: usize,
}

#[derive(Default)]
struct Sweep {
    links: Vec<Link>,
    /// By its lower edge, each interval's upper edge and front.
    intervals: BTreeMap<Edge, (Edge, Front)>,
    triangles: Vec<[Corner; 3]>,
}

/// Triangles that cover a counter-clockwise outline, or `None` if it crosses itself.
pub(super) fn triangulate(outline: &[DVec2]) -> Option<Vec<[usize; 3]>> {
    let mut order = Vec::from_iter(0..outline.len());
    // Adding zero makes the two zeros equal.
    let key = |index: usize| outline[index] + 0.0;
    order.sort_by(|&a, &b| key(a).x.total_cmp(&key(b).x).then(key(a).y.total_cmp(&key(b).y)));
    let mut ranks = vec![0; outline.len()];
    let mut indices = Vec::new();
    for same in order.chunk_by(|&a, &b| outline[a] == outline[b]) {
        same.iter().for_each(|&it| ranks[it] = indices.len());
        indices.push(same[0]);
    }
    let corner = |rank: usize| Corner { rank, at: outline[indices[rank]] };

    // The inside is above an edge that runs with the sweep. One that runs both ways is a bridge.
    let mut windings = HashMap::<_, i32>::new();
    for (&from, &to) in ranks.iter().zip(ranks.iter().cycle().skip(1)) {
        *windings.entry((from.min(to), from.max(to))).or_default() += to.cmp(&from) as i32;
    }
    let mut starting = vec![Vec::new(); indices.len()];
    let mut ending = vec![Vec::new(); indices.len()];
    for ((from, to), winding) in windings.into_iter().filter(|it| it.1 != 0) {
        let edge = Edge(corner(from), corner(to));
        starting[from].push((edge, winding > 0));
        ending[to].extend((winding > 0).then_some(edge));
    }
    let mut sweep = Sweep::default();
    for (rank, (starting, ending)) in starting.iter_mut().zip(&ending).enumerate() {
        // Unlike `side`, angles are a total order whatever the rounding.
        let angle = |(edge, _): &(Edge, bool)| (edge.1.at - edge.0.at).to_angle();
        starting.sort_by(|a, b| angle(a).total_cmp(&angle(b)));
        sweep.pass(corner(rank), ending, starting)?;
    }

    let fan = outline[1..].windows(2).map(|it| side(outline[0], it[0], it[1]));
    let area: f64 = fan.sum();
    let covered: f64 = sweep.triangles.iter().map(|[a, b, c]| side(a.at, b.at, c.at)).sum();
    let triangles = sweep.triangles.iter().map(|it| it.map(|corner| indices[corner.rank]));
    (sweep.intervals.is_empty() && (covered - area).abs() <= area * 1e-6)
        .then(|| triangles.collect())
}

impl Sweep {
    /// `ending` are the lower edges that end at the corner. `starting` are all that start there,
    /// upwards, each with whether it is a lower edge.
    fn pass(&mut self, corner: Corner, ending: &[Edge], starting: &[(Edge, bool)]) -> Option<()> {
        // An interval that goes on above the corner, and lacks a lower edge.
        let mut above = None;
        for lower in ending {
            let (upper, front) = self.intervals.remove(lower)?;
            let front = self.extend(front, LOW, corner);
            if upper.1.rank != corner.rank && above.replace((upper, front)).is_some() {
                return None;
            }
        }
        // An interval that lacks an upper edge.
        let mut open = None;
        let nearest = self.intervals.range(..Edge(corner, corner)).next_back();
        if let Some((&lower, &(upper, _))) = nearest {
            let ends_here = upper.1.rank == corner.rank;
            if ends_here || (!starting.is_empty() && side(upper.0.at, upper.1.at, corner.at) < 0.0)
            {
                // Edges that cross have no order. Taking the front out keeps it in one place even then.
                let (upper, mut front) = self.intervals.remove(&lower)?;
                if !ends_here {
                    let [low, high] = self.split(front);
                    front = low;
                    if above.replace((upper, self.extend(high, LOW, corner))).is_some() {
                        return None;
                    }
                }
                open = Some((lower, self.extend(front, HIGH, corner)));
            }
        }
        for (index, &(edge, is_lower)) in starting.iter().enumerate() {
            match (is_lower, open.take()) {
                (false, Some((lower, front))) => drop(self.intervals.insert(lower, (edge, front))),
                (true, None) if index + 1 == starting.len() => {
                    self.intervals.insert(edge, above.take()?);
                }
                (true, None) => {
                    let link = self.link(corner);
                    open = Some((edge, Front { ends: [link; 2], newest: link }));
                }
                (false, None) | (true, Some(_)) => return None,
            }
        }
        match (open, above) {
            (None, None) => Some(()),
            (Some((lower, low)), Some((upper, high))) => {
                let front = self.join(low, high)?;
                self.intervals.insert(lower, (upper, front));
                Some(())
            }
            (Some(_), None) | (None, Some(_)) => None,
        }
    }

    fn link(&mut self, corner: Corner) -> usize {
        self.links.push(Link { corner, next: [None; 2] });
        self.links.len() - 1
    }

    /// Adds a corner at one end, and cuts off the triangles that it sees.
    fn extend(&mut self, mut front: Front, end: usize, corner: Corner) -> Front {
        let inward = 1 - end;
        let mut last = front.ends[end];
        while let Some(next) = self.links[last].next[inward] {
            let [outer, inner] = [last, next].map(|it| self.links[it].corner);
            let [a, b] = if end == LOW { [inner, outer] } else { [outer, inner] };
            if side(a.at, b.at, corner.at) <= 0.0 {
                break;
            }
            self.triangles.push([a, b, corner]);
            last = next;
        }
        let new = self.link(corner);
        self.links[new].next[inward] = Some(last);
        self.links[last].next[end] = Some(new);
        front.ends[end] = new;
        Front { newest: new, ..front }
    }

    /// The two halves, which both have the newest corner.
    fn split(&mut self, front: Front) -> [Front; 2] {
        let Front { ends: [low, high], newest } = front;
        let copy = self.link(self.links[newest].corner);
        let rest = self.links[newest].next[HIGH].take();
        self.links[copy].next[HIGH] = rest;
        if let Some(rest) = rest {
            self.links[rest].next[LOW] = Some(copy);
        }
        let high = if rest.is_some() { high } else { copy };
        [Front { ends: [low, newest], newest }, Front { ends: [copy, high], newest: copy }]
    }

    /// Joins two fronts that have just been extended to the same corner.
    fn join(&mut self, low: Front, high: Front) -> Option<Front> {
        let rest = self.links[high.newest].next[HIGH]?;
        self.links[low.newest].next[HIGH] = Some(rest);
        self.links[rest].next[LOW] = Some(low.newest);
        Some(Front { ends: [low.ends[LOW], high.ends[HIGH]], newest: low.newest })
    }
}
