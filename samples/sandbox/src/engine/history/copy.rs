//! Copies of entities, and what has changed since they were made.

use std::collections::BTreeMap;

use kelson_gfx::scene::{Entity, World, hecs::EntityBuilder};

use super::Change;
use crate::{
    Engine,
    engine::{format::Unknown, stage::places},
};

/// What the history and the file call an entity. Unlike an [`Entity`], it outlasts a deletion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Id(pub(crate) u64);

/// An entity outside the world.
pub(crate) struct EntityCopy {
    pub(crate) id: Id,
    pub(crate) parent: Option<Id>,
    pub(crate) parts: EntityBuilder,
}

pub(crate) fn id_of(world: &World, entity: Entity) -> Option<Id> {
    world.get::<&Id>(entity).ok().map(|id| *id)
}

pub(super) fn parent_id(world: &World, entity: Entity) -> Option<Id> {
    id_of(world, places::parent(world, entity)?)
}

impl Engine {
    /// Gives each new entity an id.
    pub(crate) fn number_entities(&mut self) {
        let world = &mut self.scene.world;
        let mut new = Vec::from_iter(world.query_mut::<Entity>().without::<&Id>());
        new.sort_by_key(|entity| entity.id());
        for entity in new {
            self.history.last_id += 1;
            _ = world.insert_one(entity, Id(self.history.last_id));
        }
    }

    pub(crate) fn entities(&self) -> Vec<Entity> {
        self.scene.world.iter().map(|it| it.entity()).collect()
    }

    /// Their components that can be saved, in the order of their ids.
    pub(crate) fn copy_entities(&mut self, entities: &[Entity]) -> Vec<EntityCopy> {
        self.number_entities();
        let world = &self.scene.world;
        let copy = |&entity: &Entity| {
            let original = world.entity(entity).ok()?;
            let mut parts = EntityBuilder::new();
            self.components.stored().iter().for_each(|storage| storage.copy(original, &mut parts));
            if let Some(unknown) = original.get::<&Unknown>() {
                parts.add(Unknown::clone(&unknown));
            }
            Some(EntityCopy { id: id_of(world, entity)?, parent: parent_id(world, entity), parts })
        };
        let mut copies = Vec::from_iter(entities.iter().filter_map(copy));
        copies.sort_by_key(|copy| copy.id);
        copies
    }

    /// What would take `entities` back to `before`.
    pub(super) fn changes_since(
        &mut self,
        before: Vec<EntityCopy>,
        entities: &[Entity],
    ) -> Vec<Change> {
        self.number_entities();
        let world = &self.scene.world;
        let mut before = BTreeMap::from_iter(before.into_iter().map(|copy| (copy.id, copy)));
        let mut changes = Vec::new();
        for &entity in entities {
            let (Ok(now), Some(id)) = (world.entity(entity), id_of(world, entity)) else {
                continue;
            };
            let Some(copy) = before.remove(&id) else {
                changes.push(Change::Entity { id, held: None });
                continue;
            };
            for storage in self.components.stored().iter().filter(|it| !it.same(&copy.parts, now)) {
                let held = storage.pick(&copy.parts);
                changes.push(Change::Component {
                    id,
                    kind: storage.id(),
                    swap: storage.swap(),
                    held,
                });
            }
            if copy.parent != parent_id(world, entity) {
                changes.push(Change::Parent { id, held: copy.parent });
            }
        }
        changes
            .extend(before.into_iter().map(|(id, copy)| Change::Entity { id, held: Some(copy) }));
        changes
    }
}
