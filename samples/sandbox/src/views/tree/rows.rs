//! The hierarchy as a flat list.

use std::collections::{HashMap, HashSet};

use kelson_gfx::scene::{Entity, World};

use crate::engine::{
    history::id_of,
    stage::{name_of, places},
};

pub(super) struct Row {
    pub(super) entity: Entity,
    pub(super) depth: usize,
    pub(super) has_children: bool,
}

fn by_id(world: &World) -> Vec<Entity> {
    let mut entities = Vec::from_iter(world.iter().map(|it| it.entity()));
    entities.sort_by_cached_key(|&it| (id_of(world, it).map_or(u64::MAX, |id| id.0), it.id()));
    entities
}

/// The entities whose names contain `filter`, which is in lower case.
pub(super) fn matching(world: &World, filter: &str) -> Vec<Row> {
    let found = by_id(world).into_iter();
    let found = found.filter(|&entity| name_of(world, entity).to_lowercase().contains(filter));
    found.map(|entity| Row { entity, depth: 0, has_children: false }).collect()
}

/// Each root, followed by its children if it is open.
pub(super) fn unfolded(world: &World, open: &HashSet<Entity>) -> Vec<Row> {
    let (all, mut children) = (by_id(world), HashMap::<_, Vec<_>>::new());
    for &entity in &all {
        children.entry(places::parent(world, entity)).or_default().push(entity);
    }
    let roots = children.remove(&None).unwrap_or_default();
    let mut rows = Vec::new();
    let mut seen = HashSet::new();
    // What no root leads to is in a cycle of parents, or below one.
    for root in roots.into_iter().chain(all) {
        let mut stack = vec![(root, 0, true)];
        while let Some((entity, depth, is_shown)) = stack.pop() {
            if !seen.insert(entity) {
                continue;
            }
            let below = children.remove(&Some(entity)).unwrap_or_default();
            rows.extend(is_shown.then_some(Row { entity, depth, has_children: !below.is_empty() }));
            let is_open = is_shown && open.contains(&entity);
            stack.extend(below.into_iter().rev().map(|child| (child, depth + 1, is_open)));
        }
    }
    rows
}
