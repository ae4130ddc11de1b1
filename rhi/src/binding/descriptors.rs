//! Checks bindings against a set's layout, and turns them into descriptors.

use std::{fmt, ptr, sync::Arc};

use ash::vk::{self, BufferUsageFlags as BufferUsage, ImageAspectFlags as Aspects};
use smallvec::SmallVec;

use super::{Binding, Content, texels};
use crate::{
    ImageSlice, Part, Pipeline, Result, Sampler, Source, Tlas,
    context::{Context, Owned, RawSet, SetKind, SetLayout},
    error::{refusal, require, require_support},
    format::Numeric,
    kinds::Payload,
    slot::Slot,
};

/// What errors call a set.
#[derive(Clone, Copy)]
pub(crate) enum SetName<'a> {
    Of(&'a Pipeline, u32),
    Declared,
}

impl fmt::Display for SetName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Of(pipeline, index) => write!(f, "set {index} of {pipeline}"),
            Self::Declared => f.write_str("a set of a binding layout"),
        }
    }
}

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
    fn buffer_view(&mut self, view: Owned<vk::BufferView>);
    fn tlas(&mut self, slot: usize, tlas: &Tlas) -> Result<()>;
}

/// One entry for each descriptor of a layout, in the order of its slots.
#[derive(Default)]
pub(crate) struct Descriptors {
    pub(super) buffers: SmallVec<[vk::DescriptorBufferInfo; 8]>,
    pub(super) images: SmallVec<[vk::DescriptorImageInfo; 8]>,
    texels: SmallVec<[vk::BufferView; 2]>,
    structures: Vec<vk::AccelerationStructureKHR>,
    /// One for each slot that has those, and pointing into them.
    structure_writes: Vec<vk::WriteDescriptorSetAccelerationStructureKHR<'static>>,
}

impl Descriptors {
    pub(crate) fn new(
        name: SetName<'_>,
        layout: &SetLayout,
        bindings: &[Binding<'_>],
        sink: &mut impl BindingSink,
    ) -> Result<Self> {
        let mut descriptors = Self::default();
        require!(
            layout.kind() != SetKind::Table,
            name,
            ("it has a run-time array"),
            "bind a `TextureTable` there",
        );
        for (index, slot) in layout.slots().iter().enumerate() {
            let given = bindings.get(slot.binding as usize).unwrap_or(&Binding::NONE);
            let elements = match &given.0 {
                Content::Array(elements) => elements,
                _ => std::slice::from_ref(given),
            };
            let mismatch = |given: &Binding<'_>| {
                refusal!(
                    Misuse,
                    name,
                    ("binding {} is {slot}, and was given {}", slot.binding, given.0),
                    "list one `Binding` of the declared kind for each binding number, from 0",
                )
            };
            if elements.len() != slot.count as usize {
                return Err(mismatch(given));
            }
            for element in elements {
                if !descriptors.add(layout.context(), (index, slot), element, sink)? {
                    return Err(mismatch(element));
                }
            }
        }
        if !descriptors.structures.is_empty() {
            descriptors.point_at_structures(layout);
        }
        Ok(descriptors)
    }

    fn point_at_structures(&mut self, layout: &SetLayout) {
        let mut structures = &self.structures[..];
        for slot in layout.slots().iter().filter(|slot| slot.kind.row().payload == Payload::Tlas) {
            let own = structures.split_off(..slot.count as usize).unwrap_or_default();
            self.structure_writes.push(vk::WriteDescriptorSetAccelerationStructureKHR {
                acceleration_structure_count: slot.count,
                p_acceleration_structures: own.as_ptr(),
                ..Default::default()
            });
        }
    }

