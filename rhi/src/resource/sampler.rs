//! Samplers.

use std::{
    fmt,
    sync::{Arc, atomic::Ordering},
};

use ash::vk;

use crate::{
    Device, Result,
    context::{Context, Owned, new_id},
    error::{During, require, require_support},
};

/// Describes a [`Sampler`]. Start from one of the constants.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct SamplerDesc {
    /// When enlarging, and when shrinking.
    linear: [bool; 2],
    linear_mips: bool,
    address: [vk::SamplerAddressMode; 3],
    border: vk::BorderColor,
    anisotropy: f32,
    compare: Option<vk::CompareOp>,
    lod: [f32; 2],
}

impl SamplerDesc {
    /// Linear within and between mips, clamped to the edge.
    pub const LINEAR: Self = Self { linear: [true; 2], linear_mips: true, ..Self::NEAREST };
    /// The nearest texel of the nearest mip, clamped to the edge.
    pub const NEAREST: Self = Self {
        linear: [false; 2],
        linear_mips: false,
        address: [vk::SamplerAddressMode::CLAMP_TO_EDGE; 3],
        border: vk::BorderColor::FLOAT_TRANSPARENT_BLACK,
        anisotropy: 1.0,
        compare: None,
        lod: [0.0, vk::LOD_CLAMP_NONE],
    };

    /// Repeats along every axis.
    pub fn repeat(self) -> Self {
        self.address([vk::SamplerAddressMode::REPEAT; 3])
    }

    /// What lies outside the image along each axis.
    pub fn address(self, address: [vk::SamplerAddressMode; 3]) -> Self {
        Self { address, ..self }
    }

    /// The colour for `CLAMP_TO_BORDER`.
    pub fn border(self, border: vk::BorderColor) -> Self {
        Self { border, ..self }
    }

    /// Whether to blend between texels when enlarging, and when shrinking.
    pub fn linear(self, enlarging: bool, shrinking: bool) -> Self {
        Self { linear: [enlarging, shrinking], ..self }
    }

    /// Whether to blend between mips.
    pub fn linear_mips(self, linear_mips: bool) -> Self {
        Self { linear_mips, ..self }
    }

    /// Anisotropic filtering, as far as the device goes.
    pub fn anisotropy(self, anisotropy: f32) -> Self {
        Self { anisotropy, ..self }
    }

    /// Compares with a reference, for shadow maps.
    pub fn compare(self, compare: vk::CompareOp) -> Self {
        Self { compare: Some(compare), ..self }
    }

    /// Limits the level of detail.
    pub fn lod(self, min: f32, max: f32) -> Self {
        Self { lod: [min, max], ..self }
    }
}

/// A sampler. Clones share it.
#[derive(Clone)]
pub struct Sampler(pub(crate) Arc<SamplerObject>);

pub(crate) struct SamplerObject {
    pub id: u64,
    pub sampler: Owned<vk::Sampler>,
    /// It needs a format that can be filtered.
    pub filters: bool,
    pub compares: bool,
    _place: Place,
}

/// One of the samplers that a device can have at a time.
struct Place(Arc<Context>);

impl Place {
    fn take(context: &Arc<Context>) -> Result<Self> {
        let place = Self(context.clone());
        let most = context.limits().max_sampler_allocation_count;
        require_support!(
            context.samplers.fetch_add(1, Ordering::Acquire) < most,
            "a sampler",
            ("this device can have only {most} at a time"),
            "make one for each description, and share it",
        );
        Ok(place)
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.0.samplers.fetch_sub(1, Ordering::Release);
    }
}

impl Device {
    /// Makes a sampler.
    ///
    /// # Errors
    /// If the limits of detail are out of order, a value belongs to an extension, or the device
    /// has as many samplers as it can: on some, 4,000.
    pub fn create_sampler(&self, desc: &SamplerDesc) -> Result<Sampler> {
        let SamplerDesc { address: [u, v, w], lod: [min, max], compare, border, .. } = *desc;
        require!(
            min <= max
                && [u, v, w].iter().all(|mode| (0..=3).contains(&mode.as_raw()))
                && (0..=5).contains(&border.as_raw())
                && (0..=7).contains(&compare.unwrap_or_default().as_raw()),
            "a sampler",
            ("{desc:?} is not valid"),
            "use values of Vulkan 1.0, and a lowest level of detail that is not above the highest",
        );
        require_support!(
            compare.is_none() || self.adapter().portability.comparison_samplers,
            "a sampler",
            ("this portability device cannot bind one that compares"),
            "compare in the shader",
        );
        let place = Place::take(self.context())?;
        let filter = |linear| if linear { vk::Filter::LINEAR } else { vk::Filter::NEAREST };
        let anisotropic = desc.anisotropy > 1.0 && self.features().anisotropy;
        let info = vk::SamplerCreateInfo::default()
            .mag_filter(filter(desc.linear[0]))
            .min_filter(filter(desc.linear[1]))
            .mipmap_mode(match desc.linear_mips {
                true => vk::SamplerMipmapMode::LINEAR,
                false => vk::SamplerMipmapMode::NEAREST,
            })
            .address_mode_u(u)
            .address_mode_v(v)
            .address_mode_w(w)
            .border_color(border)
            .anisotropy_enable(anisotropic)
            .max_anisotropy(desc.anisotropy.min(self.limits().max_sampler_anisotropy))
            .compare_enable(compare.is_some())
            .compare_op(compare.unwrap_or_default())
            .min_lod(min)
            .max_lod(max);
        // SAFETY: the description was checked above.
        let raw =
            unsafe { self.context().raw.create_sampler(&info, None) }.during("create a sampler")?;
        let filters = (desc.linear.contains(&true) || desc.linear_mips) && compare.is_none();
        Ok(Sampler(Arc::new(SamplerObject {
            id: new_id(),
            sampler: self.context().own(raw),
            filters,
            compares: compare.is_some(),
            _place: place,
        })))
    }
}

impl Sampler {
    /// The raw handle.
    pub fn raw(&self) -> vk::Sampler {
        self.0.sampler.raw
    }
}

impl fmt::Debug for Sampler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Sampler").field(&self.raw()).finish()
    }
}
