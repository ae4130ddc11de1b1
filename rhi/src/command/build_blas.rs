//! Building, refitting and compacting bottom-level structures.

use ash::vk;
use kelson_exit::guarded;
use rustc_hash::FxHashSet;

use super::{
    Encoder,
    build::{CHANGE, Job, WRITE},
};
use crate::{
    Access, Blas, BlasDesc, Buffer, BufferDesc, Geometry, Memory, Result, Scope, Source,
    error::require,
    recording::{QueryResults, Recorder},
    structure::{BlasKind, CompactedSize, Primitives, require_structures},
    track::{CommandAccess, Dependency, Reason},
    tracked::{AnyResource, Event},
};

impl Encoder {
    /// Makes a bottom level and builds it.
    ///
    /// # Errors
    /// As for [`build_blases`](Self::build_blases).
    pub fn build_blas(&mut self, desc: &BlasDesc<'_>) -> Result<Blas> {
        Ok(self.build_blases(std::slice::from_ref(desc))?.remove(0))
    }

    /// Makes bottom levels and builds them side by side, which is much quicker than one by one.
    /// Work that uses one must be submitted after this recording, on whichever queue.
    ///
    /// # Errors
    /// If the device has no ray tracing or the queue cannot compute; in a kept recording; or if a geometry is empty, not
    /// whole, not aligned, or in a buffer without [`Geometry::USAGE`]. None is built then.
    pub fn build_blases(&mut self, descs: &[BlasDesc<'_>]) -> Result<Vec<Blas>> {
        let Some(first) = descs.first() else { return Ok(Vec::new()) };
        require_structures(&self.recorder.context, first.name)?;
        self.recorder.require(vk::QueueFlags::COMPUTE, "build acceleration structures")?;
        require_not_kept(&self.recorder)?;
        let compactable = descs.iter().filter(|desc| desc.is_compactable()).count() as u64;
        let sizes = BufferDesc::new(8 * compactable, <_>::default()).memory(Memory::Readback);
        let sizes =
            (compactable > 0).then(|| self.device().create_buffer("compacted sizes", &sizes));
        let sizes = sizes.transpose()?;

        let mut built = Vec::with_capacity(descs.len());
        let mut measured = Vec::new();
        for desc in descs {
            let offset = 8 * measured.len() as u64;
            let size = sizes.clone().filter(|_| desc.is_compactable());
            let kind = size.map_or(BlasKind::Plain, |buffer| {
                BlasKind::Compactable(CompactedSize { buffer, offset })
            });
            let blas = built.push_mut(Blas::new(&self.recorder.context, desc, kind)?);
            measured.extend(desc.is_compactable().then(|| blas.clone()));
        }
        let all =
            Vec::from_iter(built.iter().zip(descs).map(|(blas, desc)| (blas, desc.geometries)));
        self.build_from(&all, false, WRITE)?;
        if let Some(sizes) = sizes {
            self.recorder.measure(&measured, &sizes)?;
        }
        Ok(built)
    }

    /// Builds bottom levels anew, in place, from geometries that differ only in their data. The top
    /// levels that have them must then be built or refitted, or a submission that uses them is refused.
    ///
    /// # Errors
    /// As for [`build_blases`](Self::build_blases); and if one is named twice, is compactable or
    /// compacted, or gets other counts, formats or flags than it has.
    pub fn rebuild_blases(&mut self, updates: &[(&Blas, &[Geometry<'_>])]) -> Result<()> {
        self.update(updates, false)
    }

    /// Moves the vertices or boxes of bottom levels. That is much quicker than a rebuild, but traces
    /// slow down as the shape strays from the one that was built. The top levels that have them must
    /// then be built or refitted.
    ///
    /// # Errors
    /// As for [`rebuild_blases`](Self::rebuild_blases), but that a compacted one will do; and if one
    /// is not [refittable](BlasDesc::refittable).
    ///
    /// # Safety
    /// The indices have the values of the last build, and the same primitives are inactive, which
    /// those are whose first coordinate is NaN.
    pub unsafe fn refit_blases(&mut self, updates: &[(&Blas, &[Geometry<'_>])]) -> Result<()> {
        self.update(updates, true)
    }

    fn update(&mut self, updates: &[(&Blas, &[Geometry<'_>])], refits: bool) -> Result<()> {
        self.recorder.require(vk::QueueFlags::COMPUTE, "build acceleration structures")?;
        let mut seen = FxHashSet::default();
        for (blas, geometries) in updates {
            let tracked = &blas.0.tracked;
            self.recorder.context.require_same(&tracked.context, tracked)?;
            require!(
                seen.insert(tracked.id),
                tracked,
                ("one call changes it twice"),
                "name it once"
            );
            blas.check_update(geometries, refits)?;
        }
        self.build_from(updates, refits, CHANGE)?;
        let changes = updates.iter().map(|(blas, _)| Event::Change(blas.0.clone()));
        self.recorder.recorded.groups.events.extend(changes);
        Ok(())
    }

    /// The geometries must have the shapes of their structures.
    fn build_from(
        &mut self,
        all: &[(&Blas, &[Geometry<'_>])],
        refits: bool,
        access: Access,
    ) -> Result<()> {
        let mut jobs = Vec::from_iter(all.iter().map(|(blas, _)| Job {
            resource: blas.0.clone(),
            raw: blas.raw(),
            level: vk::AccelerationStructureTypeKHR::BOTTOM_LEVEL,
            plan: &blas.0.object.plan,
            refits,
            access,
            geometries: Vec::new(),
            ranges: Vec::new(),
        }));
        self.build(&mut jobs, |recorder, jobs| {
            for ((blas, geometries), job) in all.iter().zip(jobs) {
                for (geometry, shape) in geometries.iter().zip(&*blas.0.object.shapes) {
                    let addresses = recorder.geometry(geometry, shape.alignments())?;
                    job.add(shape.raw(addresses), shape.count);
                }
                if access == CHANGE {
                    recorder.follow_traces(&job.resource)?;
                }
            }
            Ok(())
        })
    }

    /// Copies a [compactable](BlasDesc::compactable) bottom level into a new one that is no larger
    /// than it needs to be, often half the size. Put that in its place, and drop the old one.
    ///
    /// It never waits: until the build has finished and the size is known, it returns `None`.
    ///
    /// # Errors
    /// If it is not compactable, the queue cannot compute, or the recording is to be kept.
    pub fn compact_blas(&mut self, blas: &Blas) -> Result<Option<Blas>> {
        let recorder = &mut *self.recorder;
        recorder.require(vk::QueueFlags::COMPUTE, "compact acceleration structures")?;
        recorder.context.require_same(&blas.0.tracked.context, &blas.0.tracked)?;
        require_not_kept(recorder)?;
        let Some(size) = blas.compacted_size()? else { return Ok(None) };
        let copy = blas.smaller(size)?;
        let write = WRITE.in_stages(recorder.context.enabled.build_stages);
        let (commands, ()) = recorder.prepare(|recorder| {
            recorder.read_blas(blas)?;
            recorder.declare(&(&copy).into(), CommandAccess::of(write))
        })?;
        let info = vk::CopyAccelerationStructureInfoKHR::default()
            .src(blas.raw())
            .dst(copy.raw())
            .mode(vk::CopyAccelerationStructureModeKHR::COMPACT);
        let functions = &recorder.context.rays.structures;
        // SAFETY: the source has not changed since it was measured, and both were declared.
        guarded(|| unsafe { functions.cmd_copy_acceleration_structure(commands, &info) });
        recorder.note(|| {
            format!("compact {} from {} to {size} bytes", blas.0.tracked, blas.0.tracked.len)
        });
        Ok(Some(copy))
    }
}

impl Recorder {
    /// Declares a geometry's sources, and returns their addresses.
    fn geometry(
        &mut self,
        geometry: &Geometry<'_>,
        alignments: [u64; 3],
    ) -> Result<[vk::DeviceAddress; 3]> {
        let sources = match &geometry.primitives {
            Primitives::Triangles { vertices, indices, transform, .. } => [
                Some(vertices.clone()),
                indices.as_ref().map(|(indices, _)| indices.clone()),
                transform.as_ref().map(Source::value),
            ],
            Primitives::Boxes(boxes) => [Some(boxes.clone()), None, None],
            Primitives::Mistaken(_) => [None, None, None],
        };
        let mut addresses = [0; 3];
        for ((address, source), alignment) in addresses.iter_mut().zip(sources).zip(alignments) {
            if let Some(source) = source {
                *address = self.build_input(&source, alignment)?;
            }
        }
        Ok(addresses)
    }

    /// It is read as a member of a group is. A submission leaves out the group's reads of what the
    /// recording names, so this stands for the traces of the recording too.
    fn read_blas(&mut self, blas: &Blas) -> Result<()> {
        let read = self.context.structure_read(self.recorded.queue);
        self.declare(&blas.into(), CommandAccess::of(read))
    }

    /// Puts a change of a bottom level behind the traces so far. Whether they reach it is known only
    /// at submission, which is too late for a barrier here. A secondary may follow its primary's.
    fn follow_traces(&mut self, blas: &AnyResource) -> Result<()> {
        if self.recorded.secondary || self.recorded.groups.has_traced() {
            let index = self.index(&blas.tracked, || blas.clone())?;
            let dependency = Dependency {
                src: Scope::execution(self.context.structure_read(self.recorded.queue).stages()),
                dst: CHANGE.scope,
                old_layout: CHANGE.layout,
                new_layout: CHANGE.layout,
                reason: Reason::WriteAfterRead,
            };
            self.batch.push(index, 0..blas.tracked.len, dependency);
        }
        Ok(())
    }

    /// Has the compacted sizes of bottom levels written to a buffer, which has room for just these.
    fn measure(&mut self, blases: &[Blas], sizes: &Buffer) -> Result<()> {
        let (commands, ()) =
            self.prepare(|recorder| blases.iter().try_for_each(|blas| recorder.read_blas(blas)))?;
        let raws = Vec::from_iter(blases.iter().map(Blas::raw));
        let results =
            QueryResults { buffer: sizes.0.clone(), raw: sizes.raw(), span: 0..sizes.size() };
        // SAFETY: they have been built for compaction, and were declared.
        unsafe { self.query_compacted_sizes(commands, &raws, &results) }?;
        self.copy_query_results()
    }
}

fn require_not_kept(recorder: &Recorder) -> Result<()> {
    require!(
        !recorder.recorded.reusable,
        recorder,
        ("it cannot make a bottom level, since it is to be kept"),
        "make that beforehand, and rebuild or refit it here",
    );
    Ok(())
}
