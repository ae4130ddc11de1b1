//! The soak test: `cargo xtask soak`. It measures its whole process, so it is a binary of its own.
//!
//! It goes in rounds. In each, 16 new threads use one texture cache while another rewrites its
//! files, a third makes allocations fail, a fourth streams the same files and a fifth renders. Then
//! every handle must resolve, every file must load and stream as it was last written, and the cache
//! and the streamer must empty. Memory is read at that point of rest, where a leak is not lost among
//! the loads in flight.

mod files;
mod gauges;
mod outages;
mod screen;
mod streams;
mod user;

use std::env::{self, VarError};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use kelson_gfx::debug::Drawer;
use kelson_gfx::decode::DiskCache;
use kelson_gfx::rhi::{self, inspect::Object};
use kelson_gfx::runtime::Handle;
use kelson_gfx::{Gpu, Texture, TextureCache};
use kelson_tests::{Config, Outcome, Rig, usual_topology};
use parking_lot::Mutex;

use self::{files::Files, gauges::Gauges, screen::Screen, streams::Streams, user::User};

const USERS: usize = 16;
const ROUND: Duration = Duration::from_secs(2);
/// Fewer say nothing about a trend.
const LEAST_ROUNDS: usize = 9;
/// Whatever takes longer than this has hung.
const PATIENCE: Duration = Duration::from_secs(120);
/// Small, like the other bounds, so that loads queue, go up in parts and are evicted.
const BUDGET: u64 = 2 << 20;

/// What the threads share.
struct World {
    cache: TextureCache,
    streams: Streams,
    files: Files,
    debug: Drawer,
    /// What the frames show. Users replace them.
    cells: [Mutex<Option<Handle<Texture>>>; 16],
    counts: Counts,
}

/// Each must have happened, or the run has proved less than it seems to.
#[derive(Debug, Default)]
struct Counts {
    requests: AtomicU64,
    dropped_pending: AtomicU64,
    reprioritised: AtomicU64,
    invalidated: AtomicU64,
    rewrites: AtomicU64,
    read_back: AtomicU64,
    streamed_read_back: AtomicU64,
    bad_files: AtomicU64,
    loads_out_of_memory: AtomicU64,
    frames: AtomicU64,
}

fn count(counter: &AtomicU64) {
    counter.fetch_add(1, Relaxed);
}

#[test]
fn soak() {
    let length = Duration::from_secs(setting("KELSON_SOAK_SECONDS", 0));
    let seed = setting("KELSON_SOAK_SEED", 1);
    Rig::new(Config::new(usual_topology()).require_semaphores(true).history(false)).run(|rig| {
        let gpu = Gpu::builder().device(rig.builder()).workers(4).build()?;
        println!("seed {seed}, {length:?}, {gpu:?}, topology {}", rig.layer().topology());
        fill_the_layers_history(gpu.device())?;
        let world = World::new(&gpu)?;
        let mut screen = Screen::new(&world)?;
        let images = live_images(&gpu).len();
        let mut gauges = Gauges::default();
        let start = Instant::now();
        let mut rng = Rng::with_seed(seed);
        while start.elapsed() < length || gauges.rounds() < LEAST_ROUNDS {
            world.storm(rig, &mut screen, &mut rng)?;
            world.check_files()?;
            world.streams.check_files(&world)?;
            world.come_to_rest(images)?;
            rig.checkpoint();
            gauges.read(rig, gpu.device(), start.elapsed())?;
        }
        world.report(rig, gauges.rounds(), start.elapsed());
        gauges.assert_flat();
        Ok(())
    });
    println!("No message, no finding, and no Vulkan object left.");
}

impl World {
    fn new(gpu: &Gpu) -> Outcome<Self> {
        let files = Files::new()?;
        let cache = TextureCache::builder(gpu)
            .budget(BUDGET)
            .decode_memory(4 << 20)
            .staging_memory(256 << 10)
            .retry_after(Duration::from_millis(50))
            .disk_cache(DiskCache::new(files.folder().join("thumbnails")))
            .watch(true)
            .build()?;
        Ok(Self {
            streams: Streams::new(&cache)?,
            cache,
            files,
            debug: Drawer::new(),
            cells: <_>::default(),
            counts: <_>::default(),
        })
    }

    /// Ends once every handle that a user still holds has resolved.
    fn storm(&self, rig: &Rig, screen: &mut Screen, rng: &mut Rng) -> Outcome {
        let end = Instant::now() + ROUND;
        thread::scope(|scope| {
            let layer = rig.layer();
            let device = self.cache.gpu().device();
            let [for_files, for_outages, for_streams] = [(); 3].map(|()| rng.fork());
            let mut threads = vec![
                scope.spawn(move || self.files.rewrite(for_files, end, &self.counts.rewrites)),
                scope.spawn(move || outages::cause(layer, device, for_outages, end)),
                scope.spawn(move || self.streams.run(self, for_streams, end)),
            ];
            let users = (0..USERS).map(|_| User::new(self, rng.fork()));
            threads.extend(users.map(|user| scope.spawn(move || user.run(end))));
            while !threads.iter().all(|thread| thread.is_finished()) {
                screen.render(self)?;
                thread::sleep(Duration::from_millis(4));
            }
            threads.into_iter().try_for_each(|thread| thread.join().expect("a thread panicked"))
        })
    }

