//! What is refused, and that the device works on afterwards.

use kelson_rhi::{
    Access, BindingDesc, Error,
    Queue::{Compute, Graphics, Upload},
};
use kelson_tests::on_one_topology;

use super::*;

#[test]
fn a_device_without_ray_tracing_says_so() {
    on_one_topology(|rig| {
        let device = rig.builder().without_ray_tracing().build()?;
        assert!(!device.features().acceleration_structures && !device.features().ray_queries);
        let corners = floor(1);
        let geometry = [Geometry::triangles(&corners, 12)];
        let query = ComputeDesc::new(&ray_shader("query.comp")?);
        for result in [
            device.encoder(Compute)?.build_blas(&BlasDesc::new("floor", &geometry)).map(drop),
            device.create_tlas("scene", &TlasDesc::new(1)).map(drop),
            device.create_ray_pipeline("cast", &cast_desc()?).map(drop),
            device.create_compute_pipeline("query", &query).map(drop),
            device.encoder(Compute)?.transition(&device.buffer("input", 1)?, Access::BUILD_INPUT),
            device.create_binding_layout(&[BindingDesc::TLAS]).map(drop),
        ] {
            assert!(matches!(result, Err(Error::Unsupported(_))), "{result:?}");
            refused(result, "this device has no ray");
        }
        Ok(())
    });
}

#[test]
fn bad_geometry_and_instances_are_named() {
    on_one_topology(|rig| {
        Caster::test(rig, |caster| {
            let device = &caster.device;
            let mut cmd = device.encoder(Compute)?;
            let corners = floor(1);
            let good = Geometry::triangles(&corners, 12);
            let plain = device.buffer("plain", 9)?;
            let input = caster.input("input", 64)?;
            // SAFETY: the indices are host data.
            let indexed =
                |indices: &'static [u16], kind| unsafe { good.clone().indices(indices, kind) };
            let unit = [[0.0; 3], [1.0; 3]];
            let backwards = [[0.0, 1.0, 0.0], [1.0, 0.0, 1.0]];
            for (geometries, words) in [
                (vec![], "no geometry"),
                (vec![Geometry::triangles(&corners[..0], 12)], "0 vertices"),
                (vec![Geometry::triangles(&corners[..2], 12)], "2 corners"),
                (vec![Geometry::triangles(&corners, 8)], "its stride is 8"),
                (vec![Geometry::triangles(&plain, 12)], "lacks the usage"),
                (vec![Geometry::triangles(input.slice(2..38), 12)], "a multiple of 4"),
                (vec![Geometry::triangles(input.slice(60..96), 12)], "reaches past"),
                (vec![good.clone().format(vk::Format::BC1_RGB_UNORM_BLOCK)], "positions cannot be"),
                (vec![indexed(&[0, 1, 3], vk::IndexType::UINT16)], "the index 3, and 3 vertices"),
                (vec![indexed(&[0, 1, 2], vk::IndexType::UINT8_KHR)], "indices cannot be"),
                (vec![boxes(&[[0.0; 3]; 3])], "each box takes 24"),
                (vec![boxes(&backwards)], "its box 0 goes from"),
                (vec![boxes(&unit).transform(in_row(1))], "boxes cannot have a transform"),
                (vec![good.clone(), boxes(&unit)], "both triangles and boxes"),
            ] {
                refused(cmd.build_blas(&BlasDesc::new("bad", &geometries)), words);
            }
            let good = [good];
            let fixed = cmd.build_blas(&BlasDesc::new("fixed", &good))?;
            let made = fixed.clone();
            let compact = move |cmd: &mut Encoder| cmd.compact_blas(&made).map(drop);
            refused(cmd.device().keep_recording(Compute, compact), "it is to be kept");
            let twice = [corners, corners];
            refused(move_floor(&mut cmd, &fixed, 2), "cannot be refitted");
            refused(
                cmd.rebuild_blases(&[(&fixed, &[Geometry::triangles(&twice, 12)])]),
                "was given 2 opaque triangles",
            );
            refused(cmd.rebuild_blases(&[(&fixed, &good), (&fixed, &good)]), "changes it twice");
            if !device.queue_info(Upload).abilities.contains(vk::QueueFlags::COMPUTE) {
                refused(
                    device.encoder(Upload)?.build_blas(&BlasDesc::new("floor", &good)),
                    "cannot build",
                );
            }

            let mut instances = row([&fixed])?;
            refused(instances.push(Instance::new(&fixed).custom_index(1 << 24)), "24 bits");
            refused(instances.set_transform(1, in_row(0)), "no place 1");
            let tlas = device.create_tlas("scene", &TlasDesc::new(1))?;
            refused(cmd.build_tlas(&tlas, &row([&fixed, &fixed])?), "room for 1");
            refused(cmd.refit_tlas(&tlas, &instances), "cannot be refitted");
            refused(
                device.create_tlas("huge", &TlasDesc::new(u32::MAX)),
                "over this device's limit",
            );
            cmd.build_tlas(&tlas, &instances)?;
            refused(cmd.discard(&tlas), "only be declared as read");
            refused(
                cmd.hand_over(&fixed, Graphics, Access::STORAGE_READ),
                "only be declared as read",
            );

            refused(cmd.compute(&caster.pipeline).dispatch([1; 3]), "it is a ray pipeline");
            refused(
                cmd.trace(&device.kernel("mix.comp")?).rays([1; 3]),
                "it is a compute pipeline",
            );
            refused(cmd.trace(&caster.pipeline).rays([1; 3]), "not given set 0");
            let bindings = [Binding::tlas(&tlas), Binding::buffer(&input), Binding::buffer(&plain)];
            refused(
                cmd.trace(&caster.pipeline).push(0, &bindings).rays([1 << 16; 3]),
                "over the device's limits",
            );
            refused(device.create_ray_pipeline("deep", &cast_desc()?.recursion(u32::MAX)), "nest");
            refused(
                device.create_ray_pipeline("odd", &cast_desc()?.miss(&ray_shader("cast.rint")?)),
                "needs a miss shader",
            );
            let seen = caster.probe(&mut cmd, &tlas, 1, false)?;
            cmd.submit()?;
            assert_eq!(depths(&seen)?, [1]);
            Ok(())
        })
    });
}

