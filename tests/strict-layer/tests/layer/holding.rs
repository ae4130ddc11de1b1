//! Holding and gates turn missing waits into wrong bytes.

use std::thread;
use std::time::{Duration, Instant};

use ash::vk;
use kelson_strict_layer::{Config, Hold, QueueId, Queues, Topology};

use crate::rig::*;

/// Long enough that a test which ends has not waited for it.
const FOREVER: Duration = Duration::from_secs(3600);

/// Writes 7 on one transfer queue and copies it on the other, which needs no ownership transfer.
/// `watch` is given each submit's point at once. Returns what the copy saw.
fn hand_across(rig: &Rig, ordered: bool, mut watch: impl FnMut(Point)) -> (Buffer, Point) {
    let (first, data, result) = (rig.transfer(), rig.buffer(), rig.buffer());
    let written = rig.submit(first, &[], |cmd| rig.fill(cmd, data, 7));
    watch(written);
    let waits = &[written][..usize::from(ordered)];
    let copied = rig.submit(rig.queue(first.family, 1), waits, |cmd| rig.copy(cmd, data, result));
    watch(copied);
    (result, copied)
}

#[test]
fn a_missing_semaphore_gives_wrong_bytes() {
    for (ordered, seen) in [(true, 7), (false, 0)] {
        let rig = Rig::new(three_families().hold(Queues::All, Hold::UntilWaited));
        let (result, copied) = hand_across(&rig, ordered, |_| ());
        assert_eq!(rig.layer.held_batches(), 2);
        rig.wait(copied, 60 * SECOND).unwrap();
        assert_eq!((result.get(0), rig.layer.held_batches()), (seen, usize::from(!ordered)));
        rig.finish();
    }
}

#[test]
fn a_queue_that_is_not_held_pulls_what_it_waits_for() {
    let config = Config::new(Topology::Nvidia);
    let rig =
        Rig::new(config.hold(Queues::One(QueueId { family: 2, index: 0 }), Hold::UntilWaited));
    for (ordered, held) in [(true, 0), (false, 1)] {
        hand_across(&rig, ordered, |_| ());
        assert_eq!(rig.layer.held_batches(), held);
    }
    rig.finish();
}

/// On one real queue, which runs batches in the order that it gets them.
fn emulated(hold: Hold) -> Rig {
    Rig::new(Config::new(Topology::Nvidia).hold(Queues::All, hold))
}

#[test]
fn waiting_for_idle_runs_the_newest_work_first() {
    let rig = emulated(Hold::UntilOvertaken(FOREVER));
    for (ordered, seen) in [(true, 7), (false, 0)] {
        let (result, _) = hand_across(&rig, ordered, |_| ());
        unsafe { rig.device_wait_idle() }.unwrap();
        assert_eq!(result.get(0), seen);
    }
    rig.finish();
}

#[test]
fn a_missing_semaphore_gives_wrong_bytes_under_completion_threads() {
    for (ordered, patience, seen) in [(true, Duration::from_millis(20), 7), (false, FOREVER, 0)] {
        let rig = emulated(Hold::UntilOvertaken(patience));
        let device: &ash::Device = &rig;
        let (result, _) = thread::scope(|scope| {
            hand_across(&rig, ordered, |point| {
                // One wait is over for certain before the next submit.
                let _ = wait(device, point, SECOND / 1000);
                scope.spawn(move || while wait(device, point, SECOND / 100).is_err() {});
            })
        });
        assert_eq!(result.get(0), seen);
        rig.finish();
    }
}

#[test]
fn early_reuse_of_staging_memory_gives_wrong_bytes() {
    let patience = Duration::from_millis(30);
    for hold in [Hold::UntilWaited, Hold::UntilOvertaken(patience)] {
        let rig = Rig::new(three_families().hold(Queues::All, hold));
        for (early, seen) in [(false, 1), (true, 2)] {
            let staging = rig.buffer();
            let result = rig.buffer();
            let start = Instant::now();
            staging.set(0, 1);
            let copied = rig.submit(rig.transfer(), &[], |cmd| rig.copy(cmd, staging, result));
            if !early {
                rig.wait(copied, 60 * SECOND).unwrap();
            }
            staging.set(0, 2);
            rig.wait(copied, 60 * SECOND).unwrap();
            assert_eq!(result.get(0), seen);
            assert!(hold == Hold::UntilWaited || start.elapsed() >= patience);
        }
        rig.finish();
    }
}

#[test]
fn polls_pull_held_work() {
    let rig = Rig::new(three_families().hold(Queues::All, Hold::UntilWaited));
    let info =
        vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(1);
    unsafe {
        let pool = rig.own(rig.create_query_pool(&info, None), ash::Device::destroy_query_pool);
        let event =
            rig.own(rig.create_event(&Default::default(), None), ash::Device::destroy_event);
        let point = rig.submit(rig.graphics(), &[], |_| ());
        while rig.get_semaphore_counter_value(point.0).unwrap() == 0 {}
        rig.submit(rig.graphics(), &[], |cmd| {
            rig.cmd_set_event(cmd, event, vk::PipelineStageFlags::ALL_COMMANDS)
        });
        while !rig.get_event_status(event).unwrap() {}
        rig.submit(rig.graphics(), &[], |cmd| {
            rig.cmd_reset_query_pool(cmd, pool, 0, 1);
            rig.cmd_write_timestamp2(cmd, ALL, pool, 0);
        });
        let mut time = [0u64];
        rig.get_query_pool_results(
            pool,
            0,
            &mut time,
            vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT,
        )
        .unwrap();
        assert_ne!(time, [0]);
    }
    rig.finish();
}

