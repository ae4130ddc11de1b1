//! Occlusion and statistics queries.

use std::panic::{AssertUnwindSafe, catch_unwind};

use kelson_rhi::{
    Attachment, Binding, Query,
    Queue::{Compute, Download, Graphics, Upload},
    vk::QueryPipelineStatisticFlags as Statistics,
};
use kelson_tests::{on_each_topology, on_one_topology, strict::Queues};

use super::*;

fn try_query(device: &Device, query: Query) -> Result<()> {
    let counts = device.buffer("counts", 2)?;
    in_empty_pass(device, |pass| pass.query(query, &counts, |_| Ok(())))
}

pub(super) fn lacks_precise_occlusion(device: &Device) -> bool {
    lacks(device, "precise_occlusion", || try_query(device, Query::Samples))
}

pub(super) fn lacks_statistics(device: &Device) -> bool {
    let query = Query::Statistics(Statistics::INPUT_ASSEMBLY_VERTICES);
    lacks(device, "statistics_queries", || try_query(device, query))
}

fn counts_of(device: &Device, buffer: &Buffer) -> Result<Vec<u64>> {
    device.run(Download, |cmd| cmd.read_buffer(buffer))?.wait()
}

#[test]
fn samples_that_pass_are_counted_into_a_buffer_of_another_queue() {
    on_each_topology(|rig| {
        let device = rig.device()?;
        if lacks_precise_occlusion(&device) {
            return Ok(());
        }
        let image = device.target("color", RGBA, [8, 2])?;
        let depth = depth_image(&device, Format::D32_SFLOAT, [8, 2])?;
        let counts = device.buffer("counts", 10)?;
        let desc = PassDesc::new("occlusion")
            .color(Attachment::clear(&image, [0.0; 4]))
            .depth(Attachment::clear(&depth, 1.0));
        let solid = cover("flat.frag", desc.targets())?.depth(vk::CompareOp::LESS);
        let solid = device.create_graphics_pipeline("solid", &solid)?;
        for route in ROUTES {
            device.run(Upload, |cmd| cmd.write_buffer(&counts, &[99_u64; 5]))?;
            device.run(Graphics, |cmd| {
                route.render(cmd, &desc, |pass| {
                    let mut count = |query, index: u64, columns| {
                        let into = counts.slice(8 * index..);
                        pass.query(query, into, |pass| paint(pass, &solid, columns, RED))
                    };
                    count(Query::Samples, 0, [0, 3])?;
                    count(Query::Samples, 1, [2, 4])?;
                    count(Query::AnySamples, 3, [0, 4])?;
                    count(Query::AnySamples, 4, [0, 8])
                })
            })?;
            let counts = counts_of(&device, &counts)?;
            assert!(counts[..4] == [6, 2, 99, 0] && (1..99).contains(&counts[4]), "{counts:?}");
        }
        Ok(())
    });
}

#[test]
fn many_queries_share_their_copies_and_the_host_never_waits_for_one() {
    on_one_topology(|rig| {
        const COUNT: u64 = 600;
        let device = rig.device()?;
        let image = device.target("color", RGBA, [1, 1])?;
        let counts = device.buffer("counts", 2 * COUNT)?;
        let desc = PassDesc::new("many").color(Attachment::clear(&image, [0.0; 4]));
        let flat = flat(&device, &desc)?;
        for round in 0..3 {
            let visible = |index: u64| index % 3 == round;
            rig.layer().take_submits();
            let gate = rig.layer().close_gate(Queues::All);
            let read = device.run(Graphics, |cmd| {
                cmd.render(&desc, |pass| {
                    (0..COUNT).try_for_each(|index| {
                        pass.query(Query::AnySamples, counts.slice(8 * index..), |pass| {
                            paint(pass, &flat, [0, visible(index).into()], RED)
                        })
                    })
                })?;
                cmd.read_buffer(&counts)
            })?;
            assert_eq!(read.try_get::<u64>()?, None);
            drop(gate);
            let seen = read.wait::<u64>()?.into_iter().map(|count| count != 0);
            assert!(seen.eq((0..COUNT).map(visible)));
            let submit = rig.layer().take_submits().pop().unwrap();
            assert_eq!(commands(&submit, &["CopyQueryPoolResults"]).len(), 3);
            device.drain()?;
        }
        assert_eq!(rig.layer().calls("vkGetQueryPoolResults"), 0);
        assert_eq!(rig.layer().calls("vkCreateQueryPool"), 3);
        Ok(())
    });
}

