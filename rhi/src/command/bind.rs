//! Giving a bound pipeline its sets and constants, for draws and dispatches alike.

use ash::vk;

use super::{Pool, hold::Hold};
use crate::{
    Access, Binding, BindingSet, Error, Part, Pipeline, Result, Sampler, Source, TextureTable,
    binding::{Descriptors, Held, Holder},
    error::{refusal, require},
    pipeline::{Inputs, SetKind, SetUse},
    track::Use,
};

/// `commands` is an open command buffer of `pool`, with `pipeline` bound.
pub(super) struct Binder<'a> {
    pub pool: &'a mut Pool,
    pub commands: vk::CommandBuffer,
    pub pipeline: &'a Pipeline,
}

/// Each method returns the input that it has provided.
impl Binder<'_> {
    #[inline]
    pub(super) fn set(self, index: u32, set: &BindingSet) -> Result<Inputs> {
        let (wanted, set) = (self.pipeline.set(index)?, &set.0);
        require!(
            std::ptr::eq(&*wanted.layout, &*set.raw.layout),
            self.pipeline,
            ("its set {index} has other bindings than this binding set was made for"),
            "make the binding set from this pipeline, or one with the same declarations",
        );
        // A set is tracked once for each pass and each way of using it.
        let stamp = wanted.signature.wrapping_add(self.pool.epoch) | 1 << 63;
        if std::mem::replace(self.pool.keep(set.id, set), stamp) != stamp {
            // SAFETY: the set was just kept, and its layout shows that it is of this device.
            let declare =
                |held: &Held| unsafe { self.pool.declare_held(held, wanted.accesses[held.slot]) };
            let tracked = set.held.iter().try_for_each(declare);
            tracked.inspect_err(|_| *self.pool.keep(set.id, set) = 0)?;
        }
        Ok(self.raw_set(index, set.raw.raw))
    }

    pub(super) fn table(self, index: u32, table: &TextureTable) -> Result<Inputs> {
        let (wanted, contents) = (self.pipeline.set(index)?, table.contents());
        require!(
            std::ptr::eq(&*wanted.layout, &*contents.store.set.layout),
            self.pipeline,
            ("its set {index} is not a table of textures on this device"),
            "declare `uniform sampler2D textures[]` at binding 0, alone in that set",
        );
        let stamp = self.pool.epoch;
        if *self.pool.keep(contents.id, &contents) != stamp {
            let access = Access::SAMPLED.on_queue(self.pool.abilities).unwrap_or(Access::SAMPLED);
            for entry in &contents.entries {
                // SAFETY: the contents were just kept, and their layout shows their device.
                unsafe { self.pool.declare_held(&entry.held, access) }?;
            }
            *self.pool.keep(contents.id, &contents) = stamp;
        }
        Ok(self.raw_set(index, contents.store.set.raw))
    }

    #[inline]
    fn raw_set(self, index: u32, set: vk::DescriptorSet) -> Inputs {
        let (point, layout) = (self.pipeline.bind_point(), self.pipeline.raw_layout());
        // SAFETY: the set has the pipeline's layout, and is kept alive with all that it holds.
        unsafe {
            self.pool.context.raw.cmd_bind_descriptor_sets(
                self.commands,
                point,
                layout,
                index,
                &[set],
                &[],
            )
        };
        Inputs::set(index)
    }

    pub(super) fn push(self, index: u32, bindings: &[Binding<'_>]) -> Result<Inputs> {
        let wanted = self.pipeline.set(index)?;
        let mut holder = Pushed { pool: self.pool, wanted };
        let descriptors = Descriptors::new(self.pipeline, index, bindings, &mut holder)?;
        if let (Some(push), SetKind::Push) = (&self.pool.context.push, wanted.layout.kind()) {
            let (point, layout) = (self.pipeline.bind_point(), self.pipeline.raw_layout());
            let writes = descriptors.writes(&wanted.layout, vk::DescriptorSet::null());
            // SAFETY: the descriptors were checked against the layout, and are kept alive.
            unsafe { push.cmd_push_descriptor_set(self.commands, point, layout, index, &writes) };
            return Ok(Inputs::set(index));
        }
        let set = descriptors.into_set(&wanted.layout)?;
        let raw = set.raw;
        self.pool.pushed.push(set);
        Ok(self.raw_set(index, raw))
    }

    #[inline]
    pub(super) fn constants(self, bytes: &[u8]) -> Result<Inputs> {
        let size = self.pipeline.0.layout.constants as usize;
        let Some(bytes) = bytes.get(..size) else {
            let remedy = "make the type match the shader's block";
            return Err(refusal!(
                Misuse,
                self.pipeline,
                ("it takes {size} bytes of constants, not {}", bytes.len()),
                remedy
            ));
        };
        if size > 0 {
            let (layout, stages) = (self.pipeline.raw_layout(), vk::ShaderStageFlags::ALL);
            // SAFETY: this is the layout's one range.
            unsafe {
                self.pool.context.raw.cmd_push_constants(self.commands, layout, stages, 0, bytes)
            };
        }
        Ok(Inputs::CONSTANTS)
    }
}

impl Pool {
    /// # Safety
    /// `held` is of this device, and part of an object that this pool [keeps](Self::keep).
    #[inline]
    unsafe fn declare_held(&mut self, held: &Held, access: Access) -> Result<()> {
        // SAFETY: the pool lets go of what it keeps only along with its tracker.
        let index = self.tracker.index(held.id, held.len, || unsafe { Hold::through(held) });
        let next = Use::of(Access { layout: held.layout, ..access });
        let declared =
            held.spans.iter().try_for_each(|span| self.tracker.declare(index, span.clone(), &next));
        declared.map_err(|conflict| conflict.explain(&held.resource.tracked))
    }

    /// Keeps a pipeline of this device alive, and binds it.
    #[inline]
    pub(super) fn bind_pipeline(
        &mut self,
        commands: vk::CommandBuffer,
        pipeline: &Pipeline,
    ) -> Result<()> {
        self.context.require_same(pipeline.context(), pipeline)?;
        self.keep(pipeline.id(), &pipeline.0);
        // SAFETY: the buffer is open, and callers have checked that its queue suits the pipeline.
        unsafe {
            self.context.raw.cmd_bind_pipeline(commands, pipeline.bind_point(), pipeline.raw())
        };
        Ok(())
    }
}

#[cold]
pub(super) fn unbound(pipeline: &Pipeline, missing: Inputs) -> Error {
    refusal!(
        Misuse,
        pipeline,
        ("it was not given {missing}"),
        "provide that after choosing the pipeline"
    )
}

/// Hands pushed bindings straight to the recording.
struct Pushed<'a> {
    pool: &'a mut Pool,
    wanted: &'a SetUse,
}

impl Holder for Pushed<'_> {
    fn bytes(
        &mut self,
        slot: usize,
        source: &Source<'_>,
        needs: (vk::BufferUsageFlags, u64),
    ) -> Result<(vk::Buffer, u64)> {
        self.pool.source(source, needs, self.wanted.accesses[slot])
    }

    fn image(&mut self, slot: usize, part: &Part<'_>, _: vk::ImageLayout) -> Result<()> {
        self.pool.declare(part, Use::of(self.wanted.accesses[slot]))
    }

    fn sampler(&mut self, sampler: &Sampler) {
        self.pool.keep(sampler.0.id, &sampler.0);
    }
}
