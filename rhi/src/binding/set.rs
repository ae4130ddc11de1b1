//! Immutable sets of bindings.
//!
//! Vulkan binds a descriptor set only where the pipeline has the very same layout, and an optimiser
//! changes a shader's layout by dropping what it does not use. So a [`BindingSet`] keeps all that
//! it was given, and writes one more descriptor set, a variant, the first time that it meets each
//! other layout. Layouts are interned, so to bind a set for its first one compares two addresses.

use std::{
    fmt,
    sync::{Arc, OnceLock},
};

use ash::vk;
use smallvec::SmallVec;

use super::{Binding, BindingSink, Descriptors, descriptors::SetName, owned::OwnedBinding};
use crate::{
    BindingLayout, Device, Part, Pipeline, Result, Sampler, Source, Tlas,
    context::{Context, Owned, RawSet, SetKind, SetLayout, new_id},
    error::require,
    memory::StagingPool,
    resource::Origin,
    tracked::{BoundResource, Group, Tracked},
};

/// Bindings that are checked once and bound many times. It keeps its resources alive, and serves
/// every pipeline whose needs it covers. Clones share it.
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
    /// The address of the layout that the object holds, or 0 if it takes offsets or has none.
    pub(crate) layout: usize,
    pub(crate) object: Arc<SetObject>,
}

/// What tracking reads comes first, to share a cache line with the count of references.
#[repr(C)]
pub(crate) struct SetObject {
    /// All but the dynamic buffers.
    pub bound: SmallVec<[BoundResource; 1]>,
    /// No resource is held twice.
    pub distinct: bool,
    /// The children of its top-level structures, each with the slot.
    pub groups: Box<[(usize, Arc<Group>)]>,
    /// In the order of their offsets.
    pub dynamic: Vec<DynamicBuffer>,
    /// `None` if it was made for a set that its pipeline does not use.
    raw: Option<RawSet>,
    _others: Vec<Arc<dyn Send + Sync>>,
    /// Empty in a variant.
    given: Box<[OwnedBinding]>,
    staging: Arc<StagingPool>,
    /// The variants form a list, which only grows, and so is read without a lock.
    next: OnceLock<BindingSet>,
}

/// A range of which shaders see a part, from an offset that is given when the set is bound.
pub(crate) struct DynamicBuffer {
    /// The whole range, unless it is staged data, which needs no tracking.
    pub bound: Option<BoundResource>,
    pub binding: u32,
    pub len: u64,
    /// The bytes that shaders see.
    pub size: u64,
    pub alignment: u64,
}

/// Gathers what a set must hold.
pub(super) struct Gathered<'a> {
    context: &'a Context,
    staging: &'a Arc<StagingPool>,
    pub bound: SmallVec<[BoundResource; 1]>,
    dynamic: Vec<DynamicBuffer>,
    groups: Vec<(usize, Arc<Group>)>,
    pub others: Vec<Arc<dyn Send + Sync>>,
    layout: Option<&'a SetLayout>,
}

impl<'a> Gathered<'a> {
    pub(super) fn new(context: &'a Context, staging: &'a Arc<StagingPool>) -> Self {
        let bound = SmallVec::new();
        Self {
            context,
            staging,
            bound,
            dynamic: Vec::new(),
            groups: Vec::new(),
            others: Vec::new(),
            layout: None,
        }
    }

    fn locate(&mut self, slot: usize, source: &Source<'_>) -> Result<(vk::Buffer, u64)> {
        let (region, offset) = match &source.0 {
            Origin::Buffer(slice) => {
                self.context.require_same(&slice.tracked().context, source)?;
                self.image(slot, &slice.clone().into(), vk::ImageLayout::UNDEFINED)?;
                return Ok((slice.buffer.raw(), slice.span.start));
            }
            Origin::Staged(staged, span) => (staged.region.clone(), span.start),
            Origin::Host(bytes) => {
                let mut region = self.staging.allocate(source.len())?;
                region.write(0, bytes)?;
                (Arc::new(region), 0)
            }
        };
        self.context.require_same(region.context(), source)?;
        let place = region.locate(offset);
        self.others.push(region);
        Ok(place)
    }
}

impl BindingSink for Gathered<'_> {
    fn bytes(
        &mut self,
        slot: usize,
        source: &Source<'_>,
        (usage, alignment): (vk::BufferUsageFlags, u64),
    ) -> Result<(vk::Buffer, u64)> {
        source.check(usage, alignment)?;
        let tracked = matches!(source.0, Origin::Buffer(_));
        require!(
            tracked || usage == vk::BufferUsageFlags::UNIFORM_BUFFER,
            source,
            ("a binding set takes it only as uniforms"),
            "write it to a buffer, or push it",
        );
        let place = self.locate(slot, source)?;
        if let Some(slot) = self.layout.map(|layout| &layout.slots()[slot]).filter(|s| s.dynamic) {
            self.dynamic.push(DynamicBuffer {
                bound: if tracked { self.bound.pop() } else { None },
                binding: slot.binding,
                len: source.len(),
                size: slot.min_size,
                alignment,
            });
        }
        Ok(place)
    }

    fn image(&mut self, slot: usize, part: &Part<'_>, layout: vk::ImageLayout) -> Result<()> {
        let mut spans = SmallVec::new();
        part.spans(|span| spans.push(span));
        let Tracked { id, len, mapped, may_alias, .. } = *part.tracked();
        self.bound.push(BoundResource {
            resource: part.resource(),
            id,
            len,
            mapped,
            may_alias,
            spans,
            layout,
            slot,
        });
        Ok(())
    }

    fn sampler(&mut self, sampler: &Sampler) {
        self.others.push(sampler.0.clone());
    }

    fn buffer_view(&mut self, view: Owned<vk::BufferView>) {
        self.others.push(Arc::new(view));
    }

    fn tlas(&mut self, slot: usize, tlas: &Tlas) -> Result<()> {
        self.groups.push((slot, tlas.0.object.children.group.clone()));
        self.image(slot, &tlas.into(), vk::ImageLayout::UNDEFINED)
    }
}

