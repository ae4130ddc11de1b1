//! Loads that block on a named pipe, as they would on a mount that does not answer.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use super::*;

fn pipe(dir: &tempfile::TempDir, number: usize) -> PathBuf {
    let path = dir.path().join(format!("pipe {number}"));
    assert!(Command::new("mkfifo").arg(&path).status().unwrap().success());
    path
}

/// Reads one pixel from its file, with `memory` bytes of the cache's.
fn pixel_loader(memory: u64, started: &Arc<AtomicUsize>) -> Loader {
    let started = started.clone();
    Loader::new(move |load| {
        let started = started.clone();
        Ok(load.with_memory(memory, move |load| {
            started.fetch_add(1, SeqCst);
            let pixel = fs::read(load.path().unwrap())?;
            Ok(load.upload([1, 1], pixel))
        }))
    })
}

#[test]
fn blocked_loaders_hold_up_no_task_job_or_load() {
    // More than there are workers; and each with more than all the decode memory.
    for (count, memory) in [(8, 0), (3, 2 << 30)] {
        on_one_topology(|rig| {
            let cache = cache(rig)?;
            let dir = tempfile::tempdir()?;
            let started = Arc::default();
            let loader = pixel_loader(memory, &started);
            let pipes: Vec<_> = (0..count).map(|number| pipe(&dir, number)).collect();
            let load = |pipe| cache.load_with(&loader, pipe, LoadOptions::texture());
            let blocked: Vec<_> = pipes.iter().map(load).collect();
            eventually(|| started.load(SeqCst) == count);

            let task = cache.gpu().scheduler().spawn(|| ());
            let job = cache.gpu().job(Queue::Compute, |_| Ok(()));
            let picture = cache.thumbnail(put(&dir, "red.png", flat(RED)), 8);
            eventually(|| task.is_ready() && job.is_ready() && picture.is_ready());
            assert!(!blocked.iter().any(Handle::is_finished));

            for (pipe, texture) in pipes.iter().zip(&blocked) {
                fs::write(pipe, GREEN)?;
                assert_eq!(pixels_of(&cache, texture)?, [GREEN]);
            }
            eventually(|| cache.stats().decode_memory == 0);
            Ok(())
        });
    }
}

#[test]
fn a_blocked_loader_does_not_hold_up_the_drop_of_its_gpu() {
    on_one_topology(|rig| {
        let cache = cache(rig)?;
        let dir = tempfile::tempdir()?;
        let started = Arc::default();
        let pipe = pipe(&dir, 0);
        let blocked = cache.load_with(&pixel_loader(4, &started), &pipe, LoadOptions::texture());
        eventually(|| started.load(SeqCst) == 1);
        drop(cache);

        fs::write(pipe, GREEN)?;
        assert!(blocked.wait().is_err());
        Ok(())
    });
}
