//! Leaving cores to the frames while they run, and to the workers otherwise.
//!
//! With a worker busy on every core, a render thread that wakes waits for one, often for longer than
//! a frame. So does a completion thread, and if that holds a lock of the driver's, the frame waits with
//! it. So one or two workers rest from the first frame until a second or two after the last.

#[cfg(target_os = "linux")]
mod affinity;

use std::{
    sync::{
        Arc,
        mpsc::{self, RecvTimeoutError, Sender},
    },
    thread,
    time::Duration,
};

use kelson_rhi::{Device, DeviceBuilder, FrameHook};
use kelson_runtime::{Scheduler, SchedulerBuilder};
use parking_lot::Mutex;

#[cfg(target_os = "linux")]
use self::affinity::{Affinity, Role};

/// With no frame for this long, none are running.
const PATIENCE: Duration = Duration::from_secs(1);

pub(super) struct FreeCores {
    count: usize,
    #[cfg(target_os = "linux")]
    affinity: Affinity,
}

struct Follower {
    cores: FreeCores,
    scheduler: Scheduler,
    /// `None` unless frames are running.
    running: Mutex<Option<Running>>,
}

struct Running {
    /// Since the timer last looked.
    has_new_frame: bool,
    /// The timer ends with it.
    _timer: Sender<()>,
}

impl FreeCores {
    /// `None` if there are too few to give one up. The second costs a load at most a quarter more time.
    pub(super) fn among(cores: usize) -> Option<Self> {
        let count = match cores {
            0..=2 => return None,
            3..=9 => 1,
            10.. => 2,
        };
        Some(Self {
            count,
            #[cfg(target_os = "linux")]
            affinity: Affinity::new(count),
        })
    }

    /// Has the threads that these start make themselves known.
    pub(super) fn enlist(
        &self,
        device: DeviceBuilder,
        scheduler: SchedulerBuilder,
    ) -> (DeviceBuilder, SchedulerBuilder) {
        #[cfg(target_os = "linux")]
        let device = device.on_thread_start(self.affinity.enlister(Role::Device));
        #[cfg(target_os = "linux")]
        let scheduler = scheduler.on_thread_start(self.affinity.enlister(Role::Worker));
        (device, scheduler)
    }

    /// Follows the frames of `device`, for as long as the hook lives.
    pub(super) fn follow(self, device: &Device, scheduler: &Scheduler) -> FrameHook {
        let follower = Follower::new(self, scheduler);
        device.on_frame(move || follower.begin_frame())
    }
}

impl Follower {
    fn new(cores: FreeCores, scheduler: &Scheduler) -> Arc<Self> {
        Arc::new(Self { cores, scheduler: scheduler.unowned(), running: Mutex::default() })
    }

    fn begin_frame(self: &Arc<Self>) {
        let mut running = self.running.lock();
        if let Some(running) = &mut *running {
            running.has_new_frame = true;
        } else {
            // With no timer, the cores would never be given back.
            let Some(timer) = self.start_timer() else { return };
            *running = Some(Running { has_new_frame: false, _timer: timer });
            self.scheduler.limit_workers(self.scheduler.workers() - self.cores.count);
        }
        #[cfg(target_os = "linux")]
        self.cores.affinity.free_this_core();
    }

    fn start_timer(self: &Arc<Self>) -> Option<Sender<()>> {
        let (sender, receiver) = mpsc::channel();
        let follower = Arc::downgrade(self);
        let timer = thread::Builder::new().name("kelson-cores".into()).spawn(move || {
            while receiver.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
                follower.upgrade().inspect(|follower| follower.end_if_idle());
            }
        });
        timer.ok().map(|_| sender)
    }

    fn end_if_idle(&self) {
        let mut running = self.running.lock();
        if running.take_if(|running| !std::mem::take(&mut running.has_new_frame)).is_some() {
            #[cfg(target_os = "linux")]
            self.cores.affinity.lift();
            self.scheduler.limit_workers(self.scheduler.workers());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::{sync::Barrier, time::Instant};

    use super::*;

    #[test]
    fn a_worker_rests_while_frames_run_and_comes_back_after_them() {
        let scheduler = Scheduler::builder().workers(3).build().unwrap();
        let follower = Follower::new(FreeCores::among(3).unwrap(), &scheduler);
        let start = Instant::now();
        follower.begin_frame();
        // A worker rests only after a task.
        scheduler.spawn(|| ()).wait().unwrap();
        let barrier = Arc::new(Barrier::new(3));
        let meet = |barrier: Arc<Barrier>| scheduler.spawn(move || barrier.wait().is_leader());
        let all = scheduler.join_all(std::iter::repeat_n(barrier, 3).map(meet));
        all.wait_timeout(60 * PATIENCE).unwrap();
        assert!(start.elapsed() >= PATIENCE, "three tasks ran at once beside frames");
    }
}
