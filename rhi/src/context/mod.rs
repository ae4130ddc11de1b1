//! The inner half of a device: what every object needs in order to exist and to be destroyed.
//!
//! Objects hold the context, and the [`Device`](crate::Device) holds the work in flight, which
//! holds objects. The context holds no object strongly, so there is no cycle.

mod blocks;
mod fence;
mod loss;
mod mappings;
mod owned;
mod pipeline_cache;
mod polling;
mod registry;
mod set_layout;
mod set_pool;
mod timeline;

use std::{
    ffi::CString,
    fmt,
    ops::Deref,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering},
    },
    time::Duration,
};

use ash::{
    ext::{debug_utils, mesh_shader},
    khr::push_descriptor,
    vk,
};
use kelson_exit::{Participant, guarded};
use parking_lot::{Condvar, Mutex};

use crate::{
    Access, Adapter, Features, Queue, QueueInfo, Result,
    driver::{Enabled, Instance, RawDevice, RayFunctions},
    error::require,
    journal::Journal,
    track::MAX_QUEUES,
};
pub use fence::Fence;
pub(crate) use {
    blocks::{Allocation, Blocks, MAPPED_BLOCK, Placement, paced},
    loss::{Loss, UnfinishedWork},
    mappings::set_limit,
    owned::{Destroy, Owned},
    pipeline_cache::load_cache,
    polling::Polling,
    registry::Registry,
    set_layout::{SetKind, SetLayout, SetLayouts},
    set_pool::RawSet,
    timeline::{PATIENCE, Timeline},
};

/// A number that no other object of this process has had.
pub(crate) fn new_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

pub(crate) struct Context {
    pub adapter: Adapter,
    pub features: Features,
    pub enabled: Enabled,
    /// The distinct `VkQueue`s. An index into this list is what the crate calls a queue.
    pub queues: Vec<QueueInfo>,
    /// The queue of each role.
    pub roles: [usize; 4],
    /// The family of each queue.
    pub families: [u32; MAX_QUEUES],
    /// One for each queue.
    pub timelines: Vec<Timeline>,
    /// The version of the validation layer, if it is active.
    pub validation: Option<u32>,
    pub polling: Option<Polling>,
    pub loss: Loss,
    /// How many are alive. Vulkan has a limit, which drivers need not enforce.
    pub samplers: AtomicU32,
    /// How many descriptor sets there can be, if the driver has such a limit.
    pub set_limit: Option<usize>,
    /// Lavapipe 22.3 ignores a barrier that begins or ends a command buffer, and then keeps only the
    /// uses of each single resource in order. So a barrier between aliases gets an idle command on
    /// either side. This can go once no lavapipe that does so is supported.
    pub skips_outer_barriers: bool,
    /// The user has submitted work that may wait for something which Kelson cannot see.
    pub foreign_waits: AtomicBool,
    pub registry: Registry,
    pub journal: Journal,
    pub set_layouts: SetLayouts,
    pub pipeline_cache: vk::PipelineCache,
    /// `None` from the last save on. Locked only in guarded calls, so the exit handler can take it.
    pub pipeline_cache_file: Mutex<Option<PathBuf>>,
    pub debug: Option<debug_utils::Device>,
    /// Passes and scopes are labelled.
    pub labels: bool,
    pub push: Option<push_descriptor::Device>,
    pub mesh: Option<mesh_shader::Device>,
    pub rays: RayFunctions,
    // The rest is in the order of destruction.
    pub blocks: Blocks,
    pub allocator: Allocator,
    pub raw: RawDevice,
    pub instance: Instance,
    pub end: End,
}

impl Context {
    pub(crate) fn queue(&self, role: Queue) -> usize {
        self.roles[role as usize]
    }

    /// The first role that `queue` serves.
    pub(crate) fn role(&self, queue: usize) -> Queue {
        Queue::ALL.into_iter().find(|role| self.queue(*role) == queue).unwrap_or(Queue::Graphics)
    }

    pub(crate) fn limits(&self) -> &vk::PhysicalDeviceLimits {
        &self.adapter.properties.limits
    }

    /// Every way in which `queue` can read an acceleration structure.
    pub(crate) fn structure_read(&self, queue: usize) -> Access {
        let access = Access::TRACED.in_stages(self.enabled.structure_stages);
        access.on_queue(self.queues[queue].abilities).unwrap_or(access)
    }

