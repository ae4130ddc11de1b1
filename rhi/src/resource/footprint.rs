//! What a resource would take of a heap.

use ash::vk::{self, MemoryPropertyFlags as Properties};

use super::{BufferDesc, ImageDesc};
use crate::{Device, Memory, Result, context::Context, error::require};

/// What a resource takes of a [`ResourceHeap`](crate::ResourceHeap). Buffers and images can lie side
/// by side with these figures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Footprint {
    /// In bytes.
    pub size: u64,
    /// What its offset must be a multiple of.
    pub alignment: u64,
    /// The memory types that it can have, one bit each.
    pub(super) types: u32,
    pub(super) best_type: u32,
}

impl Device {
    /// What such an image would take. Nothing is allocated.
    ///
    /// # Errors
    /// As for [`create_image`](Self::create_image).
    pub fn image_footprint(&self, desc: &ImageDesc) -> Result<Footprint> {
        desc.footprint(self.context(), "to be placed")
    }

    /// What such a buffer would take. Nothing is allocated.
    ///
    /// # Errors
    /// As for [`create_buffer`](Self::create_buffer), and if it is mapped.
    pub fn buffer_footprint(&self, desc: &BufferDesc) -> Result<Footprint> {
        desc.footprint(self, "to be placed")
    }
}

impl ImageDesc {
    pub(super) fn footprint(&self, context: &Context, name: &str) -> Result<Footprint> {
        self.check_support(context, name, self.check(name)?)?;
        let mut needs = vk::MemoryRequirements2::default();
        self.with_create_info(context, |info| {
            let image = vk::DeviceImageMemoryRequirements::default().create_info(info);
            // SAFETY: a query, with a checked description.
            unsafe { context.raw.get_device_image_memory_requirements(&image, &mut needs) };
        });
        Ok(Footprint::new(context, needs.memory_requirements, self.preferred_memory()))
    }
}

impl BufferDesc {
    pub(super) fn footprint(&self, device: &Device, name: &str) -> Result<Footprint> {
        require!(
            self.memory == Memory::Device,
            format_args!("buffer {name:?}"),
            ("it is mapped, and so cannot share its memory"),
            "make it with `Device::create_buffer`, or use `Device::staging` for the host's data",
        );
        let context = device.context();
        let mut needs = vk::MemoryRequirements2::default();
        self.check(device, name)?.with_create_info(context, |info| {
            let buffer = vk::DeviceBufferMemoryRequirements::default().create_info(info);
            // SAFETY: a query, with a checked description.
            unsafe { context.raw.get_device_buffer_memory_requirements(&buffer, &mut needs) };
        });
        Ok(Footprint::new(context, needs.memory_requirements, Properties::DEVICE_LOCAL))
    }

    pub(super) fn with_create_info<T>(
        &self,
        context: &Context,
        then: impl FnOnce(&vk::BufferCreateInfo<'_>) -> T,
    ) -> T {
        let (mode, families) = context.sharing(self.concurrent);
        let info = vk::BufferCreateInfo::default().size(self.size).usage(self.usage);
        then(&info.sharing_mode(mode).queue_family_indices(&families))
    }
}

impl Footprint {
    fn new(context: &Context, needs: vk::MemoryRequirements, preferred: Properties) -> Self {
        let granularity = context.limits().buffer_image_granularity;
        Self {
            size: needs.size.next_multiple_of(granularity),
            alignment: needs.alignment.max(granularity),
            types: needs.memory_type_bits,
            best_type: best_type(context, needs.memory_type_bits, preferred),
        }
    }
}

/// The first of `types` that has the most of `preferred`. Vulkan lists the plainer types first.
pub(super) fn best_type(context: &Context, types: u32, preferred: Properties) -> u32 {
    // SAFETY: reads what the allocator has cached.
    let all = unsafe { context.allocator.get_memory_properties() }.memory_types;
    let missing =
        |index: &u32| (preferred & !all[*index as usize].property_flags).as_raw().count_ones();
    (0..u32::BITS).filter(|index| types >> index & 1 != 0).min_by_key(missing).unwrap_or_default()
}
