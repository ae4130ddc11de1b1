//! Fences, frames, and dropping things in any order.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
        mpsc::{self, Sender},
    },
    task::{Context, Poll, Wake, Waker},
    thread,
    time::Duration,
};

use kelson_rhi::{
    Access, Frames, ImageDesc,
    Queue::{Compute, Graphics, Upload},
    vk::ObjectType,
};
use kelson_tests::{
    Config, Rig, on_one_topology,
    strict::{Hold, Queues},
    usual_topology,
};

use super::kit::*;

const MOMENT: Duration = Duration::from_millis(30);
const AGE: Duration = Duration::from_secs(60);

/// Whatever is left when the device goes is a finding of the strict layer.
#[test]
fn every_drop_order_frees_resources_then_memory_then_the_device() {
    let hold = Hold::UntilOvertaken(Duration::from_millis(5));
    Rig::new(Config::new(usual_topology()).hold(Queues::All, hold)).run(|rig| {
        for mut order in 0..24 {
            let device = rig.device()?;
            let (teardown, buffer) = (device.teardown(), device.buffer("buffer", 1)?);
            let mut images = Vec::new();
            for texel in 0..50 {
                let image =
                    images.push_mut(device.create_image("image", &ImageDesc::d2(RGBA, [1, 1]))?);
                device.run(Upload, |cmd| {
                    cmd.write_image(&*image, &[texel])?;
                    cmd.hand_over(&*image, Graphics, Access::SAMPLED)
                })?;
            }
            let read = device.run(Compute, |cmd| cmd.read_image(&images[0]))?;
            let mut open = device.encoder(Graphics)?;
            open.fill_buffer(&buffer, 0)?;
            let mut things: Vec<Box<dyn Send>> =
                vec![Box::new(device), Box::new(images), Box::new((buffer, read)), Box::new(open)];
            while let len @ 1.. = things.len() {
                assert!(!teardown.wait(Duration::ZERO));
                let thing = things.remove(order % len);
                order /= len;
                if (order + len) % 2 == 0 {
                    thread::spawn(move || drop(thing)).join().unwrap();
                }
            }
            assert!(teardown.wait(AGE));
            let frees = Vec::from_iter(rig.layer().take_frees().into_iter().map(|free| free.kind));
            let last = |kind| frees.iter().rposition(|freed| *freed == kind).unwrap();
            let memory = last(ObjectType::DEVICE_MEMORY);
            assert!(last(ObjectType::IMAGE).max(last(ObjectType::BUFFER)) < memory);
        }
        Ok(())
    });
}

#[test]
fn the_completion_thread_can_hold_the_last_clone_of_the_device() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let (teardown, gate) = (device.teardown(), rig.layer().close_gate(Queues::All));
        let mut cmd = device.encoder(Upload)?;
        cmd.keep(device.clone());
        cmd.submit()?;
        device.encoder(Graphics)?.submit()?.on_done(move |_| device.drain().unwrap());
        assert!(!teardown.wait(MOMENT));
        drop(gate);
        assert!(teardown.wait(AGE));
        Ok(())
    });
}

struct Signal(Sender<()>);

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.0.send(()).unwrap();
    }
}

#[test]
fn a_fence_can_be_polled_awaited_and_given_callbacks() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let (gate, kept) = (rig.layer().close_gate(Queues::All), Arc::new(()));
        let mut cmd = device.encoder(Upload)?;
        cmd.keep(kept.clone());
        let fence = cmd.submit()?;
        let ((wake, woken), (call, called)) = (mpsc::channel(), mpsc::channel());
        let (waker, mut future) =
            (Waker::from(Arc::new(Signal(wake))), fence.clone().into_future());
        let mut poll = || future.as_mut().poll(&mut Context::from_waker(&waker));
        fence.on_done(|_| panic!("this panic is planted, and must not stop the thread"));
        fence.on_done(move |result| call.send((result, Arc::strong_count(&kept))).unwrap());

        assert!(poll().is_pending() && !fence.is_done()? && !fence.wait_timeout(MOMENT)?);
        assert!(called.try_recv().is_err());
        drop(gate);
        woken.recv_timeout(AGE)?;
        assert!(matches!(poll(), Poll::Ready(Ok(()))) && fence.is_done()?);
        assert!(matches!(called.recv_timeout(AGE)?, (Ok(()), 1)));
        Ok(())
    });
}

#[test]
fn frames_run_their_hooks_and_wait_only_at_their_limit() {
    on_one_topology(|rig| {
        let (device, begun) = (rig.device()?, Arc::new(AtomicU32::new(0)));
        let (mut frames, counter) = (Frames::new(&device, 2), begun.clone());
        let hook = device.on_frame(move || _ = counter.fetch_add(1, Ordering::Relaxed));
        let gate = rig.layer().close_gate(Queues::All);
        let oldest = frames.begin()?.end()?;
        frames.begin()?.end()?;
        thread::scope(|scope| {
            let third = scope.spawn(|| frames.begin().and_then(|_| oldest.is_done()));
            thread::sleep(MOMENT);
            assert!(!third.is_finished());
            drop(gate);
            assert!(third.join().unwrap().unwrap());
        });
        device.host_frame().retire();
        drop(hook);
        frames.begin()?.end()?;
        assert_eq!((begun.load(Ordering::Relaxed), rig.layer().wait_idle_calls()), (4, 0));
        Ok(())
    });
}

#[test]
fn threads_that_come_and_go_reuse_command_pools() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let (buffer, before) =
            (device.buffer("buffer", 1)?, rig.layer().calls("vkCreateCommandPool"));
        for word in 0..50 {
            let (owner, target) = (device.clone(), buffer.clone());
            let fill = move || owner.run(Upload, |cmd| cmd.fill_buffer(&target, word));
            thread::spawn(fill).join().unwrap()?;
            device.drain()?;
        }
        // Threads of other tests may take the ended thread's place now and then.
        assert!(rig.layer().calls("vkCreateCommandPool") - before < 25);
        assert_eq!(device.words(Upload, &buffer)?, [49]);
        Ok(())
    });
}
