//! Dropping things, waiting inside tasks, and a device that fails.

use std::any::Any;
use std::thread;

use kelson_gfx::model::ModelCache;
use kelson_gfx::rhi::{self, BufferDesc};
use kelson_gfx::runtime::is_wanted;
use kelson_tests::strict::{Fault, When};
use kelson_tests::{Config, usual_topology};

use super::*;

fn numbered(cache: &TextureCache, n: u8) -> Handle<Texture> {
    let options = LoadOptions::texture();
    cache
        .load(in_memory(flat([n, 0, 0, 255])), if n % 2 == 1 { options.batched() } else { options })
}

#[test]
fn everything_can_be_dropped_in_any_order_with_loads_pending() {
    for order in 0..24 {
        on_one_topology(|rig| {
            let gpu = open(rig, 2)?;
            let cache = TextureCache::builder(&gpu)
                .watch(order % 2 == 0)
                .staging_memory(16 << 10)
                .build()?;
            let desc = BufferDesc::new(64, vk::BufferUsageFlags::STORAGE_BUFFER);
            let buffer = gpu.device().create_buffer("bystander", &desc)?;
            let ready = numbered(&cache, 255);
            ready.wait()?;
            let handles: Vec<_> = (0..50).map(|n| numbered(&cache, n)).chain([ready]).collect();
            let mut things: Vec<Box<dyn Any + Send>> =
                vec![Box::new(gpu), Box::new(cache), Box::new(handles), Box::new(buffer)];
            for (step, index) in [order / 6, order / 2 % 3, order % 2, 0].into_iter().enumerate() {
                let thing = things.remove(index);
                if (step + order / 4) % 2 == 0 {
                    thread::spawn(|| drop(thing)).join().unwrap();
                }
            }
            Ok(())
        });
    }
}

/// A load used to keep the workers running, so one could be in the driver as the process exited.
#[test]
fn nothing_is_left_running_once_the_application_has_dropped_all_it_holds() {
    for handles_first in [false, true] {
        on_one_topology(|rig| {
            let gpu = open(rig, 2)?;
            let teardown = gpu.device().teardown();
            let cache = TextureCache::builder(&gpu).watch(true).staging_memory(8 << 10).build()?;
            let (start, started) = mpsc::channel();
            let slow = Loader::new(move |load| {
                start.send(())?;
                eventually(|| !is_wanted());
                thread::sleep(Duration::from_millis(100));
                Ok(load.decode())
            });
            let mut handles =
                vec![cache.load_with(&slow, in_memory(flat(RED)), LoadOptions::texture())];
            started.recv()?;
            handles.extend((0..100).map(|n| numbered(&cache, n)));
            eventually(|| cache.stats().uploads > 2);

            match handles_first {
                true => drop((handles, gpu, cache)),
                false => drop((gpu, cache, handles)),
            }
            assert!(teardown.wait(Duration::ZERO), "another thread still holds the device");
            Ok(())
        });
    }
}

#[test]
fn the_last_gpu_stops_its_workers_though_a_model_cache_holds_their_scheduler() {
    on_one_topology(|rig| {
        let gpu = open(rig, 1)?;
        let models = ModelCache::new(gpu.scheduler());
        let (start, started) = mpsc::channel();
        let running = gpu.scheduler().spawn(move || {
            start.send(()).unwrap();
            eventually(|| !is_wanted());
        });
        started.recv()?;
        drop(gpu);
        assert!(running.is_ready(), "a task outlived the last Gpu");
        drop(models);
        Ok(())
    });
}

#[test]
fn loads_finish_after_their_cache_is_dropped() {
    on_one_topology(|rig| {
        let gpu = open(rig, 2)?;
        let cache = TextureCache::new(&gpu)?;
        let handles: Vec<_> = (0..20).map(|n| numbered(&cache, n)).collect();
        drop(cache);
        eventually(|| handles.iter().all(Handle::is_ready));
        assert_eq!(bytes_of(&gpu, &handles[7].wait()?.image())?[..4], [7, 0, 0, 255]);
        Ok(())
    });
}

#[test]
fn more_jobs_than_workers_can_each_wait_for_a_texture() {
    for workers in [1, 3] {
        on_one_topology(|rig| {
            let cache = TextureCache::new(&open(rig, workers)?)?;
            let job = |n| {
                let inner = cache.clone();
                cache
                    .gpu()
                    .scheduler()
                    .try_spawn(move || numbered(&inner, n).wait().map(Texture::size))
            };
            for job in Vec::from_iter((0..=workers as u8).map(job)) {
                assert_eq!(*job.wait()?, [8, 8]);
            }
            Ok(())
        });
    }
}

#[test]
fn a_failed_submit_fails_its_loads_and_gives_their_memory_back() {
    Rig::for_faults(Config::new(usual_topology())).run(|rig| {
        let cache = cache(rig)?;
        rig.layer().inject(Fault::Submit, When::Every(1));
        for n in 0..2 {
            let error = numbered(&cache, n).wait().unwrap_err();
            assert!(matches!(error.downcast_ref(), Some(rhi::Error::OutOfMemory(_))), "{error}");
            assert!(error.to_string().starts_with("in memory: "), "{error}");
        }
        rig.layer().clear_faults();
        eventually(|| cache.stats().decode_memory + cache.stats().staging_memory == 0);
        cache.invalidate_failures();
        (0..2).try_for_each(|n| numbered(&cache, n).wait().map(drop))?;
        Ok(())
    });
}

#[test]
fn a_lost_device_fails_every_pending_load() {
    Rig::for_faults(Config::new(usual_topology())).run(|rig| {
        let cache = TextureCache::builder(&open(rig, 2)?).staging_memory(8 << 10).build()?;
        let gate = rig.layer().close_gate(kelson_tests::strict::Queues::All);
        let handles: Vec<_> = (0..30).map(|n| numbered(&cache, n)).collect();
        eventually(|| cache.stats().uploads > 2);
        rig.layer().lose_device();
        drop(gate);
        for handle in handles {
            let error = handle.wait().unwrap_err();
            assert!(matches!(error.downcast_ref(), Some(rhi::Error::DeviceLost(_))), "{error}");
        }
        Ok(())
    });
}
