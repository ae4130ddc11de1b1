//! Embedding SPIR-V files in a program.

/// Embeds a SPIR-V file as a `&'static [u32]`.
///
/// The path is relative to the calling file, as for [`include_bytes!`]. A file that is not SPIR-V
/// is a compile error.
///
/// ```
/// const SPIRV: &[u32] = kelson_shaders::include_spirv!("../glsl/fullscreen.vert.spv");
/// assert_eq!(SPIRV[0], 0x0723_0203);
/// ```
///
/// ```compile_fail
/// let glsl = kelson_shaders::include_spirv!("../glsl/fullscreen.vert");
/// ```
#[macro_export]
macro_rules! include_spirv {
    ($path:expr) => {{
        const BYTES: &[u8] = include_bytes!($path);
        const WORDS: &[u32] = &$crate::__words::<{ BYTES.len() / 4 }>(BYTES);
        WORDS
    }};
}

const MAGIC: u32 = 0x0723_0203;

/// The words of a SPIR-V file of either byte order.
pub const fn words<const N: usize>(bytes: &[u8]) -> [u32; N] {
    let (chunks, rest) = bytes.as_chunks::<4>();
    assert!(N > 0 && rest.is_empty(), "the file is not SPIR-V: it is no whole number of words");
    let swap = u32::from_be_bytes(chunks[0]) == MAGIC;
    let mut words = [0; N];
    let mut i = 0;
    while i < N {
        words[i] = if swap { u32::from_be_bytes(chunks[i]) } else { u32::from_le_bytes(chunks[i]) };
        i += 1;
    }
    assert!(words[0] == MAGIC, "the file is not SPIR-V: it lacks the magic number");
    words
}
