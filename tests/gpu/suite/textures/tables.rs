//! Handles in a bindless table.

use kelson_gfx::rhi::{
    Binding, BufferDesc, ComputeDesc, Pipeline, Sampler, SamplerDesc, Shader, TextureTable,
};
use kelson_gfx::textures::CachedSlot;
use kelson_tests::strict::Queues;

use super::*;

struct Viewer {
    cache: TextureCache,
    table: TextureTable,
    sampler: Sampler,
    pick: Pipeline,
}

impl Viewer {
    /// `None` if the device has no tables.
    fn new(cache: TextureCache) -> Outcome<Option<Self>> {
        let device = cache.gpu().device().clone();
        let Ok(table) = device.create_texture_table() else {
            assert!(!device.features().descriptor_indexing);
            kelson_tests::skip("this device has no tables");
            return Ok(None);
        };
        let spirv = kelson_shaders::include_spirv!("../../shaders/rhi/table.comp.spv");
        // SAFETY: it is valid, and is given only the indices of entries.
        let pick = ComputeDesc::new(&unsafe { Shader::new("pick", spirv) }?);
        let pick = device.create_compute_pipeline("pick", &pick)?;
        Ok(Some(Self {
            sampler: device.create_sampler(&SamplerDesc::NEAREST)?,
            cache,
            table,
            pick,
        }))
    }

    fn insert(&self, handle: &Handle<Texture>) -> Outcome<CachedSlot> {
        Ok(self.cache.insert(&self.table, handle, &self.sampler)?)
    }

    /// The first texel of a slot, in linear light.
    fn see(&self, queue: Queue, slot: &CachedSlot) -> Outcome<Pixel> {
        let device = self.cache.gpu().device();
        let word = device
            .create_buffer("word", &BufferDesc::new(4, vk::BufferUsageFlags::STORAGE_BUFFER))?;
        let mut cmd = device.encoder(queue)?;
        cmd.write_buffer(&word, &[slot.index()])?;
        cmd.compute(&self.pick)
            .push(0, &[Binding::buffer(&word)])
            .bind_table(1, &self.table)
            .dispatch([1; 3])?;
        let read = cmd.read_buffer(&word)?;
        cmd.submit()?;
        Ok(read.wait()?[0])
    }
}

#[test]
fn an_index_shows_the_placeholder_then_the_texture_then_each_reload() {
    on_one_topology(|rig| {
        let cache = TextureCache::builder(&open(rig, 2)?).watch(true).budget(0).build()?;
        let Some(viewer) = Viewer::new(cache)? else { return Ok(()) };
        let dir = tempfile::tempdir()?;
        let path = put(&dir, "a.png", flat(RED));
        let uploads = viewer.cache.gpu().device().queue_info(Queue::Upload).family;
        let gate = rig.layer().close_gate(Queues::Family(uploads));
        let slot = viewer.insert(&viewer.cache.texture(&path))?;
        assert!(near(viewer.see(Queue::Graphics, &slot)?, [55, 55, 55, 255], 1));
        drop(gate);
        eventually(|| viewer.see(Queue::Graphics, &slot).unwrap() == RED);
        assert!(viewer.cache.texture(&path).is_ready(), "the slot keeps the cache's entry");

        let late = viewer.insert(slot.handle())?;
        assert_eq!(viewer.see(Queue::Compute, &late)?, RED);
        for color in [GREEN, RED] {
            fs::rename(put(&dir, "a.tmp", flat(color)), &path)?;
            eventually(|| {
                [&slot, &late].map(|it| viewer.see(Queue::Compute, it).unwrap()) == [color; 2]
            });
        }

        let broken = viewer.insert(&viewer.cache.texture(dir.path().join("missing.png")))?;
        assert!(broken.wait().is_err());
        assert!(near(viewer.see(Queue::Graphics, &broken)?, [11, 3, 4, 255], 1));
        Ok(())
    });
}

#[test]
fn a_batched_load_in_a_table_stays_batched_and_is_cancelled_with_its_slot() {
    on_one_topology(|rig| {
        let Some(viewer) = Viewer::new(cache(rig)?)? else { return Ok(()) };
        let load =
            |color| viewer.cache.load(in_memory(flat(color)), LoadOptions::texture().batched());
        let kept = viewer.insert(&load(RED))?;
        let dropped = viewer.insert(&load(GREEN))?;
        eventually(|| viewer.cache.stats().uploads == 2);
        assert!(!kept.handle().is_finished());
        let weak = dropped.handle().downgrade();
        drop(dropped);
        eventually(|| weak.upgrade().is_none());
        kept.wait()?;
        assert_eq!(viewer.see(Queue::Graphics, &kept)?, RED);
        Ok(())
    });
}

#[test]
fn cached_textures_that_graphics_and_compute_both_read_change_no_owner() {
    on_each_topology(|rig| {
        let Some(viewer) = Viewer::new(cache(rig)?)? else { return Ok(()) };
        let load = |n: u8| viewer.cache.texture(in_memory(png([1, 1], |_, _| [255, 0, 0, n])));
        let slots = (0..20).map(|n| viewer.insert(&load(n))).collect::<Outcome<Vec<_>>>()?;
        slots.iter().try_for_each(|slot| slot.wait().map(drop))?;
        for frame in 0..3 {
            rig.layer().take_submits();
            for queue in [Queue::Graphics, Queue::Compute] {
                assert_eq!(viewer.see(queue, &slots[9])?, [255, 0, 0, 9]);
            }
            let submits = rig.layer().take_submits();
            let mut barriers = submits.iter().flat_map(|submit| submit.barriers());
            let is_of_image = |it: &kelson_tests::strict::Barrier| {
                matches!(it.target, kelson_tests::strict::Target::Image { .. })
            };
            assert!(frame == 0 || !barriers.any(is_of_image));
        }
        assert_eq!(rig.layer().transfers().completed(), 0);
        Ok(())
    });
}
