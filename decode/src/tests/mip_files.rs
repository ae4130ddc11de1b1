//! Reading mips by range.

use std::fs;

use ash::vk::Format;

use super::files::{self, Ktx2};
use super::*;
use crate::Cause;

const EXTENT: [u32; 3] = [20, 9, 1];

/// Five mips of BC7, no two of which are alike.
fn levels(seed: u8) -> Vec<Vec<u8>> {
    (seed..).zip([15, 3, 2, 1, 1]).map(|(byte, blocks)| vec![byte; blocks * 16]).collect()
}

fn dds(seed: u8) -> Vec<u8> {
    [files::dds(99, EXTENT, 1, 5, false), levels(seed).concat()].concat()
}

#[test]
fn any_range_is_that_part_of_the_whole_texture() {
    let ktx2 = |scheme| {
        let format = Format::BC7_SRGB_BLOCK;
        Ktx2 { format, extent: [20, 9, 0], scheme, ..Ktx2::default() }.write(&levels(1))
    };
    for file in [dds(1), ktx2(0), ktx2(2)].map(|file| open(&file)) {
        let mips = file.mips(TextureOptions::default(), |_| true).unwrap().unwrap();
        assert_eq!((mips.size(), mips.mip_count()), ([20, 9], 5));
        for range in [0..5, 0..1, 2..4, 4..5] {
            let expected = &levels(1)[range.start as usize..range.end as usize];
            assert_eq!(mips.read(range).unwrap(), expected);
        }
        let small = file.mips(TextureOptions::default().max_side(5), |_| true).unwrap().unwrap();
        assert_eq!(small.read(0..1).unwrap(), levels(1)[2..3]);
        assert!(file.mips(TextureOptions::default(), |_| false).unwrap().is_none());
    }
    for file in [files::png([8, 8], files::flag), files::basis([1, 2, 3, 255])] {
        assert!(open(&file).mips(TextureOptions::default(), |_| true).unwrap().is_none());
    }
}

#[test]
fn a_file_that_is_no_longer_as_it_was_gives_no_mips() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("rock.dds");
    fs::write(&path, dds(1)).unwrap();
    let file = ImageFile::open(&path).unwrap();
    let mips = file.mips(TextureOptions::default(), |_| true).unwrap().unwrap();
    let cause = || mips.read(1..2).unwrap_err().cause().clone();
    assert_eq!(mips.read(1..2).unwrap(), levels(1)[1..2]);
    fs::write(&path, dds(2)).unwrap();
    assert_eq!(cause(), Cause::Changed);
    fs::write(&path, &dds(1)[..200]).unwrap();
    assert_eq!(cause(), Cause::Truncated);
    fs::remove_file(&path).unwrap();
    assert_eq!(cause(), Cause::Missing);
}

#[test]
fn ranges_follow_the_alpha_mode_as_whole_textures_do() {
    let read = |alpha_mode, options| {
        let mut file = [files::dds(28, [2, 1, 1], 1, 2, false), vec![7; 12]].concat();
        file[144] = alpha_mode;
        let mips = open(&file).mips(options, |_| true).unwrap()?;
        assert_eq!(mips.format(), Format::R8G8B8A8_SRGB);
        Some(mips.read(1..2).unwrap().concat())
    };
    let options = TextureOptions::default();
    assert_eq!(read(3, options), Some(vec![7, 7, 7, 255]));
    // Premultiplied texels have to be decoded.
    assert_eq!(read(2, options), None);
    for alpha_mode in [2, 3] {
        assert_eq!(read(alpha_mode, options.ignore_metadata()), Some(vec![7; 4]));
    }
}
