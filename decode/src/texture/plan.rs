//! From a header and the caller's wishes to the levels of a texture.

use ash::vk;

use super::{Level, Shape, TextureData, refine};
use crate::canvas::Canvas;
use crate::container::{Container, Texels};
use crate::formats::{Codec, Header};
use crate::input::Input;
use crate::limits::zeroed;
use crate::orient::{self, Orientation};
use crate::pixel::{Layout, Sample, area, rgba_format};
use crate::thumbnail::fit;
use crate::{ColorSpace, Cost, Limits, Result, TextureOptions, mips};

#[derive(Clone, Copy)]
enum Output {
    /// The file's own bytes, or those that a Basis file is transcoded to.
    Stored(Texels),
    Rgba(Sample),
}

/// Everything about a texture that its header decides.
pub(crate) struct Plan<'a> {
    header: &'a Header,
    container: Option<&'a Container>,
    options: TextureOptions,
    pub(crate) space: ColorSpace,
    format: vk::Format,
    output: Output,
    /// Of the first level, before turning.
    extent: [u32; 3],
    layers: u32,
    /// The file's levels that are used.
    stored: std::ops::Range<u32>,
    levels: u32,
}

impl<'a> Plan<'a> {
    pub(crate) fn new(
        header: &'a Header,
        options: TextureOptions,
        can_sample: &dyn Fn(vk::Format) -> bool,
        limits: &Limits,
    ) -> Result<Self> {
        let container =
            if let Codec::Container(container) = &header.codec { Some(container) } else { None };
        let (base, layers, in_file) = container
            .map_or(([header.size[0], header.size[1], 1], 1, 1), |c| {
                (c.extent, c.layers, c.levels)
            });
        let fits = |&level: &u32| mips::extent(base, level).iter().all(|&n| n <= options.max_side);
        let stored = (0..in_file).find(fits).unwrap_or(in_file - 1)..in_file;
        let first = mips::extent(base, stored.start);
        let [width, height] = fit([first[0], first[1]], options.max_side);
        let extent = [width, height, first[2]];
        let space = match container {
            Some(container) if container.texels.is_data(options.space()) => ColorSpace::Linear,
            _ => options.space().or(container.and_then(|c| c.space)).unwrap_or_default(),
        };

        let may_extend = stored.len() == 1 || options.compression.is_some();
        let wants_mips =
            options.generate_mips && may_extend && mips::count(extent) as usize > stored.len();
        let untouched = extent == first && header.orientation == Orientation::default();
        let offers = container.filter(|_| untouched).map(|it| it.offers(space)).unwrap_or_default();
        let keeps_blocks = !options.unpack_for_mips || stored.len() > 1;
        let kept = offers.into_iter().find_map(|texels| {
            let format = texels.format(space).filter(|&format| can_sample(format))?;
            (texels.coding.is_compressed() && keeps_blocks || !wants_mips)
                .then_some((format, Output::Stored(texels)))
        });
        let (format, output) = match kept {
            Some(kept) => kept,
            None => {
                let unpacked = container.map(|it| it.unpacker(space).layout().sample);
                let sample = match unpacked.unwrap_or_else(|| header.sample(space)) {
                    sample if sample == Sample::U8 || can_sample(rgba_format(sample, space)) => {
                        sample
                    }
                    _ => Sample::F16,
                };
                (rgba_format(sample, space), Output::Rgba(sample))
            }
        };
        let levels =
            if wants_mips && kept.is_none() { mips::count(extent) } else { stored.len() as u32 };
        let plan = Self {
            header,
            container,
            options,
            space,
            format,
            output,
            extent,
            layers,
            stored,
            levels,
        };
        limits.check_bytes(plan.cost().output)?;
        Ok(plan)
    }

    fn size(&self, level: u32) -> [u32; 2] {
        let [width, height, _] = mips::extent(self.extent, level);
        [width, height]
    }

    fn bytes(&self, level: u32) -> u64 {
        let extent = mips::extent(self.extent, level);
        let layer = match self.output {
            Output::Stored(texels) => texels.coding.bytes(extent),
            Output::Rgba(sample) => {
                area(self.size(level)) * u64::from(extent[2]) * Layout::rgba(sample).bytes() as u64
            }
        };
        layer * u64::from(self.layers)
    }

