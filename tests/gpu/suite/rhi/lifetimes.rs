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
    Access, BufferDesc, Device, Encoder, Frames, ImageDesc,
    Queue::{Compute, Graphics, Upload},
    Teardown, ash,
    vk::{self, ObjectType},
};
use kelson_tests::{
    Config, Outcome, Rig, on_one_topology,
    strict::{Hold, Queues},
    usual_topology,
};

use super::kit::*;

const MOMENT: Duration = Duration::from_millis(30);
const AGE: Duration = Duration::from_secs(60);

/// Otherwise its command buffers are recycled while that call still reads them.
#[test]
fn deferred_work_is_not_finished_before_the_call_that_sends_it_has_returned() {
    Rig::new(Config::new(usual_topology())).run(|rig| {
        let device = rig.device()?;
        let image = device.create_image("texture", &ImageDesc::d2(RGBA, [4, 4]))?;
        let mut upload = device.encoder(Graphics)?;
        upload.write_image(&image, &words(1, 16))?;
        upload.hand_over(&image, Graphics, Access::SAMPLED)?;
        let upload = upload.finish()?;

        let was_done = thread::scope(|scope| -> Outcome<bool> {
            let gate = rig.layer().block_submit_returns();
            let fence = while_borrowed(scope, &device, || device.submit(Graphics, [upload]))?;
            gate.wait_for_call();
            let was_done = fence.wait_timeout(10 * MOMENT)?;
            // If it has retired by then, the next encoder resets its command pool.
            thread::sleep(MOMENT);
            drop(device.encoder(Graphics)?.finish()?);
            Ok(was_done)
        })?;
        assert_eq!(device.sampled(&image)?, words(1, 16));
        assert!(!was_done);
        Ok(())
    });
}

/// Runs `work` while a new thread has the graphics queue, which sends the backlog afterwards.
fn while_borrowed<'scope, T>(
    scope: &'scope thread::Scope<'scope, '_>,
    device: &'scope Device,
    work: impl FnOnce() -> T,
) -> T {
    let (resume, paused) = mpsc::sync_channel(0);
    scope.spawn(move || device.with_queue(Graphics, |_| paused.iter().for_each(drop)));
    resume.send(()).expect("the borrower listens until this sender is dropped");
    work()
}

