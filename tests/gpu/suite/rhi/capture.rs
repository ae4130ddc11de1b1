//! The links of a capture's barriers, and its graph.

use kelson_rhi::{
    Access, Attachment, Binding, ImageDesc, PassDesc,
    Queue::{Compute, Graphics, Upload},
    SamplerDesc,
    inspect::{Capture, Place, Reason, Step},
    vk::ImageUsageFlags as Usage,
};
use kelson_tests::on_one_topology;

use super::kit::*;

fn command(capture: &Capture, place: Place) -> String {
    match capture.step(place) {
        Some(Step::Command(text)) => {
            format!("{} {text}", capture.submissions[place.submission].queue)
        }
        other => panic!("{other:?} is no command"),
    }
}

/// Each barrier of a resource, between the commands that it links to.
fn explained(capture: &Capture, name: &str) -> Vec<String> {
    let barriers = capture.barriers().filter(|(_, barrier, _)| barrier.name == name);
    let lines = barriers.map(|(place, barrier, links)| {
        assert!(links.waits_for.iter().all(|earlier| *earlier < place));
        assert!(links.needed_by.is_none_or(|later| later > place));
        let before = Vec::from_iter(links.waits_for.iter().map(|it| command(capture, *it)));
        let after = links.needed_by.map(|it| command(capture, it)).unwrap_or_default();
        format!("{} | {:?} | {after}", before.join(" + "), barrier.reason)
    });
    lines.collect()
}

#[test]
fn a_barrier_links_to_the_commands_of_its_own_bytes_in_any_submission() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let [a, b] = [device.buffer("a", 2)?, device.buffer("b", 2)?];
        let mix = device.kernel("mix.comp")?;
        let set = device.create_binding_set(
            &mix,
            0,
            &[Binding::buffer(a.slice(..4)), Binding::buffer(&b)],
        )?;
        device.set_logging(true);
        device.run(Graphics, |cmd| {
            cmd.fill_buffer(a.slice(..4), 1)?;
            cmd.fill_buffer(a.slice(4..), 2)?;
            cmd.compute(&mix).bind(0, &set).constants(&0).dispatch([1; 3])
        })?;
        let mut secondary = device.secondary_encoder(Graphics)?;
        secondary.fill_buffer(a.slice(..4), 3)?;
        device.run(Graphics, |cmd| cmd.execute([secondary.finish()?]))?;

        let dispatch = r#"graphics dispatch [1, 1, 1] of pipeline "mix.comp""#;
        let fill = |word| format!(r#"graphics fill 0..4 of buffer "a" with 0x{word}"#);
        assert_eq!(
            explained(&Capture::new(device.take_log()), "a"),
            [
                format!("{} | ReadAfterWrite | {dispatch}", fill(1)),
                format!("{dispatch} | WriteAfterRead | {}", fill(3)),
            ]
        );
        Ok(())
    });
}

#[test]
fn both_halves_of_a_transfer_link_to_each_other_and_to_the_commands_on_both_queues() {
    for hands_over in [true, false] {
        on_one_topology(|rig| {
            let device = rig.device()?;
            let [mesh, copy] = [device.buffer("mesh", 1)?, device.buffer("copy", 1)?];
            device.set_logging(true);
            device.run(Upload, |cmd| {
                cmd.fill_buffer(&mesh, 1)?;
                if hands_over {
                    cmd.hand_over(&mesh, Compute, Access::TRANSFER_READ)
                } else {
                    Ok(())
                }
            })?;
            device
                .run(Compute, |cmd| cmd.scope("skinning", |cmd| cmd.write_buffer(&copy, &mesh)))?;

            let capture = Capture::new(device.take_log());
            let lines = explained(&capture, "mesh");
            assert_eq!(lines.len(), 2, "{lines:?}");
            for (line, reason) in lines.iter().zip(["Release", "Acquire"]) {
                let start = format!(
                    r#"upload fill 0..4 of buffer "mesh" with 0x1 | {reason} | compute copy "#
                );
                assert!(line.starts_with(&start), "{line}");
            }
            let [release, acquire] = [Reason::Release, Reason::Acquire]
                .map(|reason| capture.barriers().find(|it| it.1.reason == reason).unwrap());
            assert_eq!(release.2.other_half, Some(acquire.0));
            assert_eq!(acquire.2.other_half, Some(release.0));
            let [_, skinning] = &capture.passes[..] else { panic!("{:?}", capture.passes) };
            assert_eq!((&*skinning.name, &*skinning.after), ("skinning", &[0][..]));
            Ok(())
        });
    }
}

