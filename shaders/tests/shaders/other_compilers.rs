//! The shaders of other compilers, in `tests/gpu/compilers`.

use std::fs;

use crate::record;

/// What POSIX `cksum` prints.
fn cksum(bytes: &[u8]) -> String {
    let len = bytes.len().to_le_bytes();
    let len = &len[..(usize::BITS - bytes.len().leading_zeros()).div_ceil(8) as usize];
    let shift = |sum: u32, _| (sum << 1) ^ if sum >> 31 == 1 { 0x04c1_1db7 } else { 0 };
    let add = |sum: u32, byte: &u8| (0..8).fold(sum ^ (u32::from(*byte) << 24), shift);
    format!("{} {}", !bytes.iter().chain(len).fold(0, add), bytes.len())
}

#[test]
fn the_spirv_of_other_compilers_is_up_to_date() {
    let folder = record::repository().join("tests/gpu/compilers");
    let mut found = Vec::new();
    for prefix in ["", "spirv/"] {
        for entry in fs::read_dir(folder.join(prefix)).unwrap().map(Result::unwrap) {
            if entry.path().is_file() && entry.file_name() != "sums" {
                let sum = cksum(&fs::read(entry.path()).unwrap());
                found.push(format!("{sum} {prefix}{}", entry.file_name().display()));
            }
        }
    }
    for name in ["debug/draw.slang", "streaming.slang"] {
        let included = format!("../../../shaders/glsl/{name}");
        found.push(format!("{} {included}", cksum(&fs::read(folder.join(&included)).unwrap())));
    }
    let sums = fs::read_to_string(folder.join("sums")).unwrap();
    let mut listed = Vec::from_iter(sums.lines());
    listed.sort_unstable();
    found.sort_unstable();
    assert_eq!(found, listed, "run tests/gpu/compilers/renew");
}
