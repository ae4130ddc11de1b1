//! The way in: a header first, pixels on request.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ash::vk;

use crate::error::contain;
use crate::formats::Header;
use crate::input::Input;
use crate::kind::{TGA_FOOTER, could_be_tga, foreign_format, is_markup, is_svg};
use crate::{Cause, ColorSpace, Kind, Limits, Result, TextureData, TextureOptions, Thumbnail};
use crate::{Cost, Error, Prepared, texture, thumbnail};

/// A picture whose header has been read and found within the limits.
///
/// It holds no open file, so any number can wait their turn. Decoding reads the file as it is by
/// then: if it was replaced in between, the result describes the new picture.
///
/// ```
/// use kelson_decode::{ColorSpace, ImageFile, Kind, encode_png};
///
/// let file = ImageFile::from_bytes(encode_png([4, 2], &[255; 32])?)?;
/// assert_eq!((file.kind(), file.size()), (Kind::Png, [4, 2]));
/// assert_eq!(file.thumbnail(2, ColorSpace::Srgb)?.size(), [2, 1]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct ImageFile {
    source: Source,
    limits: Limits,
    kind: Kind,
    header: Header,
}

#[derive(Clone)]
enum Source {
    Path(PathBuf),
    Bytes(Arc<dyn AsRef<[u8]> + Send + Sync>),
}

impl Source {
    fn read<T>(
        &self,
        limits: &Limits,
        then: impl FnOnce(&mut Input, Kind, Header) -> Result<T>,
    ) -> Result<T, Error> {
        contain(|| {
            let mut input = match self {
                Self::Path(path) => Input::open(path)?,
                Self::Bytes(bytes) => Input::memory((**bytes).as_ref()),
            };
            let kind = recognise(&mut input, self.path())?;
            let header = Header::read(kind, &mut input, limits)?;
            then(&mut input, kind, header)
        })
        .map_err(|cause| Error::new(self.path(), cause))
    }

    fn path(&self) -> Option<&Path> {
        match self {
            Self::Path(path) => Some(path),
            Self::Bytes(_) => None,
        }
    }
}

fn recognise(input: &mut Input, name: Option<&Path>) -> Result<Kind> {
    let head = input.range(0, input.len().min(Kind::HEAD_LEN as u64))?;
    if let Some(kind) = Kind::from_signature(&head) {
        return Ok(kind);
    }
    let claimed = name.and_then(Kind::claimed_by);
    let tga = name.is_none() || claimed == Some(Kind::Tga);
    if could_be_tga(&head) && (tga || *input.tail(18)? == *TGA_FOOTER) {
        return Ok(Kind::Tga);
    }
    let is_gzip = head.starts_with(b"\x1f\x8b");
    if claimed == Some(Kind::Svg) && is_gzip
        || is_markup(&head) && is_svg(&input.range(0, input.len().min(64 << 10))?)
    {
        return Ok(Kind::Svg);
    }
    if let Some(format) = foreign_format(&head) {
        return Err(Cause::NoDecoder { format, feature: None });
    }
    Err(match &*head {
        [] => Cause::Empty,
        head if head.starts_with(b"version https://git-lfs") => Cause::LfsPointer,
        // Too short to hold a signature, and no text.
        head if claimed.is_some() && head.len() < 18 && !is_text(head) => Cause::Truncated,
        _ => Cause::UnknownType,
    })
}

fn is_text(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace())
}

