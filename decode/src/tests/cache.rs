//! The disk cache.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use super::files::png;
use super::*;
use crate::DiskCache;

const SRGB: ColorSpace = ColorSpace::Srgb;

fn set_up() -> (tempfile::TempDir, DiskCache, PathBuf) {
    let dir = tempfile::tempdir().unwrap();
    let cache = DiskCache::new(dir.path().join("cache"));
    let path = dir.path().join("a b.png");
    fs::write(&path, png([300, 200], |x, y| [x as u8, y as u8, 0, 255])).unwrap();
    (dir, cache, path)
}

fn make(cache: &DiskCache, path: &Path, size: u32) -> Thumbnail {
    cache.thumbnail(&ImageFile::open(path).unwrap(), size, SRGB).unwrap()
}

fn entries(dir: &tempfile::TempDir) -> Vec<PathBuf> {
    fs::read_dir(dir.path().join("cache/normal")).unwrap().map(|e| e.unwrap().path()).collect()
}

#[test]
fn a_hit_equals_the_miss_and_is_kept_apart_by_size_and_colour_space() {
    let (dir, cache, path) = set_up();
    assert_eq!(cache.get(&path, 100, SRGB), None);
    let made = make(&cache, &path, 100);
    assert_eq!(made.size(), [100, 67]);
    assert_eq!(cache.get(dir.path().join("cache/../a b.png"), 100, SRGB), Some(made));
    assert_eq!(cache.get(&path, 128, SRGB), Some(thumbnail(&fs::read(&path).unwrap(), 128)));
    assert_eq!(cache.get(&path, 129, SRGB), None);
    assert_eq!(cache.get(&path, 100, ColorSpace::Linear), None);
}

#[test]
fn a_change_is_noticed_though_length_and_time_are_the_same() {
    let (_dir, cache, path) = set_up();
    let time = fs::metadata(&path).unwrap().modified().unwrap();
    for red in [10, 20, 30] {
        fs::write(&path, [files::dds(29, [1; 3], 1, 1, false), vec![red, 0, 0, 255]].concat())
            .unwrap();
        // Only Unix has a time of change that cannot be set back.
        if cfg!(unix) {
            File::options().write(true).open(&path).unwrap().set_modified(time).unwrap();
        }
        assert_eq!(cache.get(&path, 128, SRGB), None);
        assert_eq!(make(&cache, &path, 128).pixels()[0], red);
        assert!(cache.get(&path, 128, SRGB).is_some());
    }
}

#[test]
fn a_damaged_entry_is_a_miss_and_is_replaced() {
    let (dir, cache, path) = set_up();
    let made = make(&cache, &path, 128);
    let entry = &entries(&dir)[0];
    let good = fs::read(entry).unwrap();
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let mut bytes = good.clone();
        let at = rng.usize(..good.len());
        if rng.bool() {
            bytes.truncate(at)
        } else {
            bytes[at] ^= rng.u8(1..)
        }
        fs::write(entry, bytes).unwrap();
        assert!(cache.get(&path, 128, SRGB).is_none_or(|got| got == made), "at {at}");
        assert_eq!(make(&cache, &path, 128), made);
        assert_eq!(cache.get(&path, 128, SRGB).as_ref(), Some(&made));
    }
}

/// Entries like this one are on users' disks. It is spelled out here, and must not be edited.
#[test]
#[cfg(unix)]
fn an_entry_of_version_1_is_a_hit() {
    use std::os::unix::fs::MetadataExt;
    let (dir, cache, path) = set_up();
    let source = fs::metadata(&path).unwrap();
    let uri = format!("file://{}/a%20b.png", dir.path().canonicalize().unwrap().display());
    let modified = source.mtime() * 1_000_000_000 + source.mtime_nsec();
    let changed = source.ctime() * 1_000_000_000 + source.ctime_nsec();
    // Not what the source gives, so that only this entry can explain it.
    let pixels = [1, 2, 3, 4].repeat(128 * 85);

    for (space, folder) in [(SRGB, "normal"), (ColorSpace::Linear, "kelson-linear/normal")] {
        let folder = dir.path().join("cache").join(folder);
        fs::create_dir_all(&folder).unwrap();
        let file = File::create(folder.join(format!("{:x}.png", md5::compute(&uri)))).unwrap();
        let mut encoder = ::png::Encoder::new(file, 128, 85);
        encoder.set_color(::png::ColorType::Rgba);
        for (key, text) in [
            ("Thumb::URI", uri.clone()),
            ("Thumb::MTime", source.mtime().to_string()),
            ("Thumb::Size", source.len().to_string()),
            ("Thumb::Image::Width", "300".into()),
            ("Thumb::Image::Height", "200".into()),
            ("X-Kelson::Version", "1".into()),
            ("X-Kelson::Stamp", format!("{modified} {changed} {}", source.ino())),
        ] {
            encoder.add_text_chunk(key.into(), text).unwrap();
        }
        encoder.write_header().unwrap().write_image_data(&pixels).unwrap();
        let hit = cache.get(&path, 128, space).unwrap();
        assert_eq!((hit.pixels(), hit.source_size()), (&pixels[..], [300, 200]));
    }
}

