//! Devices, and the queues that they are shown to have.

use std::collections::HashMap;
use std::ffi::{CStr, c_void};
use std::sync::Arc;
use std::{mem, ptr};

use ash::vk::{self, Handle};
use parking_lot::{Condvar, Mutex, RwLock};

use crate::intercept::ffi::{self, Allocator, Next, Registry, array, hooks};
use crate::intercept::hooks::Allocation;
use crate::intercept::instance::Instance;
use crate::intercept::queues::Batch;
use crate::model::{CommandBuffer, Objects, Recorder, Schedule, Tables};
use crate::session::Session;
use crate::{Finding, FindingKind, QueueId, intercept::entry};

static DEVICES: Registry<Device> = Registry::new();

pub(crate) struct Device {
    pub(crate) session: Arc<Session>,
    /// The next layer's functions, for the layer's own calls.
    pub(crate) raw: ash::Device,
    pub(crate) next: Next,
    pub(crate) get_proc_addr: vk::PFN_vkGetDeviceProcAddr,
    /// The real family behind every queue, if the topology is emulated.
    pub(crate) host_family: Option<u32>,
    pub(crate) queues: Vec<Queue>,
    /// Has an entry for each of `queues`. Also guards the real queues, since any thread may forward.
    pub(crate) schedule: Mutex<Schedule<Batch>>,
    /// Notified when a blocked host wait may get further.
    pub(crate) progress: Condvar,
    pub(crate) command_buffers: Mutex<HashMap<vk::CommandBuffer, CommandBuffer>>,
    pub(crate) objects: RwLock<Objects>,
    pub(crate) tables: Mutex<Tables>,
    pub(crate) allocations: Mutex<HashMap<vk::DeviceMemory, Allocation>>,
}

pub(crate) struct Queue {
    pub(crate) id: QueueId,
    pub(crate) real: vk::Queue,
    flags: vk::DeviceQueueCreateFlags,
    /// What an emulated queue's handle points at: the loader's pointer, which the loader rewrites.
    stand_in: Option<Box<std::sync::atomic::AtomicUsize>>,
}

impl Queue {
    /// The handle that the program has.
    pub(crate) fn handle(&self) -> vk::Queue {
        self.stand_in.as_ref().map_or(self.real, |key| vk::Queue::from_raw(key.as_ptr() as u64))
    }
}

pub(crate) unsafe extern "system" fn create(
    gpu: vk::PhysicalDevice,
    info: &vk::DeviceCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    out: &mut vk::Device,
) -> vk::Result {
    let instance = Instance::of(gpu);
    instance.session.count("vkCreateDevice");
    instance.session.device_creations.pass(());
    // SAFETY: the loader passed this chain.
    let link =
        unsafe { entry::take_link(info.p_next, vk::StructureType::LOADER_DEVICE_CREATE_INFO) };
    let Some(link) = link else { return vk::Result::ERROR_INITIALIZATION_FAILED };
    // SAFETY: the instance is live.
    let next =
        unsafe { (link.get_instance_proc_addr)(instance.raw.handle(), c"vkCreateDevice".as_ptr()) };
    let (Some(next), Some(get_proc_addr)) = (next, link.get_device_proc_addr) else {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    };
    // SAFETY: the function of that name has this signature.
    let next =
        unsafe { mem::transmute::<unsafe extern "system" fn(), vk::PFN_vkCreateDevice>(next) };

    let host_family = instance.host_family(gpu).map(|host| host.index);
    let one_queue = host_family.map(|family| {
        [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])]
    });
    let real_info = one_queue.as_ref().map_or(*info, |queues| info.queue_create_infos(queues));
    // SAFETY: the program's own arguments, with a queue that exists.
    let create = || unsafe { next(gpu, &real_info, allocator, out) };
    let result = instance.without_shown_features(gpu, info, create);
    if result != vk::Result::SUCCESS {
        return result;
    }

    let handle = *out;
    // SAFETY: the device is live.
    let load = |name: &CStr| unsafe { get_proc_addr(handle, name.as_ptr()) };
    let address = |name: &CStr| {
        ffi::any_alias(&name.to_string_lossy(), load).map_or(ptr::null(), |f| f as *const c_void)
    };
    // SAFETY: the functions are this device's.
    let raw = unsafe { ash::Device::load_with(address, handle) };
    // Older loaders know the device functions of VK_EXT_debug_utils as the instance's.
    let next = Next::load(crate::intercept::hooks::all(), |name| {
        load(name).or_else(|| {
            name.to_string_lossy().contains("DebugUtils").then(|| instance.next_function(name))?
        })
    });
    let queues = queues(&raw, info, host_family);
    let device = Arc::new(Device {
        session: instance.session.clone(),
        raw,
        next,
        get_proc_addr,
        host_family,
        schedule: Mutex::new(Schedule::new(queues.len())),
        tables: Mutex::new(Tables::new(
            queues.len(),
            instance.session.config.table_indices.is_some(),
        )),
        queues,
        progress: Condvar::new(),
        command_buffers: Mutex::default(),
        objects: RwLock::default(),
        allocations: Mutex::default(),
    });
    instance.session.devices.lock().push(Arc::<Device>::downgrade(&device));
    DEVICES.insert(handle, device);
    result
}

