//! A host in plain ash, which owns its instance and its device.

use std::{
    ffi::{CStr, c_void},
    sync::Arc,
};

use kelson_rhi::{RequiredFeatures, ash, vk, vk_mem};
use kelson_tests::{Outcome, strict::LAYERS};
use parking_lot::Mutex;

pub(super) struct Engine {
    pub entry: ash::Entry,
    pub instance: ash::Instance,
    pub physical: vk::PhysicalDevice,
    pub device: ash::Device,
    pub allocator: Arc<vk_mem::Allocator>,
    /// A family that can only transfer, if there is one. Family 0 does graphics.
    pub transfer: Option<u32>,
    pool: vk::CommandPool,
    messenger: vk::DebugUtilsMessengerEXT,
    messages: Box<Mutex<Vec<String>>>,
}

unsafe extern "system" fn hear(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    messages: *mut c_void,
) -> vk::Bool32 {
    unsafe {
        let text = CStr::from_ptr((*data).p_message).to_string_lossy().into_owned();
        (*messages.cast::<Mutex<Vec<String>>>()).lock().push(text);
    }
    vk::FALSE
}

impl Engine {
    /// Opens the device that has this name, with only the features that Kelson requires.
    pub(super) unsafe fn new(name: &str) -> Outcome<Self> {
        use vk::{DebugUtilsMessageSeverityFlagsEXT as Severity, QueueFlags as Can};
        unsafe {
            let entry = ash::Entry::load()?;
            let layers = LAYERS.map(CStr::as_ptr);
            let extensions = [ash::ext::debug_utils::NAME, ash::ext::validation_features::NAME];
            let extensions = extensions.map(CStr::as_ptr);
            let checks = [vk::ValidationFeatureEnableEXT::SYNCHRONIZATION_VALIDATION];
            let mut checks =
                vk::ValidationFeaturesEXT::default().enabled_validation_features(&checks);
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
            let info = vk::InstanceCreateInfo::default()
                .application_info(&application)
                .enabled_layer_names(&layers)
                .enabled_extension_names(&extensions)
                .push_next(&mut checks);
            let instance = entry.create_instance(&info, None)?;
            let messages = Box::<Mutex<Vec<String>>>::default();
            let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
                .message_severity(Severity::WARNING | Severity::ERROR)
                .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
                .pfn_user_callback(Some(hear))
                .user_data((&raw const *messages).cast_mut().cast());
            let messenger = ash::ext::debug_utils::Instance::new(&entry, &instance)
                .create_debug_utils_messenger(&info, None)?;

            let named = |physical: &vk::PhysicalDevice| {
                let properties = instance.get_physical_device_properties(*physical);
                properties.device_name_as_c_str().is_ok_and(|it| it.to_string_lossy() == name)
            };
            let physical = instance.enumerate_physical_devices()?.into_iter().find(named).unwrap();
            let families = instance.get_physical_device_queue_family_properties(physical);
            let plain = |can: Can| can & !Can::SPARSE_BINDING == Can::TRANSFER;
            let transfer = families.iter().position(|f| plain(f.queue_flags)).map(|i| i as u32);
            let queue = |family| {
                let info = vk::DeviceQueueCreateInfo::default().queue_family_index(family);
                info.queue_priorities(&[1.0])
            };
            let queues = Vec::from_iter([0].into_iter().chain(transfer).map(queue));
            let mut features = RequiredFeatures::default();
            let info = vk::DeviceCreateInfo::default()
                .queue_create_infos(&queues)
                .enabled_features(&features.core)
                .push_next(&mut features.vulkan_12)
                .push_next(&mut features.vulkan_13);
            let device = instance.create_device(physical, &info, None)?;
            let pool = device.create_command_pool(&<_>::default(), None)?;
            let info = vk_mem::AllocatorCreateInfo::new(&instance, &device, physical);
            let allocator = Arc::new(vk_mem::Allocator::new(info)?);
            Ok(Self {
                entry,
                instance,
                physical,
                device,
                allocator,
                transfer,
                pool,
                messenger,
                messages,
            })
        }
    }

    /// Records and submits a command buffer of its own, and does not wait.
    pub(super) unsafe fn submit(
        &self,
        queue: vk::Queue,
        waits: &[vk::SemaphoreSubmitInfo<'_>],
        record: impl FnOnce(&ash::Device, vk::CommandBuffer),
    ) -> Outcome {
        unsafe {
            let info = vk::CommandBufferAllocateInfo::default().command_pool(self.pool);
            let commands = self.device.allocate_command_buffers(&info.command_buffer_count(1))?[0];
            self.device.begin_command_buffer(commands, &<_>::default())?;
            record(&self.device, commands);
            self.device.end_command_buffer(commands)?;
            let commands = [vk::CommandBufferSubmitInfo::default().command_buffer(commands)];
            let info = vk::SubmitInfo2::default().command_buffer_infos(&commands);
            Ok(self.device.queue_submit2(
                queue,
                &[info.wait_semaphore_infos(waits)],
                <_>::default(),
            )?)
        }
    }

    /// Shows that all of it outlived the guest, and that validation had nothing to say.
    pub(super) unsafe fn close(self) -> Outcome {
        unsafe {
            self.submit(self.device.get_device_queue(0, 0), &[], |_, _| ())?;
            self.device.device_wait_idle()?;
            drop(Arc::into_inner(self.allocator).expect("the guest still holds the allocator"));
            self.device.destroy_command_pool(self.pool, None);
            self.device.destroy_device(None);
            ash::ext::debug_utils::Instance::new(&self.entry, &self.instance)
                .destroy_debug_utils_messenger(self.messenger, None);
            self.instance.destroy_instance(None);
        }
        assert_eq!(*self.messages.lock(), [""; 0]);
        Ok(())
    }
}