#[test]
fn an_entry_of_version_1_is_made_again_only_where_its_pixels_have_changed() {
    let plain = png([1, 1], |_, _| [200, 100, 50, 255]);
    let gamma = |value: u32| files::with_chunk(&plain, b"gAMA", &value.to_be_bytes(), true);
    let profile = |it: moxcms::ColorProfile| files::with_profile(&plain, &it.encode().unwrap());
    let tiff = |tag: (u16, &[u16])| {
        files::tiff(
            &[(256, &[1]), (257, &[1]), (258, &[8]), (262, &[2]), (277, &[4]), tag],
            &[9; 4],
        )
    };
    let mut premultiplied = [files::dds(29, [1; 3], 1, 1, false), vec![9; 4]].concat();
    premultiplied[144] = 2;
    let colour = [1, 2, 3, 4];
    // A source, the pixel that was stored for it, and whether that still counts.
    let cases = [
        (gamma(45_455), colour, true),
        (gamma(100_000), colour, false),
        (files::with_chunk(&plain, b"cICP", &[12, 13, 0, 1], true), colour, false),
        (profile(moxcms::ColorProfile::new_adobe_rgb()), colour, true),
        (profile(moxcms::ColorProfile::new_pro_photo_rgb()), colour, false),
        (tiff((338, &[2])), colour, true),
        (tiff((338, &[0])), colour, false),
        (tiff((266, &[2])), colour, false),
        (files::tga(8, [9; 4], None), colour, true),
        (files::tga(8, [9, 9, 9, 0], None), [0; 4], false),
        (files::tga(8, [9; 4], Some(0)), colour, false),
        (files::exr(&[("R", &[0.5]), ("G", &[0.2]), ("B", &[0.1])]), colour, true),
        (files::exr(&[("red", &[0.5]), ("green", &[0.2]), ("blue", &[0.1])]), colour, false),
        (files::exr(&[("R", &[0.5])]), colour, false),
        (files::exr(&[("Y", &[900.0])]), [254; 4], false),
        (premultiplied, colour, false),
    ];
    for (index, (source, pixel, counts)) in cases.into_iter().enumerate() {
        let (dir, cache, _) = set_up();
        let path = dir.path().join("source.tga");
        fs::write(&path, source).unwrap();
        let made = make(&cache, &path, 128);
        let entry = &entries(&dir)[0];
        let reader =
            ::png::Decoder::new(std::io::Cursor::new(fs::read(entry).unwrap())).read_info();
        let reader = reader.unwrap();
        let text = reader.info().uncompressed_latin1_text.iter().map(|it| match &*it.keyword {
            key @ "X-Kelson::Version" => (key, "1".to_owned()),
            key => (key, it.text.clone()),
        });
        let old = crate::encode::encode_with_text([1, 1], &pixel, true, &text.collect::<Vec<_>>());
        fs::write(entry, old.unwrap()).unwrap();
        assert_eq!(cache.get(&path, 128, SRGB).is_some(), counts, "case {index}");
        let expected = if counts { &pixel } else { made.pixels() };
        assert_eq!(make(&cache, &path, 128).pixels(), expected, "case {index}");
        assert_eq!(cache.get(&path, 128, SRGB).unwrap().pixels(), expected, "case {index}");
    }
}

#[test]
fn racing_writers_leave_one_whole_entry() {
    let (dir, cache, path) = set_up();
    let made = make(&cache, &path, 128);
    let entry = &entries(&dir)[0];
    let whole = fs::read(entry).unwrap();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                for _ in 0..25 {
                    _ = fs::remove_file(entry);
                    assert_eq!(make(&cache, &path, 128), made);
                    assert!(fs::read(entry).ok().is_none_or(|bytes| bytes == whole));
                }
            });
        }
    });
    assert_eq!(entries(&dir).len(), 1);
}

#[test]
#[cfg(unix)]
fn a_process_that_is_killed_while_it_writes_leaves_the_old_entry() {
    const VICTIM: &str = "KELSON_TEST_VICTIM";
    if let Some(source) = std::env::var_os(VICTIM).map(PathBuf::from) {
        make(&DiskCache::new(source.with_file_name("cache")), &source, 128);
        return;
    }
    let (dir, cache, path) = set_up();
    make(&cache, &path, 128);
    let entry = entries(&dir).remove(0);
    let old = fs::read(&entry).unwrap();

    // The system kills a process that goes on writing past this limit, which is within the entry.
    let noise =
        |x: u32, y: u32| fastrand::Rng::with_seed((x << 8 | y).into()).u32(..).to_le_bytes();
    fs::write(&path, png([128, 128], noise)).unwrap();
    let script = "ulimit -c 0 && ulimit -f 16 && exec \"$0\" a_process_that_is_killed";
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", script]).arg(std::env::current_exe().unwrap()).env(VICTIM, &path);
    assert_eq!(shell.output().unwrap().status.code(), None, "it was not killed");
    assert!(fs::read(&entry).unwrap() == old);
    let partial = entries(&dir).into_iter().find(|it| *it != entry).expect("it had not begun");
    assert!(fs::read(partial).unwrap().starts_with(b"\x89PNG"));

    assert_eq!(cache.get(&path, 128, SRGB), None);
    assert_eq!(make(&cache, &path, 128), thumbnail(&fs::read(&path).unwrap(), 128));
}

#[test]
fn a_cache_that_cannot_be_written_costs_only_speed() {
    let (_dir, _, path) = set_up();
    assert_eq!(make(&DiskCache::new(path.join("under a file")), &path, 128).size(), [128, 85]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_name_that_is_not_utf8_is_cached_in_a_private_file() {
    use std::os::unix::{ffi::OsStrExt, fs::PermissionsExt};
    let (dir, cache, path) = set_up();
    let odd = dir.path().join(std::ffi::OsStr::from_bytes(b"caf\xe9.png"));
    fs::rename(path, &odd).unwrap();
    assert_eq!(Some(make(&cache, &odd, 128)), cache.get(&odd, 128, SRGB));
    assert_eq!(fs::metadata(&entries(&dir)[0]).unwrap().permissions().mode() & 0o777, 0o600);
}
