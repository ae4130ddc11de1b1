//! Textures in the disk cache, and the cache's limits.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::files::png;
use super::*;
use crate::{Cause, Compression, DiskCache, StoredTexture, vk};

fn options() -> TextureOptions {
    TextureOptions::default().generate_mips(true)
}

fn source(dir: &tempfile::TempDir, name: &str, blue: u8) -> PathBuf {
    let path = dir.path().join(name);
    fs::write(&path, png([37, 20], |x, y| [(x * x) as u8, (x * y) as u8, blue, 255])).unwrap();
    path
}

fn decode(path: &Path) -> TextureData {
    plain_texture(&ImageFile::open(path).unwrap(), options())
}

fn put(cache: &DiskCache, path: &Path) -> Option<StoredTexture> {
    cache.texture_entry(path, options()).unwrap().put(&decode(path), [74, 40])
}

fn get(cache: &DiskCache, path: &Path) -> Option<StoredTexture> {
    cache.texture_entry(path, options())?.get()
}

fn set_age(path: &Path, hours: u64) {
    let then = SystemTime::now() - Duration::from_secs(hours * 3600);
    File::options().write(true).open(path).unwrap().set_modified(then).unwrap();
}

fn bytes_in(folder: &Path) -> u64 {
    fs::read_dir(folder).unwrap().map(|file| file.unwrap().metadata().unwrap().len()).sum()
}

#[test]
fn an_entry_gives_back_each_mip_and_is_an_ordinary_ktx2_file() {
    let dir = tempfile::tempdir().unwrap();
    let cache = DiskCache::new(dir.path().join("cache"));
    let path = source(&dir, "a.png", 0);
    let data = decode(&path);
    assert_eq!(get(&cache, &path), None);
    let made = put(&cache, &path).unwrap();
    let found = get(&cache, &dir.path().join("cache/../a.png")).unwrap();
    assert_eq!(found, made);
    assert_eq!((found.mip_count(), found.extent(2), found.source_size()), (6, [9, 5, 1], [74, 40]));
    assert_eq!(decode(found.path().unwrap()), data);

    let others =
        [options().normal_map(), options().max_side(9), options().compress(Compression::Bc7)];
    for other in others {
        assert_eq!(cache.texture_entry(&path, other).unwrap().get(), None);
    }
    fs::remove_file(&path).unwrap();
    assert_eq!(found.read_mip(3).unwrap(), data.levels()[3].bytes());
    assert_eq!(found.read().unwrap(), data);
    assert_eq!(StoredTexture::in_memory(data.clone(), [74, 40]).read().unwrap(), data);
}

#[test]
fn mips_of_two_states_of_a_source_never_mix() {
    let dir = tempfile::tempdir().unwrap();
    let cache = DiskCache::new(dir.path().join("cache"));
    let path = source(&dir, "a.png", 0);
    let old = put(&cache, &path).unwrap();
    let begun = cache.texture_entry(&path, options()).unwrap();

    source(&dir, "a.png", 200);
    assert_eq!(get(&cache, &path), None);
    assert_eq!(begun.put(&decode(&path), [1, 1]), None, "it changed while it was decoded");
    let new = put(&cache, &path).unwrap();
    assert_ne!(new, old);
    assert_eq!(new.path(), old.path());
    assert_eq!(old.read_mip(1).unwrap_err().cause(), &Cause::Changed);
    assert_eq!(get(&cache, &path).unwrap().read().unwrap(), decode(&path));
}

#[test]
fn damage_anywhere_gives_the_right_pixels_or_none_and_a_damaged_mip_removes_the_entry() {
    let dir = tempfile::tempdir().unwrap();
    let cache = DiskCache::new(dir.path().join("cache"));
    let path = source(&dir, "a.png", 0);
    let data = decode(&path);
    let made = put(&cache, &path).unwrap();
    let entry = made.path().unwrap();
    let good = fs::read(entry).unwrap();
    let head = good.len() - data.levels().iter().map(|level| level.bytes().len()).sum::<usize>();
    for at in (0..head).chain((head..good.len()).step_by(97)) {
        let mut flipped = good.clone();
        flipped[at] ^= 1 << (at % 8);
        for bytes in [&flipped[..], &good[..at]] {
            fs::write(entry, bytes).unwrap();
            let Some(found) = get(&cache, &path) else { continue };
            assert_eq!(found, made, "at {at}");
            match found.read() {
                Ok(read) => assert!(read == data && at < head, "at {at}"),
                Err(error) => {
                    assert!(matches!(error.cause(), Cause::Damaged(_) | Cause::Truncated));
                    assert!(!entry.exists(), "at {at}");
                }
            }
        }
    }
}

