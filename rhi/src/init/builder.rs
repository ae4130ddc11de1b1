//! From a wish to a running [`Device`].

use std::{fmt, path::PathBuf, sync::Arc};

use ash::{ext, khr, vk};

use super::Host;
use crate::{
    Adapter, Device, Error, FeatureSet, Features, Message, Queue, QueueInfo, Result, Window,
    context::{Blocks, Context, Polling, Timeline, load_cache, set_limit},
    device::ThreadHook,
    driver::{self, Enabled, Instance, Listener, RawDevice, RayFunctions, VALIDATION, Wanted},
    error::{During, refusal, require},
    frame,
    track::MAX_QUEUES,
};

/// Describes a [`Device`]. The defaults give the best GPU there is, with no layers.
#[derive(Clone)]
#[must_use]
pub struct DeviceBuilder {
    select: Option<String>,
    validation: bool,
    layers: Vec<String>,
    listener: Option<Listener>,
    window: Option<Arc<dyn Window>>,
    headless: bool,
    pass_markers: bool,
    labels: Option<bool>,
    wanted: Wanted,
    pipeline_cache: Option<PathBuf>,
    staging_limit: u64,
    on_thread_start: Vec<ThreadHook>,
}

impl Device {
    /// Starts to describe a device.
    pub fn builder() -> DeviceBuilder {
        DeviceBuilder::default()
    }

    /// The extensions and features that it was made with, or that its host has named.
    pub fn enabled(&self) -> &FeatureSet {
        &self.context().enabled.set
    }
}

impl Default for DeviceBuilder {
    fn default() -> Self {
        Self {
            select: std::env::var("KELSON_DEVICE").ok().filter(|name| !name.is_empty()),
            validation: false,
            layers: Vec::new(),
            listener: None,
            window: None,
            headless: false,
            pass_markers: std::env::var_os("KELSON_PASS_MARKERS").is_some_and(|it| it == "1"),
            labels: None,
            wanted: Wanted::default(),
            pipeline_cache: None,
            staging_limit: 256 << 20,
            on_thread_start: Vec::new(),
        }
    }
}

impl DeviceBuilder {
    /// Selects a device by its index, or by part of its name or its driver's, in any letter
    /// case. The default comes from the environment variable `KELSON_DEVICE`.
    pub fn select(self, name_or_index: impl ToString) -> Self {
        Self { select: Some(name_or_index.to_string()), ..self }
    }

    /// Turns on the Khronos validation layer, with synchronization validation.
    pub fn validation(self, validation: bool) -> Self {
        Self { validation, ..self }
    }

    /// Has the GPU note each pass, scope and compute pipeline that it reaches, so that the error for a
    /// [lost device](Error::DeviceLost) names the very pass. The passes of a queue then no longer
    /// overlap, which costs GPU time. It is on by default if `KELSON_PASS_MARKERS` is 1.
    pub fn pass_markers(self, pass_markers: bool) -> Self {
        Self { pass_markers, ..self }
    }

    /// Whether passes and scopes carry their names to graphics debuggers, which costs the driver time
    /// for each. By default they do in a debug build, and where a tool such as RenderDoc or the
    /// validation layer has made itself known to Vulkan.
    pub fn labels(self, labels: bool) -> Self {
        Self { labels: Some(labels), ..self }
    }

    /// Adds a function that each of the device's own threads calls first, as to set its priority or
    /// to register it with a profiler. There is one thread for each queue, and one for memory.
    pub fn on_thread_start(mut self, hook: impl Fn() + Send + Sync + 'static) -> Self {
        self.on_thread_start.push(Arc::new(hook));
        self
    }

    /// Adds a layer, beneath validation and those added before it.
    pub fn layer(mut self, name: impl Into<String>) -> Self {
        self.layers.push(name.into());
        self
    }

    /// Receives Vulkan's warnings and errors, which otherwise go to the `log` crate. It runs
    /// inside Vulkan calls, on any thread, and must not use the device.
    pub fn on_message(self, listener: impl Fn(&Message) + Send + Sync + 'static) -> Self {
        Self { listener: Some(Arc::new(listener)), ..self }
    }

