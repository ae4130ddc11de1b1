//! Immutable sets of bindings.

use std::{fmt, sync::Arc};

use ash::vk;
use smallvec::SmallVec;

use super::{Binding, BindingSink, Descriptors};
use crate::{
    Device, Part, Pipeline, Result, Sampler, Source,
    context::{RawSet, SetKind, SetLayout, new_id},
    error::require,
    resource::Origin,
    tracked::{BoundResource, Tracked},
};

/// Bindings that are checked once and bound many times. It keeps its resources alive, and serves
/// every pipeline whose shaders declare the same set. Clones share it.
///
/// ```
/// # use kelson_rhi::*;
/// # fn example(device: Device, pipeline: Pipeline, rock: Image) -> Result<()> {
/// let sampler = device.create_sampler(&SamplerDesc::LINEAR.repeat())?;
/// let bindings = [Binding::value(&[1.0_f32; 4]), Binding::texture(&rock, &sampler)];
/// let material = device.create_binding_set(&pipeline, 0, &bindings)?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct BindingSet {
    // Binding it again in a pass reads only these three, and so misses no cache for the object.
    pub(crate) id: u64,
    raw: vk::DescriptorSet,
    /// The address of the layout that the object holds.
    layout: usize,
    pub(crate) object: Arc<SetObject>,
}

/// What tracking reads comes first, to share a cache line with the count of references.
#[repr(C)]
pub(crate) struct SetObject {
    pub bound: SmallVec<[BoundResource; 1]>,
    /// No resource is held twice.
    pub distinct: bool,
    _raw: RawSet,
    _others: Vec<Arc<dyn Send + Sync>>,
}

/// Gathers what a set must hold.
pub(super) struct Gathered<'a> {
    device: &'a Device,
    pub bound: SmallVec<[BoundResource; 1]>,
    pub others: Vec<Arc<dyn Send + Sync>>,
}

impl<'a> Gathered<'a> {
    pub(super) fn new(device: &'a Device) -> Self {
        Self { device, bound: SmallVec::new(), others: Vec::new() }
    }
}

impl BindingSink for Gathered<'_> {
    fn bytes(
        &mut self,
        slot: usize,
        source: &Source<'_>,
        needs: (vk::BufferUsageFlags, u64),
    ) -> Result<(vk::Buffer, u64)> {
        let context = self.device.context();
        let (usage, alignment) = needs;
        source.check(usage, alignment)?;
        require!(
            matches!(source.0, Origin::Buffer(_)) || usage == vk::BufferUsageFlags::UNIFORM_BUFFER,
            source,
            ("a binding set takes it only as uniforms"),
            "write it to a buffer, or push it",
        );
        let (region, offset) = match &source.0 {
            Origin::Buffer(slice) => {
                context.require_same(&slice.tracked().context, source)?;
                self.image(slot, &slice.clone().into(), vk::ImageLayout::UNDEFINED)?;
                return Ok((slice.buffer.raw(), slice.span.start));
            }
            Origin::Staged(staged, span) => (staged.region.clone(), span.start),
            Origin::Host(bytes) => {
                let mut region = self.device.0.staging.allocate(source.len())?;
                region.write(0, bytes)?;
                (Arc::new(region), 0)
            }
        };
        context.require_same(region.context(), source)?;
        let place = region.locate(offset);
        self.others.push(region);
        Ok(place)
    }

    fn image(&mut self, slot: usize, part: &Part<'_>, layout: vk::ImageLayout) -> Result<()> {
        let mut spans = SmallVec::new();
        part.spans(|span| spans.push(span));
        let Tracked { id, len, mapped, .. } = *part.tracked();
        self.bound.push(BoundResource {
            resource: part.resource(),
            id,
            len,
            mapped,
            spans,
            layout,
            slot,
        });
        Ok(())
    }

    fn sampler(&mut self, sampler: &Sampler) {
        self.others.push(sampler.0.clone());
    }
}

impl Device {
    /// Makes a binding set for set number `set` of a pipeline.
    ///
    /// # Errors
    /// If the bindings do not match what the shaders declare, or that set is the pipeline's
    /// push set.
    pub fn create_binding_set(
        &self,
        pipeline: &Pipeline,
        set: u32,
        bindings: &[Binding<'_>],
    ) -> Result<BindingSet> {
        self.context().require_same(pipeline.context(), pipeline)?;
        let layout = &pipeline.set(set)?.layout;
        require!(
            layout.kind() != SetKind::Push,
            pipeline,
            ("its set {set} is for pushing"),
            "push the bindings, or leave out `push_set`",
        );
        let mut gathered = Gathered::new(self);
        let raw = Descriptors::new(pipeline, set, bindings, &mut gathered)?.into_set(layout)?;
        let mut ids: SmallVec<[u64; 16]> = gathered.bound.iter().map(|bound| bound.id).collect();
        ids.sort_unstable();
        Ok(BindingSet {
            id: new_id(),
            raw: raw.raw,
            layout: Arc::as_ptr(&raw.layout).addr(),
            object: Arc::new(SetObject {
                bound: gathered.bound,
                distinct: ids.is_sorted_by(|a, b| a < b),
                _raw: raw,
                _others: gathered.others,
            }),
        })
    }
}

impl BindingSet {
    /// The raw handle.
    pub fn raw(&self) -> vk::DescriptorSet {
        self.raw
    }

    #[inline]
    pub(crate) fn has_layout(&self, layout: &Arc<SetLayout>) -> bool {
        self.layout == Arc::as_ptr(layout).addr()
    }
}

impl fmt::Debug for BindingSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = self.object.bound.iter().map(|bound| &bound.resource.tracked.name);
        f.write_str("BindingSet").and_then(|()| f.debug_list().entries(names).finish())
    }
}
