//! Pictures that have to be decoded, and files that change.

use kelson_gfx::decode::DiskCache;

use super::*;

#[test]
fn a_picture_is_decoded_once_with_default_settings_and_equals_the_whole_texture() {
    on_one_topology(|rig| {
        let dir = tempfile::tempdir()?;
        let cache = cache(rig)?;
        let streamer = Streamer::new(&cache, 0);
        let odd = png([301, 77], ramp);
        let sources = [put(&dir, "odd.png", &odd).into(), in_memory(odd)];
        let textures = sources.each_ref().map(|source| streamer.texture(source.clone()));
        let mut seen = Vec::new();
        for (budget, first) in [(MIB, 0), (24 << 10, 3), (MIB, 0)] {
            streamer.set_budget(budget);
            textures.iter().for_each(|texture| texture.want(301.0));
            streamer.settle()?;
            for texture in &textures {
                assert!(
                    resident(texture).is_some_and(|it| (it == 0) == (first == 0)),
                    "{texture:?}"
                );
                seen.push(bytes_of(cache.gpu(), &texture.view().0)?);
            }
        }
        assert_eq!(cache.stats().decodes, 2);
        let whole = bytes_of(cache.gpu(), &cache.texture(sources[0].clone()).wait()?.image())?;
        assert!(seen.iter().all(|mips| whole.ends_with(mips)));
        Ok(())
    });
}

#[test]
fn a_second_run_reads_the_disk_cache_by_range_and_decodes_nothing() {
    on_one_topology(|rig| {
        let dir = tempfile::tempdir()?;
        let gpu = open(rig, 2)?;
        let path = put(&dir, "a.png", png([SIDE; 2], ramp));
        for decodes in [1, 0] {
            let disk = DiskCache::new(dir.path().join("cache"));
            let streamer =
                Streamer::new(&TextureCache::builder(&gpu).disk_cache(disk).build()?, MIB);
            let texture = streamer.texture(&path);
            texture.want(64.0);
            streamer.settle()?;
            assert_eq!(resident(&texture), Some(2));
            assert_eq!(
                (streamer.cache().stats().decodes, streamer.stats().bytes_read),
                (decodes, chain(2))
            );
        }
        Ok(())
    });
}

#[test]
fn a_file_of_blocks_with_no_mips_is_given_some() {
    on_one_topology(|rig| {
        let streamer = Streamer::new(&cache(rig)?, 16 << 10);
        // As BC1, with one mip of 32 KiB, all red.
        let mut file = dds(0)[..148].to_vec();
        file[28] = 1;
        file[128] = 72;
        file.extend([0, 0xf8, 0, 0, 0, 0, 0, 0].repeat(64 * 64));
        let texture = streamer.texture(in_memory(file));
        streamer.settle()?;
        assert_eq!(resident(&texture), Some(3));
        let bytes = bytes_of(streamer.cache().gpu(), &texture.view().0)?;
        assert!(bytes == RED.repeat(chain(3) as usize / 4));
        Ok(())
    });
}

#[test]
fn a_watched_file_reloads_behind_its_index_at_any_size() {
    on_one_topology(|rig| {
        let dir = tempfile::tempdir()?;
        let cache = TextureCache::builder(&open(rig, 2)?).watch(true).build()?;
        // There is no room for two such textures, so the second way is through the tail.
        for budget in [4 * MIB, chain(0) * 3 / 2] {
            let streamer = Streamer::new(&cache, budget);
            let messages = Messages::of(&streamer);
            let screen = Screen::new(&streamer)?;
            let path = dir.path().join(format!("{budget}.image"));
            let save = |bytes: Vec<u8>| fs::rename(put(&dir, "draft", bytes), &path).unwrap();
            let slot = screen.insert(&path);
            screen.settled(&[(&slot, 256)]);
            messages.assert_one(&["missing"]);
            for (bytes, color) in [(dds(1), color(1, 0)), (flat(RED), RED), (dds(2), color(2, 0))] {
                save(bytes);
                screen.until_shown(&slot, 256, color);
            }
            save(dds(3)[..1000].to_vec());
            eventually(|| {
                assert!(near(screen.frame(&[(&slot, 256)])[0], color(2, 0), 1));
                slot.texture().error().is_some()
            });
            messages.assert_one(&["old picture", "truncated"]);
            save(dds(4));
            screen.until_shown(&slot, 256, color(4, 0));
            assert_holds(&streamer, slot.texture(), 4, 0);
            assert!(slot.texture().error().is_none() && streamer.stats().peak <= budget);
        }
        Ok(())
    });
}

