//! The description of an image, and whether a device can make it.

use std::fmt;

use ash::vk::{self, ImageCreateFlags as Flags, ImageType as Type, ImageUsageFlags as Usage};
use kelson_exit::guarded;

use crate::{
    Block, Result,
    context::Context,
    error::{During, refusal, require, require_support, sides},
    format,
};

/// Describes an [`Image`](crate::Image). By default it has one mip, one layer and one sample, and
/// can be sampled and copied from and to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct ImageDesc {
    pub(super) kind: Type,
    pub(super) format: vk::Format,
    pub(super) extent: [u32; 3],
    pub(super) mips: u32,
    pub(super) layers: u32,
    pub(super) samples: u32,
    pub(super) usage: Usage,
    pub(super) cube: bool,
    pub(super) concurrent: bool,
    pub(super) swizzle: [vk::ComponentSwizzle; 4],
    pub(super) view_format: Option<vk::Format>,
    pub(super) must_be_written: bool,
}

impl ImageDesc {
    /// A 2D image.
    pub fn d2(format: vk::Format, [width, height]: [u32; 2]) -> Self {
        Self {
            kind: Type::TYPE_2D,
            format,
            extent: [width, height, 1],
            mips: 1,
            layers: 1,
            samples: 1,
            usage: Usage::SAMPLED | Usage::TRANSFER_SRC | Usage::TRANSFER_DST,
            cube: false,
            concurrent: false,
            swizzle: <_>::default(),
            view_format: None,
            must_be_written: false,
        }
    }

    /// A 1D image.
    pub fn d1(format: vk::Format, width: u32) -> Self {
        Self { kind: Type::TYPE_1D, ..Self::d2(format, [width, 1]) }
    }

    /// A volume.
    pub fn d3(format: vk::Format, extent: [u32; 3]) -> Self {
        Self { kind: Type::TYPE_3D, extent, ..Self::d2(format, [1, 1]) }
    }

    /// A cube of six layers. Give it a multiple of six for an array of cubes.
    pub fn cube(format: vk::Format, side: u32) -> Self {
        Self { cube: true, layers: 6, ..Self::d2(format, [side, side]) }
    }

    /// What it may be used for, in place of the default. With `TRANSIENT_ATTACHMENT` its memory is
    /// lazily allocated, on a device that has such memory.
    pub fn usage(self, usage: vk::ImageUsageFlags) -> Self {
        Self { usage, ..self }
    }

    /// The number of mip levels.
    pub fn mips(self, mips: u32) -> Self {
        Self { mips, ..self }
    }

    /// Mip levels all the way down to one texel.
    pub fn all_mips(self) -> Self {
        self.mips(self.most_mips())
    }

    /// The number of array layers.
    pub fn layers(self, layers: u32) -> Self {
        Self { layers, ..self }
    }

    /// The number of samples in each texel.
    pub fn samples(self, samples: u32) -> Self {
        Self { samples, ..self }
    }

    /// Shares it among all queue families, so that it needs no ownership transfers. Some GPUs
    /// then store it uncompressed.
    pub fn concurrent(self) -> Self {
        Self { concurrent: true, ..self }
    }

    /// Where red, green, blue and alpha come from when it is sampled.
    pub fn swizzle(self, swizzle: [vk::ComponentSwizzle; 4]) -> Self {
        Self { swizzle, ..self }
    }

    /// A second format of the same size that it can be [viewed as](crate::ImageSlice::format),
    /// such as `UNORM` for writing an sRGB image from a compute shader.
    pub fn view_format(self, format: vk::Format) -> Self {
        Self { view_format: Some(format), ..self }
    }

    /// Makes it an error to submit a read of any part before a write of it.
    pub fn must_be_written(self) -> Self {
        Self { must_be_written: true, ..self }
    }

    fn most_mips(&self) -> u32 {
        u32::BITS - self.extent.into_iter().fold(1, u32::max).leading_zeros()
    }

    pub(super) fn flags(&self, context: &Context) -> Flags {
        let mut flags = Flags::empty();
        if self.cube {
            flags |= Flags::CUBE_COMPATIBLE;
        }
        if self.view_format.is_some() {
            flags |= Flags::MUTABLE_FORMAT | Flags::EXTENDED_USAGE;
        }
        if self.is_volume_target() && context.adapter.portability.volume_slices {
            flags |= Flags::TYPE_2D_ARRAY_COMPATIBLE;
        }
        flags
    }