/// Each of these would take the device down, or give wrong hits.
#[test]
fn what_is_not_built_or_is_out_of_date_is_refused_at_submission() {
    on_one_topology(|rig| {
        Caster::test(rig, |caster| {
            let device = &caster.device;
            let corners = floor(1);
            let geometry = [Geometry::triangles(&corners, 12)];
            let mut late = device.encoder(Compute)?;
            let blas = late.build_blas(&BlasDesc::new("late", &geometry).refittable())?;
            let tlas = device.create_tlas("scene", &TlasDesc::new(2).refittable())?;
            let one = row([&blas])?;
            refused(caster.depths_on(Graphics, &tlas, 1), r#""scene": it is read before"#);
            refused(
                device.run(Graphics, |cmd| cmd.build_tlas(&tlas, &one)),
                r#""late": it is read before"#,
            );
            refused(
                device.run(Graphics, |cmd| move_floor(cmd, &blas, 2)),
                r#""late": it is read before"#,
            );
            late.submit()?;
            refused(
                device.run(Graphics, |cmd| cmd.refit_tlas(&tlas, &one)),
                "before it has been built",
            );
            device.run(Graphics, |cmd| cmd.build_tlas(&tlas, &one))?;
            let two = row([&blas, &blas])?;
            refused(
                device.run(Compute, |cmd| cmd.refit_tlas(&tlas, &two)),
                "with 2 instances, and was built with 1",
            );
            assert_eq!(caster.depths_on(Graphics, &tlas, 2)?, [1, -1]);

            let other = caster.row_on(Compute, [&blas])?;
            let stale = r#"it is used after its child "late" has been refitted"#;
            let both = |cmd: &mut Encoder| {
                move_floor(cmd, &blas, 2)?;
                caster.probe(cmd, &tlas, 1, true)
            };
            refused(device.run(Compute, both), stale);
            assert_eq!(caster.depths_on(Graphics, &tlas, 1)?, [1]);
            device.run(Compute, |cmd| move_floor(cmd, &blas, 3))?;
            refused(caster.depths_on(Graphics, &tlas, 1), stale);
            device.run(Compute, |cmd| cmd.refit_tlas(&tlas, &one))?;
            assert_eq!(caster.depths_on(Graphics, &tlas, 1)?, [3]);
            refused(caster.depths_on(Graphics, &other, 1), stale);
            Ok(())
        })
    });
}

fn boxes(corners: &[[f32; 3]]) -> Geometry<'_> {
    // SAFETY: host data is checked.
    unsafe { Geometry::boxes(corners) }
}
