//! Blocks the program's threads inside one kind of Vulkan call.

use std::{fmt, sync::Arc};

use parking_lot::{Condvar, Mutex};

use crate::QueueId;

/// The place in a call at which gates stop it.
#[derive(Default)]
pub(crate) struct Checkpoint {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    gates: usize,
    /// The queue of each call that is waiting.
    blocked: Vec<QueueId>,
}

impl Checkpoint {
    pub(crate) fn close(self: &Arc<Self>) -> CallGate {
        self.state.lock().gates += 1;
        CallGate(self.clone())
    }

    /// Blocks while there is a gate.
    pub(crate) fn pass(&self, queue: QueueId) {
        let mut state = self.state.lock();
        state.blocked.push(queue);
        self.changed.notify_all();
        self.changed.wait_while(&mut state, |state| state.gates > 0);
        state.blocked.retain(|blocked| *blocked != queue);
    }
}

/// Keeps calls blocked, from [`Layer::block_presents`](crate::Layer::block_presents) or
/// [`Layer::block_submit_returns`](crate::Layer::block_submit_returns). Dropping it lets them go on.
#[must_use = "the gate opens when it is dropped"]
pub struct CallGate(Arc<Checkpoint>);

impl CallGate {
    /// Waits until a call is blocked, and returns its queue.
    pub fn wait_for_call(&self) -> QueueId {
        let mut state = self.0.state.lock();
        self.0.changed.wait_while(&mut state, |state| state.blocked.is_empty());
        state.blocked[0]
    }
}

impl Drop for CallGate {
    fn drop(&mut self) {
        self.0.state.lock().gates -= 1;
        self.0.changed.notify_all();
    }
}

impl fmt::Debug for CallGate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("CallGate")
    }
}
