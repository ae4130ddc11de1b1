//! Failures on demand.

/// A call that can be made to fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// `vkAllocateMemory` returns `ERROR_OUT_OF_DEVICE_MEMORY`. Allocators retry with smaller
    /// blocks, so it takes `When::Every(1)` to be sure that their caller sees the error.
    Allocation,
    /// A `vkCreate…` call on the device returns `ERROR_OUT_OF_HOST_MEMORY`.
    Creation,
    /// A submit returns `ERROR_OUT_OF_DEVICE_MEMORY` and has no effect.
    Submit,
    /// A submit loses the device, as [`Layer::lose_device`](crate::Layer::lose_device) does.
    DeviceLost,
    /// A `vkCmdFillBuffer` is left out as it is recorded, as if the device had been lost before it.
    Fill,
    /// An acquire finds its swapchain out of date, and so it stays.
    AcquireOutOfDate,
    /// A present finds its swapchains out of date, and so they stay.
    PresentOutOfDate,
    /// An acquire succeeds with `SUBOPTIMAL_KHR`.
    Suboptimal,
    /// A present succeeds with `SUBOPTIMAL_KHR`.
    PresentSuboptimal,
}

/// Which calls fail, counting from 1 at the moment that the fault is injected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum When {
    /// That call alone.
    Nth(u64),
    /// That call and each multiple of it.
    Every(u64),
    /// That call and all after it.
    From(u64),
}

#[derive(Default)]
pub(crate) struct Faults {
    /// Each with the number of calls that it has seen.
    armed: Vec<(Fault, When, u64)>,
    pub(crate) fired: u64,
}

impl Faults {
    pub(crate) fn arm(&mut self, fault: Fault, when: When) {
        self.armed.push((fault, when, 0));
    }

    pub(crate) fn clear(&mut self) {
        self.armed.clear();
    }

    /// Counts one call, and says whether it fails.
    pub(crate) fn strikes(&mut self, call: Fault) -> bool {
        let mut strikes = false;
        for (_, when, seen) in self.armed.iter_mut().filter(|(fault, ..)| *fault == call) {
            *seen += 1;
            strikes |= match *when {
                When::Nth(n) => *seen == n,
                When::Every(n) => seen.is_multiple_of(n),
                When::From(n) => *seen >= n,
            };
        }
        self.fired += u64::from(strikes);
        strikes
    }
}
