//! Which cores Kelson's threads may use, while frames run and afterwards.

use std::time::{Duration, Instant};
use std::{fs, sync::Arc, thread};

use kelson_gfx::{Gpu, rhi::Frames};
use kelson_tests::{Outcome, in_own_process, on_one_topology, skip};
use parking_lot::Mutex;

/// The cores that the first thread of this name may use, as a mask.
fn cores_of(name: &str) -> Outcome<Vec<bool>> {
    let name = format!("Name:\t{name}\n");
    let threads = fs::read_dir("/proc/self/task")?.flatten();
    let status = threads
        .filter_map(|thread| fs::read_to_string(thread.path().join("status")).ok())
        .find(|status| status.starts_with(&name))
        .ok_or("there is no such thread")?;
    let mask = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed:"));
    let digits = mask.ok_or("it has no mask")?.chars().filter_map(|digit| digit.to_digit(16));
    Ok(digits.flat_map(|digit| [8, 4, 2, 1].map(|bit| digit & bit != 0)).collect())
}

fn count(cores: &[bool]) -> usize {
    cores.iter().filter(|is_allowed| **is_allowed).count()
}

#[test]
fn frames_get_cores_of_their_own_for_as_long_as_they_run() -> Outcome {
    let cores = thread::available_parallelism()?.get();
    if cores <= 2 {
        skip("no core is left free among two");
        return Ok(());
    }
    in_own_process(|| {
        on_one_topology(|rig| {
            let gpu = Gpu::builder().device(rig.builder()).build()?;
            assert_eq!(gpu.scheduler().workers(), cores);
            let worker = gpu.scheduler().spawn(|| thread::current().name().map(str::to_owned));
            let worker = (*worker.wait()?).clone().ok_or("a worker has no name")?;
            let all = cores_of(&worker)?;
            let free = if cores < 10 { 1 } else { 2 };
            let deadline = Instant::now() + Duration::from_secs(60);

            let mut frames = Frames::new(gpu.device(), 2);
            loop {
                frames.begin()?.end()?;
                let workers = cores_of(&worker)?;
                let device = cores_of("kelson-memory")?;
                let are_apart = workers.iter().zip(&device).all(|(one, other)| !(one & other));
                if count(&workers) == count(&all) - free && are_apart == (free == 2) {
                    break;
                }
                assert!(Instant::now() < deadline, "{workers:?} beside {device:?}");
            }
            while cores_of(&worker)? != all || cores_of("kelson-memory")? != all {
                assert!(Instant::now() < deadline, "the cores are not given back");
                thread::sleep(Duration::from_millis(50));
            }
            Ok(())
        });
        Ok(())
    })
}

#[test]
fn each_thread_of_a_device_calls_every_hook() {
    on_one_topology(|rig| {
        let names = Arc::new(Mutex::new(Vec::new()));
        let hook = || {
            let names = names.clone();
            move || names.lock().extend(thread::current().name().map(str::to_owned))
        };
        // Dropping it joins the threads.
        drop(rig.builder().on_thread_start(hook()).on_thread_start(hook()).build()?);
        let calls = |name| names.lock().iter().filter(|known| *known == name).count();
        assert_eq!(["kelson-graphics", "kelson-memory"].map(calls), [2, 2]);
        Ok(())
    });
}
