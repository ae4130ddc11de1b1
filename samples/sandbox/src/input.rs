//! Keeps fast input in order when frames are slow.
//!
//! egui hands a frame's events to all widgets at once. If Enter, Tab or a click shared a frame
//! with the text around it, that text could land on the wrong side of it, or in the wrong widget.

use egui::{Event, Key};

#[derive(Default)]
pub(crate) struct InputQueue {
    events: Vec<Event>,
    /// That of the last frame.
    last: Option<Gesture>,
}

#[derive(Clone, Copy, PartialEq)]
enum Gesture {
    Typing,
    Pointing,
    Command(Key),
}

fn gesture(event: &Event) -> Option<Gesture> {
    use Key::{ArrowDown, ArrowUp, Enter, Escape, Tab};
    match *event {
        Event::Text(_) | Event::Paste(_) => Some(Gesture::Typing),
        Event::PointerButton { .. } => Some(Gesture::Pointing),
        Event::Key { key, modifiers, pressed: true, .. } => {
            let command = matches!(key, Enter | Tab | Escape | ArrowUp | ArrowDown);
            Some(if command || modifiers.command { Gesture::Command(key) } else { Gesture::Typing })
        }
        _ => None,
    }
}

impl InputQueue {
    /// Adds new events, and returns those for this frame: the oldest run of one gesture.
    pub(crate) fn next_frame(&mut self, events: Vec<Event>) -> Vec<Event> {
        self.events.extend(events);
        // A click or a command may have moved the focus. The widget that got it needs a frame to
        // claim the arrows and Tab, which would otherwise move the focus on.
        let pause = self.last.is_some_and(|last| last != Gesture::Typing);
        let next = self.events.iter().find_map(gesture);
        self.last = next.filter(|_| !pause || next == self.last);
        let other =
            self.events.iter().map(gesture).position(|kind| kind.is_some() && kind != self.last);
        self.events.drain(..other.unwrap_or(self.events.len())).collect()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.events.is_empty()
    }
}
