//! The memory thread, which calls the driver where no caller is waiting for it.

use std::time::Instant;

use vk_mem::AllocationCreateFlags as Flags;

use super::{Blocks, LINGER, paced};

impl Blocks {
    /// Frees the spares whose time is up, and makes those that are wished for.
    pub(crate) fn maintain(&self) {
        while self.wait_for_work() {
            let mapped = self.state.lock().spares.wishes_mapped();
            let _call = paced(|| self.pacer.enter(mapped));
            let now = Instant::now();
            let mut state = self.state.lock();
            if let Some(block) = state.spares.take_expired(now) {
                drop(state);
                self.free_block(block);
            } else if let Some((kind, size)) = state.spares.take_wish(mapped)
                && self.has_room_for_spare(&state, kind, size, now)
            {
                drop(state);
                // Whoever needs the memory will hear why there is none.
                if let Ok(block) = self.make_block(kind, size, None, Flags::WITHIN_BUDGET) {
                    self.state.lock().spares.add_ahead(block, now + LINGER);
                }
            }
        }
    }

    /// False once it is told to stop.
    fn wait_for_work(&self) -> bool {
        let mut state = self.state.lock();
        while !state.stopped && !state.spares.has_wishes() {
            state.wakes_at = state.spares.next_expiry();
            match state.wakes_at {
                Some(time) if time <= Instant::now() => break,
                Some(time) => _ = self.changed.wait_until(&mut state, time),
                None => self.changed.wait(&mut state),
            }
        }
        !state.stopped
    }

    /// Ends [`maintain`](Self::maintain).
    pub(crate) fn stop(&self) {
        self.state.lock().stopped = true;
        self.changed.notify_one();
        self.pacer.forget_frames();
    }
}
