//! Memory and semaphores that another API or process shares, through file descriptors.
//!
//! Each external buffer or image has a `VkDeviceMemory` of its own, and is tracked like any other.
//! At any time a part of it belongs to one side: see `Device::release_external`.

mod fd;
mod memory;
mod semaphore;

use std::fmt;

use ash::vk::{self, ExternalMemoryFeatureFlags as Ability};
use kelson_exit::guarded;

use self::memory::{OPAQUE_FD, Target};
use super::{Buffer, BufferDesc, Image, ImageDesc, image::Backing};
use crate::{
    Device, Memory, Result,
    context::Context,
    error::{During, require, require_support},
    memory::RawBuffer,
    track::State,
    tracked::Tracked,
};
pub use {
    memory::{ExternalMemory, ExternalMemoryInfo},
    semaphore::{ExternalSemaphore, ExternalWait, SemaphoreKind},
};

/// Where the memory of an external resource comes from.
enum Origin {
    Exported,
    Imported(ExternalMemory),
}

impl Origin {
    fn ability(&self) -> Ability {
        match self {
            Self::Exported => Ability::EXPORTABLE,
            Self::Imported(_) => Ability::IMPORTABLE,
        }
    }

    /// Marks a new resource. Whoever made the memory owns it first.
    fn marker(&self) -> impl FnOnce(&mut Tracked) + use<> {
        let imported = matches!(self, Self::Imported(_));
        move |tracked| {
            tracked.external = true;
            if imported {
                let state = State::external(None, vk::ImageLayout::UNDEFINED);
                tracked.status.lock().states.fill(0..tracked.len, state);
            }
        }
    }
}

impl Device {
    /// Makes a buffer whose memory another API or process can import. This device owns it until
    /// [`release_external`](Self::release_external).
    ///
    /// # Errors
    /// As for [`create_buffer`](Self::create_buffer); if it is mapped or concurrent; and if the
    /// device cannot export it.
    pub fn create_external_buffer(
        &self,
        name: &str,
        desc: &BufferDesc,
    ) -> Result<(Buffer, ExternalMemory)> {
        self.external_buffer(name, desc, Origin::Exported).map(exported)
    }

    /// The same for an image, which is optimally tiled.
    ///
    /// # Errors
    /// As for [`create_image`](Self::create_image); if it is concurrent; and if the device cannot
    /// export it.
    pub fn create_external_image(
        &self,
        name: &str,
        desc: &ImageDesc,
    ) -> Result<(Image, ExternalMemory)> {
        self.external_image(name, desc, Origin::Exported).map(exported)
    }

    /// Makes a buffer in memory that another Vulkan device has exported. The other side owns it
    /// until [`acquire_external`](Self::acquire_external). The descriptor is closed in any case.
    ///
    /// # Errors
    /// As for [`create_external_buffer`](Self::create_external_buffer), and if the memory is of
    /// another GPU or driver, or does not fit the description.
    ///
    /// # Safety
    /// The descriptor was exported as `OPAQUE_FD`, from memory that is as its `info` says. If that
    /// is dedicated, it is so to a buffer of this very description. No other resource of this
    /// device lies in the same bytes.
    pub unsafe fn import_external_buffer(
        &self,
        name: &str,
        desc: &BufferDesc,
        memory: ExternalMemory,
    ) -> Result<Buffer> {
        Ok(self.external_buffer(name, desc, Origin::Imported(memory))?.0)
    }

    /// The same for an image.
    ///
    /// # Errors
    /// As for [`import_external_buffer`](Self::import_external_buffer).
    ///
    /// # Safety
    /// As there, and the other side's image has this very description, and optimal tiling.
    pub unsafe fn import_external_image(
        &self,
        name: &str,
        desc: &ImageDesc,
        memory: ExternalMemory,
    ) -> Result<Image> {
        Ok(self.external_image(name, desc, Origin::Imported(memory))?.0)
    }

    fn external_buffer(
        &self,
        name: &str,
        desc: &BufferDesc,
        origin: Origin,
    ) -> Result<(Buffer, Option<ExternalMemory>)> {
        let context = self.context();
        let object = format_args!("buffer {name:?}");
        let desc = desc.check(self, name)?;
        require_plain(context, &object, desc.concurrent)?;
        require!(
            desc.memory == Memory::Device,
            object,
            ("external memory is not mapped"),
            "leave out `memory`, and copy to and from the buffer",
        );
        let query = vk::PhysicalDeviceExternalBufferInfo::default();
        let query = query.usage(desc.usage).handle_type(OPAQUE_FD);
        let mut found = vk::ExternalBufferProperties::default();
        let instance = &context.instance.raw;
        // SAFETY: a query, with a usage that was checked.
        guarded(|| unsafe {
            instance.get_physical_device_external_buffer_properties(
                context.adapter.raw,
                &query,
                &mut found,
            );
        });
        require_ability(&object, found.external_memory_properties, &origin)?;

        let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(OPAQUE_FD);
        let created = desc.with_create_info(context, |info| {
            // SAFETY: the description was checked above.
            unsafe { context.raw.create_buffer(&info.push_next(&mut external), None) }
        });
        let buffer = context.own(created.during(format_args!("create {object}"))?);
        context.name(buffer.raw, name);
        let mark = origin.marker();
        let target = Target::Buffer(buffer.raw, desc.usage);
        // SAFETY: the buffer is new and external, and imports are their caller's promise.
        let (memory, export) = unsafe { memory::provide(context, &object, target, origin) }?;
        let raw = RawBuffer::imported(context, buffer.raw);
        let owner = Box::new((buffer, memory));
        Ok((Buffer::new(self, name, &desc, raw, Some(owner), mark).register(), export))
    }

