//! Blocks the program's threads inside one kind of Vulkan call.

use std::{fmt, sync::Arc};

use parking_lot::{Condvar, Mutex};

use crate::QueueId;

/// The place in a call at which gates stop it. `T` tells the calls apart.
pub(crate) struct Checkpoint<T = QueueId> {
    state: Mutex<State<T>>,
    changed: Condvar,
}

struct State<T> {
    gates: usize,
    /// Each call that is waiting.
    blocked: Vec<T>,
}

impl<T> Default for Checkpoint<T> {
    fn default() -> Self {
        Self { state: Mutex::new(State { gates: 0, blocked: Vec::new() }), changed: Condvar::new() }
    }
}

impl<T: Copy + PartialEq> Checkpoint<T> {
    pub(crate) fn close(self: &Arc<Self>) -> CallGate<T> {
        self.state.lock().gates += 1;
        CallGate(self.clone())
    }

    /// Blocks while there is a gate.
    pub(crate) fn pass(&self, call: T) {
        let mut state = self.state.lock();
        state.blocked.push(call);
        self.changed.notify_all();
        self.changed.wait_while(&mut state, |state| state.gates > 0);
        state.blocked.retain(|blocked| *blocked != call);
    }
}

/// Keeps calls blocked, as from [`Layer::block_presents`](crate::Layer::block_presents). Dropping it
/// lets them go on.
#[must_use = "the gate opens when it is dropped"]
pub struct CallGate<T = QueueId>(Arc<Checkpoint<T>>);

impl<T: Copy> CallGate<T> {
    /// Waits until a call is blocked, and returns its queue if it has one.
    pub fn wait_for_call(&self) -> T {
        let mut state = self.0.state.lock();
        self.0.changed.wait_while(&mut state, |state| state.blocked.is_empty());
        state.blocked[0]
    }
}

impl<T> Drop for CallGate<T> {
    fn drop(&mut self) {
        self.0.state.lock().gates -= 1;
        self.0.changed.notify_all();
    }
}

impl<T> fmt::Debug for CallGate<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("CallGate")
    }
}
