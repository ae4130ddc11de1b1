//! Each fault leaves a valid picture and one clear message.

use kelson_gfx::decode::DiskCache;
use kelson_gfx::rhi::Access;
use kelson_tests::strict::{Fault, When};

use super::*;

#[test]
fn a_file_that_is_changed_cut_short_or_deleted_between_two_mips() {
    type Harm = fn(&Path) -> std::io::Result<()>;
    let cases: [(Harm, &str, u8, u32); 3] = [
        (|path| fs::write(path, dds(2)), "changed", 2, 0),
        (|path| fs::write(path, &dds(1)[..5000]), "truncated", 1, 2),
        (|path| fs::remove_file(path), "missing", 1, 2),
    ];
    on_one_topology(|rig| {
        let dir = tempfile::tempdir()?;
        let streamer = Streamer::new(&cache(rig)?, 4 * MIB);
        let messages = Messages::of(&streamer);
        let screen = Screen::new(&streamer)?;
        for (harm, cause, number, first) in cases {
            let path = put(&dir, format!("rock{}.dds", cause.len()), dds(1));
            let slot = screen.insert(&path);
            screen.settled(&[(&slot, 64)]);
            harm(&path)?;
            assert!(near(screen.settled(&[(&slot, 256)])[0], color(number, first), 1));
            (0..10).for_each(|_| _ = screen.frame(&[(&slot, 256)]));
            assert_holds(&streamer, slot.texture(), number, first);
            assert_eq!(slot.texture().error().is_some(), first > 0);
            messages.assert_one(&["rock", cause]);

            fs::write(&path, dds(3))?;
            slot.texture().reload();
            screen.until_shown(&slot, 256, color(3, 0));
            drop(slot);
            update_until(&streamer, || streamer.stats().textures == 0);
        }
        Ok(())
    });
}

#[test]
fn a_file_that_never_loads_shows_the_cross() {
    on_one_topology(|rig| {
        let dir = tempfile::tempdir()?;
        let streamer = Streamer::new(&cache(rig)?, MIB);
        let messages = Messages::of(&streamer);
        let screen = Screen::new(&streamer)?;
        let slot = screen.insert(&put(&dir, "half.png", &png([64; 2], ramp)[..300]));
        screen.until_shown(&slot, 64, [58, 30, 34, 255]);
        messages.assert_one(&["half.png", "truncated"]);
        assert_eq!((streamer.progress().failed.count, slot.texture().residency()), (1, None));
        Ok(())
    });
}

/// Every file under a folder.
fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

#[test]
fn a_disk_cache_that_is_damaged_emptied_full_or_cannot_be_written() {
    let flip: fn(&Path) = |file| {
        let mut bytes = fs::read(file).unwrap();
        let middle = bytes.len() / 2;
        bytes.iter_mut().skip(middle).take(8).for_each(|byte| *byte ^= 0x55);
        fs::write(file, bytes).unwrap();
    };
    let delete: fn(&Path) = |file| fs::remove_file(file).unwrap();
    on_one_topology(|rig| {
        let dir = tempfile::tempdir()?;
        let gpu = open(rig, 2)?;
        let paths = ["a.png", "b.png"].map(|name| put(&dir, name, png([SIDE; 2], ramp)));
        let whole = TextureCache::new(&gpu)?.texture(&paths[0]);
        let whole = bytes_of(&gpu, &whole.wait()?.image())?;
        let folder = |name| dir.path().join(name);
        for (disk, harm) in [
            (DiskCache::new(folder("damaged")), Some((flip, folder("damaged")))),
            (DiskCache::new(folder("emptied")), Some((delete, folder("emptied")))),
            (DiskCache::new(folder("full")).texture_limit(1000), None),
            (DiskCache::new(paths[0].join("in a file")), None),
        ] {
            let cache = TextureCache::builder(&gpu).disk_cache(disk).build()?;
            let streamer = Streamer::new(&cache, 4 * MIB);
            let messages = Messages::of(&streamer);
            let textures = paths.each_ref().map(|path| streamer.texture(path));
            streamer.settle()?;
            if let Some((harm, folder)) = &harm {
                files_in(folder).iter().for_each(|file| harm(file));
            }
            textures.iter().for_each(|texture| texture.want(256.0));
            streamer.settle()?;
            for texture in &textures {
                assert!(texture.error().is_none() && bytes_of(&gpu, &texture.view().0)? == whole);
            }
            assert_eq!(cache.stats().decodes, if harm.is_some() { 4 } else { 2 });
            if let Some((_, folder)) = &harm {
                messages.assert_one(&["disk cache", ".png"]);
                assert!(files_in(folder).is_empty(), "what bypasses the cache is not stored");
            }
        }
        Ok(())
    });
}