#[cfg_attr(not(corpus), ignore = "needs KELSON_CORPUS")]
#[test]
fn containers_of_the_corpus_stream_as_they_load_whole() {
    fn walk(folder: &Path, files: &mut Vec<PathBuf>) {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            match path.extension().and_then(|it| it.to_str()) {
                _ if path.is_dir() => walk(&path, files),
                Some("dds" | "ktx2") if path.metadata().unwrap().len() < 200_000 => {
                    files.push(path)
                }
                _ => {}
            }
        }
    }
    on_one_topology(|rig| {
        let cache = cache(rig)?;
        let streamer = Streamer::new(&cache, 512 * MIB);
        let mut files = Vec::new();
        walk(&kelson_tests::corpus(""), &mut files);
        let textures = Vec::from_iter(files.iter().map(|path| streamer.texture(path)));
        streamer.settle()?;
        textures.iter().for_each(|texture| texture.want(f32::INFINITY));
        streamer.settle()?;
        let mut compared = 0;
        for texture in &textures {
            let whole = cache.texture(texture.name());
            assert_eq!(whole.wait().is_err(), texture.error().is_some(), "{texture:?}");
            let Ok(whole) = whole.wait().map(Texture::image) else { continue };
            let streamed = texture.view().0;
            assert_eq!(streamed.size(), whole.size(), "{texture:?}");
            let shape = |it: &Image| (it.format(), it.kind(), it.layer_count(), it.mip_count());
            if shape(&streamed) == shape(&whole) {
                assert!(
                    bytes_of(cache.gpu(), &streamed)? == bytes_of(cache.gpu(), &whole)?,
                    "{texture:?}"
                );
                compared += 1;
            }
        }
        assert!(compared > 10, "only {compared} of {} were compared", files.len());
        Ok(())
    });
}

#[test]
#[cfg(unix)]
fn all_spellings_of_a_source_are_one_texture_until_a_link_leads_elsewhere() {
    use std::os::unix::fs::symlink;
    on_one_topology(|rig| {
        let dir = tempfile::tempdir()?;
        let streamer = Streamer::new(&cache(rig)?, 4 * MIB);
        let screen = Screen::new(&streamer)?;
        let path = put(&dir, "a.dds", dds(1));
        let link = dir.path().join("link.dds");
        symlink(&path, &link)?;
        fs::create_dir(dir.path().join("sub"))?;
        let linked = screen.insert(&link);
        streamer.settle()?;
        let slots = [&path, &dir.path().join("sub/../a.dds")].map(|path| screen.insert(path));
        slots[1].texture().want(64.0);
        streamer.settle()?;
        assert_eq!((streamer.stats().textures, streamer.textures().len()), (1, 1));
        assert_eq!(streamer.stats().bytes_read, chain(2));
        for slot in &slots {
            assert!(slot.texture() == linked.texture() && slot.texture().name() != link);
            assert!(near(screen.frame(&[(slot, 64)])[0], color(1, 2), 1));
        }

        fs::remove_file(&link)?;
        symlink(put(&dir, "b.dds", dds(2)), &link)?;
        linked.texture().reload();
        screen.until_shown(&linked, 256, color(2, 0));
        screen.until_shown(&slots[0], 256, color(1, 0));
        assert_eq!(streamer.stats().textures, 2);

        let copies = [(); 2].map(|()| streamer.texture(in_memory(dds(3))));
        streamer.settle()?;
        assert!(copies[0] == copies[1] && streamer.stats().textures == 3);
        drop((linked, slots, copies));
        update_until(&streamer, || streamer.stats().textures == 0 && streamer.stats().used == 0);
        Ok(())
    });
}

#[test]
fn one_channel_of_blocks_streams_and_loads_as_grey_if_it_is_colour() {
    on_one_topology(|rig| {
        let streamer = Streamer::new(&cache(rig)?, MIB);
        let cache = streamer.cache();
        // As BC4, with all its mips.
        let mut file = dds(0)[..148].to_vec();
        file[128] = 80;
        let blocks = (0..9).map(|mip| (SIDE >> mip).div_ceil(4).pow(2)).sum::<u32>();
        file.extend([90, 90, 0, 0, 0, 0, 0, 0].repeat(blocks as usize));
        let source = in_memory(file);
        let options = LoadOptions::texture().color_space(kelson_gfx::decode::ColorSpace::Srgb);
        let texture = streamer.load(source.clone(), options);
        streamer.settle()?;
        for image in [texture.view().0, cache.load(source, options).wait()?.image()] {
            assert_eq!(image.format(), FORMAT);
            assert!(bytes_of(cache.gpu(), &image)?.chunks(4).all(|it| it == [90, 90, 90, 255]));
        }
        Ok(())
    });
}

#[test]
fn a_disk_cache_too_small_for_all_keeps_what_is_streamed_and_each_is_decoded_once() {
    on_one_topology(|rig| {
        let dir = tempfile::tempdir()?;
        let disk = DiskCache::new(dir.path().join("cache")).texture_limit(chain(0) * 5 / 2);
        let cache = TextureCache::builder(&open(rig, 2)?).disk_cache(disk).build()?;
        let streamer = Streamer::new(&cache, 8 * MIB);
        let messages = Messages::of(&streamer);
        let picture = png([SIDE; 2], ramp);
        let textures =
            [0, 1, 2, 3, 4].map(|n| streamer.texture(put(&dir, format!("{n}.png"), &picture)));
        streamer.settle()?;
        textures.iter().for_each(|texture| texture.want(256.0));
        streamer.settle()?;
        assert!(textures.iter().all(|texture| resident(texture) == Some(0)));
        assert_eq!((cache.stats().decodes, messages.all.lock().len()), (5, 0));
        assert_eq!(fs::read_dir(dir.path().join("cache/kelson-textures"))?.count(), 2);
        Ok(())
    });
}
