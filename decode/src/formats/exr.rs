//! OpenEXR, a band of blocks at a time. The picture is the display window.

use exr::block::reader::ChunksReader;
use exr::meta::MetaData;
use exr::meta::attribute::{Compression, LineOrder, SampleType};
use exr::meta::header::Header as Part;
use half::f16;

use super::{Codec, Header};
use crate::input::Input;
use crate::limits::zeroed;
use crate::pixel::{self, Layout, Raster, Sample, Sink};
use crate::{Cause, Limits, Result};

/// Which channels of which part make the picture.
struct Choice {
    part: usize,
    /// The file's channel for each one delivered. A missing one stays 0.
    channels: Vec<Option<usize>>,
    raster: Raster,
    /// Where the data window starts in the picture.
    origin: [i64; 2],
    /// How many rows of data are gathered before they are delivered.
    band: usize,
    misread_in_version_1: bool,
}

impl Choice {
    fn new(parts: &[Part]) -> Result<Self> {
        // Renderers store many passes, as parts or under prefixes. The finished picture is wanted.
        let flat = parts.iter().enumerate().filter(|(_, part)| !part.deep);
        let names = flat.flat_map(|(index, part)| {
            part.channels.list.iter().map(move |channel| (index, channel.name.to_string()))
        });
        let rank = |name: &str| match (split(name).0, letter(name)) {
            ("", Some('R' | 'G' | 'B' | 'Y')) => 0,
            (pass, Some('R')) if pass.contains("Combined") => 1,
            (pass, Some('R')) if pass.eq_ignore_ascii_case("rgba.") => 1,
            (_, Some('R')) => 2,
            _ => 3,
        };
        let (index, name) = names
            .min_by_key(|(_, name)| rank(name))
            .ok_or_else(|| Cause::unsupported("EXR with only deep data"))?;
        let part = &parts[index];
        if matches!(part.compression, Compression::HTJ2K32 | Compression::HTJ2K256) {
            return Err(Cause::unsupported("EXR compressed with HTJ2K; save it with ZIP or PIZ"));
        }
        let list = &part.channels.list;
        let names: Vec<String> = list.iter().map(|channel| channel.name.to_string()).collect();
        let find = |wanted: char| {
            names.iter().position(|it| split(it).0 == split(&name).0 && letter(it) == Some(wanted))
        };
        let colors = ['R', 'G', 'B'].map(find);
        let is_color = matches!(letter(&name), Some('R' | 'G' | 'B'));
        let mut channels = match colors.iter().flatten().count() {
            2.. if is_color => colors.to_vec(),
            // One channel is grey, whatever it is called.
            _ => vec![names.iter().position(|it| *it == name)],
        };
        let is_spelled_out =
            |&at: &usize| !matches!(split(&names[at]).1, "R" | "G" | "B" | "A" | "Y");
        let was_tinted = is_color && channels.len() == 1;
        channels.extend(find('A').filter(|_| letter(&name) != Some('A')).map(Some));
        let misread_in_version_1 = was_tinted || channels.iter().flatten().any(is_spelled_out);

        let half = channels.iter().flatten().all(|&c| list[c].sample_type == SampleType::F16);
        let layout = Layout::new(if half { Sample::F16 } else { Sample::F32 }, channels.len());
        let window = part.shared_attributes.display_window;
        let data = part.data_window();
        let offset = |data: i32, window: i32| i64::from(data) - i64::from(window);
        let band = match part.line_order {
            LineOrder::Increasing => part.max_block_pixel_size().1.min(data.size.1),
            _ => data.size.1,
        };
        Ok(Self {
            part: index,
            channels,
            raster: Raster::whole([window.size.0, window.size.1].map(side), layout),
            origin: [
                offset(data.position.0, window.position.0),
                offset(data.position.1, window.position.1),
            ],
            band: band.max(1),
            misread_in_version_1,
        })
    }

    fn pitch(&self) -> usize {
        self.raster.size[0] as usize * self.raster.layout.bytes()
    }
}

fn side(len: usize) -> u32 {
    len.try_into().unwrap_or(u32::MAX)
}

/// A channel's name as its pass, with the dot, and the rest.
fn split(name: &str) -> (&str, &str) {
    name.split_at(name.rfind('.').map_or(0, |dot| dot + 1))
}

/// Which of red, green, blue, alpha and luminance a channel is, however its name is spelled.
fn letter(name: &str) -> Option<char> {
    match split(name).1.to_ascii_lowercase().as_str() {
        "r" | "red" => Some('R'),
        "g" | "green" => Some('G'),
        "b" | "blue" => Some('B'),
        "a" | "alpha" => Some('A'),
        "y" => Some('Y'),
        _ => None,
    }
}