#[test]
fn failed_allocations_keep_what_is_resident_and_are_tried_again() {
    on_one_topology(|rig| {
        let dir = tempfile::tempdir()?;
        let streamer = Streamer::new(&cache(rig)?, 8 * MIB);
        let messages = Messages::of(&streamer);
        let path = |n| put(&dir, format!("{n}.dds"), dds(n));
        let textures = Vec::from_iter((0..4).map(|n| streamer.texture(path(n))));
        streamer.settle()?;
        rig.layer().inject(Fault::Creation, When::Every(1));
        textures.iter().for_each(|texture| texture.want(256.0));
        // A failure is reported by the plan of a later update.
        let is_reported = || !messages.all.lock().is_empty();
        update_until(&streamer, || rig.layer().faults_fired() >= 4 && is_reported());
        messages.assert_one(&["less sharp", "out of memory"]);
        rig.layer().clear_faults();
        (0..).zip(&textures).for_each(|(n, texture)| assert_holds(&streamer, texture, n, 3));
        update_until(&streamer, || textures.iter().all(|texture| resident(texture) == Some(0)));
        assert!(messages.all.lock().is_empty() && textures.iter().all(|it| it.error().is_none()));
        Ok(())
    });
}

#[test]
fn a_budget_too_small_for_the_smallest_mips_goes_to_what_is_seen() {
    on_one_topology(|rig| {
        let dir = tempfile::tempdir()?;
        let streamer = Streamer::new(&cache(rig)?, MIB);
        let messages = Messages::of(&streamer);
        let screen = Screen::new(&streamer)?;
        let slots = [0, 1, 2].map(|n| screen.insert(&put(&dir, format!("{n}.dds"), dds(n))));
        screen.settled(&[]);
        let budget = streamer.stats().used / 2;
        streamer.set_budget(budget);
        for (n, slot) in (0..).zip(&slots) {
            assert!(near(screen.settled(&[(slot, 256)])[0], color(n, 3), 1));
            assert_eq!(slots.iter().filter_map(|slot| resident(slot.texture())).count(), 1);
        }
        assert_eq!(screen.draw(vec![(&slots[0], [32; 2])])?[0], [128, 128, 128, 255]);
        assert!(on_the_device(&streamer) <= budget);
        messages.assert_one(&["too small", &budget.to_string()]);
        Ok(())
    });
}

#[test]
fn an_image_that_stays_exported_still_gains_and_loses_mips() {
    on_one_topology(|rig| {
        let dir = tempfile::tempdir()?;
        let streamer = Streamer::new(&cache(rig)?, MIB);
        let device = streamer.cache().gpu().device();
        let texture = streamer.texture(put(&dir, "a.dds", dds(0)));
        streamer.settle()?;
        texture.want(256.0);
        for (budget, first) in [(MIB, 0), (chain(0), 1)] {
            let lent = device.export(&texture.view().0, Queue::Graphics, Access::SAMPLED)?;
            streamer.set_budget(budget);
            update_until(&streamer, || resident(&texture) == Some(first));
            drop(lent);
            assert_holds(&streamer, &texture, 0, first);
        }
        Ok(())
    });
}
