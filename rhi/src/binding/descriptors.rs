//! Checks bindings against a set's layout, and turns them into descriptors.

use std::sync::Arc;

use ash::vk::{
    self, BufferUsageFlags as BufferUsage, DescriptorType as Kind, ImageAspectFlags as Aspects,
};
use smallvec::SmallVec;

use super::{Binding, Content};
use crate::{
    ImageSlice, Part, Pipeline, Result, Sampler, Source,
    context::{Context, RawSet, SetKind, SetLayout, Slot},
    error::{refusal, require, require_support},
    format::Numeric,
};

/// Whoever keeps bound resources alive, and sees to their tracking. `slot` is an index into the
/// layout's slots.
pub(crate) trait BindingSink {
    /// Checks a source for a usage and an alignment, and returns its buffer and offset.
    fn bytes(
        &mut self,
        slot: usize,
        source: &Source<'_>,
        needs: (BufferUsage, u64),
    ) -> Result<(vk::Buffer, u64)>;
    fn image(&mut self, slot: usize, part: &Part<'_>, layout: vk::ImageLayout) -> Result<()>;
    fn sampler(&mut self, sampler: &Sampler);
}

/// One entry for each descriptor of a layout, in the order of its slots.
#[derive(Default)]
pub(crate) struct Descriptors {
    buffers: SmallVec<[vk::DescriptorBufferInfo; 8]>,
    pub(super) images: SmallVec<[vk::DescriptorImageInfo; 8]>,
}

impl Descriptors {
    pub(crate) fn new(
        pipeline: &Pipeline,
        set: u32,
        bindings: &[Binding<'_>],
        sink: &mut impl BindingSink,
    ) -> Result<Self> {
        let layout = &pipeline.set(set)?.layout;
        let mut descriptors = Self::default();
        require!(
            layout.kind() != SetKind::Table,
            pipeline,
            ("its set {set} is a table of textures"),
            "bind a `TextureTable` there",
        );
        for (index, slot) in layout.slots().iter().enumerate() {
            let Slot { binding, count, kind, .. } = *slot;
            let elements = match bindings.get(binding as usize) {
                Some(Binding(Content::Array(elements))) => elements,
                Some(one) => std::slice::from_ref(one),
                None => &[],
            };
            let mismatch = || {
                let remedy =
                    "list one `Binding` of the declared kind for each binding number, from 0";
                let given =
                    bindings.get(binding as usize).map_or(&Content::Nothing, |given| &given.0);
                refusal!(
                    Misuse,
                    pipeline,
                    ("set {set}, binding {binding} is {count} {kind:?}, not {given:?}"),
                    remedy
                )
            };
            if elements.len() != count as usize {
                return Err(mismatch());
            }
            for element in elements {
                if !descriptors.add(layout.context(), (index, slot), element, sink)? {
                    return Err(mismatch());
                }
            }
        }
        Ok(descriptors)
    }

    /// False if the binding is of another kind than the slot.
    pub(super) fn add(
        &mut self,
        context: &Context,
        (index, slot): (usize, &Slot),
        binding: &Binding<'_>,
        sink: &mut impl BindingSink,
    ) -> Result<bool> {
        let (slice, sampler) = match (&binding.0, slot.kind) {
            (Content::Bytes(source), Kind::UNIFORM_BUFFER | Kind::STORAGE_BUFFER) => {
                let (buffer, offset) =
                    sink.bytes(index, source, buffer_needs(context, slot.kind, source)?)?;
                self.buffers.push(vk::DescriptorBufferInfo { buffer, offset, range: source.len() });
                return Ok(true);
            }
            (Content::Image(slice), Kind::SAMPLED_IMAGE | Kind::STORAGE_IMAGE) => {
                (Some(slice), None)
            }
            (Content::Sampler(sampler), Kind::SAMPLER) => (None, Some(*sampler)),
            (Content::Texture(slice, sampler), Kind::COMBINED_IMAGE_SAMPLER) => {
                (Some(slice), Some(*sampler))
            }
            _ => return Ok(false),
        };
        let mut info = vk::DescriptorImageInfo::default();
        if let Some(sampler) = sampler {
            context.require_same(&sampler.0.sampler.context, &"a sampler")?;
            sink.sampler(sampler);
            info.sampler = sampler.raw();
        }
        if let Some(slice) = slice {
            context.require_same(&slice.tracked().context, slice.tracked())?;
            let (slice, view, layout) = view(slice.clone(), slot, sampler)?;
            let part = Part::from(slice);
            (info.image_view, info.image_layout) = (view, part.layout(layout));
            sink.image(index, &part, info.image_layout)?;
        }
        self.images.push(info);
        Ok(true)
    }

    pub(crate) fn writes(
        &self,
        layout: &SetLayout,
        set: vk::DescriptorSet,
    ) -> SmallVec<[vk::WriteDescriptorSet<'_>; 8]> {
        let (mut buffers, mut images) = (&self.buffers[..], &self.images[..]);
        let write = |slot: &Slot| {
            let write = vk::WriteDescriptorSet::default().dst_set(set).dst_binding(slot.binding);
            let write = write.descriptor_type(slot.kind);
            let count = ..slot.count as usize;
            match slot.kind {
                Kind::UNIFORM_BUFFER | Kind::STORAGE_BUFFER => {
                    write.buffer_info(buffers.split_off(count).unwrap_or_default())
                }
                _ => write.image_info(images.split_off(count).unwrap_or_default()),
            }
        };
        layout.slots().iter().map(write).collect()
    }

    pub(crate) fn into_set(self, layout: &Arc<SetLayout>) -> Result<RawSet> {
        let set = layout.allocate()?;
        // SAFETY: nothing else uses the set, and the descriptors were checked against its layout.
        unsafe { layout.context().raw.update_descriptor_sets(&self.writes(layout, set.raw), &[]) };
        Ok(set)
    }
}

fn buffer_needs(context: &Context, kind: Kind, source: &Source<'_>) -> Result<(BufferUsage, u64)> {
    let limits = context.limits();
    let (usage, alignment, most) = match kind {
        Kind::UNIFORM_BUFFER => (
            BufferUsage::UNIFORM_BUFFER,
            limits.min_uniform_buffer_offset_alignment,
            limits.max_uniform_buffer_range,
        ),
        _ => (
            BufferUsage::STORAGE_BUFFER,
            limits.min_storage_buffer_offset_alignment,
            limits.max_storage_buffer_range,
        ),
    };
    require_support!(
        source.len() <= most.into(),
        source,
        ("{} bytes are over this device's limit of {most} for one {kind:?}", source.len()),
        "bind a smaller slice",
    );
    Ok((usage, alignment))
}

fn view<'a>(
    mut slice: ImageSlice<'a>,
    slot: &Slot,
    sampler: Option<&Sampler>,
) -> Result<(ImageSlice<'a>, vk::ImageView, vk::ImageLayout)> {
    // A shader sees one aspect, and depth is the one that people mean.
    if slice.part.aspects == Aspects::DEPTH | Aspects::STENCIL {
        slice.part.aspects = Aspects::DEPTH;
    }
    let numeric = if slice.part.aspects == Aspects::STENCIL {
        Numeric::Unsigned
    } else {
        Numeric::of(slice.format)
    };
    require!(
        slot.multisampled == (slice.image.samples() > 1)
            && slot.numeric.is_none_or(|wanted| wanted == numeric),
        slice.tracked(),
        (
            "its {:?} with {} samples does not suit binding {}",
            slice.format,
            slice.image.samples(),
            slot.binding
        ),
        "match the shader's type in its kind of number and in multisampling",
    );
    let (usage, layout) = match slot.kind {
        Kind::STORAGE_IMAGE => (vk::ImageUsageFlags::STORAGE, vk::ImageLayout::GENERAL),
        _ => (vk::ImageUsageFlags::SAMPLED, vk::ImageLayout::SHADER_READ_ONLY_OPTIMAL),
    };
    let view = slice.raw_view(slot.view, usage)?;
    require_support!(
        !sampler.is_some_and(|sampler| sampler.0.filters)
            || slice.features().contains(vk::FormatFeatureFlags::SAMPLED_IMAGE_FILTER_LINEAR),
        slice.tracked(),
        ("this device cannot filter {:?}", slice.format),
        "use `SamplerDesc::NEAREST`",
    );
    Ok((slice, view, layout))
}
