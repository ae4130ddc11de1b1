//! One of the threads that ask for textures.

use std::ops::RangeInclusive;
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use kelson_gfx::glam::vec2;
use kelson_gfx::rhi::{self, Queue};
use kelson_gfx::runtime::{Handle, Priority};
use kelson_gfx::{LoadOptions, Texture, TextureSource, decode};
use kelson_tests::Outcome;

use super::{PATIENCE, World, count, files, unless_out_of_memory};

const MOST_HELD: usize = 12;

pub(super) struct User<'a> {
    world: &'a World,
    rng: Rng,
    held: Vec<Asked>,
    /// Each file's version before this thread last invalidated it. It may get nothing older.
    floors: [u32; files::COUNT],
}

struct Asked {
    handle: Handle<Texture>,
    file: usize,
    versions: RangeInclusive<u32>,
}

impl<'a> User<'a> {
    pub(super) fn new(world: &'a World, rng: Rng) -> Self {
        Self { world, rng, held: Vec::new(), floors: [0; _] }
    }

    pub(super) fn run(mut self, end: Instant) -> Outcome {
        while Instant::now() < end {
            self.step()?;
            thread::sleep(Duration::from_micros(self.rng.u64(..2000)));
        }
        // By polling: a wait would help the load along, and could hide a lost wake-up.
        let deadline = Instant::now() + PATIENCE;
        for asked in &self.held {
            while !asked.handle.is_finished() {
                assert!(
                    Instant::now() < deadline,
                    "a handle never resolved: {:?}",
                    self.world.cache
                );
                thread::sleep(Duration::from_millis(1));
            }
            self.judge(asked)?;
        }
        Ok(())
    }

    fn step(&mut self) -> Outcome {
        let World { cache, files, counts, cells, debug, .. } = self.world;
        let action = self.rng.u8(..100);
        if self.held.is_empty() || action < 40 && self.held.len() < MOST_HELD {
            let asked = self.request();
            self.held.push(asked);
            return Ok(());
        }
        let index = self.rng.usize(..self.held.len());
        let Asked { handle, file, .. } = &self.held[index];
        match action {
            ..65 if handle.is_finished() => drop(self.held.swap_remove(index)),
            ..65 => {
                self.held.swap_remove(index);
                count(&counts.dropped_pending);
            }
            65..80 => {
                let all = [Priority::Low, Priority::Normal, Priority::High, Priority::Urgent];
                handle.set_priority(all[self.rng.usize(..all.len())]);
                count(&counts.reprioritised);
            }
            80..85 => {
                self.floors[*file] = files.version(*file);
                match self.rng.u8(..50) {
                    0 => cache.clear(),
                    _ => cache.invalidate(files.path(*file)),
                }
                count(&counts.invalidated);
            }
            85..94 => {
                *cells[self.rng.usize(..cells.len())].lock() = Some(handle.clone());
                let [from, to] = [(); 2].map(|()| vec2(self.rng.f32(), self.rng.f32()) * 128.0);
                debug.screen().line(from, to);
            }
            94.. => {
                _ = handle.wait_timeout(PATIENCE);
                self.judge(&self.held[index])?;
            }
        }
        Ok(())
    }

    fn request(&mut self) -> Asked {
        let World { cache, files, counts, .. } = self.world;
        let rng = &mut self.rng;
        let mut options = match rng.u8(..3) {
            0 => LoadOptions::texture(),
            size => LoadOptions::thumbnail(u32::from(size) * 24),
        };
        if rng.u8(..4) == 0 {
            options = options.batched();
        }
        if rng.u8(..8) == 0 {
            options = options.queue(if rng.bool() { Queue::Graphics } else { Queue::Compute });
        }
        let file = rng.usize(..files::COUNT);
        let (source, versions) = match rng.u8(..10) {
            // A key that is never seen again, so that an entry left behind adds up.
            0 => {
                let name = rng.u64(..).to_string();
                let version = rng.u32(..1000);
                (TextureSource::bytes(name, files::picture(file, version)), version..=version)
            }
            1 | 2 => (files.other_spelling(file).into(), self.floors[file]..=u32::MAX),
            _ => (files.path(file).into(), self.floors[file]..=u32::MAX),
        };
        count(&counts.requests);
        Asked { handle: cache.load(source, options), file, versions }
    }

    /// The handle has the right picture, or a reason that the test gave it not to.
    fn judge(&self, &Asked { ref handle, file, ref versions }: &Asked) -> Outcome {
        let counts = &self.world.counts;
        let whole = file < files::WHOLE;
        match handle.try_result().ok_or("a handle never resolved")? {
            // A file that was read while it was written in place may show anything.
            Ok(_) if !whole => {}
            Ok(texture) => {
                let shown = files::version_in(&texture.image(), self.world, file);
                if let Some(shown) = unless_out_of_memory(shown)? {
                    assert!(
                        versions.contains(&shown),
                        "{texture:?} has version {shown}, not {versions:?}"
                    );
                }
            }
            Err(error) if matches!(error.downcast_ref(), Some(rhi::Error::OutOfMemory(_))) => {
                count(&counts.loads_out_of_memory);
            }
            Err(error) if !whole && error.downcast_ref::<decode::Error>().is_some() => {
                count(&counts.bad_files);
            }
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }
}
