//! The strict layer finds mistakes with acceleration structures. Most are planted by leaving a child
//! out of the set that `build_tlas_from` is given, so that Kelson does not know of it. Each runs
//! without the mistake too. No ray is cast at what is missing.

use kelson_rhi::{
    Access, BlasSet, Memory,
    Queue::{Compute, Graphics, Upload},
    ash::khr::acceleration_structure,
};
use kelson_tests::{
    on_one_topology,
    strict::{FindingKind, Queues},
};

use super::*;

struct Plant<'a> {
    caster: &'a Caster,
    rig: &'a Rig,
    planted: bool,
    tlas: Tlas,
    /// One instance of the floor, in a mapped buffer.
    instance: Buffer,
}

/// `scenario` gets a floor that has been built. It must give this finding alone if the mistake is
/// planted, and none if not.
fn finds(kind: FindingKind, words: &str, scenario: impl Fn(&Plant<'_>, Blas) -> Outcome) {
    on_one_topology(|rig| {
        Caster::test(rig, |caster| {
            let device = &caster.device;
            for planted in [false, true] {
                let blas = caster.floor_on(Compute, "floor", 1)?;
                let desc = BufferDesc::new(64, Geometry::USAGE).memory(Memory::Upload);
                let instance = device.create_buffer("instance", &desc)?;
                instance.slice(..).write::<u32>()?.copy_from_slice(&raw_instance(&blas));
                let tlas = device.create_tlas("scene", &TlasDesc::new(1))?;
                device.drain()?;
                scenario(&Plant { caster, rig, planted, tlas, instance }, blas)?;
                device.drain()?;
                if planted {
                    let findings = rig.layer().take_findings();
                    assert!(findings.iter().all(|it| it.kind == kind), "{findings:#?}");
                    assert!(
                        findings.iter().any(|it| it.to_string().contains(words)),
                        "{findings:#?}"
                    );
                    // Validation may see the mistake as well.
                    rig.take_messages();
                }
                rig.checkpoint();
            }
            Ok(())
        })
    });
}

fn raw_instance(blas: &Blas) -> [u32; 16] {
    let one = 1.0_f32.to_bits();
    let [low, high] = bytemuck::cast(blas.address());
    [one, 0, 0, 0, 0, one, 0, 0, 0, 0, one, 0, 0xff00_0000, 0, low, high]
}

impl Plant<'_> {
    fn build(&self, cmd: &mut Encoder, child: &Blas) -> Result<()> {
        let mut children = BlasSet::new();
        if !self.planted {
            children.insert(child)?;
        }
        // SAFETY: the child has been built and lives until this has run. The layer runs all queues
        // on one, and a real device only builds a top level that no ray enters.
        unsafe { cmd.build_tlas_from(&self.tlas, &self.instance, &children) }
    }

    fn build_and_wait(&self, child: &Blas) -> Result<()> {
        self.caster.device.run(Graphics, |cmd| self.build(cmd, child))?;
        self.caster.device.drain()
    }

    fn trace_nothing(&self, cmd: &mut Encoder) -> Result<()> {
        let rays = probes(1);
        let hits = self.caster.room_for(&rays)?;
        let bindings = [Binding::tlas(&self.tlas), Binding::buffer(&rays), Binding::buffer(&hits)];
        cmd.trace(&self.caster.pipeline).push(0, &bindings).rays([0, 1, 1])
    }
}

#[test]
fn a_build_that_does_not_wait_for_its_child() {
    finds(FindingKind::Hazard, "no semaphore puts the read", |plant, blas| {
        let device = &plant.caster.device;
        let _gate = plant.rig.layer().close_gate(Queues::All);
        device.run(Compute, |cmd| move_floor(cmd, &blas, 2))?;
        device.run(Graphics, |cmd| {
            cmd.keep(blas.clone());
            plant.build(cmd, &blas)
        })?;
        Ok(())
    });
}

