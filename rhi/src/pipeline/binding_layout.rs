//! Layouts of sets that users declare.

use std::{fmt, sync::Arc};

use ash::vk;

use super::limits;
use crate::{
    Device, Numeric, Result,
    context::{SetKind, SetLayout},
    error::require,
    kinds::{DescriptorKind, Payload},
    memory::StagingPool,
    slot::Slot,
};

/// Describes one binding of a [`BindingLayout`]. In a list of them, the place is the binding
/// number. Images are 2D, of floats and with one sample, unless you say otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct BindingDesc(Option<Slot>);

impl BindingDesc {
    /// Fills a gap in the binding numbers.
    pub const NONE: Self = Self(None);
    /// A combined image and sampler, such as a `sampler2D`.
    pub const TEXTURE: Self = Self(Some(Slot {
        numeric: Some(Numeric::Float),
        compares: Some(false),
        ..Slot::new(0, DescriptorKind::CombinedImageSampler)
    }));
    /// A sampled image without its sampler.
    pub const SAMPLED_IMAGE: Self = Self(Some(Slot {
        numeric: Some(Numeric::Float),
        ..Slot::new(0, DescriptorKind::SampledImage)
    }));
    /// A sampler without its image.
    pub const SAMPLER: Self =
        Self(Some(Slot { compares: Some(false), ..Slot::new(0, DescriptorKind::Sampler) }));

    /// A texel buffer that is only fetched from, such as a `samplerBuffer`.
    pub const UNIFORM_TEXEL_BUFFER: Self = Self(Some(Slot {
        numeric: Some(Numeric::Float),
        ..Slot::new(0, DescriptorKind::UniformTexelBuffer)
    }));

    /// A top-level acceleration structure.
    pub const TLAS: Self = Self(Some(Slot::new(0, DescriptorKind::AccelerationStructure)));

    /// A uniform buffer of at least `size` bytes.
    pub const fn uniform_buffer(size: usize) -> Self {
        Self(Some(Slot { min_size: size as u64, ..Slot::new(0, DescriptorKind::UniformBuffer) }))
    }

    /// A storage buffer of at least `size` bytes, which is 0 for a bare run-time array.
    pub const fn storage_buffer(size: usize) -> Self {
        Self(Some(Slot { min_size: size as u64, ..Slot::new(0, DescriptorKind::StorageBuffer) }))
    }

    /// A storage image of this format.
    pub fn storage_image(format: vk::Format) -> Self {
        let numeric = Some(Numeric::of(format));
        Self(Some(Slot { format, numeric, ..Slot::new(0, DescriptorKind::StorageImage) }))
    }

    /// A storage texel buffer of this format, such as an `imageBuffer`.
    pub fn storage_texel_buffer(format: vk::Format) -> Self {
        Self::storage_image(format)
            .map(|slot| Slot { kind: DescriptorKind::StorageTexelBuffer, ..slot })
    }

    fn map(self, change: impl FnOnce(Slot) -> Slot) -> Self {
        Self(self.0.map(change))
    }

    /// An array of this many.
    pub fn array(self, count: u32) -> Self {
        self.map(|slot| Slot { count, ..slot })
    }

    /// For a buffer: shaders see only `size` bytes of what is bound, from an offset that is given
    /// to [`bind_dynamic`](crate::Pass::bind_dynamic).
    pub fn dynamic(self) -> Self {
        self.map(|slot| Slot { dynamic: true, ..slot })
    }

    /// For an image: its dimensions, and whether it has layers.
    pub fn view(self, view: vk::ImageViewType) -> Self {
        self.map(|slot| Slot { view, ..slot })
    }

    /// For an image or a texel buffer: the kind of number that shaders read.
    pub fn numeric(self, numeric: Numeric) -> Self {
        self.map(|slot| Slot { numeric: Some(numeric), ..slot })
    }

    /// For an image: it has several samples.
    pub fn multisampled(self) -> Self {
        self.map(|slot| Slot { multisampled: true, ..slot })
    }

    /// For a texture, a sampled image or a sampler: it is for depth comparisons, as a shadow map is.
    pub fn comparison(self) -> Self {
        self.map(|slot| Slot { compares: Some(true), ..slot })
    }
}

/// The bindings of a set, declared apart from any shader. Its sets need no pipeline to be made, and
/// serve each pipeline that is given the layout with one `VkDescriptorSet`. Clones share it.
///
/// ```
/// # use kelson_rhi::*;
/// # fn example(device: Device, shader: Shader, cameras: Buffer, mut cmd: Encoder) -> Result<()> {
/// let per_view = device.create_binding_layout(&[BindingDesc::uniform_buffer(64).dynamic()])?;
/// let set = per_view.create_set(&[Binding::buffer(&cameras)])?;
/// let desc = ComputeDesc::new(&shader).layout(0, &per_view);
/// let cull = device.create_compute_pipeline("cull", &desc)?;
/// cmd.compute(&cull).bind_dynamic(0, &set, &[256]).dispatch([1; 3])?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct BindingLayout {
    pub(crate) layout: Arc<SetLayout>,
    pub(crate) staging: Arc<StagingPool>,
}

impl Device {
    /// Makes a layout.
    ///
    /// # Errors
    /// If it has no binding, an array is empty, a dynamic binding is not a buffer with a size, or
    /// it is over the device's limits.
    pub fn create_binding_layout(&self, bindings: &[BindingDesc]) -> Result<BindingLayout> {
        let object = "a binding layout";
        let number = |(binding, desc): (u32, &BindingDesc)| Some(Slot { binding, ..desc.0? });
        let slots = Vec::from_iter((0..).zip(bindings).filter_map(number));
        require!(!slots.is_empty(), object, ("it has no binding"), "describe at least one");
        for slot in &slots {
            require!(
                slot.count > 0,
                object,
                ("binding {} is an array of 0", slot.binding),
                "use `BindingDesc::NONE` for a gap",
            );
            let buffer = matches!(slot.kind.row().payload, Payload::Buffer(_));
            require!(
                !slot.dynamic || (buffer && slot.min_size > 0),
                object,
                ("binding {} is {slot}, and dynamic", slot.binding),
                "only a buffer with a size above 0 can be dynamic",
            );
        }
        limits::check(self.context(), &object, &slots)?;
        let layout = self.context().set_layout(SetKind::Plain, slots)?;
        Ok(BindingLayout { layout, staging: self.0.staging.clone() })
    }
}

impl BindingLayout {
    /// The raw handle. Its bindings are for `ALL` stages.
    pub fn raw(&self) -> vk::DescriptorSetLayout {
        self.layout.raw()
    }
}

impl fmt::Debug for BindingLayout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slots = self.layout.slots().iter().map(|slot| (slot.binding, slot.to_string()));
        f.write_str("BindingLayout").and_then(|()| f.debug_map().entries(slots).finish())
    }
}
