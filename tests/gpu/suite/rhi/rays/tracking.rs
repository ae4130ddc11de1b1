//! A top level stands for its children: in ordering, in lifetimes, and at the cost of what changed.

use std::thread;

use kelson_rhi::{
    Access,
    Queue::{Compute, Graphics},
    ash::khr::acceleration_structure,
    inspect::{Object, Step},
};
use kelson_tests::{
    allocations, on_each_topology, on_one_topology,
    strict::{self, Queues},
};

use super::*;

fn live_floors(device: &Device) -> Result<Vec<String>> {
    device.drain()?;
    let name = |object| match object {
        Object::Blas(blas) => Some(blas.name().to_owned()),
        _ => None,
    };
    Ok(device.objects().into_iter().filter_map(name).collect())
}

/// The trace is recorded when the floor that it will hit is not yet a child.
#[test]
fn a_trace_sees_the_build_that_was_submitted_before_it() {
    on_each_topology(|rig| {
        Caster::test(rig, |caster| {
            let device = &caster.device;
            let tlas = caster.row_on(Compute, [&caster.floor_on(Compute, "old", 1)?])?;
            let new = caster.floor_on(Compute, "new", 2)?;
            let gate = rig.layer().close_gate(Queues::All);
            let mut first = device.encoder(Graphics)?;
            let seen_first = caster.probe(&mut first, &tlas, 1, false)?;
            let mut second = device.encoder(Graphics)?;
            let seen_second = caster.probe(&mut second, &tlas, 1, true)?;
            move_floor(&mut second, &new, 4)?;

            device.run(Compute, |cmd| cmd.build_tlas(&tlas, &row([&new])?))?;
            first.submit()?;
            device.run(Compute, |cmd| {
                move_floor(cmd, &new, 3)?;
                cmd.refit_tlas(&tlas, &row([&new])?)
            })?;
            second.submit()?;
            drop(gate);
            assert_eq!([depths(&seen_first)?, depths(&seen_second)?], [[2], [3]]);
            Ok(())
        })
    });
}

#[test]
fn children_live_as_long_as_a_trace_can_reach_them() {
    on_one_topology(|rig| {
        Caster::test(rig, |caster| {
            let device = &caster.device;
            let only = |name, depth| row([&caster.floor_on(Compute, name, depth)?]);
            let tlas = caster.row_on(Compute, [&caster.floor_on(Compute, "a", 1)?])?;
            let mut recordings = Vec::new();
            for (name, depth) in [("b", 2), ("c", 3), ("dropped", 4)] {
                let cmd = recordings.push_mut(device.encoder(Compute)?);
                cmd.build_tlas(&tlas, &only(name, depth)?)?;
            }
            recordings.pop();
            assert_eq!(caster.depths_on(Graphics, &tlas, 1)?, [1]);

            // The later one goes first, so the one that was recorded earlier stays current.
            let gate = rig.layer().close_gate(Queues::All);
            let mut seen = Vec::new();
            for cmd in recordings.into_iter().rev() {
                seen.push(device.run(Graphics, |cmd| caster.probe(cmd, &tlas, 1, false))?);
                cmd.submit()?;
            }
            drop(gate);
            assert_eq!([depths(&seen[0])?, depths(&seen[1])?], [[1], [3]]);
            assert_eq!(live_floors(device)?, ["b", "dropped"]);
            assert_eq!(caster.depths_on(Graphics, &tlas, 1)?, [2]);

            device.run(Graphics, |cmd| cmd.build_tlas(&tlas, &only("d", 5)?))?;
            assert_eq!(live_floors(device)?, ["d"]);
            drop(tlas);
            assert_eq!(live_floors(device)?, [""; 0]);
            Ok(())
        })
    });
}