    pub(crate) fn cost(&self) -> Cost {
        let slices = u64::from(self.layers) * u64::from(self.extent[2]);
        let working = match self.container {
            Some(container) => {
                // Slices are unpacked one by one, and a volume's mips are summed in two of floats.
                let unpacks = matches!(self.output, Output::Rgba(_)) && slices > 1;
                let slice =
                    if unpacks { self.bytes(0) / slices + 32 * area(self.size(1)) } else { 0 };
                self.header.streaming_memory() + container.working_memory(self.stored.start) + slice
            }
            None => {
                let turning = if self.header.orientation.transpose { self.bytes(0) } else { 0 };
                self.header
                    .working_memory(self.size(0))
                    .max(self.header.streaming_memory() + turning)
            }
        };
        Cost { working, output: (0..self.levels).map(|level| self.bytes(level)).sum() }
    }

    pub(crate) fn decode(&self, input: &mut Input) -> Result<TextureData> {
        let mut levels: Vec<Level> = Vec::new();
        for level in 0..self.levels {
            let [width, height] = self.header.orientation.size(self.size(level));
            let extent = [width, height, mips::extent(self.extent, level)[2]];
            let bytes = match (self.output, self.container, levels.last()) {
                (Output::Rgba(sample), _, Some(last)) if level as usize >= self.stored.len() => {
                    mips::shrink(&last.bytes, last.extent, extent, sample, self.space)?
                }
                (Output::Rgba(sample), Some(container), _) => {
                    self.unpack(input, container, level, sample)?
                }
                (Output::Stored(texels), Some(container), _) => {
                    self.copy(input, container, level, texels)?
                }
                (Output::Rgba(sample), None, _) => {
                    let mut canvas =
                        Canvas::new(self.size(0), sample, self.space).under(self.options);
                    let profile = self.header.profile(self.space);
                    self.header.decode(input, self.size(0), self.space, profile, &mut canvas)?;
                    self.header.orientation.apply(
                        canvas.finish()?,
                        self.size(0),
                        4 * sample.bytes(),
                    )?
                }
                (Output::Stored(_), None, _) => unreachable!("only a container offers texels"),
            };
            levels.push(Level { extent, bytes });
        }
        if let Output::Rgba(sample) = self.output {
            refine::apply(&mut levels, self.stored.len(), sample, self.space, self.options);
        }
        let shape = self.container.map_or(Shape::Flat, |container| container.shape);
        Ok(TextureData { format: self.format, shape, layers: self.layers, levels })
    }

    /// The format, size and level count of a flat texture whose levels the file holds as they are
    /// sampled, each in a range of its own.
    pub(crate) fn ranges(&self) -> Option<(vk::Format, [u32; 2], u32)> {
        let container = self.container?;
        let is_stored = matches!(self.output, Output::Stored(_));
        (is_stored && container.has_ranges() && container.shape == Shape::Flat)
            .then(|| (self.format, self.size(0), self.levels))
    }

    /// One level of a texture that has [`ranges`](Self::ranges).
    pub(crate) fn read_range(&self, input: &mut Input, level: u32) -> Result<Vec<u8>> {
        match (self.output, self.container) {
            (Output::Stored(texels), Some(container)) => self.copy(input, container, level, texels),
            _ => unreachable!("it has ranges"),
        }
    }

    fn copy(
        &self,
        input: &mut Input,
        container: &Container,
        level: u32,
        texels: Texels,
    ) -> Result<Vec<u8>> {
        let mut bytes = zeroed(self.bytes(level))?;
        let len = bytes.len() / self.layers as usize;
        let mut at = 0;
        container.read(input, self.stored.start + level, self.layers, texels, &mut |from| {
            at += len;
            Ok(from.read_exact(&mut bytes[at - len..at])?)
        })?;
        container.finish(&mut bytes);
        Ok(bytes)
    }

    fn unpack(
        &self,
        input: &mut Input,
        container: &Container,
        level: u32,
        sample: Sample,
    ) -> Result<Vec<u8>> {
        let unpacker = container.unpacker(self.space);
        let size = self.size(level);
        let stored = self.stored.start + level;
        let [width, height, depth] = mips::extent(container.extent, stored);
        let slices = self.layers as usize * depth as usize;
        let total = self.bytes(level);
        let mut bytes = if slices > 1 { zeroed(total)? } else { Vec::new() };
        let mut at = 0;
        container.read(input, stored, self.layers, container.texels, &mut |from| {
            for _ in 0..depth {
                let mut canvas = Canvas::new(size, sample, self.space).under(self.options);
                unpacker.slice(from, [width, height], &mut canvas)?;
                let slice =
                    self.header.orientation.apply(canvas.finish()?, size, 4 * sample.bytes())?;
                if slices == 1 {
                    bytes = slice;
                } else {
                    bytes[at..][..slice.len()].copy_from_slice(&slice);
                    at += slice.len();
                }
            }
            Ok(())
        })?;
        if container.mirror_z {
            orient::reverse(&mut bytes, total as usize / slices);
        }
        Ok(bytes)
    }
}