    /// The mode and families to create a resource with.
    pub(crate) fn sharing(&self, concurrent: bool) -> (vk::SharingMode, Vec<u32>) {
        let mut families = self.families[..self.queues.len()].to_vec();
        families.sort_unstable();
        families.dedup();
        match concurrent && families.len() > 1 {
            true => (vk::SharingMode::CONCURRENT, families),
            false => (vk::SharingMode::EXCLUSIVE, Vec::new()),
        }
    }

    pub(crate) fn format_features(&self, format: vk::Format) -> vk::FormatProperties {
        let instance = &self.instance.raw;
        // SAFETY: a query on our own physical device.
        guarded(|| unsafe {
            instance.get_physical_device_format_properties(self.adapter.raw, format)
        })
    }

    #[inline]
    pub(crate) fn require_same(&self, other: &Self, object: &dyn fmt::Display) -> Result<()> {
        require!(
            std::ptr::eq(self, other),
            object,
            ("it belongs to another device"),
            "make it on the device that uses it",
        );
        Ok(())
    }

    /// Gives back the descriptor pools that have not been needed for a while.
    pub(crate) fn expire(&self) {
        self.trim_sets(blocks::LINGER);
    }

    /// Names a new object for debuggers and validation messages.
    pub(crate) fn name(&self, handle: impl vk::Handle, name: &str) {
        if let (Some(debug), Ok(name)) = (&self.debug, CString::new(name)) {
            let info = vk::DebugUtilsObjectNameInfoEXT::default();
            let info = info.object_handle(handle).object_name(&name);
            // SAFETY: no other thread has the handle yet. A name is not worth an error.
            _ = guarded(|| unsafe { debug.set_debug_utils_object_name(&info) });
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        for timeline in &self.timelines {
            // SAFETY: completion threads hold the context until all submissions have finished.
            unsafe { self.raw.destroy_semaphore(timeline.semaphore, None) };
        }
        // SAFETY: nothing can be building a pipeline without the context.
        unsafe { self.raw.destroy_pipeline_cache(self.pipeline_cache, None) };
    }
}

impl Participant for Context {
    fn save(&self) {
        self.close_pipeline_cache();
    }

    fn drain(&self) {
        for queue in self.queues.iter().chain(&self.adapter.present_queue) {
            // SAFETY: the device was created with this queue.
            let raw = unsafe { self.raw.get_device_queue(queue.family, queue.index) };
            // SAFETY: queues are used only in guarded calls, and no other thread is in one.
            _ = unsafe { self.raw.queue_wait_idle(raw) };
        }
    }
}

/// The allocator, which frees its memory when the last reference goes.
pub(crate) struct Allocator(Option<Arc<vk_mem::Allocator>>);

impl From<Arc<vk_mem::Allocator>> for Allocator {
    fn from(allocator: Arc<vk_mem::Allocator>) -> Self {
        Self(Some(allocator))
    }
}

impl Deref for Allocator {
    type Target = vk_mem::Allocator;

    fn deref(&self) -> &vk_mem::Allocator {
        self.0.as_ref().expect("it is taken only on drop")
    }
}

impl Drop for Allocator {
    fn drop(&mut self) {
        guarded(|| self.0 = None);
    }
}

/// Tells when the last of a device's objects is gone, on whichever thread that happens.
///
/// A host waits for this before it destroys a device that Kelson adopted.
#[derive(Clone, Debug)]
pub struct Teardown(Arc<(Mutex<bool>, Condvar)>);

impl Teardown {
    /// Waits at most `timeout`. False means that something made from the device is still alive: a
    /// resource, a pipeline, a fence, or a cache or handle that holds one.
    #[must_use]
    pub fn wait(&self, timeout: Duration) -> bool {
        let (done, changed) = &*self.0;
        let mut done = done.lock();
        changed.wait_while_for(&mut done, |done| !*done, timeout);
        *done
    }
}

/// Signals a [`Teardown`] when dropped.
pub(crate) struct End(pub Teardown);

impl Default for End {
    fn default() -> Self {
        Self(Teardown(Arc::default()))
    }
}

impl Drop for End {
    fn drop(&mut self) {
        let (done, changed) = &*self.0.0;
        *done.lock() = true;
        changed.notify_all();
    }
}
