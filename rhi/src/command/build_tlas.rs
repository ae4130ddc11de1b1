//! Building and refitting top-level structures.

use ash::vk;

use super::{
    Encoder,
    build::{CHANGE, Job, WRITE},
};
use crate::{
    BlasSet, Instances, Result, Source, Tlas,
    error::require,
    structure::instance_geometry,
    tracked::{ChildSet, Event, Window},
};

const INSTANCE_BYTES: u64 = size_of::<vk::AccelerationStructureInstanceKHR>() as u64;

impl Encoder {
    /// Builds a top level from these instances, of which there may be none. The list is copied.
    ///
    /// # Errors
    /// If there are more than its capacity, or the queue cannot compute. The submission is refused
    /// if the build of a bottom level has not been submitted before.
    pub fn build_tlas(&mut self, tlas: &Tlas, instances: &Instances) -> Result<()> {
        self.build_listed(tlas, instances, false)
    }

    /// Changes the instances of a top level, but not their number. That is quicker than a build, but
    /// traces slow down as the instances stray from where they were built.
    ///
    /// # Errors
    /// As for [`build_tlas`](Self::build_tlas), and if it is not [refittable](crate::TlasDesc::refittable).
    /// The submission is refused if the last build before it had another number of instances.
    pub fn refit_tlas(&mut self, tlas: &Tlas, instances: &Instances) -> Result<()> {
        self.build_listed(tlas, instances, true)
    }

    /// Builds a top level from an array of `VkAccelerationStructureInstanceKHR`, such as a shader has
    /// written. An instance whose reference is 0 is left out.
    ///
    /// # Errors
    /// As for [`build_tlas`](Self::build_tlas); and if the instances are not whole, not aligned to 16
    /// bytes, or in a buffer without [`Geometry::USAGE`](crate::Geometry::USAGE).
    ///
    /// # Safety
    /// When the build runs, each instance is valid, and its reference is 0 or the
    /// [address](crate::Blas::address) of one of `children`. Refit the top level only with
    /// [`refit_tlas_from`](Self::refit_tlas_from) after a build in which a reference is 0.
    pub unsafe fn build_tlas_from<'a>(
        &mut self,
        tlas: &Tlas,
        instances: impl Into<Source<'a>>,
        children: &BlasSet,
    ) -> Result<()> {
        self.build_top_level(tlas, &instances.into(), &children.0, false)
    }

    /// Refits a top level from such an array.
    ///
    /// # Errors
    /// As for [`build_tlas_from`](Self::build_tlas_from) and [`refit_tlas`](Self::refit_tlas).
    ///
    /// # Safety
    /// As for [`build_tlas_from`](Self::build_tlas_from), and the same references are 0 as in
    /// the last build.
    pub unsafe fn refit_tlas_from<'a>(
        &mut self,
        tlas: &Tlas,
        instances: impl Into<Source<'a>>,
        children: &BlasSet,
    ) -> Result<()> {
        self.build_top_level(tlas, &instances.into(), &children.0, true)
    }

    fn build_listed(&mut self, tlas: &Tlas, instances: &Instances, refits: bool) -> Result<()> {
        let raw = instances.raw_for(&self.recorder.context.adapter);
        self.build_top_level(tlas, &Source::from(&*raw), &instances.children, refits)
    }

    fn build_top_level(
        &mut self,
        tlas: &Tlas,
        instances: &Source<'_>,
        children: &ChildSet,
        refits: bool,
    ) -> Result<()> {
        let (tracked, object) = (&tlas.0.tracked, &tlas.0.object);
        self.recorder.require(vk::QueueFlags::COMPUTE, "build acceleration structures")?;
        for tracked in [tracked].into_iter().chain(children.any().map(|child| &child.tracked)) {
            self.recorder.context.require_same(&tracked.context, tracked)?;
        }
        require!(
            !refits
                || object.plan.flags.contains(vk::BuildAccelerationStructureFlagsKHR::ALLOW_UPDATE),
            tracked,
            ("it cannot be refitted"),
            "make it with `TlasDesc::refittable`",
        );
        require!(
            instances.len().is_multiple_of(INSTANCE_BYTES),
            instances,
            (
                "{} bytes are no whole number of instances, of {INSTANCE_BYTES} bytes each",
                instances.len()
            ),
            "end the range on an instance",
        );
        let count = instances.len() / INSTANCE_BYTES;
        require!(
            count <= tlas.capacity().into(),
            tracked,
            ("it has room for {} instances, and was given {count}", tlas.capacity()),
            "make one with a larger capacity",
        );
        let count = count as u32;
        // Even a build of none needs a valid address.
        let placeholder = Source::value(&[0_u64; 8]);
        let instances = if count == 0 { &placeholder } else { instances };

        let job = Job {
            resource: tlas.0.clone(),
            raw: tlas.raw(),
            level: vk::AccelerationStructureTypeKHR::TOP_LEVEL,
            plan: &object.plan,
            refits,
            access: if refits { CHANGE } else { WRITE },
            geometries: Vec::new(),
            ranges: Vec::new(),
        };
        self.build(&mut [job], |recorder, jobs| {
            jobs[0].add(instance_geometry(recorder.build_input(instances, 16)?), count);
            let build = object.children.record(tlas.0.clone(), children, count, refits);
            recorder.recorded.groups.add(build.group(), Window::at(build.tick()));
            recorder.recorded.groups.events.push(Event::Build(build.into()));
            recorder.declare_groups()
        })
    }
}
