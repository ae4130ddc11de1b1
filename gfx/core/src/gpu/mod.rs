//! A device and a scheduler, joined.

mod free_cores;
pub mod pipelines;
mod timeline;

use std::{fmt, io, num::NonZero, sync::Arc, thread};

use kelson_rhi::{self as rhi, Device, DeviceBuilder, Encoder, Fence, FrameHook, Queue, Window};
use kelson_runtime::{Handle, Scheduler, keep_worker};

use self::free_cores::FreeCores;
use self::pipelines::Registry;
pub use self::timeline::TimelineRecorder;

/// A [`Device`] and the [`Scheduler`] whose workers feed it. Clones share both.
///
/// Dropping the last clone, those in caches and renderers included, ends the tasks that are running
/// and waits for the GPU. On one of Kelson's own threads it starts that and does not wait, so a
/// clone may go into any task, callback or [`Encoder::keep`]. The process may also exit first.
///
/// ```no_run
/// use kelson_gfx::{Gpu, rhi::{BufferDesc, Queue, vk}};
///
/// let gpu = Gpu::builder().build()?;
/// let desc = BufferDesc::new(16, vk::BufferUsageFlags::STORAGE_BUFFER);
/// let buffer = gpu.device().create_buffer("sevens", &desc)?;
///
/// // Recorded on a worker; resolves when its fence signals.
/// let sevens = gpu.job(Queue::Compute, move |cmd| {
///     cmd.fill_buffer(&buffer, 7)?;
///     cmd.read_buffer(&buffer)
/// });
/// assert_eq!(sevens.wait()?.wait::<u32>()?, [7; 4]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Gpu {
    // In the order of stopping.
    scheduler: Scheduler,
    _drain: Option<Arc<Drain>>,
    device: Device,
    pub(crate) pipelines: Arc<Registry>,
}

/// Stops the workers when dropped, and then waits for the GPU and its callbacks.
struct Drain {
    device: Device,
    /// The only owning clone of a scheduler that was made for this device.
    workers: Option<Scheduler>,
    /// Has those workers leave cores to the frames.
    _each_frame: Option<FrameHook>,
}

impl Drop for Drain {
    fn drop(&mut self) {
        self.workers = None;
        if kelson_exit::on_own_thread() {
            return;
        }
        // Twice, since a callback may drop a texture cache, which submits its batch.
        for _ in 0..2 {
            // The callbacks of a lost device run too.
            _ = self.device.drain();
        }
    }
}

/// Describes a [`Gpu`]. The defaults give the best device there is, and a worker for each core.
#[derive(Clone, Default)]
#[must_use]
pub struct GpuBuilder {
    device: DeviceBuilder,
    workers: Option<usize>,
}

