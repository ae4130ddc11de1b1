//! Saying which cores are the free ones.
//!
//! Fewer workers are not enough on Linux. Once most cores are busy, it stops looking for an idle one
//! when a thread wakes, and tries only the thread's last core and its waker's. If workers have moved
//! onto both, the thread waits for a tick or two: 4 to 8 ms. So the workers' affinity leaves out the
//! cores on which frames last began. Where those are two, the device's threads keep to them.
//! The affinity of the application's threads is never touched.

use std::{cell::OnceCell, sync::Arc};

use parking_lot::Mutex;
use rustix::thread::{CpuSet, Pid, gettid, sched_getaffinity, sched_getcpu, sched_setaffinity};

#[derive(Clone, Copy)]
pub(super) enum Role {
    Worker,
    /// A completion thread, or the one for memory.
    Device,
}

/// Clones share the threads.
#[derive(Clone)]
pub(super) struct Affinity(Arc<Mutex<State>>);

struct State {
    plan: Plan,
    /// Only live ones, since the id of a thread that has ended may come to name another.
    threads: Vec<(Pid, Role)>,
}

struct Plan {
    /// Those of the thread that made the `Gpu`.
    allowed: Vec<usize>,
    count: usize,
    /// So many of the allowed cores, the last frame's first. Empty while no frames run.
    free: Vec<usize>,
}

/// Takes this thread off the list when it ends.
struct Enlisted(Affinity);

thread_local! {
    static ENLISTED: OnceCell<Enlisted> = const { OnceCell::new() };
}

impl Affinity {
    /// It does nothing if the system does not say which cores there are.
    pub(super) fn new(count: usize) -> Self {
        let set = sched_getaffinity(None).unwrap_or_default();
        let allowed = (0..CpuSet::MAX_CPU).filter(|core| set.is_set(*core)).collect();
        let plan = Plan { allowed, count, free: Vec::new() };
        Self(Arc::new(Mutex::new(State { plan, threads: Vec::new() })))
    }

    /// A function for each new thread to call.
    pub(super) fn enlister(&self, role: Role) -> impl Fn() + use<> {
        let affinity = self.clone();
        move || {
            ENLISTED.with(|enlisted| _ = enlisted.set(Enlisted(affinity.clone())));
            let mut state = affinity.0.lock();
            state.threads.push((gettid(), role));
            if !state.plan.free.is_empty() {
                state.plan.apply(gettid(), role);
            }
        }
    }

    /// It makes no system call unless this thread has moved onto a core of the workers'.
    pub(super) fn free_this_core(&self) {
        let mut state = self.0.lock();
        if state.plan.free(sched_getcpu()) {
            state.apply();
        }
    }

    /// Lets every thread use every core again.
    pub(super) fn lift(&self) {
        let mut state = self.0.lock();
        state.plan.free.clear();
        state.apply();
    }
}

impl State {
    fn apply(&self) {
        self.threads.iter().for_each(|(thread, role)| self.plan.apply(*thread, *role));
    }
}

impl Plan {
    /// Says whether that changed which cores are free.
    fn free(&mut self, core: usize) -> bool {
        if let Some(place) = self.free.iter().position(|free| *free == core) {
            self.free.swap(0, place);
            return false;
        }
        let Ok(place) = self.allowed.binary_search(&core) else { return false };
        if self.free.is_empty() {
            // As Linux usually numbers them, this is the other thread of the same physical core.
            self.free.push(self.allowed[(place + self.allowed.len() / 2) % self.allowed.len()]);
        }
        self.free.insert(0, core);
        self.free.truncate(self.count);
        true
    }

    fn cores(&self, role: Role) -> impl Iterator<Item = usize> {
        self.allowed.iter().copied().filter(move |core| match role {
            Role::Worker => !self.free.contains(core),
            // Kept to a single free core, they would take the render thread's time.
            Role::Device => self.free.len() < 2 || self.free.contains(core),
        })
    }

    fn apply(&self, thread: Pid, role: Role) {
        let mut set = CpuSet::new();
        self.cores(role).for_each(|core| set.set(core));
        // If it is refused, frames are only less even.
        _ = sched_setaffinity(Some(thread), &set);
    }
}

impl Drop for Enlisted {
    fn drop(&mut self) {
        let own = gettid();
        self.0.0.lock().threads.retain(|(thread, _)| *thread != own);
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    #[test]
    fn the_free_cores_follow_the_frames() {
        let mut plan = Plan { allowed: vec![1, 2, 3, 5, 6, 7], count: 2, free: Vec::new() };
        let mut frame_on = |core| {
            let changed = plan.free(core);
            (changed, [Role::Worker, Role::Device].map(|role| Vec::from_iter(plan.cores(role))))
        };
        assert_eq!(frame_on(4), (false, [vec![1, 2, 3, 5, 6, 7], vec![1, 2, 3, 5, 6, 7]]));
        assert_eq!(frame_on(2), (true, [vec![1, 3, 5, 7], vec![2, 6]]));
        assert_eq!(frame_on(6), (false, [vec![1, 3, 5, 7], vec![2, 6]]));
        assert_eq!(frame_on(1), (true, [vec![2, 3, 5, 7], vec![1, 6]]));
    }

    #[test]
    fn a_worker_loses_one_core_until_that_is_lifted_and_is_forgotten_when_it_ends() {
        let cores = || sched_getaffinity(None).unwrap().count();
        let all = cores();
        let affinity = Affinity::new(1);
        let worker = affinity.clone();
        let counts = thread::spawn(move || {
            worker.enlister(Role::Worker)();
            thread::scope(|scope| _ = scope.spawn(|| worker.free_this_core()));
            let beside_frames = cores();
            worker.lift();
            [beside_frames, cores()]
        });
        assert_eq!(counts.join().unwrap(), [(all - 1).max(1), all]);
        assert!(affinity.0.lock().threads.is_empty());
    }
}
