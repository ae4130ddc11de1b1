//! The differences that a step is made of.

use std::{any::TypeId, collections::HashMap, mem};

use kelson_gfx::scene::{Entity, Parent, Scene, World, hecs::EntityBuilder};

use super::{EntityCopy, Id, id_of, parent_id};
use crate::{Components, engine::components::Swap};

/// A part of the scene, and its other state: the one before the step, or after it once undone.
pub(crate) enum Change {
    /// `None` is for an entity that does not exist.
    Entity {
        id: Id,
        held: Option<EntityCopy>,
    },
    Component {
        id: Id,
        kind: TypeId,
        swap: Swap,
        held: EntityBuilder,
    },
    Parent {
        id: Id,
        held: Option<Id>,
    },
    Exposure(f32),
}

impl Change {
    pub(super) fn subject(&self) -> Option<Id> {
        match *self {
            Self::Entity { id, .. } | Self::Component { id, .. } | Self::Parent { id, .. } => {
                Some(id)
            }
            Self::Exposure(_) => None,
        }
    }

    /// Whether both hold a state of the same part.
    pub(super) fn overlaps(&self, other: &Self) -> bool {
        let kind = |change: &Self| match change {
            Self::Component { kind, .. } => Some(*kind),
            Self::Entity { .. } | Self::Parent { .. } | Self::Exposure(_) => None,
        };
        mem::discriminant(self) == mem::discriminant(other)
            && (self.subject(), kind(self)) == (other.subject(), kind(other))
    }

    /// Whether the scene is back at the state that this holds. `entity` is its subject.
    pub(super) fn is_void(&self, scene: &Scene, entity: Option<Entity>, all: &Components) -> bool {
        let parts = entity.and_then(|entity| scene.world.entity(entity).ok());
        match self {
            Self::Component { kind, held, .. } => {
                let storage = all.stored().iter().find(|storage| storage.id() == *kind);
                storage.zip(parts).is_some_and(|(storage, parts)| storage.same(held, parts))
            }
            Self::Exposure(held) => *held == scene.exposure,
            Self::Entity { .. } | Self::Parent { .. } => false,
        }
    }
}

/// Exchanges the scene's state with the one that the changes hold, so a second call goes back.
/// Returns where each entity is then.
pub(super) fn swap(changes: &mut [Change], scene: &mut Scene) -> HashMap<Id, Entity> {
    let world = &mut scene.world;
    let numbered = world.query_mut::<(Entity, &Id)>().into_iter();
    let mut entities = HashMap::from_iter(numbered.map(|(entity, &id)| (id, entity)));
    // A parent's id can be read only while the parent exists.
    let parent = |change: &Change| parent_id(world, *entities.get(&change.subject()?)?);
    let parents = Vec::from_iter(changes.iter().map(parent));

    let mut links = Vec::new();
    for (change, parent) in changes.iter_mut().zip(parents) {
        match change {
            Change::Entity { id, held } => {
                let taken = entities.remove(id).and_then(|entity| take(world, entity, parent));
                if let Some(mut copy) = mem::replace(held, taken) {
                    entities.insert(*id, world.spawn(copy.parts.add(*id).build()));
                    links.push((*id, copy.parent));
                }
            }
            Change::Component { id, swap, held, .. } => {
                entities.get(id).inspect(|&&entity| swap(world, entity, held));
            }
            Change::Parent { id, held } => links.push((*id, mem::replace(held, parent))),
            Change::Exposure(held) => mem::swap(held, &mut scene.exposure),
        }
    }
    for (child, parent) in links {
        let Some(&child) = entities.get(&child) else { continue };
        match parent.and_then(|parent| entities.get(&parent)) {
            Some(&parent) => _ = world.insert_one(child, Parent(parent)),
            None => _ = world.remove_one::<Parent>(child),
        }
    }
    entities
}

/// Moves an entity out with all that it has, even components that cannot be copied.
fn take(world: &mut World, entity: Entity, parent: Option<Id>) -> Option<EntityCopy> {
    let id = id_of(world, entity)?;
    let mut parts = EntityBuilder::new();
    parts.add_bundle(world.take(entity).ok()?);
    Some(EntityCopy { id, parent, parts })
}