    pub(super) fn with_create_info<T>(
        &self,
        context: &Context,
        then: impl FnOnce(&vk::ImageCreateInfo<'_>) -> T,
    ) -> T {
        let [width, height, depth] = self.extent;
        let (mode, families) = context.sharing(self.concurrent);
        let mut info = vk::ImageCreateInfo::default()
            .flags(self.flags(context))
            .image_type(self.kind)
            .format(self.format)
            .extent(vk::Extent3D { width, height, depth })
            .mip_levels(self.mips)
            .array_layers(self.layers)
            .samples(vk::SampleCountFlags::from_raw(self.samples))
            .usage(self.usage)
            .sharing_mode(mode)
            .queue_family_indices(&families);
        let formats = [self.format, self.view_format.unwrap_or_default()];
        let mut formats = vk::ImageFormatListCreateInfo::default().view_formats(&formats);
        if self.view_format.is_some() {
            info = info.push_next(&mut formats);
        }
        then(&info)
    }

    /// An attachment that never leaves its pass needs no memory on a GPU that renders in tiles.
    pub(super) fn preferred_memory(&self) -> vk::MemoryPropertyFlags {
        match self.usage.contains(Usage::TRANSIENT_ATTACHMENT) {
            true => {
                vk::MemoryPropertyFlags::DEVICE_LOCAL | vk::MemoryPropertyFlags::LAZILY_ALLOCATED
            }
            false => vk::MemoryPropertyFlags::DEVICE_LOCAL,
        }
    }

    pub(super) fn is_volume_target(&self) -> bool {
        self.kind == Type::TYPE_3D
            && self.usage.intersects(Usage::COLOR_ATTACHMENT | Usage::DEPTH_STENCIL_ATTACHMENT)
    }

    /// Checks what does not depend on the device, and returns the format's block.
    pub(super) fn check(&self, name: &str) -> Result<Block> {
        let Self { extent, mips, layers, samples, usage, format, .. } = *self;
        let object = format_args!("image {name:?}");
        let block = Block::of(format).ok_or_else(|| {
            refusal!(
                Unsupported,
                object,
                ("Kelson does not know {format:?}"),
                "use a Vulkan 1.0 format"
            )
        })?;
        require!(
            !extent.contains(&0),
            object,
            ("its extent of {} is empty", sides(extent)),
            "give each side at least one texel",
        );
        require!(layers > 0, object, ("it has no layers"), "give it at least one");
        require!(!usage.is_empty(), object, ("it has no usage"), "give it at least one");
        let attachments =
            Usage::COLOR_ATTACHMENT | Usage::DEPTH_STENCIL_ATTACHMENT | Usage::INPUT_ATTACHMENT;
        require!(
            !usage.contains(Usage::TRANSIENT_ATTACHMENT)
                || (usage.intersects(attachments)
                    && (attachments | Usage::TRANSIENT_ATTACHMENT).contains(usage)),
            object,
            ("it may have no memory outside a pass, and so cannot have the usage {usage:?}"),
            "give a `TRANSIENT_ATTACHMENT` the usage of an attachment, and no other",
        );
        require!(
            (1..=self.most_mips()).contains(&mips),
            object,
            ("an extent of {} has 1 to {} mips, not {mips}", sides(extent), self.most_mips()),
            "use `ImageDesc::all_mips`",
        );
        require!(
            !self.cube || layers.is_multiple_of(6),
            object,
            ("a cube cannot have {layers} layers"),
            "give it six for each cube",
        );
        require!(
            self.kind != Type::TYPE_3D || layers == 1,
            object,
            ("a volume cannot have {layers} layers"),
            "give it one, and its depth in its extent",
        );
        require!(
            samples.is_power_of_two(),
            object,
            ("{samples} samples are no power of two"),
            "use 1, 2, 4, 8 or 16",
        );
        require!(
            samples == 1 || (self.kind == Type::TYPE_2D && !self.cube),
            object,
            (
                "a {} image cannot have {samples} samples",
                if self.cube { "cube" } else { format::kind_name(self.kind) }
            ),
            "draw into a 2D image, and resolve that into this one",
        );
        require!(
            samples == 1 || mips == 1,
            object,
            ("it cannot have both {samples} samples and {mips} mips"),
            "resolve it into an image with mips",
        );
        let colour = |format| format::aspects(format) == vk::ImageAspectFlags::COLOR;
        let fits = |other| {
            colour(format)
                && colour(other)
                && !block.is_compressed()
                && !usage.contains(Usage::DEPTH_STENCIL_ATTACHMENT)
                && Block::of(other) == Some(block)
        };
        require!(
            self.view_format.is_none_or(fits),
            object,
            ("{format:?} cannot be viewed as {:?}", self.view_format.unwrap_or_default()),
            "choose two uncompressed colour formats of one size",
        );
        require!(
            self.swizzle.iter().all(|from| (0..=6).contains(&from.as_raw())),
            object,
            ("its swizzle {:?} is not valid", self.swizzle),
            "use the named values",
        );
        Ok(block)
    }

    fn check_portability(&self, context: &Context, object: &dyn fmt::Display) -> Result<()> {
        let has = context.adapter.portability;
        // Red is 3, and so on.
        let in_place = |(own, from): (i32, vk::ComponentSwizzle)| [0, own].contains(&from.as_raw());
        let alike = |other| format::component_bits(other) == format::component_bits(self.format);
        let needs = [
            (has.swizzles || (3..).zip(self.swizzle).all(in_place), "swizzles"),
            (
                has.reinterpretation || self.view_format.is_none_or(alike),
                "views of other components",
            ),
            (
                has.multisampled_arrays || self.samples == 1 || self.layers == 1,
                "multisampled arrays",
            ),
        ];
        for (met, what) in needs {
            require_support!(met, object, ("this portability device has no {what}"), "do without");
        }
        Ok(())
    }

    pub(super) fn check_support(&self, context: &Context, name: &str, block: Block) -> Result<()> {
        let Self { extent, mips, layers, samples, usage, format, kind, .. } = *self;
        let object = format_args!("image {name:?}");
        let known = context.enabled.image_usages;
        require_support!(
            known.contains(usage),
            object,
            ("the usage {:?} is not enabled on this device", usage & !known),
            "enable its feature with `DeviceBuilder::require`, or make the image and import it",
        );
        self.check_portability(context, &object)?;
        let instance = &context.instance.raw;
        let device = context.adapter.raw;
        let tiling = vk::ImageTiling::OPTIMAL;
        let flags = self.flags(context);
        // SAFETY: a query, with valid values.
        let found = guarded(|| unsafe {
            instance.get_physical_device_image_format_properties(
                device, format, kind, tiling, usage, flags,
            )
        });
        require_support!(
            !matches!(found, Err(vk::Result::ERROR_FORMAT_NOT_SUPPORTED)),
            object,
            ("this device has no {} images of {format:?} for {usage:?}", format::kind_name(kind)),
            "choose another format; `Device::format_features` says what each can do",
        );
        let most = found.during("ask about an image format")?;
        let largest = [most.max_extent.width, most.max_extent.height, most.max_extent.depth];
        require_support!(
            extent.iter().zip(largest).all(|(side, limit)| *side <= limit),
            object,
            ("its extent of {} is over this device's limit of {}", sides(extent), sides(largest)),
            "make it smaller",
        );
        for (count, most, what) in
            [(mips, most.max_mip_levels, "mips"), (layers, most.max_array_layers, "layers")]
        {
            require_support!(
                count <= most,
                object,
                ("{count} {what} are over this device's limit of {most}"),
                "use fewer, or several images",
            );
        }
        require_support!(
            most.sample_counts.as_raw() & samples != 0,
            object,
            (
                "this device offers {} samples for {format:?}, not {samples}",
                format::sample_counts(most.sample_counts)
            ),
            "choose one of those",
        );
        let level = |mip: u32| block.size_of(extent.map(|side| (side >> mip).max(1)));
        let bytes = (0..mips).map(level).sum::<u64>() * u64::from(layers * samples);
        require_support!(
            bytes <= most.max_resource_size,
            object,
            ("{bytes} bytes are over this device's limit of {}", most.max_resource_size),
            "make it smaller",
        );
        let limits = context.limits();
        require_support!(
            !usage.intersects(Usage::COLOR_ATTACHMENT | Usage::DEPTH_STENCIL_ATTACHMENT)
                || (extent[0] <= limits.max_framebuffer_width
                    && extent[1] <= limits.max_framebuffer_height),
            object,
            (
                "its extent of {} is over this device's limit of {}×{} for attachments",
                sides(extent),
                limits.max_framebuffer_width,
                limits.max_framebuffer_height
            ),
            "make it smaller",
        );
        Ok(())
    }
}