#[test]
fn a_refit_that_does_not_wait_for_a_trace_on_another_queue() {
    finds(FindingKind::Hazard, "by vkCmdTraceRays", |plant, blas| {
        let device = &plant.caster.device;
        plant.build_and_wait(&blas)?;
        let gate = plant.rig.layer().close_gate(Queues::All);
        device.run(Graphics, |cmd| plant.trace_nothing(cmd))?;
        device.run(Compute, |cmd| move_floor(cmd, &blas, 2))?;
        drop(gate);
        Ok(device.drain()?)
    });
}

#[test]
fn a_refit_with_no_barrier_after_a_trace() {
    finds(FindingKind::Hazard, "no barrier puts the write", |plant, blas| {
        let device = &plant.caster.device;
        plant.build_and_wait(&blas)?;
        let _gate = plant.rig.layer().close_gate(Queues::All);
        device.run(Graphics, |cmd| plant.trace_nothing(cmd))?;
        Ok(device.run(Graphics, |cmd| move_floor(cmd, &blas, 2))?)
    });
}

#[test]
fn a_child_that_is_destroyed_before_a_trace() {
    finds(FindingKind::InvalidStructure, "is destroyed", |plant, blas| {
        plant.build_and_wait(&blas)?;
        drop(blas);
        Ok(plant.caster.device.run(Graphics, |cmd| plant.trace_nothing(cmd))?)
    });
}

#[test]
fn a_child_that_is_destroyed_during_a_trace() {
    finds(FindingKind::ChangedInUse, "before the host had seen", |plant, blas| {
        plant.build_and_wait(&blas)?;
        let _gate = plant.rig.layer().close_gate(Queues::All);
        plant.caster.device.run(Graphics, |cmd| plant.trace_nothing(cmd))?;
        drop(blas);
        Ok(())
    });
}

#[test]
fn a_build_from_a_buffer_of_another_family() {
    finds(FindingKind::UseWithoutOwnership, "vkCmdBuildAccelerationStructures", |plant, _| {
        let device = &plant.caster.device;
        let inactive = plant.caster.input("inactive", 64)?;
        let scratch = plant.caster.input("scratch", 1 << 20)?;
        device.run(Upload, |cmd| cmd.fill_buffer(&inactive, 0))?;
        device.drain()?;
        // SAFETY: the build stays within both.
        let address = |buffer: &Buffer| unsafe { buffer.address() };
        let data = vk::DeviceOrHostAddressConstKHR { device_address: address(&inactive)? };
        let instances = vk::AccelerationStructureGeometryInstancesDataKHR::default().data(data);
        let geometry = [vk::AccelerationStructureGeometryKHR::default()
            .geometry_type(vk::GeometryTypeKHR::INSTANCES)
            .geometry(vk::AccelerationStructureGeometryDataKHR { instances })];
        let info = vk::AccelerationStructureBuildGeometryInfoKHR::default()
            .ty(vk::AccelerationStructureTypeKHR::TOP_LEVEL)
            .flags(vk::BuildAccelerationStructureFlagsKHR::PREFER_FAST_TRACE)
            .dst_acceleration_structure(plant.tlas.raw())
            .geometries(&geometry)
            .scratch_data(vk::DeviceOrHostAddressKHR {
                device_address: address(&scratch)?.next_multiple_of(256),
            });
        let range = [vk::AccelerationStructureBuildRangeInfoKHR::default().primitive_count(1)];
        let functions = acceleration_structure::Device::new(device.raw_instance(), device.raw());
        let uses = [((&inactive).into(), Access::BUILD_INPUT)];
        // SAFETY: all that it uses lives until the drain.
        let build = |_: &_, commands| unsafe {
            functions.cmd_build_acceleration_structures(commands, &[info], &[&range])
        };
        // SAFETY: as above, and the instance is all zeros whoever owns it.
        device.run(Graphics, |cmd| unsafe {
            cmd.raw(if plant.planted { &[] } else { &uses }, build)
        })?;
        Ok(device.drain()?)
    });
}