/// Planning a child allocates, so the count of allocations shows which ones a frame looks at. It
/// runs without the strict layer, which shares the counted allocator.
#[test]
fn a_frame_costs_the_same_however_many_children_stay() -> Outcome {
    strict::setup()?;
    Caster::test_on(&Device::builder().build()?, |caster| {
        let device = &caster.device;
        let corners = floor(1);
        let geometry = [Geometry::triangles(&corners, 12)];
        let cost = |count: usize| -> Result<_> {
            let descs = vec![BlasDesc::new("still", &geometry); count];
            let floors = device.run(Compute, |cmd| cmd.build_blases(&descs))?;
            let mut instances = row(&floors)?;
            let tlas = device.create_tlas("scene", &TlasDesc::new(count as u32))?;
            let mut least = u64::MAX;
            for frame in 2..7 {
                let new = caster.floor_on(Compute, "new", frame)?;
                device.drain()?;
                let before = allocations();
                instances.set(1, Instance::new(&new).transform(in_row(1)))?;
                device.run(Compute, |cmd| cmd.build_tlas(&tlas, &instances))?;
                let seen = device.run(Graphics, |cmd| caster.probe(cmd, &tlas, 3, false))?;
                least = least.min(allocations() - before);
                assert_eq!(depths(&seen)?, [1, frame, 1]);
            }
            assert_eq!(tlas.children(), count);
            Ok(least)
        };
        let [few, many] = [cost(4)?, cost(100)?];
        assert!(many <= few + 4, "{few} allocations with 4 children, and {many} with 100");
        Ok(())
    })
}

#[test]
fn builds_share_one_scratch_buffer_and_show_in_the_log() {
    on_one_topology(|rig| {
        Caster::test(rig, |caster| {
            let device = &caster.device;
            device.set_logging(true);
            let gate = rig.layer().close_gate(Queues::All);
            let floors = (1..=4)
                .map(|depth| caster.floor_on(Compute, "floor", depth))
                .collect::<Result<Vec<_>>>()?;
            let tlas = caster.row_on(Compute, &floors)?;
            let scratch =
                rig.layer().live_objects().into_iter().filter(|it| it.is_named("build scratch"));
            assert_eq!(scratch.count(), 1);
            assert!(!format!("{:?}", device.objects()).contains("scratch"));
            drop(gate);
            assert_eq!(caster.depths_on(Graphics, &tlas, 4)?, [1, 2, 3, 4]);

            let steps = device.take_log().into_iter().flat_map(|submission| submission.steps);
            let commands = Vec::from_iter(steps.filter_map(|step| match step {
                Step::Command(text) => Some(text),
                _ => None,
            }));
            for expected in [
                r#"build acceleration structure "floor" from 1 primitives"#,
                r#"build acceleration structure "scene" from 4 instances"#,
                r#"trace [4, 1, 1] rays of pipeline "cast""#,
            ] {
                assert!(
                    commands.iter().any(|it| it == expected),
                    "{expected} is not in {commands:#?}"
                );
            }
            Ok(())
        })
    });
}

#[test]
fn raw_commands_can_declare_a_top_level_and_so_its_children() {
    on_one_topology(|rig| {
        Caster::test(rig, |caster| {
            let device = &caster.device;
            let blas = caster.floor_on(Compute, "floor", 1)?;
            let tlas = caster.row_on(Compute, [&blas])?;
            device.set_logging(true);
            let uses = [((&tlas).into(), Access::STORAGE_READ)];
            // SAFETY: it records nothing.
            device.run(Graphics, |cmd| unsafe { cmd.raw(&uses, |_, _| ()) })?;
            device.run(Compute, |cmd| move_floor(cmd, &blas, 2))?;
            let waits = Vec::from_iter(
                device
                    .take_log()
                    .iter()
                    .map(|it| Vec::from_iter(it.waits.iter().map(|wait| wait.0))),
            );
            assert_eq!(waits, [[Compute], [Graphics]]);
            Ok(())
        })
    });
}