/// Entries like this one are on users' disks. It is spelled out here, and must not be edited.
#[test]
fn a_texture_of_version_1_is_a_hit() {
    let dir = tempfile::tempdir().unwrap();
    let name = "md5:900150983cd24fb0d6963f7d28e17f72\nbc7 data mips side=16384 cutoff=64";
    let block = *b"sixteen bytes...";
    let mut file = b"\xabKTX 20\xbb\r\n\x1a\n".to_vec();
    file.extend(files::words(&[145, 1, 1, 1, 0, 0, 1, 1, 0]));
    let record = files::words(&[1, 30, 20, crc32fast::hash(&block)]);
    let sum = crc32fast::hash(&[&file[..], &record].concat()).to_le_bytes();
    let mut pairs = Vec::new();
    for pair in [[b"KelsonEntry\0", &record[..], &sum], [b"KelsonSource\0", name.as_bytes(), b"\0"]]
    {
        pairs.extend(files::words(&[pair.concat().len() as u32]));
        pairs.extend(pair.concat());
        pairs.resize(pairs.len().next_multiple_of(4), 0);
    }
    file.extend(files::words(&[0, 0, 104, pairs.len() as u32, 0, 0, 0, 0, 512, 0, 16, 0, 16, 0]));
    file.extend(pairs);
    file.resize(512, 0);
    file.extend(block);
    let folder = dir.path().join("kelson-textures");
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join(format!("{:x}.ktx2", md5::compute(name))), file).unwrap();

    let options = options().color_space(ColorSpace::Linear).max_side(16384).alpha_cutoff(0.25);
    let cache = DiskCache::new(dir.path());
    let hit =
        cache.texture_entry_of_bytes(b"abc", options.compress(Compression::Bc7)).get().unwrap();
    assert_eq!((hit.format(), hit.source_size()), (vk::Format::BC7_UNORM_BLOCK, [30, 20]));
    assert_eq!(hit.read_mip(0).unwrap(), block);
}

#[test]
fn textures_stay_within_their_limit_and_those_used_longest_ago_go_first() {
    let dir = tempfile::tempdir().unwrap();
    let root = dir.path().join("cache");
    let paths = Vec::from_iter((0..12).map(|n| source(&dir, &format!("{n:02}.png"), n)));
    let mut size = 0;
    for (hours, path) in (1..=8).rev().zip(&paths) {
        let stored = put(&DiskCache::new(&root), path).unwrap();
        set_age(stored.path().unwrap(), hours);
        size = fs::metadata(stored.path().unwrap()).unwrap().len();
    }

    let cache = DiskCache::new(&root).texture_limit(8 * size + size / 2);
    assert!(get(&cache, &paths[0]).is_some());
    for path in &paths[8..] {
        put(&cache, path).unwrap();
        assert!(bytes_in(&root.join("kelson-textures")) <= 8 * size + size / 2);
    }
    let kept = Vec::from_iter(paths.iter().map(|path| get(&cache, path).is_some()));
    assert!(kept[0] && !kept[1..5].contains(&true) && !kept[6..].contains(&false), "{kept:?}");
    assert_eq!(put(&cache.texture_limit(size - 1), &paths[1]), None);
}

