//! Files that change.

use kelson_tests::strict::Queues;

use super::*;

fn watching(rig: &Rig) -> Outcome<TextureCache> {
    Ok(TextureCache::builder(&open(rig, 2)?).watch(true).build()?)
}

fn color(cache: &TextureCache, texture: &Handle<Texture>) -> Pixel {
    pixels_of(cache, texture).unwrap()[0]
}

/// A file that is old enough not to be read a second time, just in case.
fn settled(dir: &tempfile::TempDir, name: &str, bytes: Vec<u8>) -> PathBuf {
    let path = put(dir, name, bytes);
    std::thread::sleep(Duration::from_millis(30));
    path
}

#[test]
fn the_old_picture_stays_until_the_new_one_is_on_the_gpu() {
    on_one_topology(|rig| {
        let cache = watching(rig)?;
        let dir = tempfile::tempdir()?;
        let path = settled(&dir, "a.png", flat(RED));
        let handle = cache.texture(&path);
        let canvas = Canvas::new(cache.gpu())?;
        let texture = handle.wait()?;
        let uploads = cache.gpu().device().queue_info(Queue::Upload).family;
        let gate = rig.layer().close_gate(Queues::Family(uploads));
        // As editors save.
        fs::rename(put(&dir, "a.tmp", png([4, 2], |_, _| GREEN)), &path)?;
        eventually(|| cache.stats().uploads == 2);
        std::thread::sleep(Duration::from_millis(250));
        assert_eq!(canvas.show(&texture.image())?, [RED; 64]);
        drop(gate);
        eventually(|| texture.size() == [4, 2]);
        assert_eq!(canvas.show(&cache.texture(&path).wait()?.image())?, [GREEN; 8]);
        assert_eq!(cache.stats().decodes, 2);
        Ok(())
    });
}

#[test]
fn a_half_written_or_deleted_file_neither_replaces_the_picture_nor_sticks() {
    on_one_topology(|rig| {
        let cache = watching(rig)?;
        let dir = tempfile::tempdir()?;
        let green = png([64, 64], |_, _| GREEN);
        let path = settled(&dir, "a.png", flat(RED));
        let handle = cache.thumbnail(&path, 8);
        handle.wait()?;
        fs::write(&path, &green[..green.len() - 30])?;
        eventually(|| cache.stats().decodes == 2);
        std::thread::sleep(Duration::from_millis(350));
        assert_eq!((color(&cache, &handle), cache.stats().decodes), (RED, 2));
        fs::remove_file(&path)?;
        std::thread::sleep(Duration::from_millis(350));
        assert_eq!(color(&cache, &handle), RED);
        fs::write(&path, &green)?;
        eventually(|| color(&cache, &handle) == GREEN);
        Ok(())
    });
}

#[test]
fn a_failure_is_forgotten_when_its_file_changes_even_while_it_is_held() {
    on_one_topology(|rig| {
        let cache = watching(rig)?;
        let dir = tempfile::tempdir()?;
        let paths = [dir.path().join("late.png"), put(&dir, "half.png", &flat(GREEN)[..40])];
        let failed = paths.each_ref().map(|path| cache.thumbnail(path, 8));
        assert!(failed.iter().all(|handle| handle.wait().is_err()));
        for path in &paths {
            fs::write(path, flat(GREEN))?;
            eventually(|| cache.thumbnail(path, 8).wait().is_ok());
        }
        Ok(())
    });
}

#[test]
#[cfg(unix)]
fn a_link_that_is_pointed_elsewhere_leaves_its_old_target_alone() {
    use std::os::unix::fs::symlink;
    on_one_topology(|rig| {
        let cache = watching(rig)?;
        let dir = tempfile::tempdir()?;
        let green = put(&dir, "green.png", flat(GREEN));
        let red = settled(&dir, "red.png", flat(RED));
        let link = dir.path().join("link.png");
        let next = dir.path().join("next");
        symlink(&red, &link)?;
        let (direct, linked) = (cache.texture(&red), cache.texture(&link));
        assert_eq!(direct.wait()?.image(), linked.wait()?.image());
        symlink(&green, &next).and_then(|()| fs::rename(&next, &link))?;
        eventually(|| color(&cache, &cache.texture(&link)) == GREEN);
        assert_eq!(color(&cache, &direct), RED);
        Ok(())
    });
}

/// It prints how long each reload took, which `--nocapture` shows.
#[test]
fn a_change_among_twenty_thousand_files_reloads_that_file_alone() {
    use std::sync::{Arc, Mutex};
    use std::time::Instant;

    use kelson_gfx::textures::Loader;
    on_one_topology(|rig| {
        let cache = watching(rig)?;
        let dir = tempfile::tempdir()?;
        let path = |index: usize| dir.path().join(format!("{}/{index}", index % 100));
        (0..100).try_for_each(|folder| fs::create_dir(dir.path().join(folder.to_string())))?;
        (0..20_000).try_for_each(|index| fs::write(path(index), []))?;

        // Empty files share one image, so that the test need not upload them all.
        let red = cache.texture(put(&dir, "red.png", flat(RED))).wait()?.image();
        let loaded = Arc::new(Mutex::new(Vec::new()));
        let log = loaded.clone();
        let loader = Loader::new(move |load| {
            log.lock().unwrap().push(load.path().unwrap().to_owned());
            let is_empty = load.source().size()? == 0;
            Ok(if is_empty { Handle::ready(Texture::new(red.clone())) } else { load.decode() })
        });
        let load = |index| cache.load_with(&loader, path(index), LoadOptions::texture());
        let handles = Vec::from_iter((0..20_000).map(load));
        handles.iter().try_for_each(|handle| handle.wait().map(drop))?;
        assert_eq!(loaded.lock().unwrap().drain(..).count(), 20_000);

        let changed = [19_999, 0, 7_777, 12_345, 4_321];
        for index in changed {
            let texture = handles[index].wait()?;
            let start = Instant::now();
            fs::rename(put(&dir, "new", png([4, 2], |_, _| GREEN)), path(index))?;
            eventually(|| texture.size() == [4, 2]);
            println!("reloaded after {:?}", start.elapsed());
        }
        assert_eq!(*loaded.lock().unwrap(), changed.map(path));
        Ok(())
    });
}
