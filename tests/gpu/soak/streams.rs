//! The same files, streamed within a budget that keeps changing.

use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use kelson_gfx::rhi::{Sampler, SamplerDesc};
use kelson_gfx::runtime::Priority;
use kelson_gfx::streaming::{StreamedSlot, StreamedTable, StreamedTexture, Streamer};
use kelson_gfx::{TextureCache, TextureSource};
use kelson_tests::Outcome;
use parking_lot::Mutex;

use super::{PATIENCE, World, count, files, unless_out_of_memory};

const MOST_BUDGET: u64 = 1 << 20;

pub(super) struct Streams {
    pub(super) streamer: Streamer,
    table: StreamedTable,
    sampler: Sampler,
    /// What the frames show, each with the number of its file.
    pub(super) cells: [Mutex<Option<(StreamedSlot, usize)>>; 16],
}

impl Streams {
    pub(super) fn new(cache: &TextureCache) -> Outcome<Self> {
        let device = cache.gpu().device();
        let streamer = Streamer::new(cache, MOST_BUDGET);
        let table = match device.features().descriptor_indexing {
            true => streamer.table(&device.create_texture_table()?)?,
            false => streamer.index_table()?,
        };
        let sampler = device.create_sampler(&SamplerDesc::LINEAR)?;
        Ok(Self { streamer, table, sampler, cells: <_>::default() })
    }

    pub(super) fn run(&self, world: &World, mut rng: Rng, end: Instant) -> Outcome {
        while Instant::now() < end {
            self.step(world, &mut rng)?;
            thread::sleep(Duration::from_micros(rng.u64(..4000)));
        }
        Ok(())
    }

    fn step(&self, world: &World, rng: &mut Rng) -> Outcome {
        let cell = &self.cells[rng.usize(..self.cells.len())];
        let shown = cell.lock().as_ref().map(|(slot, file)| (slot.texture().clone(), *file));
        let Some((texture, file)) = shown.filter(|_| rng.u8(..16) > 0) else {
            // Every eighth file is large enough to have several mips above its tail.
            let file = rng.usize(..files::COUNT) & if rng.bool() { !7 } else { !0 };
            let source = match rng.u8(..8) {
                0 => TextureSource::bytes("streamed", files::picture(file, rng.u32(..1000))),
                _ => world.files.path(file).into(),
            };
            let slot = self.table.insert(&self.streamer.texture(source), &self.sampler);
            *cell.lock() = unless_out_of_memory(slot)?.map(|slot| (slot, file));
            return Ok(());
        };
        match rng.u8(..100) {
            ..60 => texture.want(rng.f32() * 256.0),
            60..65 => texture.set_priority(if rng.bool() { Priority::Low } else { Priority::High }),
            65..68 => texture.reload(),
            68..72 => self.streamer.set_budget(MOST_BUDGET >> rng.u32(..6)),
            72.. if file < files::WHOLE => _ = version(&texture, world, file)?,
            72.. => {}
        }
        Ok(())
    }

    /// With nothing in its way, each texture comes to show all of its file as last written.
    pub(super) fn check_files(&self, world: &World) -> Outcome {
        self.streamer.set_budget(MOST_BUDGET);
        self.cells
            .iter()
            .for_each(|cell| drop(cell.lock().take_if(|(_, file)| *file >= files::WHOLE)));
        let held = self.streamer.textures();
        let deadline = Instant::now() + PATIENCE;
        for file in 0..files::WHOLE {
            let path = world.files.path(file);
            let Some(texture) = held.iter().find(|texture| texture.name() == path) else {
                continue;
            };
            self.streamer.update(Duration::ZERO)?;
            held.iter().for_each(|other| other.want(if other == texture { 256.0 } else { 0.0 }));
            while version(texture, world, file)? != Some(world.files.version(file))
                || texture.residency().and_then(|it| it.resident) != Some(0)
            {
                assert!(Instant::now() < deadline, "{texture:?} is stale: {:?}", texture.error());
                self.streamer.settle()?;
            }
        }
        assert!(self.streamer.stats().peak <= MOST_BUDGET, "{:?}", self.streamer);
        Ok(())
    }
}

/// Which version every resident mip is of, unless there is none or no memory to read it.
fn version(texture: &StreamedTexture, world: &World, file: usize) -> Outcome<Option<u32>> {
    let (image, _) = texture.view();
    if image.name() != texture.name().to_string_lossy() {
        return Ok(None);
    }
    count(&world.counts.streamed_read_back);
    Ok(unless_out_of_memory(files::version_in(&image, world, file))?)
}