fn queues(raw: &ash::Device, info: &vk::DeviceCreateInfo, host_family: Option<u32>) -> Vec<Queue> {
    let key = ffi::dispatch_key(raw.handle());
    let real = |family, index, flags: vk::DeviceQueueCreateFlags| {
        let info = vk::DeviceQueueInfo2::default().queue_family_index(family).queue_index(index);
        let queue = if flags.is_empty() {
            // SAFETY: the device was created with this queue.
            unsafe { raw.get_device_queue(family, index) }
        } else {
            // SAFETY: the device was created with this queue, and flags need Vulkan 1.1.
            unsafe { raw.get_device_queue2(&info.flags(flags)) }
        };
        // SAFETY: a layer that gets a dispatchable object for itself sets its loader's pointer.
        unsafe { *(queue.as_raw() as *mut usize) = key };
        queue
    };
    let mut queues = Vec::new();
    for asked in array!(info.p_queue_create_infos, info.queue_create_info_count) {
        let (family, flags) = (asked.queue_family_index, asked.flags);
        queues.extend((0..asked.queue_count).map(|index| Queue {
            id: QueueId { family, index },
            real: match host_family {
                Some(host) => real(host, 0, vk::DeviceQueueCreateFlags::empty()),
                None => real(family, index, flags),
            },
            flags,
            stand_in: host_family.map(|_| Box::new(key.into())),
        }));
    }
    queues
}

impl Device {
    pub(crate) fn of(handle: impl Handle) -> Arc<Self> {
        DEVICES.get(handle)
    }

    /// The index of a queue in `queues` and in the schedule.
    pub(crate) fn queue_index(&self, handle: vk::Queue) -> usize {
        let queue_index = self.queues.iter().position(|queue| queue.handle() == handle);
        queue_index.expect("the queue is not one of its device's")
    }

    pub(crate) fn record(
        &self,
        buffer: vk::CommandBuffer,
        name: &'static str,
        note: impl FnOnce(&mut Recorder),
    ) {
        if let Some(buffer) = self.command_buffers.lock().get_mut(&buffer) {
            note(&mut buffer.record(name, &self.objects.read()));
        }
    }

    fn queue(&self, id: QueueId, flags: vk::DeviceQueueCreateFlags) -> Option<vk::Queue> {
        self.queues.iter().find(|queue| queue.id == id && queue.flags == flags).map(Queue::handle)
    }

    fn report_end(&self) {
        for object in self.objects.read().live() {
            let message = "it was not destroyed before its device".to_owned();
            self.session.report(Finding { kind: FindingKind::Leak, object, message });
        }
        if self.session.output.summary {
            let log = self.session.log.lock();
            eprintln!(
                "strict layer: topology {}, transfers {}, findings {}",
                self.session.config.topology,
                log.transfers.completed(),
                log.findings.len()
            );
        }
    }
}

hooks! {
    HOOKS, |device: Device, next|

    fn vkDestroyDevice(handle: vk::Device, allocator: Allocator) {
        // Work that is still held refers to objects that are gone.
        device.lose();
        device.report_end();
        DEVICES.remove(handle);
        next(handle, allocator);
    }

    fn vkGetDeviceQueue(handle: vk::Device, family: u32, index: u32, out: &mut vk::Queue) {
        match device.queue(QueueId { family, index }, vk::DeviceQueueCreateFlags::empty()) {
            Some(queue) => *out = queue,
            None => next(handle, family, index, out),
        }
    }

    fn vkGetDeviceQueue2(handle: vk::Device, info: &vk::DeviceQueueInfo2, out: &mut vk::Queue) {
        let id = QueueId { family: info.queue_family_index, index: info.queue_index };
        match device.queue(id, info.flags) {
            Some(queue) => *out = queue,
            None => next(handle, info, out),
        }
    }
}

impl Session {
    pub(crate) fn devices(&self) -> Vec<Arc<Device>> {
        self.devices.lock().iter().filter_map(|device| device.upgrade()?.downcast().ok()).collect()
    }
}