impl Device {
    /// Makes a binding set, and checks it against set number `set` of a pipeline. Bindings that
    /// this pipeline does not use are kept for others that do.
    ///
    /// # Errors
    /// If the bindings do not cover what the shaders use, or that set is the pipeline's push set.
    pub fn create_binding_set(
        &self,
        pipeline: &Pipeline,
        set: u32,
        bindings: &[Binding<'_>],
    ) -> Result<BindingSet> {
        self.context().require_same(pipeline.context(), pipeline)?;
        let layout = pipeline.set(set).map(|wanted| &wanted.layout);
        let name = SetName::Of(pipeline, set);
        BindingSet::new(name, layout, &self.0.staging, bindings, OwnedBinding::all(bindings))
    }
}

impl BindingLayout {
    /// Makes a binding set of this layout.
    ///
    /// # Errors
    /// If the bindings do not match it.
    pub fn create_set(&self, bindings: &[Binding<'_>]) -> Result<BindingSet> {
        let given = OwnedBinding::all(bindings);
        BindingSet::new(SetName::Declared, Some(&self.layout), &self.staging, bindings, given)
    }
}

impl BindingSet {
    fn new(
        name: SetName<'_>,
        layout: Option<&Arc<SetLayout>>,
        staging: &Arc<StagingPool>,
        bindings: &[Binding<'_>],
        given: Box<[OwnedBinding]>,
    ) -> Result<Self> {
        let mut object = SetObject {
            bound: SmallVec::new(),
            distinct: true,
            groups: Box::default(),
            dynamic: Vec::new(),
            raw: None,
            _others: Vec::new(),
            given,
            staging: staging.clone(),
            next: OnceLock::new(),
        };
        if let Some(layout) = layout {
            require!(
                layout.kind() != SetKind::Push,
                name,
                ("it is for pushing"),
                "push the bindings, or leave out `push_set`",
            );
            let mut gathered = Gathered::new(layout.context(), staging);
            gathered.layout = Some(layout);
            let descriptors = Descriptors::new(name, layout, bindings, &mut gathered)?;
            let mut ids: SmallVec<[u64; 16]> = gathered.bound.iter().map(|one| one.id).collect();
            ids.sort_unstable();
            object = SetObject {
                raw: Some(descriptors.into_set(layout)?),
                distinct: ids.is_sorted_by(|a, b| a < b),
                bound: gathered.bound,
                dynamic: gathered.dynamic,
                groups: gathered.groups.into(),
                _others: gathered.others,
                ..object
            };
        }
        let plain = layout.filter(|_| object.dynamic.is_empty());
        Ok(Self {
            id: new_id(),
            raw: object.raw.as_ref().map_or_else(vk::DescriptorSet::null, |set| set.raw),
            layout: plain.map_or(0, |layout| layout.address()),
            object: Arc::new(object),
        })
    }

    /// The raw handle, for the layout that it was made for. It is null if that was a set which the
    /// pipeline does not use.
    pub fn raw(&self) -> vk::DescriptorSet {
        self.raw
    }

    /// Whether it can be bound for `layout` as it is, with no offsets.
    #[inline]
    pub(crate) fn has_layout(&self, layout: &SetLayout) -> bool {
        self.layout == layout.address()
    }

    /// Itself or a variant, written for `layout`, which is that of a pipeline's set number `index`.
    pub(crate) fn variant(
        &self,
        pipeline: &Pipeline,
        index: u32,
        layout: &Arc<SetLayout>,
    ) -> Result<&Self> {
        let mut set = self;
        while !set.object.raw.as_ref().is_some_and(|raw| Arc::ptr_eq(&raw.layout, layout)) {
            if set.object.next.get().is_none() {
                let name = SetName::Of(pipeline, index);
                let variant = OwnedBinding::borrow_all(&self.object.given, |bindings| {
                    Self::new(name, Some(layout), &self.object.staging, bindings, Box::default())
                })?;
                // If another thread was first, the search goes on from what it added.
                _ = set.object.next.set(variant);
            }
            set = set.object.next.wait();
        }
        Ok(set)
    }
}

impl fmt::Debug for BindingSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("BindingSet")?;
        OwnedBinding::borrow_all(&self.object.given, |bindings| {
            f.debug_list().entries(bindings.iter().map(|binding| binding.0.to_string())).finish()
        })
    }
}
