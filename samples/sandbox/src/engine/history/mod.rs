//! Undo and redo.
//!
//! The world changes all the time, by physics, animation and the application's own code, and none
//! of that is an edit. So edits are marked where they are made, and a step holds only the parts
//! that one changed, in their other state. Undoing exchanges those with the world's, which leaves
//! the step ready to be redone by the same exchange.
//!
//! The newest step stays open while a drag or the typing in a field goes on, and takes in the later
//! edits of that gesture.

mod change;
mod copy;
mod edits;

use std::collections::VecDeque;

use kelson_gfx::scene::Entity;

use crate::Engine;
use change::Change;
use copy::parent_id;
pub(crate) use copy::{EntityCopy, Id, id_of};

/// Older steps are forgotten. They keep the models of what they deleted.
const MOST_STEPS: usize = 1000;

#[derive(Default)]
pub(crate) struct History {
    done: VecDeque<Step>,
    /// The last one is the next to redo.
    undone: Vec<Step>,
    /// Newer than all that are done. It is never empty.
    open: Option<Step>,
    /// The state before the oldest step.
    first_state: u64,
    /// Counts every change to the scene's state.
    revision: u64,
    last_id: u64,
    /// An edit is being recorded, which will take in those made inside it.
    is_recording: bool,
    /// That of the last frame.
    gesture: Option<Gesture>,
}

struct Step {
    verb: String,
    /// The verb and its object.
    label: String,
    changes: Vec<Change>,
    /// Names the state that it leads to.
    state: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum Gesture {
    Dragging,
    Typing(egui::Id),
}

impl History {
    /// Equal to an earlier value exactly when undo or redo has led back to that scene.
    pub(crate) fn state(&self) -> u64 {
        self.open.as_ref().or(self.done.back()).map_or(self.first_state, |step| step.state)
    }

    pub(crate) fn revision(&self) -> u64 {
        self.revision
    }

    /// It grows with each entity that appears, by an edit or not.
    pub(crate) fn last_id(&self) -> u64 {
        self.last_id
    }

    pub(crate) fn next_undo(&self) -> Option<&str> {
        self.open.as_ref().or(self.done.back()).map(|step| &*step.label)
    }

    pub(crate) fn next_redo(&self) -> Option<&str> {
        self.undone.last().filter(|_| self.open.is_none()).map(|step| &*step.label)
    }

    /// Forgets all steps. The scene as it is now gets a state of its own.
    pub(crate) fn clear(&mut self) {
        let revision = self.revision + 1;
        *self = Self { first_state: revision, revision, last_id: self.last_id, ..Self::default() };
    }

    /// Makes the next edit a step of its own.
    pub(crate) fn close_step(&mut self) {
        let Some(step) = self.open.take() else { return };
        self.undone.clear();
        self.done.push_back(step);
        if self.done.len() > MOST_STEPS
            && let Some(oldest) = self.done.pop_front()
        {
            self.first_state = oldest.state;
        }
    }

    /// Closes the open step if its gesture is over. Call it after the views.
    pub(crate) fn end_frame(&mut self, ctx: &egui::Context) {
        let field = ctx.memory(|memory| memory.focused()).filter(|_| ctx.text_edit_focused());
        let drag = ctx.input(|input| input.pointer.any_down()).then_some(Gesture::Dragging);
        let gesture = drag.or(field.map(Gesture::Typing));
        if gesture.is_none() || self.gesture.is_some_and(|last| Some(last) != gesture) {
            self.close_step();
        }
        self.gesture = gesture;
    }

    fn begin_step(&mut self, verb: &str, label: String, changes: Vec<Change>) {
        self.close_step();
        self.revision += 1;
        self.open = Some(Step { verb: verb.into(), label, changes, state: self.revision });
    }
}

impl Engine {
    pub(crate) fn undo(&mut self) {
        self.history.close_step();
        if let Some(mut step) = self.history.done.pop_back() {
            self.swap(&mut step.changes);
            self.history.undone.push(step);
        }
    }

    pub(crate) fn redo(&mut self) {
        self.history.close_step();
        if let Some(mut step) = self.history.undone.pop() {
            self.swap(&mut step.changes);
            self.history.done.push_back(step);
        }
    }

    /// Also selects what the changes are about, so that the user sees what has happened.
    fn swap(&mut self, changes: &mut [Change]) {
        self.number_entities();
        let selected = self.selection().and_then(|entity| id_of(&self.scene.world, entity));
        let entities = change::swap(changes, &mut self.scene);
        let subjects = changes.first().and_then(Change::subject).into_iter().chain(selected);
        self.selected = subjects.filter_map(|id| entities.get(&id).copied()).next();
        self.history.revision += 1;
        self.ctx.request_repaint();
    }

    /// Notes changes that have been made, as a step of their own.
    fn record(&mut self, label: String, changes: Vec<Change>) {
        if !changes.is_empty() && !self.history.is_recording {
            self.history.begin_step("", label, changes);
            self.history.close_step();
            self.ctx.request_repaint();
        }
    }

    /// The same for changes to one entity or none, which may go on with the open step.
    fn record_part(&mut self, verb: &str, object: &str, entity: Option<Entity>, new: Vec<Change>) {
        let Some(subject) = new.first().map(Change::subject) else { return };
        let label = format!("{verb} {object}");
        let history = &mut self.history;
        let goes_on = |step: &Step| step.verb == verb && step.changes[0].subject() == subject;
        match history.open.take_if(|step| goes_on(step)) {
            Some(Step { mut changes, .. }) => {
                for change in new {
                    if !changes.iter().any(|old| old.overlaps(&change)) {
                        changes.push(change);
                    }
                }
                changes.retain(|change| !change.is_void(&self.scene, entity, &self.components));
                if changes.is_empty() {
                    history.revision += 1;
                } else {
                    history.begin_step(verb, label, changes);
                }
            }
            None => history.begin_step(verb, label, new),
        }
        self.ctx.request_repaint();
    }
}