    /// Passes over devices that cannot present to this window.
    pub fn window(self, window: Arc<impl Window>) -> Self {
        Self { window: Some(window), ..self }
    }

    /// Opens no queue for presents alone, which a short-lived tool would only wait for. A swapchain
    /// still works, and presents on the graphics queue.
    pub fn headless(self) -> Self {
        Self { headless: true, ..self }
    }

    /// Leaves out ray tracing, which is otherwise enabled wherever a device has it. Some drivers
    /// then open the device sooner.
    pub fn without_ray_tracing(mut self) -> Self {
        self.wanted.without_rays = true;
        self
    }

    /// Loads compiled pipelines from this file, and saves them to it at shutdown. A file that is
    /// missing, damaged or from another driver is ignored.
    pub fn pipeline_cache(self, file: impl Into<PathBuf>) -> Self {
        Self { pipeline_cache: Some(file.into()), ..self }
    }

    /// The most [staging](crate::Staging) memory to keep for reuse, in bytes: 256 MiB by default.
    pub fn staging_limit(self, bytes: u64) -> Self {
        Self { staging_limit: bytes, ..self }
    }

    /// Enables these extensions and features, and passes over devices that lack any. Without being
    /// asked, Kelson enables what a device has of Vulkan 1.0 to 1.3, but for protected memory and
    /// the capture and multi-device features of buffer addresses, and all that [`Features`] lists.
    ///
    /// # Safety
    /// The set has the extension of each of its structures, and the extensions and features that
    /// its own depend on. It has none that Vulkan forbids together with the rest.
    pub unsafe fn require(mut self, set: &FeatureSet) -> Self {
        self.wanted.required = self.wanted.required.union(set);
        self
    }

    /// Enables these extensions and features if the chosen device has all of them.
    /// [`Device::enabled`] says whether it did.
    ///
    /// # Safety
    /// As for [`require`](Self::require).
    pub unsafe fn request(mut self, set: &FeatureSet) -> Self {
        self.wanted.requested.push(set.clone());
        self
    }

    /// Turns `robustBufferAccess` and `robustImageAccess` off.
    ///
    /// # Safety
    /// No shader or draw may reach outside a bound buffer or image.
    pub unsafe fn without_robustness(mut self) -> Self {
        self.wanted.without_robustness = true;
        self
    }

    /// Lists all devices, usable or not.
    ///
    /// # Errors
    /// [`Error::NoDevice`] if the loader, a driver or a requested layer is missing.
    pub fn adapters(&self) -> Result<Vec<Adapter>> {
        opening(|| self.survey().map(|(_, adapters)| adapters))
    }

    fn survey(&self) -> Result<(Instance, Vec<Adapter>)> {
        let layers = self.layers.iter().map(String::as_str);
        let layers: Vec<_> =
            self.validation.then_some(VALIDATION).into_iter().chain(layers).collect();
        let sets = self.wanted.requested.iter().chain([&self.wanted.required]);
        let extensions = sets.flat_map(|set| &set.instance_extensions).map(|name| name.as_c_str());
        let instance = Instance::new(&layers, extensions, self.listener.clone())?;
        let surface =
            self.window.as_deref().map(|w| frame::create_surface(&instance, w)).transpose()?;
        let adapters = Adapter::all(&instance, surface, &self.wanted);
        if let Some(surface) = surface {
            let functions = khr::surface::Instance::new(&instance.entry, &instance.raw);
            // SAFETY: it was made above, and has no swapchain.
            unsafe { functions.destroy_surface(surface, None) };
        }
        Ok((instance, adapters?))
    }

