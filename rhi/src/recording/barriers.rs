//! From a batch of the tracker's barriers to one `vkCmdPipelineBarrier2`.

use ash::vk;

use crate::{
    context::Context,
    journal::{self, Extent, Step},
    track::{Barrier, Batch, Dependency, Subresources},
    tracked::{Handle, Tracked},
};

/// Lists that keep their memory from one call to the next. A call leaves them empty.
#[derive(Default)]
pub(crate) struct BarrierWriter {
    memory: Vec<vk::MemoryBarrier2<'static>>,
    buffers: Vec<vk::BufferMemoryBarrier2<'static>>,
    images: Vec<vk::ImageMemoryBarrier2<'static>>,
}

macro_rules! scoped {
    ($kind:ident, $dependency:expr) => {
        vk::$kind::default()
            .src_stage_mask($dependency.src.stages)
            .src_access_mask($dependency.src.mask)
            .dst_stage_mask($dependency.dst.stages)
            .dst_access_mask($dependency.dst.mask)
    };
}

impl BarrierWriter {
    /// Records the batch and what was [folded](Self::fold), if there is anything, and clears both.
    ///
    /// # Safety
    /// `commands` is recording, outside a pass, and the resources outlive its execution.
    #[inline(always)]
    pub(crate) unsafe fn write<'a>(
        &mut self,
        context: &Context,
        commands: vk::CommandBuffer,
        batch: &mut Batch,
        resource: impl Fn(usize) -> &'a Tracked,
        log: Option<&mut Vec<Step>>,
    ) {
        if !batch.is_empty() {
            self.translate(batch, &resource, log);
        } else if self.memory.is_empty() {
            return;
        }
        let info = vk::DependencyInfo::default()
            .memory_barriers(&self.memory)
            .buffer_memory_barriers(&self.buffers)
            .image_memory_barriers(&self.images);
        let pads = context.skips_outer_barriers
            && self
                .memory
                .iter()
                .any(|it| it.src_access_mask.contains(vk::AccessFlags2::MEMORY_WRITE));
        // SAFETY: the caller's promise. The mask is the one that a single device always has.
        let pad = || pads.then(|| unsafe { context.raw.cmd_set_device_mask(commands, 1) });
        pad();
        // SAFETY: the caller's promise.
        unsafe { context.raw.cmd_pipeline_barrier2(commands, &info) };
        pad();
        self.memory.clear();
        self.buffers.clear();
        self.images.clear();
    }

    #[inline(never)]
    fn translate<'a>(
        &mut self,
        batch: &mut Batch,
        resource: &impl Fn(usize) -> &'a Tracked,
        log: Option<&mut Vec<Step>>,
    ) {
        let barriers = batch.grouped();
        if let Some(log) = log {
            log.push(describe(barriers, resource));
        }
        // What the last image barrier stands for, if it may still grow.
        let mut open: Option<(&Barrier, Subresources)> = None;
        for barrier in barriers {
            // Other resources have written its memory, and an image barrier covers only a part.
            if barrier.dependency.follows_aliases() {
                self.fold(&barrier.dependency);
            }
            match resource(barrier.resource).handle {
                Handle::Buffer(buffer, _) | Handle::Structure(buffer, _) => {
                    self.add_buffer(barrier, buffer)
                }
                // With no layout to change, a memory barrier does as much in less time.
                Handle::Image(..)
                    if barrier.dependency.keeps_layout() && barrier.transfer.is_none() =>
                {
                    self.fold(&barrier.dependency)
                }
                // Neighbouring mips are merged already, and there is nothing else to join.
                Handle::Image(image, shape) if let Some(part) = shape.flat_box(&barrier.span) => {
                    self.add_image(barrier, image, shape.barrier_range(&part));
                }
                Handle::Image(image, shape) => shape.boxes(barrier.span.clone(), |part| {
                    if let (Some((last, grown)), Some(raw)) = (&mut open, self.images.last_mut())
                        && (last.resource, last.dependency)
                            == (barrier.resource, barrier.dependency)
                        && barrier.transfer.is_none()
                        && grown.join(&part)
                    {
                        return raw.subresource_range = shape.barrier_range(grown);
                    }
                    self.add_image(barrier, image, shape.barrier_range(&part));
                    open = barrier.transfer.is_none().then_some((barrier, part));
                }),
            }
        }
        batch.clear();
    }

    fn add_buffer(&mut self, barrier: &Barrier, buffer: vk::Buffer) {
        let Some((from, to)) = barrier.transfer else { return self.fold(&barrier.dependency) };
        self.buffers.push(
            scoped!(BufferMemoryBarrier2, barrier.dependency)
                .src_queue_family_index(from)
                .dst_queue_family_index(to)
                .buffer(buffer)
                .offset(barrier.span.start)
                .size(barrier.span.end - barrier.span.start),
        );
    }

    #[inline]
    fn add_image(&mut self, barrier: &Barrier, image: vk::Image, range: vk::ImageSubresourceRange) {
        let ignored = (vk::QUEUE_FAMILY_IGNORED, vk::QUEUE_FAMILY_IGNORED);
        let (from, to) = barrier.transfer.unwrap_or(ignored);
        self.images.push(
            scoped!(ImageMemoryBarrier2, barrier.dependency)
                .old_layout(barrier.dependency.old_layout)
                .new_layout(barrier.dependency.new_layout)
                .src_queue_family_index(from)
                .dst_queue_family_index(to)
                .image(image)
                .subresource_range(range),
        );
    }

    /// Drivers do nothing with a buffer's range, so one memory barrier serves each stage pair.
    #[inline]
    pub(super) fn fold(&mut self, dependency: &Dependency) {
        let next = scoped!(MemoryBarrier2, dependency);
        let pair =
            |barrier: &vk::MemoryBarrier2<'_>| (barrier.src_stage_mask, barrier.dst_stage_mask);
        match self.memory.iter_mut().rfind(|known| pair(known) == pair(&next)) {
            Some(known) => {
                known.src_access_mask |= next.src_access_mask;
                known.dst_access_mask |= next.dst_access_mask;
            }
            None => self.memory.push(next),
        }
    }
}

#[cold]
fn describe<'a>(barriers: &[Barrier], resource: &impl Fn(usize) -> &'a Tracked) -> Step {
    let mut described = Vec::new();
    for Barrier { resource: index, span, dependency, transfer } in barriers {
        let resource = resource(*index);
        let mut members = Vec::new();
        resource.members.meeting(span, &mut members);
        resource.extents(span.clone(), |extent| {
            let mut cells = Vec::new();
            match (resource.handle, extent.clone()) {
                (Handle::Image(_, shape), Extent::Subresources { aspects, mips, layers }) => {
                    shape.spans(&Subresources { aspects, mips, layers }, |span| cells.push(span));
                }
                _ => cells.push(span.clone()),
            }
            described.push(journal::Barrier {
                cells,
                groups: members.iter().map(|member| member.group.key()).collect(),
                id: resource.id,
                name: resource.name.to_string(),
                extent,
                src: dependency.src,
                dst: dependency.dst,
                layouts: (dependency.old_layout, dependency.new_layout),
                transfer: *transfer,
                reason: dependency.reason,
            });
        });
    }
    Step::Barriers(described)
}
