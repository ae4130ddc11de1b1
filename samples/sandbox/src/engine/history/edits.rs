//! The ways to change the scene that can be undone.

use std::{
    collections::{BTreeMap, HashMap},
    mem,
};

use kelson_gfx::scene::{Entity, Parent, hecs::EntityBuilder};

use super::{Change, EntityCopy, Id, id_of};
use crate::{
    Engine,
    engine::{components::Kind, stage::name_of},
};

impl Engine {
    /// Runs `edit`, and makes what it does to the scene one step that Undo takes back. `label` is
    /// for the Edit menu, as in "scatter trees". Console commands are run in this way.
    ///
    /// It copies every entity, so for a widget that is shown in each frame use
    /// [`edit_entity`](Self::edit_entity). Both see only the components that are saved.
    ///
    /// ```
    /// # use kelson_sandbox::gfx::scene::Name;
    /// # fn f(engine: &mut kelson_sandbox::Engine) {
    /// engine.edit("add a marker", |engine| engine.scene.world.spawn((Name::new("marker"),)));
    /// # }
    /// ```
    pub fn edit<R>(&mut self, label: &str, edit: impl FnOnce(&mut Self) -> R) -> R {
        if self.history.is_recording {
            return edit(self);
        }
        let before = self.copy_entities(&self.entities());
        let exposure = self.scene.exposure;
        let result = self.recording(edit);
        let mut changes = self.changes_since(before, &self.entities());
        if exposure.to_bits() != self.scene.exposure.to_bits() {
            changes.push(Change::Exposure(exposure));
        }
        self.record(label.into(), changes);
        result
    }

    /// As [`edit`](Self::edit), for changes to one entity's components and parent. All that one
    /// drag, or the typing in one field, does under the same `verb` becomes one step.
    pub fn edit_entity<R>(
        &mut self,
        verb: &str,
        entity: Entity,
        edit: impl FnOnce(&mut Self) -> R,
    ) -> R {
        if self.history.is_recording {
            return edit(self);
        }
        let before = self.copy_entities(&[entity]);
        let result = self.recording(edit);
        let changes = self.changes_since(before, &[entity]);
        let name = name_of(&self.scene.world, entity);
        if self.scene.world.contains(entity) {
            self.record_part(verb, &name, Some(entity), changes);
        } else {
            self.record(format!("{verb} {name}"), changes);
        }
        result
    }

    fn recording<R>(&mut self, edit: impl FnOnce(&mut Self) -> R) -> R {
        self.history.is_recording = true;
        let result = edit(self);
        self.history.is_recording = false;
        result
    }

    pub(crate) fn set_exposure(&mut self, exposure: f32) {
        let before = mem::replace(&mut self.scene.exposure, exposure);
        self.record_part("change", "the exposure", None, vec![Change::Exposure(before)]);
    }

    /// Notes that an entity has just been spawned.
    pub(crate) fn record_spawn(&mut self, entity: Entity) {
        self.number_entities();
        let world = &self.scene.world;
        let change = id_of(world, entity).map(|id| Change::Entity { id, held: None });
        self.record(format!("add {}", name_of(world, entity)), change.into_iter().collect());
    }

    /// Deletes an entity with its descendants.
    pub(crate) fn delete(&mut self, entity: Entity) {
        self.number_entities();
        let world = &self.scene.world;
        let mut children = HashMap::<_, Vec<_>>::new();
        for (child, parent) in world.query::<(Entity, &Parent)>().iter() {
            // In a cycle, it is its own descendant.
            children.entry(parent.0).or_default().extend((child != entity).then_some(child));
        }
        let mut changes = Vec::new();
        let mut doomed = vec![entity];
        while let Some(entity) = doomed.pop() {
            changes.extend(id_of(world, entity).map(|id| Change::Entity { id, held: None }));
            doomed.extend(children.remove(&entity).unwrap_or_default());
        }
        self.apply(format!("delete {}", name_of(world, entity)), changes);
    }

    /// Removes the component of the kind at this place. It is moved into the step, so it need not
    /// be one that can be copied.
    pub(crate) fn remove_component(&mut self, entity: Entity, kind: usize) {
        self.number_entities();
        let Some(id) = id_of(&self.scene.world, entity) else { return };
        let Kind { ref name, id: kind, swap, .. } = self.components.all()[kind];
        let label = format!("remove {name} from {}", name_of(&self.scene.world, entity));
        self.apply(label, vec![Change::Component { id, kind, swap, held: EntityBuilder::new() }]);
    }

    /// Puts these entities in place of all that there are.
    pub(crate) fn replace_scene(&mut self, label: &str, entities: Vec<EntityCopy>, exposure: f32) {
        self.number_entities();
        let old = self.scene.world.query_mut::<&Id>().into_iter().map(|&id| (id, None));
        let mut all = BTreeMap::from_iter(old);
        all.extend(entities.into_iter().map(|copy| (copy.id, Some(copy))));
        let last = all.last_key_value().map_or(0, |(id, _)| id.0);
        self.history.last_id = self.history.last_id.max(last);
        // The first change has no subject, so that the selection stays.
        let mut changes = vec![Change::Exposure(exposure)];
        changes.extend(all.into_iter().map(|(id, held)| Change::Entity { id, held }));
        self.apply(label.into(), changes);
    }

    /// The same for another scene, from which there is no way back.
    pub(crate) fn begin_scene(&mut self, entities: Vec<EntityCopy>, exposure: f32) {
        let last_id = entities.iter().map(|copy| copy.id.0).max().unwrap_or(0);
        self.selected = None;
        self.replace_scene("", entities, exposure);
        self.history.clear();
        self.history.last_id = last_id;
        self.stage.models.free_unused(&self.scene.world);
    }

    /// Brings about the states that the changes hold.
    fn apply(&mut self, label: String, mut changes: Vec<Change>) {
        self.swap(&mut changes);
        self.record(label, changes);
    }
}
