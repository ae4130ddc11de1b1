//! Recordings and bundles that are submitted many times. The random programs replay some as well.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use kelson_rhi::{
    Attachment, Binding, BufferDesc, Device, Image, ImageDesc, KeptRecording, PassDesc, Query,
    Queue::{self, Compute, Download, Graphics, Upload},
    Result, SamplerDesc, TableEntry, Targets, TextureTable, vk,
};
use kelson_tests::{Outcome, Rig, on_each_topology, on_one_topology, strict::Queues};

use super::kit::*;

/// Counts how often a closure records.
#[derive(Clone, Default)]
struct Calls(Arc<AtomicUsize>);

impl Calls {
    fn add(&self) {
        self.0.fetch_add(1, Relaxed);
    }

    fn get(&self) -> usize {
        self.0.load(Relaxed)
    }
}

fn filled(device: &Device, queue: Queue, texel: u32) -> Result<Image> {
    let image = device.target("texture", RGBA, [1, 1])?;
    device.run(queue, |cmd| cmd.write_image(&image, &[texel]))?;
    Ok(image)
}

#[test]
fn one_recording_runs_many_times_at_once_on_what_other_queues_wrote_between() {
    on_each_topology(|rig| {
        let device = rig.device()?;
        let [from, to] = [device.buffer("from", 16)?, device.buffer("to", 16)?];
        let mix = device.kernel("mix.comp")?;
        let set = device.create_binding_set(&mix, 0, &[&from, &to].map(Binding::buffer))?;
        let calls = Calls::default();
        let counted = calls.clone();
        let kept = device.keep_recording(Compute, move |cmd| {
            counted.add();
            cmd.compute(&mix).bind(0, &set).constants(&1).dispatch([1; 3])
        })?;
        let gate = rig.layer().close_gate(Queues::All);
        let mut reads = Vec::new();
        for (word, writer) in (1..).zip([Upload, Graphics, Compute, Download, Upload]) {
            device.run(writer, |cmd| cmd.fill_buffer(&from, word))?;
            device.submit(Compute, [kept.replay()?, kept.replay()?])?;
            kept.submit()?;
            reads.push((word, device.run(Download, |cmd| cmd.read_buffer(&to))?));
        }
        drop((gate, kept));
        for (word, read) in reads {
            assert_eq!(read.wait::<u32>()?, [3 * word + 1; 16]);
        }
        assert_eq!(calls.get(), 1);
        Ok(())
    });
}

#[test]
fn a_kept_bundle_draws_into_any_pass_of_its_kind_and_its_conflicts_are_refused() {
    on_each_topology(|rig| {
        let device = rig.device()?;
        let texture = filled(&device, Upload, RED)?;
        let screens = [filled(&device, Graphics, 0)?, filled(&device, Graphics, 0)?];
        let show = device
            .create_graphics_pipeline("show", &cover("sample.frag", Targets::new(&[RGBA]))?)?;
        let sampler = device.create_sampler(&SamplerDesc::NEAREST)?;
        let set = device.create_binding_set(&show, 0, &[Binding::texture(&texture, &sampler)])?;
        let onto = |image| PassDesc::new("show").color(Attachment::overwrite(image));
        let bundle = device.keep_bundle(&onto(&screens[0]), move |pass| {
            pass.pipeline(&show)?;
            pass.bind(0, &set)?;
            pass.draw(0..3, 0..1)
        })?;
        let gate = rig.layer().close_gate(Queues::All);
        let mut reads = Vec::new();
        for (texel, screen) in [RED, GREEN, BLUE].into_iter().zip(screens.iter().cycle()) {
            device.run(Upload, |cmd| cmd.write_image(&texture, &[texel]))?;
            device.run(Graphics, |cmd| cmd.render_bundles(&onto(screen), [bundle.replay()?]))?;
            reads.push((texel, device.run(Download, |cmd| cmd.read_image(screen))?));
        }
        drop(gate);
        for (texel, read) in reads {
            assert_eq!(read.wait::<u32>()?, [texel]);
        }
        let looped =
            device.run(Graphics, |cmd| cmd.render_bundles(&onto(&texture), [bundle.replay()?]));
        refused(looped, "uses the same part");
        let nested = device.keep_recording(Graphics, {
            let screen = screens[0].clone();
            move |cmd| {
                let desc = PassDesc::new("show").color(Attachment::overwrite(&screen));
                cmd.render_bundles(&desc, [bundle.replay()?])
            }
        });
        refused(nested, "since it is to be kept");
        Ok(())
    });
}

fn with_table(rig: &Rig, test: impl FnOnce(&Device, &TextureTable) -> Outcome) -> Outcome {
    let device = rig.device()?;
    match device.create_texture_table() {
        Ok(table) => test(&device, &table),
        Err(_) => {
            kelson_tests::skip("this device has no tables");
            Ok(())
        }
    }
}