pub(super) fn header(input: &mut Input, limits: &Limits) -> Result<Header> {
    let meta = MetaData::read_from_buffered(&mut *input, false)?;
    let choice = Choice::new(&meta.headers)?;
    let Raster { size, layout, .. } = choice.raster;
    limits.check_extent([size[0], size[1], 1], 1)?;
    let part = &meta.headers[choice.part];
    let block = part.max_block_pixel_size();
    for size in meta.headers.iter().map(|part| part.layer_size).chain([block]) {
        limits.check_extent([side(size.0), side(size.1), 1], 1)?;
    }
    let offsets = meta.headers.iter().map(|part| 8 * part.chunk_count as u64).sum::<u64>();
    input.require(0, offsets)?;
    let block = (block.area() as u64).saturating_mul(part.channels.bytes_per_pixel as u64);
    let band = choice.band as u64 * choice.pitch() as u64;
    limits.check_bytes(block.max(band))?;
    // A block is held compressed, and up to three times over while it is decompressed.
    let codec = Codec::Exr { working: band + 4 * block + 2 * offsets + (2 << 20) };
    Ok(Header {
        misread_in_version_1: choice.misread_in_version_1,
        ..Header::new(size, layout, codec)
    })
}

pub(super) fn decode(input: &mut Input, sink: &mut dyn Sink) -> Result<()> {
    let reader = exr::block::read(input, false)?;
    let choice = Choice::new(reader.headers())?;
    let channels = reader.headers()[choice.part].channels.clone();
    let Raster { size: [width, height], layout, .. } = choice.raster;
    let pitch = choice.pitch();
    let mut band: Vec<u8> = zeroed(choice.band as u64 * pitch as u64)?;
    let blank = vec![0; pitch];
    // The band's first row in the data window, and the next row of the picture.
    let (mut top, mut next) = (0, 0);
    sink.begin(choice.raster)?;
    let mut deliver = |band: &mut [u8], top: usize, last: bool| {
        if sink.wants_straight_alpha() {
            pixel::unpremultiply(band, layout);
        }
        let start = choice.origin[1] + top as i64;
        while next < i64::from(height) && (last || next < start + choice.band as i64) {
            let row = usize::try_from(next - start).ok().and_then(|y| band.chunks(pitch).nth(y));
            sink.row(row.unwrap_or(&blank));
            next += 1;
        }
        band.fill(0);
    };

    let chunks = reader.filter_chunks(false, |_, _, block| {
        block.layer == choice.part && block.level == exr::math::Vec2(0, 0)
    })?;
    for block in chunks.sequential_decompressor(false) {
        let block = block?;
        if block.index.pixel_position.1 >= top + choice.band {
            deliver(&mut band, top, false);
            top = block.index.pixel_position.1;
        }
        for line in block.lines(&channels) {
            let at = line.location;
            let Some(slot) = choice.channels.iter().position(|&c| c == Some(at.channel)) else {
                continue;
            };
            let row = at.position.1.checked_sub(top).and_then(|y| band.chunks_mut(pitch).nth(y));
            let row = row.ok_or_else(|| Cause::damaged("EXR blocks are out of order"))?;
            let left = choice.origin[0] + at.position.0 as i64;
            let inside = &mut row[left.clamp(0, width.into()) as usize * layout.bytes()..];
            let pixels = inside.chunks_exact_mut(layout.bytes());
            let outs = pixels.map(|pixel| &mut pixel[slot * layout.sample.bytes()..]);
            let stored = channels.list[at.channel].sample_type;
            let hidden = (-left).clamp(0, at.sample_count as i64) as usize;
            copy_line(&line.value[hidden * stored.bytes_per_sample()..], stored, layout, outs);
        }
    }
    deliver(&mut band, top, true);
    Ok(())
}

fn copy_line<'a>(
    line: &[u8],
    stored: SampleType,
    layout: Layout,
    outs: impl Iterator<Item = &'a mut [u8]>,
) {
    fn each<'a, const N: usize, const M: usize>(
        line: &[u8],
        outs: impl Iterator<Item = &'a mut [u8]>,
        convert: impl Fn([u8; N]) -> [u8; M],
    ) {
        outs.zip(line.as_chunks().0).for_each(|(out, &v)| out[..M].copy_from_slice(&convert(v)));
    }
    match (stored, layout.sample) {
        (SampleType::F16, Sample::F16) => each(line, outs, |v: [u8; 2]| v),
        (SampleType::F16, _) => each(line, outs, |v| f16::from_ne_bytes(v).to_f32().to_ne_bytes()),
        (SampleType::F32, _) => each(line, outs, |v: [u8; 4]| v),
        (SampleType::U32, _) => each(line, outs, |v| (u32::from_ne_bytes(v) as f32).to_ne_bytes()),
    }
}

impl From<exr::error::Error> for Cause {
    fn from(error: exr::error::Error) -> Self {
        match error {
            exr::error::Error::Io(error) => error.into(),
            exr::error::Error::NotSupported(what) => Self::unsupported(format!("EXR: {what}")),
            // The crate's words for the end of the file.
            exr::error::Error::Invalid(what) if what.contains("missing bytes") => Self::Truncated,
            error => Self::damaged(error),
        }
    }
}
