//! A test's handle on the layer.

use std::sync::Arc;
use std::{fmt, mem};

use ash::vk;

use crate::session::{CURRENT, Output, Session};
use crate::{
    CallGate, Config, Fault, Finding, MappedRange, Object, Queues, SetupError, Submit, Topology,
    Transfers, When,
};

/// Controls and observes the layer for the instances that one test creates.
///
/// Clones share everything and work on any thread. What was observed can still be read after the
/// device and the instance are gone.
#[derive(Clone)]
pub struct Layer(Arc<Session>);

impl Layer {
    /// Calls [`setup`](crate::setup), and applies `config` to the instances that this thread
    /// creates with [`NAME`](crate::NAME) enabled, until it makes another `Layer` or this one and
    /// its instances are gone.
    ///
    /// # Errors
    ///
    /// As [`setup`](crate::setup).
    pub fn new(config: Config) -> Result<Self, SetupError> {
        crate::setup()?;
        let session = Session::new(config, Output::default());
        CURRENT.set(Arc::downgrade(&session));
        Ok(Self(session))
    }

    /// The topology shown.
    pub fn topology(&self) -> Topology {
        self.0.config.topology
    }

    /// The mistakes found so far, each once.
    pub fn findings(&self) -> Vec<Finding> {
        self.0.log.lock().findings.clone()
    }

    /// Returns the findings and forgets them, for a test that expects some.
    pub fn take_findings(&self) -> Vec<Finding> {
        let mut log = self.0.log.lock();
        log.reported.clear();
        mem::take(&mut log.findings)
    }

    /// Asserts that nothing was found. Call it after destroying the device to include leaks.
    ///
    /// # Panics
    ///
    /// If there are findings, or no instance was created through the layer.
    #[track_caller]
    pub fn assert_clean(&self) {
        assert!(self.calls("vkCreateInstance") > 0, "no instance enabled the strict layer");
        let findings: Vec<_> = self.findings().iter().map(Finding::to_string).collect();
        assert!(findings.is_empty(), "on {}:\n{}", self.topology(), findings.join("\n"));
    }

    /// The ownership transfers submitted so far.
    pub fn transfers(&self) -> Transfers {
        self.0.log.lock().transfers
    }

    /// Returns the batches submitted since the last call, in the order of their submission.
    pub fn take_submits(&self) -> Vec<Submit> {
        mem::take(&mut self.0.log.lock().submits)
    }

    /// Returns the objects destroyed or freed since the last call, in that order.
    pub fn take_frees(&self) -> Vec<Object> {
        mem::take(&mut self.0.log.lock().frees)
    }

    /// Returns the ranges flushed since the last call.
    pub fn take_flushes(&self) -> Vec<MappedRange> {
        mem::take(&mut self.0.log.lock().flushes)
    }

    /// Returns the ranges invalidated since the last call.
    pub fn take_invalidates(&self) -> Vec<MappedRange> {
        mem::take(&mut self.0.log.lock().invalidates)
    }

    /// The objects that exist now, but for command buffers and descriptor sets.
    pub fn live_objects(&self) -> Vec<Object> {
        self.0.devices().iter().flat_map(|device| device.objects.read().live()).collect()
    }

    /// How often a function such as `vkAllocateMemory` was called, its aliases included.
    ///
    /// # Panics
    ///
    /// If the layer does not intercept a function of that name.
    #[track_caller]
    pub fn calls(&self, function: &str) -> u64 {
        let name = crate::intercept::entry::intercepted(function);
        let name = name.unwrap_or_else(|| panic!("the strict layer does not count {function}"));
        self.0.log.lock().calls.get(name).copied().unwrap_or(0)
    }

    /// How often `vkDeviceWaitIdle` and `vkQueueWaitIdle` were called.
    pub fn wait_idle_calls(&self) -> u64 {
        self.calls("vkDeviceWaitIdle") + self.calls("vkQueueWaitIdle")
    }

    /// Keeps the work of `queues`, and all that waits for it, from the driver until the gate is
    /// dropped. Meanwhile host waits for it block or time out.
    pub fn close_gate(&self, queues: Queues) -> Gate {
        self.0.gates.lock().push(queues);
        Gate { session: self.0.clone(), queues }
    }

    /// Blocks each `vkQueuePresentKHR` until the gate is dropped, as a hidden window may.
    pub fn block_presents(&self) -> CallGate {
        self.0.presents.close()
    }

    /// Lets submits run, but keeps their calls from returning until the gate is dropped, as when
    /// the submitting thread loses its core.
    pub fn block_submit_returns(&self) -> CallGate {
        self.0.submit_returns.close()
    }

    /// Blocks each `vkCreateDevice` until the gate is dropped, as a slow driver does.
    pub fn block_device_creations(&self) -> CallGate<()> {
        self.0.device_creations.close()
    }

    /// The number of submitted batches that the driver has not been given yet.
    pub fn held_batches(&self) -> usize {
        self.0.devices().iter().map(|device| device.schedule.lock().backlog()).sum()
    }

    /// Makes calls fail from now on.
    pub fn inject(&self, fault: Fault, when: When) {
        self.0.faults.lock().arm(fault, when);
    }

    /// Removes every injected fault. A lost device stays lost.
    pub fn clear_faults(&self) {
        self.0.faults.lock().clear();
    }

    /// How many calls have been struck by an injected fault.
    pub fn faults_fired(&self) -> u64 {
        self.0.faults.lock().fired
    }

    /// Loses the devices that exist now. Held work never runs, and every submit, wait, poll,
    /// acquire and present returns `ERROR_DEVICE_LOST`, those that are blocked included.
    pub fn lose_device(&self) {
        self.0.devices().iter().for_each(|device| device.lose());
    }

    /// Has `VK_EXT_memory_budget` give every heap this budget and no usage, or its own figures again.
    pub fn set_memory_budget(&self, bytes: Option<u64>) {
        *self.0.memory_budget.lock() = bytes;
    }

    /// Makes the swapchains that exist now out of date.
    pub fn expire_swapchains(&self) {
        for device in self.0.devices() {
            device.objects.write().swapchains.values_mut().for_each(|chain| chain.expired = true);
        }
    }

    /// Shows every surface with this width and height, or with its own again, and expires the
    /// swapchains. A side of zero is a minimised window.
    pub fn set_surface_extent(&self, extent: Option<[u32; 2]>) {
        *self.0.surface_extent.lock() =
            extent.map(|[width, height]| vk::Extent2D { width, height });
        self.expire_swapchains();
    }

    /// Shows every surface with these formats after its own. The driver gets such a swapchain in
    /// the sRGB colour space, so only formats with the texel size of a real one can be presented.
    pub fn add_surface_formats(&self, formats: &[vk::SurfaceFormatKHR]) {
        self.0.surface_formats.lock().extend(formats);
    }
}

impl fmt::Debug for Layer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Layer").field(&self.0.config).finish()
    }
}

/// A closed gate, from [`Layer::close_gate`]. Dropping it opens it.
#[must_use = "the gate opens when it is dropped"]
pub struct Gate {
    session: Arc<Session>,
    queues: Queues,
}

impl Drop for Gate {
    fn drop(&mut self) {
        let mut gates = self.session.gates.lock();
        if let Some(index) = gates.iter().position(|queues| *queues == self.queues) {
            gates.swap_remove(index);
        }
        drop(gates);
        for device in self.session.devices() {
            device.advance(&mut device.schedule.lock());
        }
    }
}

impl fmt::Debug for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Gate").field(&self.queues).finish()
    }
}