    /// Opens the device.
    ///
    /// # Errors
    /// [`Error::NoDevice`], which says what to install or what each device lacks.
    pub fn build(self) -> Result<Device> {
        opening(|| {
            let (instance, adapters) = self.survey()?;
            let mut adapter = Adapter::choose(&adapters, self.select.as_deref())?;
            adapter.present_queue = adapter.present_queue.filter(|_| !self.headless);
            if self.wanted.without_robustness {
                adapter.enabled =
                    adapter.enabled.without(&["robust_buffer_access", "robust_image_access"]);
            }
            match self.create(&instance, &adapter) {
                // NVIDIA's Linux driver can offer ray tracing and then fail to start it.
                Err(error @ Error::Vulkan(_, vk::Result::ERROR_INITIALIZATION_FAILED))
                    if adapter.features.acceleration_structures && !self.wanted.without_rays =>
                {
                    log::warn!("{error}; trying again without ray tracing");
                    drop(instance);
                    self.without_ray_tracing().build()
                }
                created => self.assemble(instance, RawDevice::owned(created?), adapter, None),
            }
        })
    }

    fn create(&self, instance: &Instance, adapter: &Adapter) -> Result<ash::Device> {
        let priorities = [1.0; MAX_QUEUES + 1];
        let queues = (0..adapter.families.len() as u32).filter_map(|family| {
            let used = adapter.roles.iter().flatten().chain(&adapter.present_queue);
            let used = used.filter(|queue| queue.family == family);
            let last = used.map(|queue| queue.index as usize).max()?;
            let info = vk::DeviceQueueCreateInfo::default().queue_family_index(family);
            Some(info.queue_priorities(&priorities[..=last]))
        });
        let queues: Vec<_> = queues.collect();

        let extensions =
            Vec::from_iter(adapter.enabled.extensions.iter().map(|name| name.as_ptr()));
        let mut features = adapter.enabled.chain();
        let info = vk::DeviceCreateInfo { p_next: features.link(), ..Default::default() }
            .queue_create_infos(&queues)
            .enabled_extension_names(&extensions);
        let _alone = driver::alone();
        // SAFETY: everything in `info` is offered by the device.
        unsafe { instance.raw.create_device(adapter.raw, &info, None) }
            .during(format_args!("open {}", adapter.name))
    }

    /// Runs on a device that your engine made. Only the pipeline cache, the staging limit and the
    /// pass markers of this builder apply.
    ///
    /// # Errors
    /// If the device is too old, or a queue does not exist or cannot serve its role.
    ///
    /// # Safety
    /// - The instance was made for Vulkan 1.3 or later, and the device with the
    ///   [`RequiredFeatures`](crate::RequiredFeatures) and all that `host` names. A portability
    ///   device, such as MoltenVK, has all the features of its subset enabled.
    /// - A shared allocator is internally synchronized, and allows device addresses if the
    ///   features name them.
    /// - You use the named queues only inside [`Device::with_queue`], and wait for them with
    ///   `vkQueueWaitIdle` there, not with `vkDeviceWaitIdle`.
    /// - You destroy neither instance nor device before [`Device::teardown`] signals.
    pub unsafe fn adopt(self, host: Host) -> Result<Device> {
        opening(|| self.assemble_on(host))
    }

    fn assemble_on(self, host: Host) -> Result<Device> {
        let instance = Instance::adopted(host.entry, host.instance, host.debug_utils);
        let mut adapter =
            Adapter::new(&instance, 0, host.physical_device, None, &Wanted::default());
        if !adapter.lacks.is_empty() {
            let text = format!("{} lacks {}", adapter.name, adapter.lacks.join(", "));
            return Err(Error::NoDevice(text.into()));
        }
        let queue = |role: Queue| {
            let (family, index) = host.queues[role as usize];
            let object = format_args!("the host's {role} queue");
            let found = adapter.families.get(family as usize).filter(|f| index < f.queue_count);
            let info = QueueInfo::new(
                family,
                index,
                found.ok_or_else(|| {
                    refusal!(
                        Misuse,
                        object,
                        ("family {family} has no queue {index}"),
                        "name one that exists"
                    )
                })?,
            );
            require!(
                info.abilities.contains(role.needs()),
                object,
                ("family {family} lacks {:?}", role.needs() & !info.abilities),
                "name a family that can serve the role",
            );
            Ok(info)
        };
        let [graphics, compute, upload, download] = Queue::ALL.map(queue);
        adapter.roles = Some([graphics?, compute?, upload?, download?]);
        adapter.present_queue = None;
        adapter.enabled = host.enabled;
        let raw = RawDevice::adopted(host.device);
        self.assemble(instance, raw, adapter, host.allocator)
    }

