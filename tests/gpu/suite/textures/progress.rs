//! Counts, callbacks and status.

use std::sync::Mutex;

use kelson_gfx::runtime::Status;
use kelson_gfx::textures::{Progress, Tally};

use super::*;

fn tallies(progress: Progress) -> [(u64, u64); 4] {
    let Progress { pending, loading, done, failed, .. } = progress;
    [pending, loading, done, failed].map(|Tally { count, bytes }| (count, bytes))
}

#[test]
fn each_request_is_at_one_stage_with_the_bytes_of_its_file() {
    on_one_topology(|rig| {
        let cache = TextureCache::builder(&open(rig, 2)?).decode_memory(1).build()?;
        let dir = tempfile::tempdir()?;
        let (release, released) = mpsc::channel::<()>();
        let released = std::sync::Arc::new(Mutex::new(released));
        // It has memory for one at a time, and fails the file of 1,000 bytes.
        let loader = Loader::new(move |load| {
            let released = released.clone();
            Ok(load.with_memory(1, move |load| {
                // Awake, so that its memory is not lent out.
                let is_held = || released.lock().unwrap().try_recv();
                eventually(|| is_held() == Err(mpsc::TryRecvError::Disconnected));
                match load.source().size()? {
                    1000 => Err("unlucky".into()),
                    _ => Ok(load.upload([1, 1], RED.to_vec())),
                }
            }))
        });
        let ask = |len: usize| {
            let path = put(&dir, len.to_string(), vec![0; len]);
            cache.load_with(&loader, path, LoadOptions::texture())
        };
        let first = ask(1);
        eventually(|| cache.stats().decode_memory == 1);
        let [second, cancelled, failing] = [10, 100, 1000].map(ask);
        eventually(|| tallies(cache.progress()) == [(3, 1110), (1, 1), (0, 0), (0, 0)]);
        eventually(|| [&second, &cancelled].map(Handle::status) == [Status::Waiting; 2]);
        assert_eq!(first.status(), Status::Running);
        assert_eq!(cache.progress().fraction(), 0.0);

        drop(cancelled);
        eventually(|| cache.progress().pending == Tally { count: 2, bytes: 1010 });
        drop(release);
        eventually(|| cache.progress().is_idle());
        assert!(first.is_ready() && second.is_ready() && failing.error().is_some());
        assert_eq!(ask(1), first);
        let level = cache.progress();
        assert_eq!(tallies(level), [(0, 0), (0, 0), (2, 11), (1, 1000)]);
        assert_eq!(level.fraction(), 1.0);

        let _next = ask(5);
        eventually(|| cache.progress().is_idle());
        assert_eq!(tallies(cache.progress().since(&level)), [(0, 0), (0, 0), (1, 5), (0, 0)]);
        Ok(())
    });
}

#[test]
fn the_bytes_of_queued_files_are_known_before_any_of_them_is_decoded() {
    on_one_topology(|rig| {
        let cache = TextureCache::new(&open(rig, 1)?)?;
        let dir = tempfile::tempdir()?;
        let file = flat(RED);
        let ask = |n: u32| cache.texture(put(&dir, n.to_string(), &file));
        let busy = stall(cache.gpu());
        let _before = Vec::from_iter((0..5).map(ask));
        let (send, events) = mpsc::channel();
        let _hook = cache.on_progress(move |event| _ = send.send(event.progress));
        let after = Vec::from_iter((5..10).map(ask));
        assert_eq!((cache.progress().pending.count, after[0].status()), (10, Status::Queued));
        drop(busy);
        let bytes: u64 = tallies(events.recv()?).iter().map(|(_, bytes)| bytes).sum();
        assert_eq!(bytes, 10 * file.len() as u64);
        Ok(())
    });
}

#[test]
fn the_callback_hears_of_every_end_while_its_hook_lives() {
    on_one_topology(|rig| {
        let cache = TextureCache::builder(&open(rig, 2)?).watch(true).build()?;
        let dir = tempfile::tempdir()?;
        let (send, events) = mpsc::channel();
        let hook = cache.on_progress(move |event| {
            _ = send.send((event.name.to_owned(), event.error.map(ToString::to_string)));
        });
        let next = || events.recv_timeout(Duration::from_secs(60)).unwrap();

        let path = put(&dir, "a.png", flat(RED));
        let _texture = cache.texture(&path);
        assert_eq!(next(), (path.clone(), None));
        let bad = cache.texture(in_memory(vec![1, 2, 3]));
        assert_eq!(next(), ("in memory".into(), bad.error().as_ref().map(ToString::to_string)));

        fs::rename(put(&dir, "new", "no picture"), &path)?;
        let (name, error) = next();
        assert!(name == path && error.is_some_and(|error| error.contains("a.png")));
        fs::rename(put(&dir, "new", flat(GREEN)), &path)?;
        assert_eq!(next(), (path.clone(), None));

        let mut encoder = cache.gpu().device().encoder(Queue::Graphics)?;
        cache.load_into(&mut encoder, &path, LoadOptions::texture())?;
        assert_eq!(next(), (path, None));
        assert_eq!(tallies(cache.progress()).map(|(count, _)| count), [0, 0, 3, 2]);
        drop(hook);
        assert!(events.recv().is_err());
        Ok(())
    });
}
