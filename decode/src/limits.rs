//! How large a picture may be, and what it takes to decode one.

use crate::{Cause, Limit, Result};

/// Bounds that a file's header is held to before any pixel is decoded.
///
/// The defaults admit a 16384² texture of 16-bit channels with its mips, and a panorama of
/// 30,000 by 15,000 pixels.
///
/// ```
/// use kelson_decode::{Cause, ImageFile, Limits, encode_png};
///
/// let mut limits = Limits::default();
/// limits.side = 2;
/// let error = ImageFile::from_bytes_with_limits(encode_png([3, 1], &[0; 12])?, limits).unwrap_err();
/// assert!(matches!(error.cause(), Cause::TooLarge { found: 3, .. }));
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Limits {
    /// The longest side, in pixels. By default 65,536.
    pub side: u32,
    /// The pixels of the largest level, over all layers, faces and slices. By default 2²⁹.
    pub pixels: u64,
    /// The bytes of the decoded picture, and of a texture made from it. By default 3 GiB.
    pub bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { side: 1 << 16, pixels: 1 << 29, bytes: 3 << 30 }
    }
}

/// The memory that a request needs, in bytes, as estimated from the header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cost {
    /// The most that is held while decoding, besides the output.
    pub working: u64,
    /// The pixels of the result.
    pub output: u64,
}

impl Cost {
    /// The peak: working memory and output together.
    pub fn total(self) -> u64 {
        self.working + self.output
    }
}

impl Limits {
    /// Once this has passed, sizes in bytes can be worked out in `u64` without overflow.
    pub(crate) fn check_extent(&self, extent: [u32; 3], layers: u32) -> Result<()> {
        if extent.contains(&0) {
            return Err(Cause::damaged("a side has no pixels"));
        }
        let longest = extent.into_iter().fold(0, u32::max);
        check(Limit::Side, longest.into(), self.side.min(1 << 24).into())?;
        let pixels = extent.iter().fold(u64::from(layers), |n, &s| n.saturating_mul(s.into()));
        check(Limit::Pixels, pixels, self.pixels.min(1 << 48))
    }

    /// Once this has passed, `bytes` fits in `usize`.
    pub(crate) fn check_bytes(&self, bytes: u64) -> Result<()> {
        check(Limit::Bytes, bytes, self.bytes.min(isize::MAX as u64))
    }
}

fn check(limit: Limit, found: u64, allowed: u64) -> Result<()> {
    if found > allowed { Err(Cause::TooLarge { limit, found, allowed }) } else { Ok(()) }
}

/// A buffer whose size a file dictates. Refusal is an error, where `vec!` would abort.
pub(crate) fn zeroed<T: bytemuck::Zeroable>(len: u64) -> Result<Vec<T>> {
    let len = usize::try_from(len).map_err(|_| Cause::OutOfMemory)?;
    bytemuck::allocation::try_zeroed_vec(len).map_err(|()| Cause::OutOfMemory)
}