    // Parameters are dropped last to first, so on failure the device goes before the instance.
    fn assemble(
        self,
        instance: Instance,
        raw: RawDevice,
        adapter: Adapter,
        allocator: Option<Arc<vk_mem::Allocator>>,
    ) -> Result<Device> {
        let features = Features::of(&adapter.enabled);
        let mut queues = Vec::new();
        let mut roles = [0; 4];
        let mut families = [0; MAX_QUEUES];
        for (role, info) in roles.iter_mut().zip(adapter.roles.into_iter().flatten()) {
            *role = queues.iter().position(|known| *known == info).unwrap_or_else(|| {
                queues.push(info);
                queues.len() - 1
            });
            families[*role] = info.family;
        }
        let device = raw.unguarded();
        let allocator = match allocator {
            Some(allocator) => allocator,
            None => Arc::new(create_allocator(&instance.raw, device, adapter.raw, features)?),
        };
        let validation = instance.validation_version(adapter.raw);
        let mut context = Context {
            debug: instance
                .debug_utils
                .then(|| ext::debug_utils::Device::new(&instance.raw, device)),
            labels: self.labels.unwrap_or_else(|| {
                cfg!(debug_assertions) || self.validation || instance.has_tools(adapter.raw)
            }),
            push: features
                .push_descriptors
                .then(|| khr::push_descriptor::Device::new(&instance.raw, device)),
            mesh: features
                .mesh_shader
                .then(|| ext::mesh_shader::Device::new(&instance.raw, device)),
            rays: RayFunctions::new(&instance.raw, device),
            timelines: Vec::new(),
            validation,
            polling: Polling::if_needed(validation),
            pipeline_cache: vk::PipelineCache::null(),
            pipeline_cache_file: self.pipeline_cache.clone().into(),
            loss: <_>::default(),
            samplers: 0.into(),
            set_limit: set_limit(&adapter),
            skips_outer_barriers: adapter.driver.starts_with("llvmpipe"),
            foreign_waits: false.into(),
            blocks: Blocks::new(&allocator, &adapter.properties.limits),
            registry: <_>::default(),
            journal: <_>::default(),
            set_layouts: <_>::default(),
            end: <_>::default(),
            enabled: Enabled::new(adapter.enabled.clone()),
            adapter,
            features,
            queues,
            roles,
            families,
            allocator: allocator.into(),
            raw,
            instance,
        };
        for queue in 0..context.queues.len() {
            let timeline = Timeline::new(&context.raw)?;
            context.name(timeline.semaphore, &format!("{} timeline", context.role(queue)));
            context.timelines.push(timeline);
        }
        context.pipeline_cache = load_cache(&context, self.pipeline_cache.as_deref())?;
        Device::start(
            Arc::new(context),
            self.staging_limit,
            self.pass_markers,
            &self.on_thread_start,
        )
    }
}

/// Runs `open`, which loads drivers and layers, so that the process may exit meanwhile or later.
fn opening<T>(open: impl FnOnce() -> T) -> T {
    kelson_exit::install();
    kelson_exit::guarded(|| {
        let opened = open();
        kelson_exit::install();
        opened
    })
}

fn create_allocator(
    instance: &ash::Instance,
    device: &ash::Device,
    physical_device: vk::PhysicalDevice,
    features: Features,
) -> Result<vk_mem::Allocator> {
    use vk_mem::AllocatorCreateFlags as Flags;
    let mut info = vk_mem::AllocatorCreateInfo::new(instance, device, physical_device);
    info.vulkan_api_version = vk::API_VERSION_1_3;
    info.flags.set(Flags::EXT_MEMORY_BUDGET, features.memory_budget);
    info.flags.set(Flags::BUFFER_DEVICE_ADDRESS, features.buffer_device_address);
    // SAFETY: the context drops the allocator before the device and the instance.
    unsafe { vk_mem::Allocator::new(info) }.during("create the memory allocator")
}

impl fmt::Debug for DeviceBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeviceBuilder").field("select", &self.select).finish_non_exhaustive()
    }
}