#[test]
fn only_what_kelson_wrote_is_removed() {
    let dir = tempfile::tempdir().unwrap();
    let root = dir.path().join("cache");
    let make = |cache: &DiskCache, n: u8| {
        let path = source(&dir, &format!("{n}.png"), n);
        cache.thumbnail(&ImageFile::open(&path).unwrap(), 128, ColorSpace::Srgb).unwrap();
        (put(cache, &path).unwrap().path().unwrap().to_owned(), path)
    };
    let (texture, first) = make(&DiskCache::new(&root), 0);
    let thumbnail = fs::read_dir(root.join("normal")).unwrap().next().unwrap().unwrap().path();
    let [thumbnail, texture] = [thumbnail, texture].map(|path| fs::read(path).unwrap());
    let mut plain_ktx2 = Vec::new();
    decode(&first).write_ktx2(&mut plain_ktx2, false).unwrap();
    let hash = "0123456789abcdef".repeat(2);
    let foreign = [
        (format!("normal/{hash}.png"), fs::read(&first).unwrap()),
        ("normal/a copy.png".into(), thumbnail.clone()),
        (format!("{hash}.png"), thumbnail.clone()),
        (format!("kelson-textures/{hash}.ktx2"), plain_ktx2),
        ("kelson-textures/a copy.ktx2".into(), texture.clone()),
    ];
    for (name, bytes) in foreign.iter().chain([&("normal/.kelson-Ab12Cd".into(), vec![0])]) {
        fs::write(root.join(name), bytes).unwrap();
        set_age(&root.join(name), 100);
    }
    fs::write(root.join("normal/.kelson-inUse0"), [0]).unwrap();

    let cache = DiskCache::new(&root).thumbnail_limit(3 * thumbnail.len() as u64);
    let cache = cache.texture_limit(3 * texture.len() as u64);
    let paths = Vec::from_iter((1..9).map(|n| make(&cache, n).1));
    let thumbnails = paths.iter().filter_map(|path| cache.get(path, 128, ColorSpace::Srgb)).count();
    let textures = paths.iter().filter_map(|path| get(&cache, path)).count();
    assert!((2..=3).contains(&thumbnails) && (2..=3).contains(&textures));
    for (name, bytes) in foreign {
        assert_eq!(fs::read(root.join(name)).unwrap(), bytes);
    }
    assert!(!root.join("normal/.kelson-Ab12Cd").exists());
    assert!(root.join("normal/.kelson-inUse0").exists());
}

#[test]
fn a_cache_that_is_damaged_or_cannot_be_written_gets_one_warning() {
    struct Warnings(std::sync::Mutex<Vec<String>>);
    impl log::Log for Warnings {
        fn enabled(&self, _: &log::Metadata<'_>) -> bool {
            true
        }
        fn log(&self, record: &log::Record<'_>) {
            self.0.lock().unwrap().push(record.args().to_string());
        }
        fn flush(&self) {}
    }
    static WARNINGS: Warnings = Warnings(std::sync::Mutex::new(Vec::new()));
    log::set_logger(&WARNINGS).unwrap();
    log::set_max_level(log::LevelFilter::Warn);

    let dir = tempfile::tempdir().unwrap();
    let paths = ["a.png", "b.png"].map(|name| source(&dir, name, 0));
    let unwritable = DiskCache::new(paths[0].join("under a file"));
    let damaged = DiskCache::new(dir.path().join("cache"));
    for path in &paths {
        assert_eq!(put(&unwritable, path), None);
        fs::write(put(&damaged, path).unwrap().path().unwrap(), [0; 100]).unwrap();
        assert_eq!(get(&damaged, path), None);
    }
    let mut ours = WARNINGS.0.lock().unwrap().clone();
    ours.retain(|warning| warning.contains(dir.path().to_str().unwrap()));
    assert_eq!(ours.len(), 2, "{ours:?}");
    assert!(ours[0].starts_with("cannot store textures in") && ours[1].contains("is damaged"));
}

#[test]
fn entries_in_use_stay_and_a_store_that_they_leave_no_room_for_is_refused() {
    let dir = tempfile::tempdir().unwrap();
    let root = dir.path().join("cache");
    let paths = Vec::from_iter((0..6).map(|n| source(&dir, &format!("{n}.png"), n)));
    let oldest = put(&DiskCache::new(&root), &paths[0]).unwrap();
    let size = fs::metadata(oldest.path().unwrap()).unwrap().len();
    set_age(oldest.path().unwrap(), 9);

    let cache = DiskCache::new(root.join("../cache")).texture_limit(3 * size + size / 2);
    let mut held = vec![oldest];
    drop(put(&cache, &paths[1]).unwrap());
    held.push(get(&cache, &paths[1]).unwrap());
    drop(put(&cache, &paths[2]).unwrap());
    held.push(put(&cache, &paths[3]).unwrap());
    assert_eq!(get(&cache, &paths[2]), None);
    assert_eq!([4, 5].map(|n| put(&cache, &paths[n])), [None, None]);
    assert!(held.iter().all(|stored| stored.read().is_ok()));
    assert_eq!(bytes_in(&root.join("kelson-textures")), 3 * size);

    held.pop();
    assert!(put(&cache, &paths[4]).is_some() && held.iter().all(|stored| stored.read().is_ok()));
    assert!(cache.holds(held[0].path().unwrap()) && !cache.holds(&paths[0]));
}
