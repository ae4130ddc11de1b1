//! What the error for a lost device says. Every loss here is one that the strict layer pretends.

use std::sync::mpsc;

use kelson_rhi::{
    Attachment, Binding, Device, Encoder, Error, PassDesc,
    Queue::{self, Compute, Graphics, Upload},
    Result,
    ash::ext,
};
use kelson_tests::{
    Rig, on_each_topology,
    strict::{Config, Fault, Queues, When},
    usual_topology,
};

use super::kit::*;

fn report<T>(result: Result<T>) -> String {
    match result {
        Err(error @ Error::DeviceLost(_)) => error.to_string(),
        other => panic!("the device was not lost: {:?}", other.err()),
    }
}

fn pass(cmd: &mut Encoder, name: &str) -> Result<()> {
    let image = cmd.device().target(name, RGBA, [1, 1])?;
    cmd.render(&PassDesc::new(name).color(Attachment::clear(&image, color(RED))), |_| Ok(()))
}

fn dispatch(cmd: &mut Encoder) -> Result<()> {
    let device = cmd.device().clone();
    let buffers = [device.buffer("source", 1)?, device.buffer("output", 1)?];
    let bindings = buffers.each_ref().map(Binding::buffer);
    cmd.compute(&device.kernel("mix.comp")?).push(0, &bindings).constants(&0).dispatch([1; 3])
}

/// Nine markers: the frame begins; shadows begin and end; culling begins, dispatches and ends;
/// lighting begins and ends; the frame ends. The last two passes are in a secondary recording.
fn frame(cmd: &mut Encoder) -> Result<()> {
    cmd.scope("frame", |cmd| {
        pass(cmd, "shadows")?;
        let mut rest = cmd.device().secondary_encoder(Graphics)?;
        rest.scope("culling", dispatch)?;
        pass(&mut rest, "lighting")?;
        cmd.execute([rest.finish()?])
    })
}

#[test]
fn the_error_names_the_unfinished_passes_of_each_queue_and_has_the_drivers_report() {
    Rig::for_faults(Config::new(usual_topology()).device_fault(true)).run(|rig| {
        let device = rig.builder().pass_markers(false).build()?;
        let mesh = device.buffer("mesh", 1)?;
        device.run(Graphics, |cmd| pass(cmd, "finished"))?;
        device.drain()?;

        let _gate = rig.layer().close_gate(Queues::All);
        device.run(Graphics, frame)?;
        device.run(Upload, |cmd| {
            cmd.scope("a \"mesh\"\n", |cmd| cmd.fill_buffer(&mesh, 0))?;
            cmd.hand_over(&mesh, Graphics, kelson_rhi::Access::TRANSFER_READ)
        })?;
        let mut cmd = device.encoder(Graphics)?;
        cmd.read_buffer(&mesh).map(drop)?;
        pass(&mut cmd, "blocked")?;
        let last = cmd.submit()?;
        for _ in 0..7 {
            device.run(Compute, |_| Ok(()))?;
        }
        rig.layer().lose_device();

        let text = report(last.wait());
        let expected = [
            "the Vulkan device was lost; drop it and build a new one",
            r#"graphics 2: unfinished; passes "frame", "shadows", "culling", "lighting"; dispatches of "mix.comp""#,
            "graphics 3 and later: waiting for upload 1",
            "compute 1: unfinished",
            "compute 2: unfinished",
            "compute 3: unfinished",
            "compute 4: unfinished",
            "compute 5 to 7: unfinished too",
            r#"upload 1: unfinished; passes "a \"mesh\"\n""#,
            "To find the one pass, run with KELSON_PASS_MARKERS=1.",
            "The driver reports: the strict layer lost the device",
            "  READ_INVALID within 0xdeadb000..=0xdeadbfff",
        ];
        assert_eq!(Vec::from_iter(text.lines()), expected);
        assert_eq!(report(device.drain()), text);
        assert_eq!(report(device.encoder(Upload)?.submit()), text);
        Ok(())
    });
}

#[test]
fn an_idle_device_without_reports_says_only_that() {
    let config = Config::new(usual_topology()).without_extension(ext::device_fault::NAME);
    Rig::for_faults(config).run(|rig| {
        let device = rig.device()?;
        rig.layer().lose_device();
        let text = report(device.encoder(Graphics)?.submit());
        assert_eq!(Vec::from_iter(text.lines().skip(1)), ["No submission was unfinished."]);
        Ok(())
    });
}

/// Keeps the graphics queue's completion thread from seeing anything finish, until the result is dropped.
fn stall_completion(rig: &Rig, device: &Device) -> Result<mpsc::Sender<()>> {
    let (hold, held) = mpsc::channel();
    let (arrive, arrived) = mpsc::channel();
    let gate = rig.layer().close_gate(Queues::All);
    device.encoder(Graphics)?.submit()?.on_done(move |_| _ = (arrive.send(()), held.recv()));
    drop(gate);
    arrived.recv().expect("the callback runs");
    Ok(hold)
}

#[test]
fn markers_name_the_pass_that_had_started_and_not_finished() {
    for (markers_passed, expected) in [
        (0, "had not started any pass"),
        (2, r#"had started and not finished "frame" > "shadows""#),
        (
            5,
            r#"had started and not finished "frame" > "culling", at dispatches of "mix.comp"; the last to finish was "shadows""#,
        ),
        (
            7,
            r#"had started and not finished "frame" > "lighting"; the last to finish was "culling""#,
        ),
        (9, r#"in no pass; the last to finish was "frame""#),
    ] {
        Rig::for_faults(Config::new(usual_topology())).run(|rig| {
            let device = rig.builder().pass_markers(true).build()?;
            let _stall = stall_completion(rig, &device)?;
            rig.layer().inject(Fault::Fill, When::From(markers_passed + 1));
            device.run(Graphics, frame)?;
            rig.layer().lose_device();
            let text = report(device.encoder(Graphics)?.submit());
            assert_eq!(text.lines().nth(1), Some(&*format!("graphics 2: {expected}")), "{text}");
            Ok(())
        });
    }
}

#[test]
fn markers_are_valid_on_every_queue_and_change_no_result() {
    on_each_topology(|rig| {
        let device = rig.builder().pass_markers(true).build()?;
        let buffer = device.buffer("buffer", 1)?;
        for (word, queue) in (1..).zip(Queue::ALL) {
            device.run(queue, |cmd| cmd.scope("fill", |cmd| cmd.fill_buffer(&buffer, word)))?;
            device.run(Graphics, |cmd| cmd.scope("frame", |cmd| pass(cmd, "pass")))?;
            assert_eq!(device.words(Graphics, &buffer)?, [word]);
        }
        Ok(())
    });
}