/// Why a [`Gpu`] could not be built.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// No device could be opened.
    #[error(transparent)]
    Device(#[from] rhi::Error),
    /// The workers could not be started.
    #[error(transparent)]
    Workers(#[from] io::Error),
}

impl GpuBuilder {
    /// Replaces the description of the device: its choice, layers, caches and limits.
    pub fn device(self, device: DeviceBuilder) -> Self {
        Self { device, ..self }
    }

    /// Passes over devices that cannot present to this window.
    pub fn window(self, window: Arc<impl Window>) -> Self {
        Self { device: self.device.window(window), ..self }
    }

    /// The number of workers. The default is one for each core, of which one rests while frames run,
    /// or two with ten cores or more, or none with two. On Linux, the affinity of Kelson's own threads
    /// then keeps those cores free. With a number of yours, all work, and no affinity is set.
    pub fn workers(self, count: usize) -> Self {
        Self { workers: Some(count), ..self }
    }

    /// Opens the device and starts the workers. They stop with the last [`Gpu`], even if a clone
    /// of its scheduler lives on.
    ///
    /// # Errors
    /// If there is no usable device, or the number of workers is 0 or cannot be had.
    pub fn build(self) -> Result<Gpu, BuildError> {
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let scheduler = Scheduler::builder().workers(self.workers.unwrap_or(cores));
        let free_cores = self.workers.is_none().then(|| FreeCores::among(cores)).flatten();
        let (device, scheduler) = match &free_cores {
            Some(free_cores) => free_cores.enlist(self.device, scheduler),
            None => (self.device, scheduler),
        };
        let scheduler = scheduler.build()?;
        let device = device.build()?;
        let _each_frame = free_cores.map(|free_cores| free_cores.follow(&device, &scheduler));
        let unowned = scheduler.unowned();
        Ok(Gpu::join(Drain { device, workers: Some(scheduler), _each_frame }, unowned))
    }
}

impl Gpu {
    /// Starts to describe one.
    pub fn builder() -> GpuBuilder {
        GpuBuilder::default()
    }

    /// Joins a device, which may be an adopted one, to a scheduler, which may run on your threads.
    /// Other clones of this scheduler keep it running.
    pub fn new(device: Device, scheduler: Scheduler) -> Self {
        Self::join(Drain { device, workers: None, _each_frame: None }, scheduler)
    }

    fn join(drain: Drain, scheduler: Scheduler) -> Self {
        let device = drain.device.clone();
        Self { scheduler, _drain: Some(Arc::new(drain)), device, pipelines: Arc::default() }
    }

    /// A clone that does not count, for work that the application's last clone should cancel.
    pub(crate) fn unowned(&self) -> Self {
        let (device, pipelines) = (self.device.clone(), self.pipelines.clone());
        Self { scheduler: self.scheduler.unowned(), _drain: None, device, pipelines }
    }

    /// [`Device::paced`] for a load, whose waits must not start more threads than there are cores.
    pub(crate) fn paced<T>(&self, work: impl FnOnce(&Device) -> T) -> T {
        keep_worker(|| self.device.paced(|| work(&self.device)))
    }

    /// The device.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The scheduler.
    pub fn scheduler(&self) -> &Scheduler {
        &self.scheduler
    }

    /// Records on a worker and submits. The handle gets what `record` returned once the GPU has
    /// finished, and no thread waits in between.
    ///
    /// If `record` fails, nothing is submitted. Dropping the handle cancels a job that has not
    /// started; one that was submitted runs to its end.
    pub fn job<T: Send + Sync + 'static>(
        &self,
        queue: Queue,
        record: impl FnOnce(&mut Encoder) -> rhi::Result<T> + Send + 'static,
    ) -> Handle<T> {
        let device = self.device.clone();
        // Made here, so that a queued job does not keep its own scheduler running.
        let (promise, finished) = self.scheduler.task().name("GPU work").promise();
        self.scheduler.task().name("GPU job").spawn_then(move || {
            let submit = || {
                let mut encoder = device.encoder(queue)?;
                let value = record(&mut encoder)?;
                encoder.submit().map(|fence| (fence, value))
            };
            match submit() {
                Ok((fence, value)) => fence.on_done(|done| promise.complete(done.map(|()| value))),
                Err(error) => promise.fail(error),
            }
            finished
        })
    }

    /// A handle that gets `value` once `fence` has signalled, and fails if the device is lost.
    pub fn after<T: Send + Sync + 'static>(&self, fence: &Fence, value: T) -> Handle<T> {
        let (promise, finished) = self.scheduler.task().name("GPU work").promise();
        fence.on_done(|done| promise.complete(done.map(|()| value)));
        finished
    }
}

/// A `Gpu` with one worker, for a renderer that was given only a device. Unlike others, it does not
/// wait for the device when it is dropped.
///
/// # Panics
/// If the thread cannot be started.
pub fn with_one_worker(device: &Device) -> Gpu {
    let scheduler = Scheduler::builder().workers(1).build().expect("a thread can be started");
    Gpu { scheduler, _drain: None, device: device.clone(), pipelines: Arc::default() }
}

impl fmt::Debug for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Gpu").field(&self.device).field(&self.scheduler).finish()
    }
}
