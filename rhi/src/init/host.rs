//! A description of the Vulkan objects that another engine lends to Kelson.

use std::{fmt, sync::Arc};

use ash::vk;

use crate::{FeatureSet, Queue, RequiredFeatures};

/// An instance, a device and queues that belong to your engine, for
/// [`DeviceBuilder::adopt`](crate::DeviceBuilder::adopt). Kelson never destroys them.
///
/// ```
/// # use kelson_rhi::*;
/// # fn example(entry: ash::Entry, instance: ash::Instance, gpu: vk::PhysicalDevice, raw: ash::Device) -> Result<()> {
/// let host = Host::new(&entry, &instance, gpu, &raw, 0).queue(Queue::Upload, 1, 0);
/// // SAFETY: `raw` has the required features and both queues, and outlives the teardown.
/// let device = unsafe { Device::builder().adopt(host) }?;
///
/// let teardown = device.teardown();
/// drop(device);
/// assert!(teardown.wait(std::time::Duration::from_secs(5)));
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Host {
    pub(super) entry: ash::Entry,
    pub(super) instance: ash::Instance,
    pub(super) physical_device: vk::PhysicalDevice,
    pub(super) device: ash::Device,
    /// The family and index of each role.
    pub(super) queues: [(u32, u32); 4],
    pub(super) enabled: FeatureSet,
    pub(super) allocator: Option<Arc<vk_mem::Allocator>>,
    pub(super) debug_utils: bool,
}

impl Host {
    /// A host whose every role is served by the first queue of `graphics_family`.
    pub fn new(
        entry: &ash::Entry,
        instance: &ash::Instance,
        physical_device: vk::PhysicalDevice,
        device: &ash::Device,
        graphics_family: u32,
    ) -> Self {
        Self {
            entry: entry.clone(),
            instance: instance.clone(),
            physical_device,
            device: device.clone(),
            queues: [(graphics_family, 0); 4],
            enabled: RequiredFeatures::default().into(),
            allocator: None,
            debug_utils: false,
        }
    }

    /// Gives a role another of the device's queues.
    pub fn queue(mut self, role: Queue, family: u32, index: u32) -> Self {
        self.queues[role as usize] = (family, index);
        self
    }

    /// Names extensions and features that the device was created with, beyond the required ones.
    /// Kelson uses, and lets shaders use, only what is named.
    pub fn enabled(self, enabled: &FeatureSet) -> Self {
        Self { enabled: self.enabled.union(enabled), ..self }
    }

    /// Shares your allocator, in place of one of Kelson's own.
    pub fn allocator(self, allocator: Arc<vk_mem::Allocator>) -> Self {
        Self { allocator: Some(allocator), ..self }
    }

    /// Says that the instance has `VK_EXT_debug_utils`, so that objects and passes get names.
    pub fn debug_utils(self) -> Self {
        Self { debug_utils: true, ..self }
    }
}

impl fmt::Debug for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Host").field("queues", &self.queues).finish_non_exhaustive()
    }
}
