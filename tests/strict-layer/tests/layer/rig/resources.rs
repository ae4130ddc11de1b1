//! Buffers, images and ranges of them.

use ash::vk;

use super::Rig;

pub(crate) const BUFFER_SIZE: u64 = 4096;
/// Of the images, which also have 3 mips and 3 layers.
pub(crate) const SIDE: u32 = 16;
pub(crate) const RGBA: vk::Format = vk::Format::R8G8B8A8_UNORM;
pub(crate) const DEPTH_STENCIL: vk::Format = vk::Format::D32_SFLOAT_S8_UINT;

/// Coherent unless the layer says otherwise, and mapped.
#[derive(Clone, Copy)]
pub(crate) struct Buffer {
    pub(crate) raw: vk::Buffer,
    pub(crate) memory: vk::DeviceMemory,
    words: *mut u32,
}

impl Buffer {
    pub(crate) fn get(self, word: usize) -> u32 {
        unsafe { self.words.add(word).read_volatile() }
    }

    pub(crate) fn set(self, word: usize, value: u32) {
        unsafe { self.words.add(word).write_volatile(value) }
    }
}

impl Rig {
    fn allocate(
        &self,
        needs: vk::MemoryRequirements,
        flags: vk::MemoryPropertyFlags,
    ) -> vk::DeviceMemory {
        let types =
            unsafe { self.instance.get_physical_device_memory_properties(self.gpu) }.memory_types;
        let fits = |&index: &u32| {
            needs.memory_type_bits >> index & 1 == 1
                && types[index as usize].property_flags.contains(flags)
        };
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index((0..32).find(fits).unwrap());
        self.own(unsafe { self.allocate_memory(&info, None) }, ash::Device::free_memory)
    }

    /// Zeroed, and for any use.
    pub(crate) fn buffer(&self) -> Buffer {
        self.buffer_shared_by(&[])
    }

    pub(crate) fn buffer_shared_by(&self, families: &[u32]) -> Buffer {
        let every_core_usage = vk::BufferUsageFlags::from_raw(0x1ff);
        let mut info = vk::BufferCreateInfo::default().size(BUFFER_SIZE).usage(every_core_usage);
        if !families.is_empty() {
            info = info.sharing_mode(vk::SharingMode::CONCURRENT).queue_family_indices(families);
        }
        unsafe {
            let raw = self.own(self.create_buffer(&info, None), ash::Device::destroy_buffer);
            let needs = self.get_buffer_memory_requirements(raw);
            let memory = self.allocate(needs, vk::MemoryPropertyFlags::HOST_VISIBLE);
            self.bind_buffer_memory(raw, memory, 0).unwrap();
            let bytes = self.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default()).unwrap();
            bytes.cast::<u8>().write_bytes(0, BUFFER_SIZE as usize);
            Buffer { raw, memory, words: bytes.cast() }
        }
    }

    pub(crate) fn image_from(&self, info: &vk::ImageCreateInfo) -> vk::Image {
        unsafe {
            let image = self.own(self.create_image(info, None), ash::Device::destroy_image);
            let memory =
                self.allocate(self.get_image_memory_requirements(image), Default::default());
            self.bind_image_memory(image, memory, 0).unwrap();
            image
        }
    }

    /// An image that graphics owns, in the general layout.
    pub(crate) fn ready_image(&self, info: &vk::ImageCreateInfo) -> vk::Image {
        let image = self.image_from(info);
        self.run(self.graphics(), |cmd| self.discard(cmd, image, whole(info.format)));
        image
    }

    pub(crate) fn view(
        &self,
        image: vk::Image,
        format: vk::Format,
        range: vk::ImageSubresourceRange,
    ) -> vk::ImageView {
        let kind = if range.layer_count == 1 {
            vk::ImageViewType::TYPE_2D
        } else {
            vk::ImageViewType::TYPE_2D_ARRAY
        };
        let info = vk::ImageViewCreateInfo::default()
            .image(image)
            .view_type(kind)
            .format(format)
            .subresource_range(range);
        self.own(unsafe { self.create_image_view(&info, None) }, ash::Device::destroy_image_view)
    }
}

pub(crate) fn square(side: u32) -> vk::Extent3D {
    vk::Extent3D { width: side, height: side, depth: 1 }
}

pub(crate) fn image_info(format: vk::Format) -> vk::ImageCreateInfo<'static> {
    use vk::ImageUsageFlags as Usage;
    let usage = match format {
        RGBA => Usage::COLOR_ATTACHMENT | Usage::STORAGE,
        DEPTH_STENCIL => Usage::DEPTH_STENCIL_ATTACHMENT,
        _ => Usage::empty(),
    };
    vk::ImageCreateInfo::default()
        .image_type(vk::ImageType::TYPE_2D)
        .format(format)
        .extent(square(SIDE))
        .mip_levels(3)
        .array_layers(3)
        .samples(vk::SampleCountFlags::TYPE_1)
        .usage(usage | Usage::TRANSFER_SRC | Usage::TRANSFER_DST | Usage::SAMPLED)
}

pub(crate) fn multisampled() -> vk::ImageCreateInfo<'static> {
    let usage = vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::TRANSFER_SRC;
    image_info(RGBA).samples(vk::SampleCountFlags::TYPE_4).mip_levels(1).usage(usage)
}

pub(crate) fn whole(format: vk::Format) -> vk::ImageSubresourceRange {
    use vk::ImageAspectFlags as Aspect;
    vk::ImageSubresourceRange::default()
        .aspect_mask(if format == DEPTH_STENCIL {
            Aspect::DEPTH | Aspect::STENCIL
        } else {
            Aspect::COLOR
        })
        .level_count(vk::REMAINING_MIP_LEVELS)
        .layer_count(vk::REMAINING_ARRAY_LAYERS)
}

/// One colour subresource.
pub(crate) fn at(mip: u32, layer: u32) -> vk::ImageSubresourceRange {
    whole(RGBA).base_mip_level(mip).level_count(1).base_array_layer(layer).layer_count(1)
}

pub(crate) fn layers(range: vk::ImageSubresourceRange) -> vk::ImageSubresourceLayers {
    vk::ImageSubresourceLayers {
        aspect_mask: range.aspect_mask,
        mip_level: range.base_mip_level,
        base_array_layer: range.base_array_layer,
        layer_count: range.layer_count,
    }
}