    /// With nothing in its way, the cache recovers from whatever it met.
    fn check_files(&self) -> Outcome {
        let files = (0..files::COUNT).map(|file| {
            self.cache.invalidate(self.files.path(file));
            (file, self.cache.thumbnail(self.files.path(file), 16))
        });
        for (file, handle) in Vec::from_iter(files) {
            let shown = files::version_in(&handle.wait_timeout(PATIENCE)?.image(), self, file)?;
            assert_eq!(shown, self.files.version(file), "file {file} is stale");
        }
        Ok(())
    }

    /// With no handle held and no budget, nothing of any load may be left.
    fn come_to_rest(&self, images: usize) -> Outcome {
        let cache = &self.cache;
        let gpu = self.cache.gpu();
        self.cells.iter().for_each(|cell| drop(cell.lock().take()));
        self.streams.cells.iter().for_each(|cell| drop(cell.lock().take()));
        cache.set_budget(0);
        let deadline = Instant::now() + PATIENCE;
        loop {
            cache.flush();
            cache.invalidate_failures();
            gpu.device().drain()?;
            let stats = cache.stats();
            let alive = live_images(gpu);
            let held = stats.decode_memory + stats.staging_memory + stats.gpu_memory;
            let streamed = self.streams.streamer.stats();
            let held = held + streamed.used + streamed.textures as u64;
            if held == 0 && stats.requests.entries == 0 && alive.len() == images {
                cache.set_budget(BUDGET);
                // Then another drain frees the command pools of the round's bursts.
                thread::sleep(Duration::from_secs(1));
                return Ok(gpu.device().drain()?);
            }
            assert!(
                Instant::now() < deadline,
                "at rest there are {stats:?}, {streamed:?}, {alive:?}"
            );
            thread::sleep(Duration::from_millis(5));
        }
    }

    fn report(&self, rig: &Rig, rounds: usize, time: Duration) {
        let stats = self.cache.stats();
        let counts = &self.counts;
        let happened = [
            ("requests", counts.requests.load(Relaxed)),
            ("handles dropped while pending", counts.dropped_pending.load(Relaxed)),
            ("changes of priority", counts.reprioritised.load(Relaxed)),
            ("invalidations", counts.invalidated.load(Relaxed)),
            ("files rewritten", counts.rewrites.load(Relaxed)),
            ("uploads", stats.uploads),
            ("evictions", stats.requests.evictions),
            ("textures read back and checked", counts.read_back.load(Relaxed)),
            ("changes of streamed mips", self.streams.streamer.stats().changes),
            ("streamed textures read back and checked", counts.streamed_read_back.load(Relaxed)),
            ("handles that met a broken file", counts.bad_files.load(Relaxed)),
            ("handles that ran out of memory", counts.loads_out_of_memory.load(Relaxed)),
            ("failures injected", rig.layer().faults_fired()),
            ("frames", counts.frames.load(Relaxed)),
        ];
        println!("{rounds} rounds in {time:.0?}");
        happened.iter().for_each(|(what, count)| println!("{count:>10} {what}"));
        happened.iter().for_each(|(what, count)| assert!(*count > 0, "there were no {what}"));
    }
}

/// The strict layer remembers each queue's last 4,096 signals, which would look like a leak until
/// there have been that many.
fn fill_the_layers_history(device: &rhi::Device) -> Outcome {
    for queue in rhi::Queue::ALL {
        (0..4096).try_for_each(|_| device.encoder(queue)?.submit()?.wait())?;
    }
    Ok(())
}

fn live_images(gpu: &Gpu) -> Vec<String> {
    let name = |object| match object {
        Object::Image(image) => Some(image.name().to_owned()),
        _ => None,
    };
    gpu.device().objects().into_iter().filter_map(name).collect()
}

/// Any call may meet an injected failure, and no other.
fn unless_out_of_memory<T>(result: rhi::Result<T>) -> rhi::Result<Option<T>> {
    match result {
        Err(rhi::Error::OutOfMemory(_)) => Ok(None),
        other => other.map(Some),
    }
}

fn setting(name: &str, default: u64) -> u64 {
    match env::var(name) {
        Err(VarError::NotPresent) => default,
        text => text
            .ok()
            .and_then(|t| t.parse().ok())
            .unwrap_or_else(|| panic!("{name} must be a whole number")),
    }
}
