//! The times of submissions on the host's clock.

use std::{
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use kelson_rhi::{Queue, ash::ext};
use kelson_tests::{
    Rig,
    strict::{Config, Queues},
    usual_topology,
};

use super::kit::*;

#[test]
fn work_lies_between_its_release_to_the_driver_and_its_end_with_or_without_calibration() {
    let usual = Config::new(usual_topology());
    for config in [usual.clone(), usual.without_extension(ext::calibrated_timestamps::NAME)] {
        Rig::new(config).run(|rig| {
            let device = rig.device()?;
            let buffer = device.buffer("buffer", 1 << 18)?;
            let (sender, reports) = mpsc::channel();
            let hook = device.on_timed(move |timed| _ = sender.send(timed.clone()));
            for queue in Queue::ALL.repeat(2) {
                // The work is held for a while, which only a calibration can know at first.
                let gate = rig.layer().close_gate(Queues::All);
                device.run(queue, |cmd| {
                    cmd.scope("outer", |cmd| cmd.scope("fill", |cmd| cmd.fill_buffer(&buffer, 0)))
                })?;
                thread::sleep(Duration::from_millis(5));
                let released = Instant::now();
                drop(gate);
                device.drain()?;
                let ended = Instant::now();
                if device.queue_info(queue).timestamp_bits == 0 {
                    assert!(reports.try_recv().is_err());
                    continue;
                }

                let timed = reports.try_recv()?;
                assert_eq!(timed.calibrated, device.features().calibrated_timestamps);
                assert_eq!((timed.queue, timed.thread.id()), (queue, thread::current().id()));
                assert!(
                    timed.submit.start <= timed.run.start && timed.run.end <= ended,
                    "{timed:?}"
                );
                assert!(released <= timed.run.start + timed.uncertainty, "{timed:?}");
                let [(outer, around), (fill, within)] = &timed.scopes[..] else { panic!() };
                assert_eq!([outer, fill], ["outer", "fill"]);
                let [run, around, within] = [&timed.run, around, within];
                assert!(
                    [run.start, around.start, within.start, within.end, around.end, run.end]
                        .is_sorted()
                );
            }
            assert!(device.take_timings().is_empty(), "those are for `set_timing` alone");

            drop(hook);
            let queries = rig.layer().calls("vkCmdCopyQueryPoolResults");
            device.run(Queue::Graphics, |cmd| cmd.scope("unheard", |_| Ok(())))?;
            assert_eq!(rig.layer().calls("vkCmdCopyQueryPoolResults"), queries);
            Ok(())
        });
    }
}
