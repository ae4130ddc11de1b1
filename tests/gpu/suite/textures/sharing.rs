//! Keys, coalescing, priorities, cancellation, retention and custom loaders.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::thread;

use kelson_gfx::decode::{ColorSpace, DiskCache};
use kelson_gfx::runtime::{ErrorKind, Priority};
use parking_lot::Mutex;

use super::*;

#[test]
fn sixty_four_threads_cause_one_decode_and_one_upload() {
    on_each_topology(|rig| {
        let cache = cache(rig)?;
        let dir = tempfile::tempdir()?;
        let path = put(&dir, "a.png", png([300, 200], ramp));
        let start = Barrier::new(64);
        let copies = rig.layer().calls("vkCmdCopyBufferToImage");
        let handles: Vec<_> = thread::scope(|scope| {
            let ask = || {
                start.wait();
                cache.thumbnail(&path, 128)
            };
            let threads: Vec<_> = (0..64).map(|_| scope.spawn(ask)).collect();
            threads.into_iter().map(|thread| thread.join().unwrap()).collect()
        });
        assert!(handles.iter().all(|handle| *handle == handles[0]));
        let texture = handles[0].wait()?;
        assert_eq!((texture.size(), texture.source_size()), ([128, 85], [300, 200]));
        assert_eq!((cache.stats().decodes, cache.stats().uploads), (1, 1));
        assert_eq!(rig.layer().calls("vkCmdCopyBufferToImage") - copies, 1);
        Ok(())
    });
}

#[test]
#[cfg(unix)]
fn spellings_of_one_path_share_a_load_and_other_options_do_not() {
    on_one_topology(|rig| {
        let cache = cache(rig)?;
        let dir = tempfile::tempdir()?;
        let path = put(&dir, "a.png", flat(RED));
        fs::create_dir(dir.path().join("sub"))?;
        std::os::unix::fs::symlink(&path, dir.path().join("link.png"))?;
        let first = cache.thumbnail(&path, 4);
        let up = "../".repeat(std::env::current_dir()?.components().count());
        let relative = Path::new(&up).join(path.strip_prefix("/")?);
        let others = ["./a.png", "sub/../a.png", "link.png"].map(|name| dir.path().join(name));
        for other in others.iter().chain([&relative]) {
            assert_eq!(cache.thumbnail(other, 4).wait()?.image(), first.wait()?.image());
        }
        assert_eq!(cache.stats().decodes, 1);

        let data = LoadOptions::thumbnail(4).color_space(ColorSpace::Linear);
        for other in [cache.thumbnail(&path, 5), cache.load(&path, data), cache.texture(&path)] {
            assert_ne!(other.wait()?.image(), first.wait()?.image());
        }

        fs::write(&path, flat(GREEN))?;
        cache.invalidate(&others[2]);
        for spelling in others.iter().chain([&path]) {
            assert_eq!(pixels_of(&cache, &cache.thumbnail(spelling, 4))?[0], GREEN);
        }
        assert_eq!(pixels_of(&cache, &first)?[0], RED);
        Ok(())
    });
}

#[test]
fn equal_bytes_share_a_load_and_others_under_the_same_name_do_not() {
    on_one_topology(|rig| {
        let cache = cache(rig)?;
        let [a, b, c] = [RED, RED, GREEN].map(|color| cache.texture(in_memory(flat(color))));
        assert_eq!(a.wait()?.image(), b.wait()?.image());
        assert_eq!([pixels_of(&cache, &a)?[0], pixels_of(&cache, &c)?[0]], [RED, GREEN]);
        Ok(())
    });
}

/// A loader that reads its file, reports that, and then waits to be let go.
fn held_loader() -> (Loader, mpsc::Receiver<mpsc::Sender<()>>) {
    let (report, reports) = mpsc::channel();
    let loader = Loader::new(move |load| {
        let bytes = load.source().read()?;
        let (release, released) = mpsc::channel();
        report.send(release)?;
        _ = released.recv();
        Ok(load.upload([1, 1], bytes.to_vec()))
    });
    (loader, reports)
}

#[test]
fn a_load_outlives_the_spelling_that_started_it() {
    on_one_topology(|rig| {
        let cache = cache(rig)?;
        let dir = tempfile::tempdir()?;
        let (loader, reads) = held_loader();
        let first = cache.load_with(&loader, put(&dir, "a", RED), LoadOptions::texture());
        let release = reads.recv()?;
        let second = cache.load_with(&loader, dir.path().join("./a"), LoadOptions::texture());
        eventually(|| second.status() == kelson_gfx::runtime::Status::Running);
        // With one worker held, the other gets here only after it has joined the two.
        cache.gpu().scheduler().task().priority(Priority::Low).spawn(|| ()).wait()?;
        drop((first, release, reads));
        assert_eq!(pixels_of(&cache, &second)?, [RED]);
        Ok(())
    });
}