#[test]
fn a_gate_stops_its_queue_and_what_waits_for_it_and_nothing_else() {
    let rig = Rig::new(three_families());
    let gate = rig.layer.close_gate(Queues::Handle(rig.transfer().raw));
    let (result, copied) = hand_across(&rig, true, |_| ());
    let fence = rig.fence();
    unsafe { rig.queue_submit2(rig.transfer().raw, &[], fence) }.unwrap();
    let free = rig.submit(rig.graphics(), &[], |_| ());

    let semaphores = [copied.0, free.0];
    let values = [1, 1];
    let either = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&values);
    unsafe {
        assert_eq!(
            rig.wait_semaphores(&either.flags(vk::SemaphoreWaitFlags::ANY), u64::MAX),
            Ok(())
        );
        assert_eq!(rig.wait_semaphores(&either, SECOND / 50), Err(vk::Result::TIMEOUT));
        assert_eq!(rig.get_semaphore_counter_value(copied.0), Ok(0));
        assert_eq!(rig.get_fence_status(fence), Ok(false));
    }
    assert_eq!((result.get(0), rig.layer.held_batches()), (0, 3));

    let device: &ash::Device = &rig;
    thread::scope(|scope| {
        let waiter = scope.spawn(|| wait(device, copied, u64::MAX));
        drop(gate);
        waiter.join().unwrap().unwrap();
    });
    assert_eq!((result.get(0), rig.layer.held_batches()), (7, 0));
    rig.finish();
}

#[test]
fn a_wait_for_the_host_does_not_block_other_queues() {
    let rig = Rig::new(three_families());
    let go = rig.timeline();
    let blocked = rig.submit(rig.transfer(), &[(go, 1)], |_| ());
    rig.run(rig.graphics(), |_| ());
    assert_eq!(rig.wait(blocked, 0), Err(vk::Result::TIMEOUT));
    unsafe { rig.signal_semaphore(&vk::SemaphoreSignalInfo::default().semaphore(go).value(1)) }
        .unwrap();
    rig.wait(blocked, 60 * SECOND).unwrap();
    rig.finish();
}

/// Each thread submits ahead of the signal that it waits for, so any slip in the order would block
/// the real queue, lose a value or be reported.
#[test]
fn threads_pass_a_buffer_round_three_families() {
    const LAPS: u64 = 30;
    let patient = Hold::UntilOvertaken(Duration::from_millis(1));
    for hold in [None, Some(Hold::UntilWaited), Some(patient)] {
        let config = three_families().require_semaphores(true);
        let config = hold.into_iter().fold(config, |config, hold| config.hold(Queues::All, hold));
        let rig = Rig::new(config);
        let queues = [rig.graphics(), rig.compute(), rig.transfer()];
        let (buffer, timeline, device): (_, _, &ash::Device) = (rig.buffer(), rig.timeline(), &rig);
        buffer.set(0, 7);
        let queue = |turn: u64| queues[turn as usize % 3];
        let record = |turn| {
            rig.record(queue(turn), |cmd| {
                if turn > 0 {
                    rig.move_bytes(cmd, buffer, 0..BUFFER_SIZE, [queue(turn - 1), queue(turn)]);
                }
                let step =
                    vk::BufferCopy { src_offset: turn * 4, dst_offset: turn * 4 + 4, size: 4 };
                unsafe { rig.cmd_copy_buffer(cmd, buffer.raw, buffer.raw, &[step]) };
                rig.move_bytes(cmd, buffer, 0..BUFFER_SIZE, [queue(turn), queue(turn + 1)]);
            })
        };
        let turns: Vec<_> = (0..3 * LAPS)
            .map(|turn| (turn, [rig.record(queue(turn), |_| ()), record(turn)]))
            .collect();
        // Validation learns of a release only when its submit returns, which may be after it has
        // run.
        let one_at_a_time = &parking_lot::Mutex::new(());
        thread::scope(|scope| {
            for first in 0..3 {
                let own = turns[first..].iter().step_by(3);
                scope.spawn(move || {
                    for &(turn, pair) in own {
                        // An acquire may be submitted only after its release, so an empty batch
                        // does the early wait.
                        for (value, cmd) in (2 * turn..).zip(pair) {
                            let submitting = one_at_a_time.lock();
                            submit(
                                device,
                                queue(turn),
                                &[(timeline, value)],
                                cmd,
                                (timeline, value + 1),
                            )
                            .unwrap();
                            drop(submitting);
                            wait(device, (timeline, value + 1), 60 * SECOND).unwrap();
                        }
                    }
                });
            }
        });
        assert_eq!((buffer.get(turns.len()), rig.layer.transfers().buffers), (7, 3 * LAPS - 1));
        rig.finish();
    }
}
