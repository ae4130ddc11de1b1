//! The outer half of a device: its queues, threads and idle recorders.

mod hooks;

use std::{
    fmt,
    sync::{Arc, mpsc},
    thread::{self, JoinHandle},
};

use ash::vk;
use parking_lot::Mutex;

use crate::{
    Adapter, Block, Error, Features, Fence, Queue, QueueInfo, Result, Teardown,
    context::{self, Context},
    error::contain_panic,
    memory::StagingPool,
    queue::{Backlog, DeviceQueue},
    recording::{BuildScratch, Recorders},
};
pub use hooks::FrameHook;
use hooks::Hooks;

/// A Vulkan device with its queues. Clones share it.
///
/// Dropping the last clone waits for submitted work, except on one of Kelson's own threads. The
/// `VkDevice` itself goes with the last object made from it, so things may be dropped in any order
/// and on any thread, or never: the process may exit while the device is at work.
///
/// ```
/// # use kelson_rhi::*;
/// # fn example() -> Result<()> {
/// let device = Device::builder().validation(true).pipeline_cache("pipelines.bin").build()?;
/// let family = device.queue_info(Queue::Upload).family;
/// println!("{} uploads on family {family}", device.adapter().name);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Device(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub context: Arc<Context>,
    /// One for each queue.
    pub device_queues: Vec<Arc<DeviceQueue>>,
    pub recorders: Arc<Recorders>,
    pub staging: Arc<StagingPool>,
    pub build_scratch: BuildScratch,
    hooks: Hooks,
    /// Guards the queue that only presents.
    pub present_lock: Mutex<()>,
    threads: Vec<JoinHandle<()>>,
}

pub(crate) type ThreadHook = Arc<dyn Fn() + Send + Sync>;

fn start_thread(
    name: String,
    hooks: &[ThreadHook],
    work: impl FnOnce() + Send + 'static,
) -> std::io::Result<JoinHandle<()>> {
    let hooks = hooks.to_vec();
    thread::Builder::new().name(name).spawn(move || {
        kelson_exit::as_own_thread(move || {
            // Without this thread, waits would never end.
            hooks.into_iter().for_each(|hook| contain_panic(|| hook()));
            work();
        });
    })
}

impl Device {
    pub(crate) fn start(
        context: Arc<Context>,
        staging_limit: u64,
        pass_markers: bool,
        hooks: &[ThreadHook],
    ) -> Result<Self> {
        #[cfg(feature = "tracy")]
        crate::journal::tracy::start_if_asked();
        kelson_exit::participate(Arc::<Context>::downgrade(&context));
        let mut shared = Shared {
            device_queues: Vec::new(),
            recorders: Arc::default(),
            staging: StagingPool::new(&context, staging_limit),
            build_scratch: BuildScratch::default(),
            hooks: Hooks::default(),
            present_lock: Mutex::default(),
            threads: Vec::new(),
            context,
        };
        let backlog = Backlog::new(&shared.context);
        for queue in 0..shared.context.queues.len() {
            let device_queue =
                Arc::new(DeviceQueue::new(&shared.context, queue, &backlog, pass_markers)?);
            shared.device_queues.push(device_queue.clone());
            let name = format!("kelson-{}", shared.context.role(queue));
            let recorders = Arc::downgrade(&shared.recorders);
            let thread = start_thread(name, hooks, move || device_queue.complete(&recorders));
            let failed = |_| Error::OutOfMemory("start a completion thread".into());
            shared.threads.push(thread.map_err(failed)?);
        }
        let queues = shared.device_queues.iter();
        let loss = &shared.context.loss;
        _ = loss.queues.set(queues.clone().map(|queue| Arc::downgrade(queue) as _).collect());
        if let Some(buffers) = queues.map(|queue| queue.marker_buffer()).collect() {
            _ = loss.marker_buffers.set(buffers);
        }
        let context = shared.context.clone();
        let thread = start_thread("kelson-memory".into(), hooks, move || context.blocks.maintain());
        let failed = |_| Error::OutOfMemory("start the memory thread".into());
        shared.threads.push(thread.map_err(failed)?);
        Ok(Self(Arc::new(shared)))
    }