#[test]
fn a_late_result_does_not_replace_what_was_loaded_after_an_invalidation() {
    on_one_topology(|rig| {
        let cache = cache(rig)?;
        let dir = tempfile::tempdir()?;
        let (loader, reads) = held_loader();
        let path = put(&dir, "a", RED);
        let ask = || cache.load_with(&loader, &path, LoadOptions::texture());
        let old = ask();
        let release_old = reads.recv()?;
        fs::write(&path, GREEN)?;
        cache.invalidate(&path);
        let new = ask();
        drop(reads.recv()?);
        assert_eq!(pixels_of(&cache, &new)?, [GREEN]);
        drop(release_old);
        assert_eq!(pixels_of(&cache, &old)?, [RED]);
        drop((old, new));
        assert_eq!(pixels_of(&cache, &ask())?, [GREEN]);
        Ok(())
    });
}

#[test]
fn dropping_and_asking_again_always_ends_in_the_picture() {
    on_one_topology(|rig| {
        let gpu = open(rig, 2)?;
        let dir = tempfile::tempdir()?;
        let cache = TextureCache::builder(&gpu).budget(0).build()?;
        let path = put(&dir, "a.png", flat(GREEN));
        let churn = |seed| {
            let mut rng = fastrand::Rng::with_seed(seed);
            for _ in 0..60 {
                let handle = cache.thumbnail(&path, 8);
                if rng.bool() {
                    assert_eq!(pixels_of(&cache, &handle).unwrap()[0], GREEN);
                    assert!(cache.thumbnail(&path, 8) == handle, "a live entry was removed");
                }
                drop(handle);
                for _ in 0..rng.u8(..3) {
                    gpu.device().host_frame().retire();
                    thread::sleep(Duration::from_micros(rng.u64(..500)));
                }
            }
        };
        thread::scope(|scope| (0..8).for_each(|seed| drop(scope.spawn(move || churn(seed)))));
        eventually(|| cache.stats().requests.entries == 0 && cache.stats().gpu_memory == 0);
        Ok(())
    });
}

#[test]
fn high_priorities_go_first_and_dropped_requests_never_start() {
    on_one_topology(|rig| {
        let gpu = open(rig, 1)?;
        let dir = tempfile::tempdir()?;
        let cache = TextureCache::new(&gpu)?;
        let order = Arc::new(Mutex::new(Vec::new()));
        let noted = order.clone();
        let loader = Loader::new(move |load| {
            noted.lock().push(load.options().thumbnail_size().unwrap());
            Ok(load.decode())
        });
        let path = put(&dir, "a.png", flat(RED));
        let stalled = stall(&gpu);
        let ask = |size| cache.load_with(&loader, &path, LoadOptions::thumbnail(size));
        let mut handles: Vec<_> = (1..=40).map(ask).collect();
        handles.truncate(20);
        handles[0].set_priority(Priority::Low);
        handles[11].set_priority(Priority::High);
        handles[17].set_priority(Priority::Urgent);
        drop(stalled);
        eventually(|| handles.iter().all(Handle::is_ready));
        let order = order.lock();
        assert_eq!((&order[..2], &order[19..]), (&[18, 12][..], &[1][..]), "{order:?}");
        assert_eq!(cache.stats().decodes, 20);
        Ok(())
    });
}

#[test]
fn the_budget_keeps_the_most_recently_requested() {
    on_one_topology(|rig| {
        let cache = cache(rig)?;
        let dir = tempfile::tempdir()?;
        let paths = ["a", "b", "c", "d"].map(|name| put(&dir, name, png([64, 64], ramp)));
        let touch = |index: usize| cache.thumbnail(&paths[index], 64).wait().map(Texture::image);
        let each = touch(0)?.memory_size();
        cache.set_budget(3 * each);
        for index in [1, 2, 0, 3] {
            touch(index)?;
        }
        assert_eq!(cache.stats().decodes, 4);
        eventually(|| cache.stats().gpu_memory == 3 * each);
        assert!([0, 2, 3].iter().all(|&index| cache.thumbnail(&paths[index], 64).is_ready()));

        let held = cache.thumbnail(&paths[1], 64);
        held.wait()?;
        assert_eq!(cache.stats().decodes, 5);
        cache.set_budget(0);
        eventually(|| cache.stats().gpu_memory == each);
        assert_eq!(pixels_of(&cache, &held)?[65], ramp(1, 1));
        Ok(())
    });
}