impl ImageFile {
    /// Reads the header of the file at `path`, under the default [`Limits`].
    ///
    /// # Errors
    /// If the path is no readable, regular file, or the header is unknown, bad or over a limit.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::open_with_limits(path, Limits::default())
    }

    /// Like [`open`](Self::open), under other limits.
    ///
    /// # Errors
    /// As for [`open`](Self::open).
    pub fn open_with_limits(path: impl AsRef<Path>, limits: Limits) -> Result<Self, Error> {
        Self::new(Source::Path(path.as_ref().to_owned()), limits)
    }

    /// Reads the header of a file in memory, under the default [`Limits`]. Nothing is copied.
    ///
    /// # Errors
    /// If the header is unknown, bad or over a limit.
    pub fn from_bytes(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Self, Error> {
        Self::from_bytes_with_limits(bytes, Limits::default())
    }

    /// Like [`from_bytes`](Self::from_bytes), under other limits.
    ///
    /// # Errors
    /// As for [`from_bytes`](Self::from_bytes).
    pub fn from_bytes_with_limits(
        bytes: impl AsRef<[u8]> + Send + Sync + 'static,
        limits: Limits,
    ) -> Result<Self, Error> {
        Self::new(Source::Bytes(Arc::new(bytes)), limits)
    }

    fn new(source: Source, limits: Limits) -> Result<Self, Error> {
        let (kind, mut header) = source.read(&limits, |_, kind, header| Ok((kind, header)))?;
        // A profile can be large, and is read again with the pixels.
        header.color.icc = header.color.icc.map(|_| Vec::new());
        Ok(Self { source, limits, kind, header })
    }

    /// The format, as recognised from the content.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Width and height when shown upright.
    pub fn size(&self) -> [u32; 2] {
        self.header.upright_size()
    }

    /// What [`thumbnail`](Self::thumbnail) will need.
    pub fn thumbnail_cost(&self, size: u32) -> Cost {
        thumbnail::cost(&self.header, size)
    }

    /// Decodes the picture upright and fitted inside `size` by `size`. Sides are rounded to the
    /// nearest pixel, never enlarged and never under 1.
    ///
    /// # Errors
    /// If the file can no longer be read, or its pixels are truncated, damaged or unsupported.
    pub fn thumbnail(&self, size: u32, space: ColorSpace) -> Result<Thumbnail, Error> {
        self.source.read(&self.limits, |input, _, header| {
            self.limits.check_bytes(thumbnail::cost(&header, size).output)?;
            thumbnail::decode(input, &header, size, space)
        })
    }

    /// What [`texture`](Self::texture) will need.
    ///
    /// # Errors
    /// If the texture would be over the limit on bytes.
    pub fn texture_cost(
        &self,
        options: TextureOptions,
        can_sample: impl Fn(vk::Format) -> bool,
    ) -> Result<Cost, Error> {
        let header = self.header.clone().under(options);
        let plan = texture::Plan::new(&header, options, &can_sample, &self.limits);
        Ok(plan.map_err(|cause| Error::new(self.path(), cause))?.cost())
    }

    /// Decodes the whole picture, upright, into a format that `can_sample` accepts.
    ///
    /// The last resorts are `R8G8B8A8_SRGB`, `R8G8B8A8_UNORM` and `R16G16B16A16_SFLOAT`, which
    /// every Vulkan device can sample and filter; `can_sample` cannot refuse those.
    ///
    /// # Errors
    /// As for [`texture_cost`](Self::texture_cost) and [`thumbnail`](Self::thumbnail).
    pub fn texture(
        &self,
        options: TextureOptions,
        can_sample: impl Fn(vk::Format) -> bool,
    ) -> Result<TextureData, Error> {
        // The generic part stays this thin so that the work is compiled here, optimised.
        self.decode_texture(options, &can_sample)
    }

    fn decode_texture(
        &self,
        options: TextureOptions,
        can_sample: &dyn Fn(vk::Format) -> bool,
    ) -> Result<TextureData, Error> {
        self.with_plan(options, can_sample, |input, plan| plan.decode(input))
    }

    /// Reads the header afresh, and plans a texture by it.
    pub(crate) fn with_plan<T>(
        &self,
        options: TextureOptions,
        can_sample: &dyn Fn(vk::Format) -> bool,
        then: impl FnOnce(&mut Input, &texture::Plan<'_>) -> Result<T>,
    ) -> Result<T, Error> {
        self.source.read(&self.limits, |input, _, header| {
            then(
                input,
                &texture::Plan::new(&header.under(options), options, can_sample, &self.limits)?,
            )
        })
    }

    /// What [`prepare`](Self::prepare) and an encoder after it will need.
    ///
    /// # Errors
    /// As for [`texture_cost`](Self::texture_cost).
    pub fn prepare_cost(
        &self,
        options: TextureOptions,
        can_sample: &dyn Fn(vk::Format) -> bool,
    ) -> Result<Cost, Error> {
        let compression = options.encoding();
        let cost = self.texture_cost(options, |it| compression.accepts(it) && can_sample(it))?;
        Ok(Cost { working: cost.working.max(compression.working_memory(cost.output)), ..cost })
    }

    /// Decodes the whole picture for the [compression](TextureOptions::compress) that `options` ask
    /// for. A file whose blocks `can_sample` accepts stays as it is.
    ///
    /// # Errors
    /// As for [`texture`](Self::texture).
    pub fn prepare(
        &self,
        options: TextureOptions,
        can_sample: &dyn Fn(vk::Format) -> bool,
    ) -> Result<Prepared, Error> {
        let usable = |format| options.encoding().accepts(format) && can_sample(format);
        self.source.read(&self.limits, |input, _, header| {
            let header = header.under(options);
            let plan = texture::Plan::new(&header, options, &usable, &self.limits)?;
            Prepared::new(plan.decode(input)?, options, plan.space, header.channels())
        })
    }

    /// How many channels the file has: 1 for grey, 2 with alpha, 3 for colour and 4 with alpha.
    /// A DDS or KTX file counts as 1 or 4.
    pub fn channels(&self) -> usize {
        self.header.channels()
    }

    /// Whether a thumbnail of the file at `path` that was stored in version 1 of the disk cache is
    /// what would be made of it now. Only the header is read.
    pub(crate) fn still_looks_like(path: &Path, stored: &Thumbnail) -> bool {
        // The thumbnail was made under the limits of its day.
        let limits = Limits { side: u32::MAX, pixels: u64::MAX, bytes: u64::MAX };
        let compare =
            |_: &mut Input, _, header| Ok(!thumbnail::outdates_version_1(&header, stored));
        Source::Path(path.to_owned()).read(&limits, compare).unwrap_or(false)
    }

    /// Where the file is, unless it was given as bytes.
    pub fn path(&self) -> Option<&Path> {
        self.source.path()
    }
}

impl fmt::Debug for ImageFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ImageFile")
            .field("path", &self.path())
            .field("kind", &self.kind)
            .field("size", &self.size())
            .finish_non_exhaustive()
    }
}
