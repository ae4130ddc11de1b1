//! Built-in shaders run on every device.

use std::fs;

use crate::record;

/// The first word of an `OpExecutionMode` with three operands, and the mode `LocalSize`.
const MODE: u32 = 6 << 16 | 16;
const LOCAL_SIZE: u32 = 17;

#[test]
fn no_built_in_workgroup_has_over_the_128_invocations_that_vulkan_promises() {
    let mut paths = Vec::from_iter(
        fs::read_dir(record::repository().join("gfx"))
            .unwrap()
            .map(|it| it.unwrap().path().join("spirv")),
    );
    let mut checked = 0;
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.to_string_lossy().ends_with(".comp.spv") {
            let bytes = fs::read(&path).unwrap();
            let words = Vec::from_iter(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes));
            let size = words.array_windows().find_map(|words| match *words {
                [MODE, _, LOCAL_SIZE, x, y, z] => Some(x * y * z),
                _ => None,
            });
            assert!(size.is_some_and(|size| size <= 128), "{}: {size:?}", path.display());
            checked += 1;
        }
    }
    assert!(checked >= 6, "only {checked} compute shaders were found");
}
