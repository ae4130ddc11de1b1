//! Files that must not load, and what is said of them.

use std::fs;

use ash::vk::Format;

use super::files::{self, Ktx2, words};
use super::memory::peak;
use super::*;
use crate::{Cause, Error, Kind, Limit, Limits};

#[test]
fn what_is_no_picture_is_named_with_its_cause() {
    let dir = tempfile::tempdir().unwrap();
    let cause = |name: &str| {
        let error = ImageFile::open(dir.path().join(name)).unwrap_err();
        assert!(error.to_string().contains(name), "{error}");
        error.cause().clone()
    };
    fs::write(dir.path().join("empty.png"), "").unwrap();
    fs::write(dir.path().join("lfs.png"), "version https://git-lfs.github.com/spec/v1\n").unwrap();
    fs::create_dir(dir.path().join("folder.png")).unwrap();
    assert_eq!(cause("empty.png"), Cause::Empty);
    assert_eq!(cause("lfs.png"), Cause::LfsPointer);
    assert_eq!(cause("folder.png"), Cause::Folder);
    assert_eq!(cause("missing.png"), Cause::Missing);
    // No file is forbidden to root, which tests often run as.
    assert_eq!(
        Cause::from(std::io::Error::from(std::io::ErrorKind::PermissionDenied)),
        Cause::Forbidden
    );
    #[cfg(unix)]
    {
        let made = std::process::Command::new("mkfifo").arg(dir.path().join("pipe.png")).status();
        assert!(made.unwrap().success());
        assert_eq!(cause("pipe.png"), Cause::NamedPipe);
        std::os::unix::fs::symlink("loop.png", dir.path().join("loop.png")).unwrap();
        assert!(matches!(cause("loop.png"), Cause::Io(text) if text.contains("symbolic links")));
    }
}

/// Everything that can be asked of a file, under limits that keep a mutated one small.
fn load(bytes: &[u8]) -> [Result<Vec<u8>, Error>; 3] {
    let limits = Limits { side: 2048, pixels: 1 << 18, bytes: 1 << 24 };
    let file = ImageFile::from_bytes_with_limits(bytes.to_vec(), limits);
    let small = |size| Ok(file.clone()?.thumbnail(size, ColorSpace::Srgb)?.into_pixels());
    let texture = file.clone().and_then(|file| file.texture(TextureOptions::default(), |_| false));
    [small(2), small(16), texture.map(|texture| texture.levels()[0].bytes().to_vec())]
}

#[test]
fn a_file_cut_anywhere_is_called_truncated_or_has_lost_no_pixel() {
    for (kind, bytes) in files::every_kind() {
        let whole = load(&bytes).map(Result::unwrap);
        for len in (Kind::HEAD_LEN..bytes.len()).step_by(bytes.len() / 300 + 1) {
            for (result, whole) in load(&bytes[..len]).iter().zip(&whole) {
                match result {
                    Ok(pixels) => assert!(pixels == whole, "{kind} cut at {len}"),
                    Err(error) => {
                        assert_eq!(*error.cause(), Cause::Truncated, "{kind} cut at {len}")
                    }
                }
            }
        }
    }
}

#[test]
fn a_mutated_file_neither_panics_nor_takes_much_memory() {
    let mut all = files::every_kind();
    all.push((Kind::Basis, files::basis([1; 4])));
    all.push((Kind::Dds, [files::dds(98, [8, 8, 1], 1, 2, true), vec![1; 480]].concat()));
    for (kind, original) in all {
        let mut refused = 0;
        for seed in 0..400 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut bytes = original.clone();
            for _ in 0..rng.u32(1..5) {
                // Headers are at the start, and a TIFF's may be at the end.
                let near = rng.usize(..bytes.len().min(200));
                let at =
                    [near, near, bytes.len() - 1 - near, rng.usize(..bytes.len())][rng.usize(..4)];
                bytes[at] = [0, 255, rng.u8(..), bytes[at] ^ 1 << rng.u8(..8)][rng.usize(..4)];
            }
            let (results, held) = peak(|| load(&bytes));
            assert!(held < 300 << 20, "{kind}, seed {seed}: {held} bytes");
            for error in results.into_iter().filter_map(Result::err) {
                assert!(
                    !matches!(error.cause(), Cause::Panicked(_)),
                    "{kind}, seed {seed}: {error}"
                );
                refused += 1;
            }
        }
        assert!(refused > 0, "{kind}");
    }
}