#[test]
fn statistics_count_draws_and_dispatches() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        if lacks_statistics(&device) {
            return Ok(());
        }
        let image = device.target("color", RGBA, [4, 1])?;
        let counts = device.buffer("counts", 6)?;
        let desc = PassDesc::new("statistics").color(Attachment::clear(&image, [0.0; 4]));
        let plain = plain(&device, &desc)?;
        let both = Statistics::INPUT_ASSEMBLY_VERTICES | Statistics::INPUT_ASSEMBLY_PRIMITIVES;
        for route in ROUTES {
            device.run(Graphics, |cmd| {
                cmd.fill_buffer(&counts, 0)?;
                route.render(cmd, &desc, |pass| {
                    pass.pipeline(&plain)?;
                    pass.constants(&color(RED))?;
                    pass.vertices(0, &column(1))?;
                    pass.query(Query::Statistics(both), &counts, |pass| {
                        let into = counts.slice(16..);
                        pass.query(Query::AnySamples, into, |pass| pass.draw(0..6, 0..5))
                    })
                })
            })?;
            let counts = counts_of(&device, &counts)?;
            assert!(counts[..2] == [30, 10] && counts[2] > 0, "{counts:?}");
        }

        let bump = device.kernel("bump.comp")?;
        let data = ImageDesc::d2(WORD, [4, 4]).usage(Usage::STORAGE);
        let data = device.create_image("data", &data)?;
        for (queue, groups) in [(Compute, 1), (Graphics, 3)] {
            device.run(queue, |cmd| {
                cmd.count_invocations(&counts, |cmd| {
                    let compute = cmd.compute(&bump).push(0, &[Binding::image(&data)]);
                    compute.constants(&1).dispatch([groups, 1, 1])
                })
            })?;
            assert_eq!(counts_of(&device, &counts)?[0], 16 * u64::from(groups));
        }
        Ok(())
    });
}

#[test]
fn queries_that_cannot_be_are_refused_and_a_panic_leaves_none_open() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let counts = device.buffer("counts", 4)?;
        let desc = PassDesc::new("none").area([0; 2], [1; 2]);
        let any = Query::AnySamples;
        device.run(Graphics, |cmd| {
            cmd.fill_buffer(&counts, 1)?;
            cmd.render(&desc, |pass| {
                refused(pass.query(any, counts.slice(4..), |_| Ok(())), "a multiple of 8");
                refused(pass.query(any, counts.slice(..4), |_| Ok(())), "gives 8 bytes");
                let nested = pass.query(any, &counts, |pass| pass.query(any, &counts, |_| Ok(())));
                refused(nested, "an occlusion query cannot begin inside another");
                pass.query(any, &counts, |_| Ok(()))?;
                let panics = || -> Result<()> {
                    pass.query(any, counts.slice(8..), |_| panic!("this panic is planted"))
                };
                assert!(catch_unwind(AssertUnwindSafe(panics)).is_err());
                Ok(())
            })
        })?;
        assert_eq!(counts_of(&device, &counts)?, [0, 0]);
        if lacks_statistics(&device) {
            return Ok(());
        }
        refused(try_query(&device, Query::Statistics(Statistics::empty())), "counts nothing");
        let mesh = Query::Statistics(Statistics::MESH_SHADER_INVOCATIONS_EXT);
        refused(try_query(&device, mesh), "does not count MESH_SHADER");
        device.run(Graphics, |cmd| {
            cmd.count_invocations(&counts, |cmd| {
                refused(cmd.render(&desc, |_| Ok(())), "cannot render while it counts");
                refused(cmd.execute([]), "cannot execute a recording while it counts");
                let stolen = std::mem::replace(cmd, device.encoder(Graphics)?);
                refused(stolen.finish(), "cannot finish while it counts");
                Ok(())
            })
        })?;
        Ok(())
    });
}