    fn external_image(
        &self,
        name: &str,
        desc: &ImageDesc,
        origin: Origin,
    ) -> Result<(Image, Option<ExternalMemory>)> {
        let context = self.context();
        let object = format_args!("image {name:?}");
        let block = desc.check(name)?;
        desc.check_support(context, name, block)?;
        require_plain(context, &object, desc.concurrent)?;
        require_ability(&object, image_properties(context, desc)?, &origin)?;

        let mut external = vk::ExternalMemoryImageCreateInfo::default().handle_types(OPAQUE_FD);
        let created = desc.with_create_info(context, |info| {
            // SAFETY: the description was checked above.
            unsafe { context.raw.create_image(&info.push_next(&mut external), None) }
        });
        let image = context.own(created.during(format_args!("create {object}"))?);
        let raw = image.raw;
        context.name(raw, name);
        let mark = origin.marker();
        // SAFETY: the image is new and external, and imports are their caller's promise.
        let (memory, export) =
            unsafe { memory::provide(context, &object, Target::Image(raw), origin) }?;
        let backing = Backing::External { _owner: Box::new((image, memory)) };
        Ok((Image::new(context, name, (desc, block), raw, backing, mark).register(), export))
    }
}

fn exported<T>((resource, memory): (T, Option<ExternalMemory>)) -> (T, ExternalMemory) {
    (resource, memory.expect("memory that is not imported is exported"))
}

fn require_plain(context: &Context, object: &dyn fmt::Display, concurrent: bool) -> Result<()> {
    require_support!(
        context.features.external_memory,
        object,
        ("this device shares no memory through file descriptors"),
        "check `Features::external_memory`",
    );
    require!(
        !concurrent,
        object,
        ("external memory has one owner at a time, and so cannot be concurrent"),
        "leave out `concurrent`",
    );
    Ok(())
}

fn require_ability(
    object: &dyn fmt::Display,
    found: vk::ExternalMemoryProperties,
    origin: &Origin,
) -> Result<()> {
    let abilities = found.external_memory_features;
    require_support!(
        abilities.contains(origin.ability()),
        object,
        ("on this device, such a resource is not {:?}", origin.ability()),
        "choose another format or fewer usages, or share a copy",
    );
    if let Origin::Imported(memory) = origin {
        require_support!(
            memory.info.dedicated != vk::FALSE || !abilities.contains(Ability::DEDICATED_ONLY),
            object,
            ("this device imports it only from dedicated memory"),
            "have the other side make a dedicated allocation",
        );
    }
    Ok(())
}

/// Empty if such an image cannot be external.
fn image_properties(context: &Context, desc: &ImageDesc) -> Result<vk::ExternalMemoryProperties> {
    let mut handle = vk::PhysicalDeviceExternalImageFormatInfo::default().handle_type(OPAQUE_FD);
    let query = vk::PhysicalDeviceImageFormatInfo2::default()
        .format(desc.format)
        .ty(desc.kind)
        .tiling(vk::ImageTiling::OPTIMAL)
        .usage(desc.usage)
        .flags(desc.flags(context))
        .push_next(&mut handle);
    let mut external = vk::ExternalImageFormatProperties::default();
    let mut found = vk::ImageFormatProperties2::default().push_next(&mut external);
    let instance = &context.instance.raw;
    // SAFETY: a query, with a description that was checked.
    let result = guarded(|| unsafe {
        instance.get_physical_device_image_format_properties2(
            context.adapter.raw,
            &query,
            &mut found,
        )
    });
    if result == Err(vk::Result::ERROR_FORMAT_NOT_SUPPORTED) {
        return Ok(vk::ExternalMemoryProperties::default());
    }
    result.during("ask about an image format")?;
    let most = found.image_format_properties;
    let fits = desc.mips <= most.max_mip_levels
        && desc.layers <= most.max_array_layers
        && most.sample_counts.as_raw() & desc.samples != 0;
    Ok(if fits { external.external_memory_properties } else { <_>::default() })
}
