//! Failed allocations and submits, and a lost device.

use std::{sync::mpsc, thread, time::Duration};

use kelson_rhi::{
    Access, BufferDesc, Device, Error, Frames, ImageDesc,
    Queue::{self, Compute, Graphics, Upload},
    Result, vk,
};
use kelson_tests::{
    Config, Rig, on_one_topology,
    strict::{Fault, Layer, Queues, When},
    usual_topology,
};

use super::kit::*;

/// Makes and uses one of nearly everything.
fn round_trip(device: &Device) -> Result<()> {
    device.set_timing(true);
    let image = device.create_image("image", &ImageDesc::d2(RGBA, [2, 2]))?;
    device.run(Upload, |cmd| cmd.write_image(&image, &words(1, 4)))?;
    assert_eq!(device.sampled(&image)?, words(1, 4));
    Ok(())
}

#[track_caller]
fn assert_out_of_memory<T>(result: Result<T>) {
    let result = result.map(drop);
    assert!(matches!(result, Err(Error::OutOfMemory(_))), "{result:?}");
}

#[test]
fn the_device_works_after_memory_ran_out() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        rig.layer().inject(Fault::Allocation, When::Every(1));
        assert_out_of_memory(device.buffer("buffer", 1));
        assert_out_of_memory(device.create_image("image", &ImageDesc::d2(RGBA, [1, 1])));
        assert_out_of_memory(device.staging(1));
        let report = device.memory()?;
        assert_eq!((report.staging_used, report.staging_reserved), (0, 0));
        rig.layer().clear_faults();
        Ok(round_trip(&device)?)
    });
}

#[test]
fn sizes_that_no_heap_can_hold_are_errors() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let side = device.limits().max_image_dimension2_d;
        let layers = device.limits().max_image_array_layers;
        let desc = ImageDesc::d2(vk::Format::R32G32B32A32_SFLOAT, [side; 2]).layers(layers);
        let results = [
            device.create_image("huge", &desc).map(drop),
            device.create_buffer("huge", &BufferDesc::new(1 << 45, <_>::default())).map(drop),
            device.staging(usize::MAX).map(drop),
        ];
        for result in results {
            assert!(
                matches!(result, Err(Error::OutOfMemory(_) | Error::Unsupported(_))),
                "{result:?}"
            );
        }
        Ok(round_trip(&device)?)
    });
}

#[test]
fn any_one_failed_creation_is_an_error_that_leaks_nothing() {
    on_one_topology(|rig| {
        let layer = rig.layer();
        for nth in 1.. {
            layer.inject(Fault::Creation, When::Nth(nth));
            let device = rig.device();
            let result = device.as_ref().map_err(Error::clone).and_then(round_trip);
            layer.clear_faults();
            if layer.faults_fired() < nth {
                assert!(nth > 15);
                return Ok(result?);
            }
            assert_out_of_memory(result);
            device.map_or(Ok(()), |device| round_trip(&device))?;
        }
        unreachable!()
    });
}

#[test]
fn a_failed_submit_leaves_the_tracked_state_true() {
    // Taking the image back to upload needs an acquire and a release on graphics first.
    for (nth, queue) in [(1, Graphics), (1, Upload), (2, Upload), (1, Compute), (2, Compute)] {
        Rig::for_faults(Config::new(usual_topology()).require_semaphores(true)).run(|rig| {
            let device = rig.device()?;
            let image = device.create_image("image", &ImageDesc::d2(RGBA, [2, 2]).mips(2))?;
            device.run(Upload, |cmd| {
                cmd.write_image(&image, &words(1, 5))?;
                cmd.hand_over(&image, Graphics, Access::SAMPLED)
            })?;
            let before = image.states();
            rig.layer().inject(Fault::Submit, When::Nth(nth));
            assert_out_of_memory(device.run(queue, |cmd| {
                cmd.write_image(image.mip(1), &[0])?;
                cmd.read_image(&image)
            }));
            assert_eq!(image.states() == before, nth == 1);
            assert_eq!(device.sampled(&image)?, words(1, 4));
            assert_eq!(device.texels(queue, &image)?, words(1, 5));
            Ok(())
        });
    }
}

#[test]
fn a_lost_device_fails_every_fence_and_wakes_every_waiter() {
    Rig::for_faults(Config::new(usual_topology())).run(|rig| {
        let device = rig.device()?;
        let buffer = device.buffer("buffer", 1)?;
        let mut frames = Frames::new(&device, 1);
        let finished = device.encoder(Graphics)?.submit()?;
        finished.wait()?;

        let _gate = rig.layer().close_gate(Queues::All);
        let (sender, outcomes) = mpsc::channel();
        frames.begin()?.end()?;
        thread::scope(|scope| {
            for queue in Queue::ALL {
                let mut cmd = device.encoder(queue).unwrap();
                cmd.fill_buffer(&buffer, 0).unwrap();
                let read = cmd.read_buffer(&buffer).unwrap();
                let fence = cmd.submit().unwrap();
                let [a, b, c] = [(); 3].map(|()| sender.clone());
                fence.on_done(move |result| a.send(result).unwrap());
                scope.spawn(move || b.send(fence.wait()));
                scope.spawn(move || c.send(read.wait::<u32>().map(drop)));
            }
            scope.spawn(|| sender.send(device.drain()));
            scope.spawn(|| sender.send(frames.begin().map(drop)));
            assert!(outcomes.recv_timeout(Duration::from_millis(50)).is_err());
            rig.layer().lose_device();
        });
        drop(sender);
        let lost = outcomes.iter().filter(|outcome| matches!(outcome, Err(Error::DeviceLost(_))));
        assert_eq!(lost.count(), 4 * 3 + 2);
        assert!(device.is_lost() && finished.is_done()?);
        assert!(matches!(device.encoder(Upload)?.submit(), Err(Error::DeviceLost(_))));
        Ok(())
    });
}

#[test]
fn a_submit_that_loses_the_device_fails_earlier_work_too() {
    Rig::for_faults(Config::new(usual_topology())).run(|rig| {
        let device = rig.device()?;
        let _gate = rig.layer().close_gate(Queues::All);
        let earlier = device.encoder(Upload)?.submit()?;
        rig.layer().inject(Fault::DeviceLost, When::Nth(1));
        assert!(matches!(device.encoder(Graphics)?.submit(), Err(Error::DeviceLost(_))));
        assert!(matches!(earlier.wait(), Err(Error::DeviceLost(_))));
        Ok(())
    });
}

/// Vulkan counts such work as pending, and its command pool used to be reset with no wait.
#[test]
fn work_that_loses_the_device_is_waited_for_before_it_is_dropped() {
    struct Witness(Layer, mpsc::Sender<u64>);

    impl Drop for Witness {
        fn drop(&mut self) {
            self.1.send(self.0.wait_idle_calls()).unwrap();
        }
    }

    Rig::for_faults(Config::new(usual_topology())).run(|rig| {
        let mut cmd = rig.device()?.encoder(Graphics)?;
        let (sender, waits) = mpsc::channel();
        cmd.keep(Witness(rig.layer().clone(), sender));
        rig.layer().inject(Fault::DeviceLost, When::Nth(1));
        assert!(matches!(cmd.submit(), Err(Error::DeviceLost(_))));
        assert_eq!(waits.try_recv()?, 1);
        Ok(())
    });
}