    pub(crate) fn context(&self) -> &Arc<Context> {
        &self.0.context
    }

    /// The physical device.
    pub fn adapter(&self) -> &Adapter {
        &self.context().adapter
    }

    /// The optional features that are enabled.
    pub fn features(&self) -> &Features {
        &self.context().features
    }

    /// The physical device's limits.
    pub fn limits(&self) -> &vk::PhysicalDeviceLimits {
        self.context().limits()
    }

    /// The `VkQueue` that serves a role.
    pub fn queue_info(&self, role: Queue) -> &QueueInfo {
        &self.context().queues[self.context().queue(role)]
    }

    /// What images of this format can do. Empty if Kelson cannot make them.
    pub fn format_features(&self, format: vk::Format) -> vk::FormatFeatureFlags {
        match Block::of(format) {
            Some(_) => self.context().format_features(format).optimal_tiling_features,
            None => vk::FormatFeatureFlags::empty(),
        }
    }

    /// Runs background work, such as a load, so that the memory it needs costs no frame its time.
    ///
    /// A driver may hold up every thread while it allocates. So if `work` makes a buffer, an image
    /// or staging memory for which there is no room yet, it waits until just after the next frame
    /// has been submitted, and for other such work. It does not wait while no frames run, nor on the
    /// thread that submits them. Leave out work that the current frame needs.
    pub fn paced<T>(&self, work: impl FnOnce() -> T) -> T {
        context::paced(work)
    }

    /// Whether the device was lost.
    pub fn is_lost(&self) -> bool {
        self.context().is_lost()
    }

    /// Blocks until all that was submitted so far has finished and let go of what it used, and
    /// its [callbacks](Fence::on_done) have returned. In a callback, it waits for the GPU alone.
    ///
    /// # Errors
    /// If the device is lost.
    pub fn drain(&self) -> Result<()> {
        self.drain_queues(0..self.0.device_queues.len())?;
        self.context().trim_sets(std::time::Duration::ZERO);
        self.0.recorders.trim();
        Ok(())
    }

    pub(crate) fn drain_queues(&self, queues: impl IntoIterator<Item = usize>) -> Result<()> {
        let (sender, receiver) = mpsc::channel();
        let completing = self.0.threads.iter().any(is_current);
        for queue in queues {
            let fence = Fence::last(self.context(), queue);
            let sender = sender.clone();
            match completing {
                true => fence.wait()?,
                false => fence.on_quiet(move |result| _ = sender.send(result)),
            }
        }
        drop(sender);
        receiver.into_iter().fold(Ok(()), Result::and)
    }

    /// Writes the [pipeline cache](crate::DeviceBuilder::pipeline_cache) now, and atomically, if
    /// the device has one.
    ///
    /// # Errors
    /// If the file cannot be written. The old one is then as it was.
    pub fn save_pipeline_cache(&self) -> Result<()> {
        self.context().save_pipeline_cache()
    }

    /// Something to wait on after dropping the device and all that was made from it.
    pub fn teardown(&self) -> Teardown {
        self.context().end.0.clone()
    }

    /// The raw device.
    pub fn raw(&self) -> &ash::Device {
        self.context().raw.unguarded()
    }

    /// The raw instance.
    pub fn raw_instance(&self) -> &ash::Instance {
        &self.context().instance.raw
    }

    /// The loader's entry points.
    pub fn raw_entry(&self) -> &ash::Entry {
        &self.context().instance.entry
    }

    /// The memory allocator. Kelson takes whole blocks from it, and divides them itself.
    pub fn raw_allocator(&self) -> &vk_mem::Allocator {
        &self.context().allocator
    }
}

fn is_current(thread: &JoinHandle<()>) -> bool {
    thread.thread().id() == thread::current().id()
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.context.close_pipeline_cache();
        self.device_queues.iter().for_each(|device_queue| device_queue.stop());
        self.context.blocks.stop();
        // Otherwise they retire what is in flight by themselves, and the last destroys the device.
        if !kelson_exit::on_own_thread() {
            self.threads.drain(..).for_each(|thread| _ = thread.join());
        }
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Device {}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Device").field(&self.adapter().name).finish()
    }
}