#[test]
fn a_loader_that_panics_or_gives_too_few_bytes_fails_only_its_own_load() {
    on_one_topology(|rig| {
        let cache = cache(rig)?;
        let first = AtomicBool::new(true);
        let loader = Loader::new(move |load| {
            assert!(!first.swap(false, SeqCst), "planted");
            let bytes = load.source().read()?.to_vec();
            Ok(load.with_memory(4, |load| Ok(load.upload([1, 1], bytes))))
        });
        let ask = |bytes: &[u8]| {
            cache.load_with(&loader, in_memory(bytes.to_vec()), LoadOptions::thumbnail(1))
        };
        assert_eq!(ask(&RED).wait().unwrap_err().kind(), ErrorKind::Panicked);
        cache.invalidate_failures();
        assert_eq!(pixels_of(&cache, &ask(&RED))?, [RED]);
        let error = ask(&RED[..3]).wait().unwrap_err().to_string();
        assert_eq!(error, "in memory: 4 bytes are needed, not 3");
        assert_eq!(cache.stats().decode_memory, 0);
        Ok(())
    });
}

#[test]
fn a_second_cache_finds_thumbnails_on_disk_until_the_source_changes() {
    on_one_topology(|rig| {
        let gpu = open(rig, 2)?;
        let dir = tempfile::tempdir()?;
        let path = put(&dir, "a.png", png([300, 200], ramp));
        let load = || -> Outcome<_> {
            let disk = DiskCache::new(dir.path().join("cache"));
            let cache = TextureCache::builder(&gpu).disk_cache(disk).build()?;
            let pixels = pixels_of(&cache, &cache.thumbnail(&path, 100))?;
            Ok((pixels, cache.stats().decodes, cache.stats().disk_hits))
        };
        let (cold, decodes, hits) = load()?;
        assert_eq!((cold.len(), decodes, hits), (100 * 67, 1, 0));
        assert_eq!(load()?, (cold, 0, 1));
        fs::write(&path, flat(GREEN))?;
        assert_eq!(load()?, (vec![GREEN; 64], 1, 0));
        Ok(())
    });
}

/// It prints what an invalidation took, which `--nocapture` shows.
#[test]
fn invalidating_a_file_among_many_forgets_that_file_alone() {
    on_one_topology(|rig| {
        let cache = cache(rig)?;
        let dir = tempfile::tempdir()?;
        // The files need not exist, and share one image.
        let red = cache.texture(in_memory(flat(RED))).wait()?.image();
        let loader = Loader::new(move |_| Ok(Handle::ready(Texture::new(red.clone()))));
        let path = |index: usize| dir.path().join(index.to_string());
        let ask = |index| cache.load_with(&loader, path(index), LoadOptions::texture());
        for count in [100, 5000] {
            let handles = Vec::from_iter((0..count).map(ask));
            handles.iter().try_for_each(|handle| handle.wait().map(drop))?;
            let mut times = Vec::from_iter((0..21).map(|index| {
                let start = Instant::now();
                cache.invalidate(path(index));
                start.elapsed()
            }));
            times.sort();
            println!("among {count}: {:?}", times[10]);
            assert!((0..count).all(|index| (ask(index) == handles[index]) == (index >= 21)));
        }
        Ok(())
    });
}

#[test]
#[cfg(unix)]
fn invalidating_a_link_that_leads_elsewhere_now_forgets_what_it_led_to() {
    use std::os::unix::fs::symlink;
    on_one_topology(|rig| {
        let cache = cache(rig)?;
        let dir = tempfile::tempdir()?;
        let red = put(&dir, "red.png", flat(RED));
        let link = dir.path().join("link.png");
        symlink(&red, &link)?;
        let held = [cache.texture(&red), cache.texture(&link)];
        held.iter().try_for_each(|handle| handle.wait().map(drop))?;
        fs::remove_file(&link)?;
        symlink(put(&dir, "green.png", flat(GREEN)), &link)?;
        cache.invalidate(&link);
        assert_eq!(pixels_of(&cache, &cache.texture(&link))?[0], GREEN);
        assert_eq!(cache.texture(&red), held[0]);
        Ok(())
    });
}
