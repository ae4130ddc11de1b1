//! The push of all points on one, in logarithmic time, after Barnes and Hut.

use glam::Vec2;

/// A group counts as one point from this many times its own size away.
const FAR: f32 = 0.9;

/// Groups of points, each followed by its subgroups.
#[derive(Default)]
pub(super) struct Quadtree {
    groups: Vec<Group>,
}

struct Group {
    center: Vec2,
    count: f32,
    /// The square of the distance within which its subgroups count instead.
    near: f32,
    /// The first group that is not inside it.
    next: usize,
}

impl Quadtree {
    pub(super) fn build(&mut self, points: &[Vec2]) {
        self.groups.clear();
        self.add(&mut points.to_vec());
    }

    /// Splitting at medians bounds the depth, however the points are crowded.
    fn add(&mut self, points: &mut [Vec2]) {
        let Some(&first) = points.first() else { return };
        let (min, max, sum) = points.iter().fold((first, first, Vec2::ZERO), |all, &point| {
            (all.0.min(point), all.1.max(point), all.2 + point)
        });
        let place = self.groups.len();
        let count = points.len() as f32;
        let size = max - min;
        let near = (size.max_element() * FAR).powi(2);
        self.groups.push(Group { center: sum / count, count, near, next: 0 });
        if points.len() > 1 {
            let axis = size.max_position();
            for half in halves(points, axis) {
                halves(half, 1 - axis).into_iter().for_each(|quarter| self.add(quarter));
            }
        }
        self.groups[place].next = self.groups.len();
    }

    /// The sum of pushes that fall with the distance. Points at the same place give none.
    pub(super) fn repulsion(&self, point: Vec2) -> Vec2 {
        let mut push = Vec2::ZERO;
        let mut place = 0;
        while let Some(group) = self.groups.get(place) {
            let away = point - group.center;
            let squared = away.length_squared();
            if squared < group.near {
                place += 1;
            } else {
                push += away * (group.count / squared.max(1e-3));
                place = group.next;
            }
        }
        push
    }
}

fn halves(points: &mut [Vec2], axis: usize) -> [&mut [Vec2]; 2] {
    let middle = points.len() / 2;
    if middle > 0 {
        points.select_nth_unstable_by(middle, |a, b| a[axis].total_cmp(&b[axis]));
    }
    points.split_at_mut(middle).into()
}
