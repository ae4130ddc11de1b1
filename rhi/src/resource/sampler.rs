//! Samplers.

use std::{
    fmt,
    sync::{Arc, atomic::Ordering},
};

use ash::vk;

use crate::{
    Device, Result,
    context::{Context, new_id},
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
    reduction: vk::SamplerReductionMode,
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
        reduction: vk::SamplerReductionMode::WEIGHTED_AVERAGE,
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

    /// Takes the least of the texels that it would blend, in each component, as for a depth
    /// pyramid. It needs the feature `min_max_samplers`.
    pub fn min(self) -> Self {
        Self { reduction: vk::SamplerReductionMode::MIN, ..self }
    }

    /// Like [`min`](Self::min), but takes the greatest.
    pub fn max(self) -> Self {
        Self { reduction: vk::SamplerReductionMode::MAX, ..self }
    }

    fn reduces(&self) -> bool {
        self.reduction != vk::SamplerReductionMode::WEIGHTED_AVERAGE
    }

    /// What a format must be able to do to be sampled in this way.
    fn needs(&self) -> vk::FormatFeatureFlags {
        let blends = self.linear.contains(&true) || self.linear_mips;
        match (blends && self.compare.is_none(), self.reduces()) {
            (false, _) => vk::FormatFeatureFlags::empty(),
            (true, false) => vk::FormatFeatureFlags::SAMPLED_IMAGE_FILTER_LINEAR,
            (true, true) => vk::FormatFeatureFlags::SAMPLED_IMAGE_FILTER_MINMAX,
        }
    }

    fn check(&self, context: &Context) -> Result<()> {
        let object = "a sampler";
        let [min, max] = self.lod;
        require!(
            min <= max,
            object,
            ("its levels of detail, from {min} to {max}, are not valid"),
            "give two numbers, the lower first",
        );
        let core = "use a value of Vulkan 1.0";
        for mode in self.address {
            let known = (0..=3).contains(&mode.as_raw());
            require!(known, object, ("the address mode {mode:?} is not valid here"), core);
        }
        let known = (0..=5).contains(&self.border.as_raw());
        require!(known, object, ("the border {:?} is not valid here", self.border), core);
        require_support!(
            !self.reduces() || context.features.min_max_samplers,
            object,
            ("this device lacks the feature `min_max_samplers`"),
            "gather the four texels in the shader",
        );
        if let Some(compare) = self.compare {
            let known = (0..=7).contains(&compare.as_raw());
            require!(known, object, ("the comparison {compare:?} is not valid"), core);
            require!(
                !self.reduces(),
                object,
                ("it cannot both compare and take the {:?}", self.reduction),
                "make a sampler for each",
            );
            require_support!(
                context.adapter.portability.comparison_samplers,
                object,
                ("this portability device cannot bind one that compares"),
                "compare in the shader",
            );
        }
        Ok(())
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
    raw: vk::Sampler,
    /// Destroys it, while `place` still holds the device.
    _owner: Box<dyn Send + Sync>,
    /// What a format must be able to do to be sampled with it.
    pub needs: vk::FormatFeatureFlags,
    pub compares: bool,
    anisotropy: f32,
    place: Place,
}

impl SamplerObject {
    pub(crate) fn context(&self) -> &Context {
        &self.place.0
    }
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
    /// If the limits of detail are out of order, a value belongs to an extension or needs a feature
    /// that the device lacks, or the device has as many samplers as it can: on some, 4,000.
    pub fn create_sampler(&self, desc: &SamplerDesc) -> Result<Sampler> {
        let SamplerDesc { address: [u, v, w], lod: [min, max], compare, border, .. } = *desc;
        desc.check(self.context())?;
        let place = Place::take(self.context())?;
        let filter = |linear| if linear { vk::Filter::LINEAR } else { vk::Filter::NEAREST };
        let anisotropic = desc.anisotropy > 1.0 && self.features().anisotropy;
        let mut info = vk::SamplerCreateInfo::default()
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
        let mut reduction =
            vk::SamplerReductionModeCreateInfo::default().reduction_mode(desc.reduction);
        if desc.reduces() {
            info = info.push_next(&mut reduction);
        }
        // SAFETY: the description was checked above.
        let raw =
            unsafe { self.context().raw.create_sampler(&info, None) }.during("create a sampler")?;
        Ok(Sampler::new(raw, desc, Box::new(self.context().own(raw)), place))
    }

    /// Takes a sampler that you made, to be bound like Kelson's own. Of `desc`, only the filters,
    /// the reduction and the comparison count. `owner` is dropped, on any thread, when Kelson has
    /// done with the sampler, and before the device goes.
    ///
    /// # Safety
    /// `raw` is of this device, matches `desc`, and lives until `owner` is dropped. It is bound only
    /// with images and shaders that suit its other settings, and has no Y′CbCr conversion.
    pub unsafe fn import_sampler(
        &self,
        raw: vk::Sampler,
        desc: &SamplerDesc,
        owner: impl Send + Sync + 'static,
    ) -> Sampler {
        self.context().samplers.fetch_add(1, Ordering::Acquire);
        Sampler::new(raw, desc, Box::new(owner), Place(self.context().clone()))
    }
}

impl Sampler {
    fn new(
        raw: vk::Sampler,
        desc: &SamplerDesc,
        owner: Box<dyn Send + Sync>,
        place: Place,
    ) -> Self {
        let compares = desc.compare.is_some();
        let needs = desc.needs();
        let most = place.0.limits().max_sampler_anisotropy;
        let is_enabled = place.0.enabled.set.has("sampler_anisotropy");
        let anisotropy = if is_enabled { desc.anisotropy.min(most).max(1.0) } else { 1.0 };
        let id = new_id();
        Self(Arc::new(SamplerObject { id, raw, _owner: owner, needs, compares, anisotropy, place }))
    }

    /// The anisotropy in effect: what was asked for, as far as the device has it.
    pub fn anisotropy(&self) -> f32 {
        self.0.anisotropy
    }

    /// The raw handle.
    pub fn raw(&self) -> vk::Sampler {
        self.0.raw
    }
}

impl fmt::Debug for Sampler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Sampler").field(&self.raw()).finish()
    }
}
