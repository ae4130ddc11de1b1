//! When a thread may ask the driver for memory, or give some back.
//!
//! Calls go one at a time. A render thread needs the driver least just after it has submitted a frame,
//! when it waits for the GPU or runs the game. So while frames run, a [`paced`] call starts only in
//! the first half of the time from one submit to the next; one for mapped memory, which takes far
//! longer, only in the first eighth. The driver's lock is not fair, so after each call it also rests
//! for half as long as that took.
//!
//! A frame that is overdue may be waiting for the very work that is paced, which then goes ahead.
//!
//! Paced threads wait by the clock, and are never woken. When most cores are busy, Linux puts a
//! woken thread on the core of its waker, which would be the render thread.

use std::{
    cell::Cell,
    thread::{self, ThreadId},
    time::{Duration, Instant},
};

use parking_lot::{Condvar, Mutex, MutexGuard};

/// With no frame for this long, none are running.
const IDLE: Duration = Duration::from_millis(250);
/// A waiting thread must have time to wake.
const SHORTEST_WINDOW: Duration = Duration::from_millis(1);
/// How often in a frame a paced thread looks whether it may go on.
const LOOKS: u32 = 16;
/// The longest wait for another call. At exit, its thread may have been stopped for good.
const LONGEST_CALL: Duration = Duration::from_millis(250);

thread_local! {
    static PACED: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work`, whose calls for memory give way to frames.
pub(crate) fn paced<T>(work: impl FnOnce() -> T) -> T {
    struct Restore(bool);

    impl Drop for Restore {
        fn drop(&mut self) {
            PACED.set(self.0);
        }
    }

    let _restore = Restore(PACED.replace(true));
    work()
}

#[derive(Default)]
pub(crate) struct Pacer {
    state: Mutex<State>,
    call_ended: Condvar,
}

#[derive(Default)]
struct State {
    frame: Option<LastFrame>,
    /// When the call that is in progress began.
    call: Option<Instant>,
    rest_until: Option<Instant>,
}

#[derive(Clone, Copy)]
struct LastFrame {
    time: Instant,
    /// Smoothed. `None` for the first frame after a pause.
    interval: Option<Duration>,
    thread: ThreadId,
}

/// The right to call the driver, until it is dropped.
pub(super) struct Call<'a> {
    pacer: &'a Pacer,
    began: Instant,
}

impl Pacer {
    /// Says that this thread has just handed a frame to the driver.
    pub(crate) fn note_frame(&self) {
        self.state.lock().note_frame(Instant::now());
    }

    pub(super) fn forget_frames(&self) {
        self.state.lock().frame = None;
    }

    pub(super) fn has_frames(&self) -> bool {
        self.state.lock().running(Instant::now()).is_some()
    }

    pub(super) fn enter(&self, mapped: bool) -> Call<'_> {
        let thread = thread::current().id();
        let mut state = self.state.lock();
        loop {
            let now = Instant::now();
            let is_paced = PACED.get() && state.frame.is_some_and(|frame| frame.thread != thread);
            let start = state.earliest_start(now, is_paced, mapped);
            if start <= now {
                state.call = Some(now);
                return Call { pacer: self, began: now };
            }
            match state.running(now).filter(|_| is_paced) {
                Some((_, interval)) => {
                    let step = interval.max(2 * SHORTEST_WINDOW) / LOOKS;
                    MutexGuard::unlocked(&mut state, || thread::sleep(step.min(start - now)));
                }
                None => _ = self.call_ended.wait_until(&mut state, start),
            }
        }
    }
}

impl State {
    fn note_frame(&mut self, now: Instant) {
        let previous = self.frame.filter(|frame| now - frame.time < IDLE);
        let interval = previous.map(|frame| {
            let last = now - frame.time;
            frame.interval.map_or(last, |usual| (usual * 7 + last) / 8)
        });
        self.frame = Some(LastFrame { time: now, interval, thread: thread::current().id() });
    }

    /// The time of the last frame and the usual interval, if frames are running.
    fn running(&self, now: Instant) -> Option<(Instant, Duration)> {
        let frame = self.frame.filter(|frame| now - frame.time < IDLE)?;
        Some((frame.time, frame.interval?))
    }

    /// Unless a frame or the end of a call changes it.
    fn earliest_start(&self, now: Instant, is_paced: bool, mapped: bool) -> Instant {
        let free = self.call.map_or(now, |began| now.max(began + LONGEST_CALL));
        let Some((frame, interval)) = self.running(now).filter(|_| is_paced) else { return free };
        let rested = self.rest_until.map_or(free, |until| until.max(free));
        let window = (interval / 2).max(SHORTEST_WINDOW);
        let overdue = frame + (window * 4).min(IDLE);
        let window = if mapped { window / 4 } else { window };
        if rested <= frame + window { rested } else { rested.max(overdue) }
    }

    fn end_call(&mut self, began: Instant, now: Instant) {
        self.call.take_if(|current| *current == began);
        self.rest_until = Some(now + (now - began) / 2);
    }
}

impl Drop for Call<'_> {
    fn drop(&mut self) {
        self.pacer.state.lock().end_call(self.began, Instant::now());
        self.pacer.call_ended.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paced_calls_start_after_a_frame_with_rests_between_and_never_wait_for_ever() {
        let zero = Instant::now();
        let at = |ms| zero + Duration::from_millis(ms);
        let start = |state: &State, ms, is_paced| {
            (state.earliest_start(at(ms), is_paced, false) - zero).as_millis()
        };
        let mut state = State::default();
        state.note_frame(at(0));
        assert_eq!(start(&state, 15, true), 15, "one frame is no loop");

        state.note_frame(at(20));
        assert_eq!([21, 30, 31, 59, 61].map(|ms| start(&state, ms, true)), [21, 30, 60, 60, 61]);
        assert_eq!(start(&state, 31, false), 31);
        assert_eq!([22, 23].map(|ms| state.earliest_start(at(ms), true, true)), [at(22), at(60)]);

        state.call = Some(at(21));
        assert_eq!([true, false].map(|is_paced| start(&state, 22, is_paced)), [271; 2]);
        state.end_call(at(21), at(25));
        assert_eq!([true, false].map(|is_paced| start(&state, 25, is_paced)), [27, 25]);
        state.end_call(at(26), at(30));
        assert_eq!(start(&state, 30, true), 60, "the rest outlasts the window");
        state.note_frame(at(40));
        assert_eq!(start(&state, 40, true), 40);

        state.end_call(at(400), at(410));
        assert_eq!(start(&state, 410, true), 410, "the frames have stopped");
    }
}
