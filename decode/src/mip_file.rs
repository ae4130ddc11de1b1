//! Reading some mips of a DDS or KTX2 file, and none of the others.
//!
//! Time passes between two reads, and the file may be replaced meanwhile. Mips of two pictures must
//! never meet in one texture, so each read compares the file's stamp before and after.

use std::fs;
use std::ops::Range;

use ash::vk;

use crate::{Cause, Error, ImageFile, Result, Stamp, TextureOptions};

/// One state of a file that holds the mips of a flat texture as a device samples them. It holds no
/// open file.
///
/// ```no_run
/// use kelson_decode::{ImageFile, TextureOptions};
///
/// let file = ImageFile::open("rock.ktx2")?;
/// if let Some(mips) = file.mips(TextureOptions::default(), |_format| true)? {
///     let all_but_the_largest = mips.read(1..mips.mip_count())?;
/// }
/// # Ok::<(), kelson_decode::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct MipFile {
    file: ImageFile,
    /// `None` for a file in memory.
    stamp: Option<Stamp>,
    options: TextureOptions,
    format: vk::Format,
    size: [u32; 2],
    mip_count: u32,
}

impl ImageFile {
    /// The mips that [`texture`](Self::texture) would give, to be read a few at a time. `None` if
    /// they would have to be decoded, or if the texture is an array, a cube or a volume.
    ///
    /// # Errors
    /// As for [`texture_cost`](Self::texture_cost), and if the file can no longer be read.
    pub fn mips(
        &self,
        options: TextureOptions,
        can_sample: impl Fn(vk::Format) -> bool,
    ) -> Result<Option<MipFile>, Error> {
        let stamp = stamp_of(self).map_err(|cause| Error::new(self.path(), cause))?;
        let ranges = self.with_plan(options, &can_sample, |_, plan| Ok(plan.ranges()))?;
        Ok(ranges.map(|(format, size, mip_count)| {
            // Without this, a write within the same tick of the file's clock would go unseen.
            stamp.as_ref().map(Stamp::settle);
            MipFile { file: self.clone(), stamp, options, format, size, mip_count }
        }))
    }
}

fn stamp_of(file: &ImageFile) -> Result<Option<Stamp>> {
    file.path().map(|path| Ok(Stamp::of(&fs::metadata(path)?))).transpose()
}

impl MipFile {
    /// The format of every mip.
    pub fn format(&self) -> vk::Format {
        self.format
    }

    /// The width and height of the first mip.
    pub fn size(&self) -> [u32; 2] {
        self.size
    }

    /// How many mips there are.
    pub fn mip_count(&self) -> u32 {
        self.mip_count
    }

    /// Reads these mips, each as [`Level::bytes`](crate::Level::bytes) would be.
    ///
    /// # Errors
    /// If the file is gone, cut short or damaged; [`Cause::Changed`] if it is sound, but is no
    /// longer as it was.
    ///
    /// # Panics
    /// If there are no such mips.
    pub fn read(&self, mips: Range<u32>) -> Result<Vec<Vec<u8>>, Error> {
        assert!(mips.end <= self.mip_count, "{mips:?} are not among {} mips", self.mip_count);
        let require = |unchanged: bool| if unchanged { Ok(()) } else { Err(Cause::Changed) };
        let ranges = Some((self.format, self.size, self.mip_count));
        self.file.with_plan(self.options, &|format| format == self.format, |input, plan| {
            require(plan.ranges() == ranges && stamp_of(&self.file)? == self.stamp)?;
            let levels = mips.map(|mip| plan.read_range(input, mip)).collect::<Result<_>>()?;
            require(stamp_of(&self.file)? == self.stamp)?;
            Ok(levels)
        })
    }
}
