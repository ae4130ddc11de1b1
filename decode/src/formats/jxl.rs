//! The first frame of a JPEG XL file, which the decoder turns upright.
//!
//! Only the codestream is given to the decoder. It would inflate compressed metadata without limit,
//! and the picture needs none of that.

use std::error::Error;

use jxl_oxide::image::BitDepth;
use jxl_oxide::{AllocTracker, HdrType, InitializeResult, JxlImage};

use super::{Codec, Header};
use crate::color::{Cicp, ColorTags};
use crate::input::Input;
use crate::pixel::{self, Layout, Raster, Sample, Sink, area};
use crate::{Cause, Limits, Result};

/// What the decoder may hold of frames while only the header is wanted, and besides its planes.
const BASE_MEMORY: u64 = 16 << 20;
/// A header that has not ended by here is not read.
const LONGEST_HEADER: u64 = 8 << 20;

/// The codestream, in pieces that grow, since the decoder parses the header anew after each.
struct Codestream<'a, 'b> {
    input: &'a mut Input<'b>,
    /// What is left of the current box. Another may follow.
    left: std::ops::Range<u64>,
    given: u64,
}

impl<'a, 'b> Codestream<'a, 'b> {
    fn new(input: &'a mut Input<'b>) -> Result<Self> {
        let is_bare = input.range(0, 1)?[0] == 0xff;
        Ok(Self { left: 0..if is_bare { input.len() } else { 0 }, input, given: 0 })
    }

    fn next(&mut self) -> Result<std::borrow::Cow<'b, [u8]>> {
        while self.left.is_empty() {
            self.next_box()?;
        }
        let start = self.left.start;
        let there = self.left.end.min(self.input.len()).saturating_sub(start);
        let len = there.clamp(1, self.given.clamp(1 << 10, 1 << 20));
        self.left.start += len;
        self.given += len;
        self.input.range(start, len)
    }

    fn next_box(&mut self) -> Result<()> {
        let start = self.left.end;
        let head = self.input.range(start, 8)?;
        let (head_len, len) = match u32::from_be_bytes([head[0], head[1], head[2], head[3]]) {
            0 => (8, self.input.len() - start),
            1 => (16, u64::from_be_bytes(self.input.array()?)),
            len => (8, len.into()),
        };
        if len < head_len {
            return Err(Cause::damaged("a JPEG XL box has no length"));
        }
        let end = start.saturating_add(len);
        self.left = match &head[4..] {
            b"jxlc" => start + head_len..end,
            // A part begins with its number.
            b"jxlp" => start + head_len + 4..end,
            _ => end..end,
        };
        Ok(())
    }

    /// Reads the header. The decoder is refused more than `memory`.
    fn open(&mut self, memory: u64) -> Result<JxlImage> {
        let tracker = AllocTracker::with_limit(memory.try_into().unwrap_or(usize::MAX));
        let mut image = JxlImage::builder().alloc_tracker(tracker).build_uninit();
        while self.given < LONGEST_HEADER {
            image.feed_bytes(&self.next()?).map_err(cause)?;
            match image.try_init().map_err(cause)? {
                InitializeResult::NeedMoreData(unready) => image = unready,
                InitializeResult::Initialized(image) => return Ok(image),
            }
        }
        Err(Cause::unsupported("JPEG XL with a header of over 8 MiB"))
    }
}

fn cause(error: Box<dyn Error + Send + Sync>) -> Cause {
    let first: &dyn Error = &*error;
    let mut causes = std::iter::successors(Some(first), |&error| error.source());
    // The type of this error is not exported.
    if causes.any(|error| error.to_string().contains("failed to allocate")) {
        return Cause::unsupported("JPEG XL whose layers need far more memory than its picture");
    }
    Cause::damaged(error)
}

fn raster(image: &JxlImage) -> Raster {
    const LINEAR: u8 = 8;
    let is_light = image.rendered_cicp().is_some_and(|[_, transfer, ..]| transfer == LINEAR);
    let sample = match image.image_header().metadata.bit_depth {
        BitDepth::FloatSample { .. } if is_light => Sample::F32,
        BitDepth::IntegerSample { bits_per_sample: ..=8 } => Sample::U8,
        BitDepth::IntegerSample { .. } | BitDepth::FloatSample { .. } => Sample::U16,
    };
    let layout = Layout::new(sample, image.pixel_format().channels());
    Raster::whole([image.width(), image.height()], layout)
}

fn color_tags(image: &JxlImage) -> ColorTags {
    let transfer = match image.hdr_type() {
        Some(HdrType::Pq) => 16,
        Some(HdrType::Hlg) => 18,
        None => return ColorTags::icc(Some(image.rendered_icc())),
    };
    let primaries = image.rendered_cicp().map_or(9, |[primaries, ..]| primaries);
    ColorTags { cicp: Some(Cicp { primaries, transfer, full_range: true }), ..ColorTags::default() }
}

pub(super) fn header(input: &mut Input, limits: &Limits) -> Result<Header> {
    let len = input.len();
    let image = Codestream::new(input)?.open(BASE_MEMORY + len)?;
    let Raster { size, layout, .. } = raster(&image);
    limits.check_extent([size[0], size[1], 1], 1)?;
    if image.pixel_format().has_black() {
        return Err(Cause::unsupported("JPEG XL in CMYK"));
    }
    let channels = 3 + image.image_header().metadata.ec_info.len() as u64;
    let planes = area(size.map(|side| side.next_multiple_of(8))) * channels * 4;
    limits.check_bytes(planes)?;
    // A frame, its filtered copy, and the frames that it is blended from.
    let working = 4 * planes + 2 * len + BASE_MEMORY;
    Ok(Header { color: color_tags(&image), ..Header::new(size, layout, Codec::Jxl { working }) })
}

pub(super) fn decode(input: &mut Input, working: u64, sink: &mut dyn Sink) -> Result<()> {
    let mut codestream = Codestream::new(input)?;
    let mut image = codestream.open(working)?;
    while image.num_loaded_keyframes() == 0 {
        image.feed_bytes(&codestream.next()?).map_err(cause)?;
    }
    let raster = raster(&image);
    let channels = &image.image_header().metadata.ec_info;
    let premultiplied = channels.iter().find_map(|it| it.alpha_associated()) == Some(true);
    let frame = image.render_frame(0).map_err(cause)?;
    let mut stream = frame.stream();
    if stream.channels() as usize != raster.layout.channels {
        return Err(Cause::damaged("the JPEG XL frame has other channels than its header"));
    }
    let pitch = raster.size[0] as usize * raster.layout.bytes();
    // Of floats, to be aligned for any sample.
    let mut row = vec![0f32; pitch.div_ceil(4)];
    let row = &mut bytemuck::cast_slice_mut::<f32, u8>(&mut row)[..pitch];
    sink.begin(raster)?;
    for _ in 0..raster.size[1] {
        match raster.layout.sample {
            Sample::U8 => stream.write_to_buffer(row),
            Sample::U16 => stream.write_to_buffer::<u16>(bytemuck::cast_slice_mut(row)),
            Sample::F16 | Sample::F32 => {
                stream.write_to_buffer::<f32>(bytemuck::cast_slice_mut(row))
            }
        };
        if premultiplied && sink.wants_straight_alpha() {
            pixel::unpremultiply(row, raster.layout);
        }
        sink.row(row);
    }
    Ok(())
}
