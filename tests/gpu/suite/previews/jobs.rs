//! `Gpu::job`.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use kelson_gfx::Gpu;
use kelson_gfx::runtime::{ErrorKind, Handle};
use kelson_rhi::{Buffer, BufferDesc, Error, Queue, Readback, vk};
use kelson_tests::strict::{Fault, Queues, When};
use kelson_tests::{Config, Outcome, Rig, on_each_topology, on_one_topology, usual_topology};

use super::{occupy, open, until};

fn buffer(gpu: &Gpu) -> Outcome<Buffer> {
    let desc = BufferDesc::new(16, vk::BufferUsageFlags::STORAGE_BUFFER);
    Ok(gpu.device().create_buffer("words", &desc)?)
}

fn fill(gpu: &Gpu, queue: Queue, buffer: &Buffer, value: u32) -> Handle<Readback> {
    let buffer = buffer.clone();
    gpu.job(queue, move |cmd| {
        cmd.fill_buffer(&buffer, value)?;
        cmd.read_buffer(&buffer)
    })
}

fn contents(gpu: &Gpu, buffer: &Buffer) -> Outcome<Vec<u32>> {
    let buffer = buffer.clone();
    Ok(gpu.job(Queue::Download, move |cmd| cmd.read_buffer(&buffer)).wait()?.wait()?)
}

fn until_submitted(rig: &Rig) {
    until("the job was submitted", || (rig.layer().held_batches() > 0).then_some(()));
}

#[test]
fn a_job_resolves_only_after_its_fence_and_holds_no_worker() {
    on_each_topology(|rig| {
        let gpu = open(rig)?;
        let buffer = buffer(&gpu)?;
        for (value, queue) in (1..).zip([Queue::Graphics, Queue::Compute, Queue::Upload]) {
            let gate = rig.layer().close_gate(Queues::All);
            let job = fill(&gpu, queue, &buffer, value);
            until_submitted(rig);
            drop(occupy(&gpu));
            let early = job.wait_timeout(Duration::from_millis(20));
            assert_eq!(early.err().map(|error| error.kind()), Some(ErrorKind::TimedOut));
            drop(gate);
            assert_eq!(job.wait()?.try_get::<u32>()?, Some(vec![value; 4]));
        }
        Ok(())
    });
}

#[test]
fn a_job_that_fails_or_panics_submits_nothing() {
    on_one_topology(|rig| {
        let gpu = open(rig)?;
        let buffer = buffer(&gpu)?;
        fill(&gpu, Queue::Compute, &buffer, 1).wait()?;
        rig.layer().take_submits();

        let (first, second) = (buffer.clone(), buffer.clone());
        let failed = gpu.job(Queue::Compute, move |cmd| {
            cmd.fill_buffer(&first, 2)?;
            cmd.fill_buffer(first.slice(0..64), 2)
        });
        let panicked = gpu.job::<()>(Queue::Compute, move |cmd| {
            cmd.fill_buffer(&second, 3)?;
            panic!("on purpose")
        });
        let error = failed.wait().unwrap_err();
        assert!(error.downcast_ref::<Error>().is_some() && error.to_string().contains("words"));
        assert_eq!(panicked.wait().unwrap_err().kind(), ErrorKind::Panicked);
        assert_eq!(rig.layer().take_submits().len(), 0);
        assert_eq!(contents(&gpu, &buffer)?, [1; 4]);
        Ok(())
    });
}

#[test]
fn dropping_the_handle_cancels_a_job_that_has_not_started() {
    on_one_topology(|rig| {
        let gpu = open(rig)?;
        let ran = Arc::new(AtomicBool::new(false));
        let busy = occupy(&gpu);
        let flag = ran.clone();
        drop(gpu.job(Queue::Compute, move |_| {
            flag.store(true, SeqCst);
            Ok(())
        }));
        drop(busy);
        until("the job was dropped", || (Arc::strong_count(&ran) == 1).then_some(()));
        assert!(!ran.load(SeqCst));
        Ok(())
    });
}

#[test]
fn a_submitted_job_runs_to_its_end_without_its_handle() {
    on_one_topology(|rig| {
        let gpu = open(rig)?;
        let buffer = buffer(&gpu)?;
        let gate = rig.layer().close_gate(Queues::All);
        let job = fill(&gpu, Queue::Compute, &buffer, 9);
        until_submitted(rig);
        drop((job, gate));
        assert_eq!(contents(&gpu, &buffer)?, [9; 4]);
        Ok(())
    });
}

#[test]
fn a_refused_submit_fails_only_its_own_job() {
    Rig::for_faults(Config::new(usual_topology())).run(|rig| {
        let gpu = open(rig)?;
        let buffer = buffer(&gpu)?;
        rig.layer().inject(Fault::Submit, When::Nth(1));
        let error = fill(&gpu, Queue::Compute, &buffer, 1).wait().unwrap_err();
        assert!(matches!(error.downcast_ref(), Some(Error::OutOfMemory(_))), "{error}");
        assert_eq!(fill(&gpu, Queue::Compute, &buffer, 2).wait()?.wait::<u32>()?, [2; 4]);
        Ok(())
    });
}

#[test]
fn a_lost_device_fails_jobs_in_flight_and_later_ones() {
    Rig::for_faults(Config::new(usual_topology())).run(|rig| {
        let gpu = open(rig)?;
        let buffer = buffer(&gpu)?;
        let _gate = rig.layer().close_gate(Queues::All);
        let in_flight = fill(&gpu, Queue::Compute, &buffer, 1);
        until_submitted(rig);
        rig.layer().lose_device();
        let first = in_flight.wait().unwrap_err();
        for error in [first, fill(&gpu, Queue::Graphics, &buffer, 2).wait().unwrap_err()] {
            assert!(matches!(error.downcast_ref(), Some(Error::DeviceLost(_))), "{error}");
        }
        Ok(())
    });
}

/// The rig fails on anything that is freed while in use, and on a device that stays alive.
#[test]
fn the_gpu_a_job_and_its_buffer_can_be_dropped_in_any_order() {
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        on_one_topology(|rig| {
            let gpu = open(rig)?;
            let buffer = buffer(&gpu)?;
            let gate = rig.layer().close_gate(Queues::All);
            let submitted = fill(&gpu, Queue::Compute, &buffer, 1);
            until_submitted(rig);
            let jobs = (submitted, fill(&gpu, Queue::Graphics, &buffer, 2));
            let mut all: [Option<Box<dyn Any>>; 3] =
                [Some(Box::new(gpu)), Some(Box::new(jobs)), Some(Box::new(buffer))];
            std::thread::scope(|scope| {
                // Dropping the device waits for its work, so another thread lets that go.
                scope.spawn(move || {
                    std::thread::sleep(Duration::from_millis(20));
                    drop(gate);
                });
                order.into_iter().for_each(|index| all[index] = None);
            });
            Ok(())
        });
    }
}