#[test]
fn an_aliasing_barrier_links_to_the_last_use_of_the_memory_and_transients_have_lifetimes() {
    for submits_apart in [false, true] {
        on_one_topology(|rig| {
            let device = rig.device()?;
            let desc = ImageDesc::d2(RGBA, [16, 16]).usage(COPIED | Usage::COLOR_ATTACHMENT);
            let mut transients = device.create_transients();
            let frame = transients.frame();
            device.set_logging(true);
            let mut cmd = device.encoder(Graphics)?;
            let lit = frame.image("lit", &desc)?;
            cmd.clear_image(&lit, [0.0; 4])?;
            let blurred = frame.image("blurred", &desc)?;
            cmd.copy_image(&lit, &blurred)?;
            let lit_id = lit.id();
            drop(lit);
            if submits_apart {
                std::mem::replace(&mut cmd, device.encoder(Graphics)?).submit()?;
            }
            let graded = frame.image("graded", &desc)?;
            let target = Attachment::clear(&graded, [0.0; 4]);
            cmd.render(&PassDesc::new("grade").color(target), |_| Ok(()))?;
            cmd.submit()?;

            let capture = Capture::new(device.take_log());
            let aliasing = Vec::from_iter(capture.barriers().filter(|it| !it.2.aliases.is_empty()));
            let [(_, barrier, links)] = aliasing[..] else { panic!("{aliasing:?}") };
            assert_eq!((&*barrier.name, &*links.aliases), ("graded", &[lit_id][..]));
            assert_eq!(links.waits_for, [capture.passes[1].start]);
            assert!(command(&capture, links.needed_by.unwrap()).contains("begin pass \"grade\""));

            let [lit, blurred, graded] = &capture.resources[..] else { panic!() };
            assert_eq!((&*lit.name, &*lit.uses), ("lit", &[(0, true), (1, false)][..]));
            let lifetimes = [lit, blurred, graded].map(|it| it.lifetimes[0].clone());
            assert_eq!(lifetimes.clone().map(|it| it.passes), [0..=1, 1..=1, 2..=2]);
            assert_eq!(lifetimes[0].bytes, lifetimes[2].bytes);
            Ok(())
        });
    }
}

#[test]
fn a_read_through_a_table_counts_as_a_use_of_its_entries() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        if !device.features().storage_tables {
            kelson_tests::skip("this device has no tables");
            return Ok(());
        }
        let table = device.create_texture_table()?;
        let pick = device.kernel("table.comp")?;
        let word = device.buffer("word", 1)?;
        let image = device.create_image("entry", &ImageDesc::d2(RGBA, [1, 1]))?;
        device.set_logging(true);
        device.run(Graphics, |cmd| cmd.write_image(&image, &[RED]))?;
        let slot = table.insert(&image, &device.create_sampler(&SamplerDesc::NEAREST)?)?;
        device.run(Graphics, |cmd| {
            cmd.write_buffer(&word, &[slot.index()])?;
            let bound = cmd.compute(&pick).push(0, &[Binding::buffer(&word)]);
            bound.bind_table(1, &table).dispatch([1; 3])
        })?;
        device.run(Graphics, |cmd| cmd.write_image(&image, &[GREEN]))?;

        let lines = explained(&Capture::new(device.take_log()), "entry");
        let [first, to_read, to_write] = &lines[..] else { panic!("{lines:?}") };
        assert!(first.starts_with(" | LayoutChange | graphics copy"), "{first}");
        assert!(to_read.starts_with("graphics copy") && to_read.contains("| graphics dispatch"));
        assert!(to_write.starts_with("graphics dispatch") && to_write.contains("| graphics copy"));
        Ok(())
    });
}
