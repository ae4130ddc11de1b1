//! The budget is a bound.

use super::*;

fn textures(streamer: &Streamer, dir: &tempfile::TempDir, count: u8) -> Vec<StreamedTexture> {
    (0..count).map(|n| streamer.texture(put(dir, format!("{n}.dds"), dds(n)))).collect()
}

#[test]
fn twenty_times_the_budget_passes_through_and_the_device_never_holds_more() {
    on_each_topology(|rig| {
        let dir = tempfile::tempdir()?;
        let budget = 3 * chain(0);
        let streamer = Streamer::new(&cache(rig)?, budget);
        let screen = Screen::new(&streamer)?;
        let path = |n| put(&dir, format!("{n}.dds"), dds(n));
        let slots = Vec::from_iter((0..60).map(|n| screen.insert(&path(n))));
        for (n, slot) in (0..).zip(&slots).step_by(7) {
            eventually(|| {
                screen.frame(&[(slot, 256), (&slots[(n as usize + 1) % 60], 100)]);
                assert!(on_the_device(&streamer) <= budget);
                resident(slot.texture()) == Some(0)
            });
            assert_holds(&streamer, slot.texture(), n, 0);
        }
        let stats = streamer.stats();
        assert!(stats.full_bytes >= 20 * budget && stats.peak <= budget, "{stats:?}");
        drop(slots);
        update_until(&streamer, || streamer.stats().used == 0);
        assert_eq!((streamer.stats().textures, on_the_device(&streamer)), (0, 0));
        Ok(())
    });
}

#[test]
fn a_smaller_budget_takes_the_largest_mips_away_and_reads_nothing() {
    on_one_topology(|rig| {
        let dir = tempfile::tempdir()?;
        let streamer = Streamer::new(&cache(rig)?, 4 * MIB);
        let textures = textures(&streamer, &dir, 6);
        textures.iter().for_each(|texture| texture.want(256.0));
        streamer.settle()?;
        let read = streamer.stats().bytes_read;
        for (budget, first) in [(2 * chain(0), 1), (2 * chain(1) + 8 * chain(3), 2)] {
            streamer.set_budget(budget);
            streamer.settle()?;
            assert!(on_the_device(&streamer) <= budget && streamer.stats().used <= budget);
            (0..).zip(&textures).for_each(|(n, it)| assert_holds(&streamer, it, n, first));
        }
        assert_eq!(streamer.stats().bytes_read, read);
        streamer.set_budget(4 * MIB);
        update_until(&streamer, || textures.iter().all(|texture| resident(texture) == Some(0)));
        Ok(())
    });
}

#[test]
fn an_image_that_is_still_held_counts_until_it_is_freed() {
    on_one_topology(|rig| {
        let dir = tempfile::tempdir()?;
        let streamer = Streamer::new(&cache(rig)?, chain(0) * 3 / 2);
        let textures = textures(&streamer, &dir, 2);
        textures[0].want(256.0);
        streamer.settle()?;
        let held = textures[0].view().0;
        streamer.update(STEP)?;
        textures[0].want(0.0);
        textures[1].want(256.0);
        streamer.settle()?;
        assert_eq!([resident(&textures[0]), resident(&textures[1])], [Some(3); 2]);
        drop(held);
        update_until(&streamer, || resident(&textures[1]) == Some(0));
        Ok(())
    });
}

#[test]
fn the_budget_follows_the_drivers() {
    on_one_topology(|rig| {
        let dir = tempfile::tempdir()?;
        let streamer = Streamer::new(&cache(rig)?, u64::MAX);
        let device = streamer.cache().gpu().device();
        if !device.features().memory_budget {
            kelson_tests::skip("this driver gives no budget");
            return Ok(());
        }
        let textures = textures(&streamer, &dir, 40);
        textures.iter().for_each(|texture| texture.want(256.0));
        streamer.settle()?;
        let is_sharp = || textures.iter().all(|texture| resident(texture) == Some(0));
        assert!(is_sharp());
        let heap = *device.memory()?.heaps.iter().find(|heap| heap.device_local).unwrap();
        let others = heap.allocated - on_the_device(&streamer);
        rig.layer().set_memory_budget(Some(others / 15 * 16 + 6 * MIB));
        update_until(&streamer, || on_the_device(&streamer) <= 6 * MIB);
        assert!(!is_sharp() && textures.iter().all(|texture| resident(texture).is_some()));
        rig.layer().set_memory_budget(None);
        update_until(&streamer, is_sharp);
        Ok(())
    });
}