    /// False if the binding is of another kind than the slot.
    pub(super) fn add(
        &mut self,
        context: &Context,
        (index, slot): (usize, &Slot),
        binding: &Binding<'_>,
        sink: &mut impl BindingSink,
    ) -> Result<bool> {
        let (slice, sampler) = match (&binding.0, slot.kind.row().payload) {
            (Content::Bytes(source), Payload::Buffer(usage)) => {
                let (range, alignment) = buffer_range(context, slot, usage, source)?;
                let (buffer, offset) = sink.bytes(index, source, (usage, alignment))?;
                require!(
                    source.len() >= slot.min_size,
                    source,
                    ("binding {} is {slot}, and was given {} bytes", slot.binding, source.len()),
                    "bind the whole block, with the padding that the shader's layout gives it",
                );
                self.buffers.push(vk::DescriptorBufferInfo { buffer, offset, range });
                return Ok(true);
            }
            (Content::Texels(slice, format), Payload::TexelBuffer(usage)) => {
                self.texels.push(texels::view(
                    context,
                    (index, slot),
                    usage,
                    slice,
                    *format,
                    sink,
                )?);
                return Ok(true);
            }
            (Content::Tlas(tlas), Payload::Tlas) => {
                context.require_same(&tlas.0.tracked.context, &tlas.0.tracked)?;
                self.structures.push(tlas.raw());
                return sink.tlas(index, tlas).map(|()| true);
            }
            (Content::Image(slice), Payload::Image(usage)) => (Some((slice, usage)), None),
            (Content::Sampler(sampler), Payload::Sampler) => (None, Some(*sampler)),
            (Content::Texture(slice, sampler), Payload::ImageAndSampler) => {
                (Some((slice, vk::ImageUsageFlags::SAMPLED)), Some(*sampler))
            }
            _ => return Ok(false),
        };
        let mut info = vk::DescriptorImageInfo::default();
        if let Some(sampler) = sampler {
            context.require_same(sampler.0.context(), &"a sampler")?;
            require!(
                slot.compares.is_none_or(|compares| compares == sampler.0.compares),
                "a sampler",
                (
                    "it makes {} comparison, and binding {} is {slot}",
                    if sampler.0.compares { "a" } else { "no" },
                    slot.binding
                ),
                "use `SamplerDesc::compare` for shadow samplers, and only for those",
            );
            sink.sampler(sampler);
            info.sampler = sampler.raw();
        }
        if let Some((slice, usage)) = slice {
            context.require_same(&slice.tracked().context, slice.tracked())?;
            let (slice, view) = view(slice.clone(), slot, usage, sampler)?;
            let part = Part::from(slice);
            info.image_view = view;
            info.image_layout = part.layout(slot.kind.row().read.layout);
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
        let mut texels = &self.texels[..];
        let mut structures = self.structure_writes.iter();
        let write = |slot: &Slot| {
            let write = vk::WriteDescriptorSet::default().dst_set(set).dst_binding(slot.binding);
            let write = write.descriptor_type(slot.descriptor_type());
            let count = ..slot.count as usize;
            match slot.kind.row().payload {
                Payload::Buffer(_) => {
                    write.buffer_info(buffers.split_off(count).unwrap_or_default())
                }
                Payload::Sampler | Payload::Image(_) | Payload::ImageAndSampler => {
                    write.image_info(images.split_off(count).unwrap_or_default())
                }
                Payload::TexelBuffer(_) => {
                    write.texel_buffer_view(texels.split_off(count).unwrap_or_default())
                }
                Payload::Tlas => {
                    let p_next = structures.next().map_or(ptr::null(), ptr::from_ref).cast();
                    vk::WriteDescriptorSet { p_next, ..write.descriptor_count(slot.count) }
                }
                // `add` takes no binding for these.
                Payload::Unsupported => write,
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

/// The bytes of `source` that the descriptor covers, and what their offset must be a multiple of.
fn buffer_range(
    context: &Context,
    slot: &Slot,
    usage: BufferUsage,
    source: &Source<'_>,
) -> Result<(u64, u64)> {
    let limits = context.limits();
    let (alignment, most) = if usage == BufferUsage::UNIFORM_BUFFER {
        (limits.min_uniform_buffer_offset_alignment, limits.max_uniform_buffer_range)
    } else {
        (limits.min_storage_buffer_offset_alignment, limits.max_storage_buffer_range)
    };
    let range = if slot.dynamic { slot.min_size } else { source.len() };
    require_support!(
        range <= most.into(),
        source,
        ("{range} bytes are over this device's limit of {most} for one {}", slot.kind),
        "bind a smaller slice",
    );
    Ok((range, alignment))
}

fn view<'a>(
    mut slice: ImageSlice<'a>,
    slot: &Slot,
    usage: vk::ImageUsageFlags,
    sampler: Option<&Sampler>,
) -> Result<(ImageSlice<'a>, vk::ImageView)> {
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
            && slot.numeric.is_none_or(|wanted| wanted == numeric)
            && [vk::Format::UNDEFINED, slice.format].contains(&slot.format)
            && (slot.compares != Some(true) || slice.part.aspects == Aspects::DEPTH),
        slice.tracked(),
        (
            "its {:?} with {} samples does not suit binding {}, which is {slot}",
            slice.format,
            slice.image.samples(),
            slot.binding
        ),
        "match the shader in format, kind of number and multisampling; only depth can be compared",
    );
    let view = slice.raw_view(slot.view, usage)?;
    let needs = sampler.map(|sampler| sampler.0.needs).unwrap_or_default();
    require_support!(
        needs.is_empty() || slice.features().contains(needs),
        slice.tracked(),
        ("this device cannot filter {:?} as the sampler does, which takes {needs:?}", slice.format),
        "use `SamplerDesc::NEAREST`",
    );
    Ok((slice, view))
}