/// Clears `first` to blue, and then shows entry 0 of the table on `screen`.
fn show_entry(
    device: &Device,
    table: &TextureTable,
    [first, screen]: [&Image; 2],
    calls: &Calls,
) -> Result<KeptRecording> {
    let show =
        device.create_graphics_pipeline("show", &cover("table.frag", Targets::new(&[RGBA]))?)?;
    let [first, screen] = [first, screen].map(Image::clone);
    let table = table.clone();
    let calls = calls.clone();
    device.keep_recording(Graphics, move |cmd| {
        calls.add();
        cmd.clear_image(&first, color(BLUE))?;
        cmd.render(&PassDesc::new("show").color(Attachment::overwrite(&screen)), |pass| {
            pass.pipeline(&show)?;
            pass.bind_table(0, &table)?;
            pass.constants(&0)?;
            pass.draw(0..3, 0..1)
        })
    })
}

#[test]
fn each_replay_sees_the_entries_of_its_moment_and_replaced_ones_are_freed() {
    on_each_topology(|rig| {
        with_table(rig, |device, table| {
            let sampler = device.create_sampler(&SamplerDesc::NEAREST)?;
            let slot = table.insert(&filled(device, Upload, RED)?, &sampler)?;
            let [other, screen] = [filled(device, Graphics, 0)?, filled(device, Graphics, 0)?];
            let calls = Calls::default();
            let kept = show_entry(device, table, [&other, &screen], &calls)?;
            for round in 0..4 {
                let gate = rig.layer().close_gate(Queues::All);
                let mut reads = Vec::new();
                for texel in [RED, GREEN].map(|texel| texel + (round << 16)) {
                    slot.replace(TableEntry::texture(&filled(device, Upload, texel)?, &sampler))?;
                    kept.submit()?;
                    reads.push((texel, device.run(Graphics, |cmd| cmd.read_image(&screen))?));
                }
                drop(gate);
                for (texel, read) in reads {
                    assert_eq!(read.wait::<u32>()?, [texel]);
                }
                device.drain()?;
            }
            assert_eq!(calls.get(), 2, "one copy for each frame in flight");
            let is_image = |it: &kelson_rhi::inspect::Object| {
                matches!(it, kelson_rhi::inspect::Object::Image(_))
            };
            assert_eq!(device.objects().into_iter().filter(is_image).count(), 3);

            // What it writes becomes the entry that it shows, which takes a barrier between the two.
            slot.replace(TableEntry::texture(&other, &sampler))?;
            kept.submit()?;
            assert_eq!(device.texels(Graphics, &screen)?, [BLUE]);
            Ok(())
        })
    });
}

#[test]
fn what_is_only_read_is_planned_only_when_it_was_disturbed() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let desc = ImageDesc::d2(WORD, [1, 1]);
        let images =
            (0..50).map(|_| device.create_image("source", &desc)).collect::<Result<Vec<_>>>()?;
        device.run(Graphics, |cmd| {
            images.iter().try_for_each(|image| cmd.write_image(image, &[0]))
        })?;
        let out = device.buffer("out", 50)?;
        let kept = device.keep_recording(Graphics, {
            let images = images.clone();
            let out = out.clone();
            move |cmd| {
                (0..).zip(&images).try_for_each(|(at, image)| {
                    cmd.copy_image_to_buffer(image, out.slice(4 * at..4 * at + 4))
                })
            }
        })?;
        let layout_changes = || -> Result<usize> {
            rig.layer().take_submits();
            kept.submit()?;
            let submits = rig.layer().take_submits();
            let barriers = submits.iter().flat_map(|it| it.commands()).flat_map(|it| &it.barriers);
            Ok(barriers.filter(|barrier| barrier.object().is_some()).count())
        };
        assert_eq!([layout_changes()?, layout_changes()?], [50, 0]);
        device.run(Graphics, |cmd| cmd.write_image(&images[7], &[7]))?;
        assert_eq!([layout_changes()?, layout_changes()?], [1, 0]);
        assert_eq!(device.words(Graphics, out.slice(24..32))?, [0, 7]);
        Ok(())
    });
}

#[test]
fn replays_in_flight_have_their_own_queries_and_timings_and_show_in_the_log() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let screen = device.target("screen", RGBA, [2, 2])?;
        let flat =
            device.create_graphics_pipeline("flat", &cover("flat.frag", Targets::new(&[RGBA]))?)?;
        let counts =
            device.create_buffer("counts", &BufferDesc::new(8, vk::BufferUsageFlags::empty()))?;
        let into = counts.clone();
        let kept = device.keep_recording(Graphics, move |cmd| {
            cmd.render(&PassDesc::new("counted").color(Attachment::overwrite(&screen)), |pass| {
                pass.pipeline(&flat)?;
                pass.constants(&color(RED))?;
                pass.query(Query::AnySamples, &into, |pass| pass.draw(0..3, 0..1))
            })
        })?;
        device.set_timing(true);
        device.set_logging(true);
        for _ in 0..2 {
            let gate = rig.layer().close_gate(Queues::All);
            device.run(Graphics, |cmd| cmd.fill_buffer(&counts, 0))?;
            (0..3).try_for_each(|_| kept.submit().map(drop))?;
            drop(gate);
            assert_ne!(device.words(Graphics, &counts)?, [0, 0]);
            device.drain()?;
            assert_eq!(device.take_timings().iter().filter(|it| it.name == "counted").count(), 3);
            assert_eq!(
                device.take_log().iter().filter(|it| it.to_string().contains("begin pass")).count(),
                3
            );
        }
        Ok(())
    });
}