/// Drivers differ in the scratch memory that a triangle needs, so the builds grow until they pass
/// the 32 MiB that a queue keeps.
#[test]
fn builds_that_need_much_scratch_memory_take_turns_in_what_there_is() {
    on_one_topology(|rig| {
        Caster::test(rig, |caster| {
            let device = &caster.device;
            let functions =
                acceleration_structure::Device::new(device.raw_instance(), device.raw());
            let scratch_for = |triangles: u32| {
                let data = vk::AccelerationStructureGeometryTrianglesDataKHR::default()
                    .vertex_format(vk::Format::R32G32B32_SFLOAT)
                    .vertex_stride(12)
                    .max_vertex(3 * triangles - 1)
                    .index_type(vk::IndexType::NONE_KHR);
                let data = vk::AccelerationStructureGeometryDataKHR { triangles: data };
                let geometry = [vk::AccelerationStructureGeometryKHR::default().geometry(data)];
                let info = vk::AccelerationStructureBuildGeometryInfoKHR::default()
                    .ty(vk::AccelerationStructureTypeKHR::BOTTOM_LEVEL)
                    .flags(vk::BuildAccelerationStructureFlagsKHR::PREFER_FAST_TRACE)
                    .geometries(&geometry);
                let on_device = vk::AccelerationStructureBuildTypeKHR::DEVICE;
                let mut sizes = vk::AccelerationStructureBuildSizesInfoKHR::default();
                // SAFETY: a query.
                unsafe {
                    functions.get_acceleration_structure_build_sizes(
                        on_device,
                        &info,
                        &[triangles],
                        &mut sizes,
                    )
                };
                sizes.build_scratch_size
            };
            let needing =
                |mib: u64| (1..).map(|n| n << 12).find(|n| scratch_for(*n) > mib << 20).unwrap();
            // The first triangle is a floor, and the rest lie behind it.
            let mut rng = fastrand::Rng::with_seed(1);
            let mut speck = || {
                let at = reference::point(&mut rng, 1.0) + Vec3::Z * 50.0;
                floor(0).map(|corner| at + corner * 1e-3)
            };
            let many =
                Vec::from_iter([floor(7)].into_iter().chain((1..needing(32)).map(|_| speck())));
            let scratch_buffers = || {
                rig.layer().live_objects().iter().filter(|it| it.is_named("build scratch")).count()
            };

            // On lavapipe these builds are recorded and not run, which would take many seconds.
            let runs = device.adapter().properties.device_type != vk::PhysicalDeviceType::CPU;
            for (count, triangles, calls, buffers) in
                [(5, needing(12), 3, 1), (2, needing(32), 2, 2)]
            {
                let geometry = [Geometry::triangles(&many[..triangles as usize], 12)];
                let before = rig.layer().calls("vkCmdBuildAccelerationStructures");
                let mut cmd = device.encoder(Compute)?;
                let built = cmd.build_blases(&vec![BlasDesc::new("large", &geometry); count])?;
                assert_eq!(rig.layer().calls("vkCmdBuildAccelerationStructures") - before, calls);
                assert_eq!(scratch_buffers(), buffers);
                if runs {
                    cmd.submit()?;
                    let tlas = caster.row_on(Compute, &built)?;
                    assert_eq!(caster.depths_on(Graphics, &tlas, count as u32)?, vec![7; count]);
                }
            }
            device.drain()?;
            assert_eq!(scratch_buffers(), 1, "the larger one has gone");
            Ok(())
        })
    });
}

/// Every build has two floors of one depth, so a trace that sees two depths has seen two builds.
#[test]
fn one_thread_builds_while_another_traces() {
    on_one_topology(|rig| {
        Caster::test(rig, |caster| {
            let device = &caster.device;
            let pair = |depth| {
                Ok([caster.floor_on(Compute, "a", depth)?, caster.floor_on(Compute, "b", depth)?])
            };
            let tlas = caster.row_on(Compute, &pair(1)?)?;
            let build =
                |depth| device.run(Compute, |cmd| cmd.build_tlas(&tlas, &row(&pair(depth)?)?));
            let seen = thread::scope(|scope| {
                let builder = scope.spawn(|| (2..8).try_for_each(build));
                let mut seen = Vec::new();
                while !builder.is_finished() {
                    seen.push(caster.depths_on(Graphics, &tlas, 2)?);
                }
                builder.join().unwrap()?;
                seen.push(caster.depths_on(Graphics, &tlas, 2)?);
                Result::<_>::Ok(seen)
            })?;
            assert!(
                seen.is_sorted() && seen.iter().all(|it| it[0] == it[1] && it[0] > 0),
                "{seen:?}"
            );
            assert_eq!(seen.last().unwrap(), &[7, 7]);
            Ok(())
        })
    });
}
