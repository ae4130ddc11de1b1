//! Failed allocations and submits, and lost devices.

use std::thread;

use ash::vk::{self, Result as Code};
use kelson_strict_layer::{FAULT_LAYERS, Fault, Layer, Queues, When};

use crate::rig::*;

#[test]
fn the_chosen_allocations_fail() {
    let rig = Rig::new(three_families());
    let attempt = |_| unsafe {
        match rig.allocate_memory(&vk::MemoryAllocateInfo::default().allocation_size(256), None) {
            Ok(memory) => rig.free_memory(memory, None),
            Err(Code::ERROR_OUT_OF_DEVICE_MEMORY) => return 'x',
            Err(other) => panic!("{other}"),
        }
        '.'
    };
    for (when, pattern) in
        [(When::Nth(2), ".x...."), (When::Every(3), "..x..x"), (When::From(5), "....xx")]
    {
        rig.layer.inject(Fault::Allocation, when);
        assert_eq!((0..6).map(attempt).collect::<String>(), pattern);
        rig.layer.clear_faults();
        assert_eq!((0..6).map(attempt).collect::<String>(), "......");
    }
    assert_eq!(rig.layer.faults_fired(), 5);
    rig.finish();
}

#[test]
fn the_chosen_creation_fails() {
    let rig = Rig::new(three_families());
    rig.layer.inject(Fault::Creation, When::Nth(2));
    rig.fence();
    assert_eq!(
        unsafe { rig.create_sampler(&Default::default(), None) },
        Err(Code::ERROR_OUT_OF_HOST_MEMORY)
    );
    rig.binary();
    assert_eq!(rig.layer.live_objects().len(), 2);
    rig.finish();
}

#[test]
fn a_failed_submit_has_no_effect_and_can_be_repeated() {
    let rig = Rig::open(Layer::new(three_families()).unwrap(), &FAULT_LAYERS, false);
    let buffer = rig.buffer();
    let sink = rig.buffer();
    let done = (rig.timeline(), 1);
    let cmd = rig.record(rig.graphics(), |cmd| rig.fill(cmd, buffer, 2));
    rig.layer.inject(Fault::Submit, When::Nth(2));
    rig.run(rig.compute(), |cmd| rig.fill(cmd, buffer, 1));
    assert_eq!(
        rig.try_submit(rig.graphics(), &[], cmd, done),
        Err(Code::ERROR_OUT_OF_DEVICE_MEMORY)
    );

    rig.run(rig.compute(), |cmd| rig.copy(cmd, buffer, sink));
    assert_eq!((sink.get(0), rig.wait(done, 0)), (1, Err(Code::TIMEOUT)));
    assert_eq!(rig.layer.take_submits().len(), 2);
    rig.try_submit(rig.graphics(), &[], cmd, done).unwrap();
    rig.wait(done, 60 * SECOND).unwrap();
    assert_eq!(buffer.get(0), 2);
    rig.finish();
}

#[test]
fn a_lost_device_wakes_waiters_and_fails_everything_after() {
    let by_fault = |rig: &Rig| {
        rig.layer.inject(Fault::DeviceLost, When::Nth(1));
        let result = unsafe { rig.queue_submit(rig.graphics().raw, &[], vk::Fence::null()) };
        assert_eq!(result, Err(Code::ERROR_DEVICE_LOST));
    };
    for lose in [by_fault, |rig: &Rig| rig.layer.lose_device()] {
        let rig = Rig::open(Layer::new(three_families()).unwrap(), &FAULT_LAYERS, false);
        let (queue, buffer, fence) = (rig.transfer(), rig.buffer(), rig.fence());
        let gate = rig.layer.close_gate(Queues::Family(queue.family));
        let pending = rig.submit(queue, &[], |cmd| rig.fill(cmd, buffer, 1));
        let (device, lost): (&ash::Device, _) = (&rig, Some(Code::ERROR_DEVICE_LOST));
        thread::scope(|scope| {
            let waiters = [
                scope.spawn(|| wait(device, pending, u64::MAX)),
                scope.spawn(|| unsafe { device.wait_for_fences(&[fence], true, u64::MAX) }),
                scope.spawn(|| unsafe { device.queue_wait_idle(queue.raw) }),
            ];
            assert_eq!(rig.wait(pending, SECOND / 50), Err(Code::TIMEOUT));
            lose(&rig);
            assert_eq!(waiters.map(|waiter| waiter.join().unwrap().err()), [lost; 3]);
        });
        drop(gate);
        unsafe {
            assert_eq!(rig.get_semaphore_counter_value(pending.0).err(), lost);
            assert_eq!(rig.get_fence_status(fence).err(), lost);
            assert_eq!(rig.queue_submit2(queue.raw, &[], fence).err(), lost);
            assert_eq!(rig.device_wait_idle().err(), lost);
        }
        assert_eq!(buffer.get(0), 0);
        rig.finish();
    }
}