/// Whatever is left when the device goes is a finding of the strict layer.
#[test]
fn every_drop_order_frees_resources_then_memory_then_the_device() {
    let hold = Hold::UntilOvertaken(Duration::from_millis(5));
    Rig::new(Config::new(usual_topology()).hold(Queues::All, hold)).run(|rig| {
        for mut order in 0..24 {
            let device = rig.device()?;
            let teardown = device.teardown();
            let buffer = device.buffer("buffer", 1)?;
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
        let teardown = device.teardown();
        let gate = rig.layer().close_gate(Queues::All);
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

#[test]
fn draining_waits_for_a_callback_that_is_already_running() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let gate = rig.layer().close_gate(Queues::All);
        let (report, reports) = mpsc::channel();
        device.encoder(Upload)?.submit()?.on_done(move |_| {
            report.send("began").unwrap();
            thread::sleep(Duration::from_millis(100));
            report.send("ended").unwrap();
        });
        drop(gate);
        assert_eq!(reports.recv()?, "began");
        device.drain()?;
        assert_eq!(reports.try_recv(), Ok("ended"));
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
        let gate = rig.layer().close_gate(Queues::All);
        let kept = Arc::new(());
        let mut cmd = device.encoder(Upload)?;
        cmd.keep(kept.clone());
        let fence = cmd.submit()?;
        let ((wake, woken), (call, called)) = (mpsc::channel(), mpsc::channel());
        let waker = Waker::from(Arc::new(Signal(wake)));
        let mut future = fence.clone().into_future();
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
        let device = rig.device()?;
        let begun = Arc::new(AtomicU32::new(0));
        let mut frames = Frames::new(&device, 2);
        let counter = begun.clone();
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
        let buffer = device.buffer("buffer", 1)?;
        let before = rig.layer().calls("vkCreateCommandPool");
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

/// If all pools were used in rotation, each of them would grow to the largest recording.
#[test]
fn a_steady_load_keeps_to_one_command_pool_after_a_burst() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let command_buffer = |cmd: &mut Encoder| {
            // SAFETY: it records nothing.
            unsafe { cmd.raw(&[], |_, commands| commands) }
        };
        let first = device.run(Graphics, command_buffer)?;
        device.drain()?;
        let burst = (0..8).map(|_| device.encoder(Graphics)).collect::<Result<Vec<_>, _>>()?;
        drop(burst);
        for _ in 0..3 {
            assert_eq!(device.run(Graphics, command_buffer)?, first);
            device.drain()?;
        }
        Ok(())
    });
}

/// Says, when it is dropped, whether the device was still there.
struct Witness(Teardown, Sender<bool>);

impl Drop for Witness {
    fn drop(&mut self) {
        self.1.send(!self.0.wait(Duration::ZERO)).unwrap();
    }
}

/// Both used to let go of the device first, so that what they held was destroyed after it.
#[test]
fn what_an_imported_buffer_or_a_host_frame_holds_goes_before_the_device() {
    /// Destroys a buffer that has no memory, and is never used.
    struct Owner(ash::Device, vk::Buffer, Witness);

    impl Drop for Owner {
        fn drop(&mut self) {
            assert!(!self.2.0.wait(Duration::ZERO), "the device has gone");
            // SAFETY: the device is alive, and nothing uses the buffer.
            unsafe { self.0.destroy_buffer(self.1, None) };
        }
    }

    on_one_topology(|rig| {
        let (sender, alive) = mpsc::channel();
        let device = rig.device()?;
        let usage = vk::BufferUsageFlags::TRANSFER_SRC;
        let info = vk::BufferCreateInfo::default().size(4).usage(usage);
        // SAFETY: the description is valid.
        let raw = unsafe { device.raw().create_buffer(&info, None) }?;
        let owner = Owner(device.raw().clone(), raw, Witness(device.teardown(), sender.clone()));
        let desc = BufferDesc::new(4, usage);
        // SAFETY: it lives until `owner` goes, and is never used.
        let buffer = unsafe { device.import_buffer("buffer", raw, &desc, None, owner) }?;
        drop((device, buffer));

        let mut frame = rig.device()?.host_frame();
        frame.keep(Witness(frame.device().teardown(), sender));
        frame.retire();
        assert_eq!(Vec::from_iter(alive), [true; 2]);
        Ok(())
    });
}

/// The second panic used to end the completion thread, so that nothing retired any more.
#[test]
fn work_retires_after_a_callback_panics_with_a_payload_that_panics() {
    struct Payload;

    impl Drop for Payload {
        fn drop(&mut self) {
            panic!("this panic is planted");
        }
    }

    on_one_topology(|rig| {
        let device = rig.device()?;
        let gate = rig.layer().close_gate(Queues::All);
        let (sender, retired) = mpsc::channel();
        device.submit(Upload, [])?.on_done(|_| std::panic::panic_any(Payload));
        device.submit(Upload, [])?.on_done(move |result| sender.send(result).unwrap());
        drop(gate);
        Ok(retired.recv_timeout(AGE)??)
    });
}

/// Taking `Send` or `Sync` from one of these would break its users.
const _: () = {
    use kelson_rhi::*;
    const fn moves<T: Send>() {}
    const fn shared<T: Send + Sync>() {}
    moves::<(Encoder, Recording, Bundle, HostFrame)>();
    shared::<(Device, DeviceBuilder, Host, Adapter, Teardown, Error, Fence, Frames, Swapchain)>();
    shared::<(Buffer, Image, Sampler, Staging, Staged, Readback, Export, FrameHook)>();
    shared::<(Shader, GraphicsDesc, ComputeDesc, Pipeline, BindingSet, TextureTable, TextureSlot)>(
    );
};