/// The start of a file of every kind that claims to be a square of this side.
fn claims(side: u16) -> Vec<Vec<u8>> {
    let long = u32::from(side);
    let be = side.to_be_bytes();
    let le = side.to_le_bytes();
    let kind = |kind| files::every_kind().into_iter().find(|file| file.0 == kind).unwrap().1;
    let patch = |mut file: Vec<u8>, at: usize, with: &[u8]| {
        file[at..][..with.len()].copy_from_slice(with);
        file
    };
    let after = |file: &[u8], text: &[u8]| memchr::memmem::find(file, text).unwrap() + text.len();
    let mut png = Vec::new();
    png::Encoder::new(&mut png, long, long).write_header().unwrap();
    let (jpeg, exr) = (kind(Kind::Jpeg), kind(Kind::Exr));
    let frame = after(&jpeg, &[0xff, 0xc0]) + 3;
    let window = after(&exr, b"dataWindow\0box2i\0") + 12;
    let extended =
        [&words(&[10, 0])[..], &words(&[long - 1])[..3], &words(&[long - 1])[..3]].concat();
    let webp = [b"WEBPVP8X", &extended[..], &kind(Kind::WebP)[12..]].concat();
    let mut all = vec![
        png,
        patch(jpeg, frame, &be.repeat(2)),
        patch(kind(Kind::Tga), 12, &le.repeat(2)),
        patch(kind(Kind::Bmp), 18, &words(&[long; 2])),
        patch(kind(Kind::Gif), 6, &le.repeat(2)),
        patch(kind(Kind::Qoi), 4, &long.to_be_bytes().repeat(2)),
        patch(exr, window, &words(&[long - 1; 2])),
        patch(files::basis([0; 4]), 82, &le.repeat(2)),
        [b"RIFF", &words(&[webp.len() as u32])[..], &webp].concat(),
        format!("#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y {side} +X {side}\n").into_bytes(),
        files::tiff(&[(256, &[side]), (257, &[side]), (258, &[8]), (262, &[1])], &[0; 8]),
        files::dds(28, [long, long, 1], 1, 1, false),
        patch(kind(Kind::Psd), 14, &long.to_be_bytes().repeat(2)),
        patch(kind(Kind::Ktx), 36, &words(&[long; 2])),
        Ktx2 { format: Format::R8_UNORM, extent: [long, long, 0], ..Ktx2::default() }
            .write(&[vec![]]),
    ];
    if cfg!(feature = "avif") {
        let size = after(files::FLAG_AVIF, b"ispe") + 4;
        all.push(patch(kind(Kind::Avif), size, &long.to_be_bytes().repeat(2)));
    }
    all
}

#[test]
fn a_file_over_a_limit_is_refused_from_its_header() {
    let passed = |file: &[u8], limits| {
        let (result, held) = peak(|| ImageFile::from_bytes_with_limits(file.to_vec(), limits));
        assert!(held < 2 << 20, "{held} bytes");
        match result.unwrap_err().cause() {
            Cause::TooLarge { limit, .. } => *limit,
            cause => panic!("{}: {cause}", file[..8].escape_ascii()),
        }
    };
    for file in claims(60_000) {
        assert_eq!(passed(&file, Limits::default()), Limit::Pixels);
        assert_eq!(passed(&file, Limits { side: 59_999, ..Limits::default() }), Limit::Side);
    }
    assert_eq!(
        passed(&files::dds(2, [20_000, 20_000, 1], 1, 1, false), Limits::default()),
        Limit::Bytes
    );
    assert_eq!(
        passed(&files::dds(71, [1024, 1024, 1], 1000, 1, false), Limits::default()),
        Limit::Pixels
    );
}

#[test]
fn a_texture_of_16384_squared_is_within_the_limits() {
    let file = open(&[files::dds(71, [16384, 16384, 1], 1, 1, false), vec![0; 128 << 20]].concat());
    let options = TextureOptions::default().generate_mips(true);
    assert_eq!(file.texture(options, |_| true).unwrap().levels()[0].bytes().len(), 128 << 20);
    assert!(file.texture_cost(options, |_| false).unwrap().output > 1 << 30);
}
