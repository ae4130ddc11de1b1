//! Copies to and between buffers and images.

use ash::vk::{
    self, BufferUsageFlags as BufferUsage, ImageLayout as Layout, ImageUsageFlags as Usage,
};
use smallvec::SmallVec;

use super::Encoder;
use crate::{
    Access, Buffer, BufferDesc, BufferSlice, Error, ImageSlice, Result, Source,
    error::{refusal, require, sides},
    format::{aspect_names, kind_name},
    recording::{LaterUses, Recorder},
    resource::Origin,
    track::{CommandAccess, Span, overlap},
};

pub(super) const FROM: Layout = Layout::TRANSFER_SRC_OPTIMAL;
pub(super) const INTO: Layout = Layout::TRANSFER_DST_OPTIMAL;

impl Encoder {
    /// Makes a buffer in device memory of the size of `source`, and [writes](Self::write_buffer)
    /// that to it. Work that uses the buffer must be submitted after this recording.
    ///
    /// # Errors
    /// If `source` is empty, and as for [`Device::create_buffer`](crate::Device::create_buffer).
    pub fn upload_buffer<'a>(
        &mut self,
        name: &str,
        usage: BufferUsage,
        source: impl Into<Source<'a>>,
    ) -> Result<Buffer> {
        let source = source.into();
        let buffer = self.device().create_buffer(name, &BufferDesc::new(source.len(), usage))?;
        self.write_buffer(&buffer, source)?;
        Ok(buffer)
    }

    /// Copies host data, staged memory or another buffer to the start of `buffer`.
    ///
    /// # Errors
    /// If it does not fit, or the two overlap.
    pub fn write_buffer<'a, 'b>(
        &mut self,
        buffer: impl Into<BufferSlice<'a>>,
        source: impl Into<Source<'b>>,
    ) -> Result<()> {
        let (dst, source) = (buffer.into(), source.into());
        if matches!(source.0, Origin::Host([])) {
            return Ok(());
        }
        let dst = front(dst, source.len())?;
        let size = source.len();
        if let Origin::Buffer(src) = &source.0 {
            require!(
                src.buffer != dst.buffer || !overlap(&src.span, &dst.span),
                dst.tracked(),
                ("the copy's source {:?} and its destination {:?} overlap", src.span, dst.span),
                "copy through a second buffer",
            );
        }
        let recorder = &mut *self.recorder;
        let (commands, (src, src_offset)) = recorder.prepare(|recorder| {
            let place =
                recorder.source(&source, (BufferUsage::TRANSFER_SRC, 1), Access::TRANSFER_READ)?;
            recorder.declare(&dst.clone().into(), overwrite(true)).map(|()| place)
        })?;
        let region = vk::BufferCopy { src_offset, dst_offset: dst.span.start, size };
        // SAFETY: both ranges were checked and declared.
        unsafe { recorder.context.raw.cmd_copy_buffer(commands, src, dst.buffer.raw(), &[region]) };
        recorder.note(|| format!("copy {source:?} to {}", dst.tracked()));
        Ok(())
    }

    /// Fills an image, or a part of one, from host data, staged memory or a buffer. The data is
    /// tightly packed, in whole blocks: mip after mip, and within a mip layer after layer.
    ///
    /// In staged memory or a buffer, each mip must start at a multiple of
    /// [`Block::copy_alignment`](crate::Block::copy_alignment); write them one by one if need be.
    ///
    /// # Errors
    /// If the size is not exact, a region does not suit the format's blocks or the queue's
    /// [granularity](crate::QueueInfo::granularity), or depth is written off the graphics queue.
    pub fn write_image<'a, 'b>(
        &mut self,
        image: impl Into<ImageSlice<'a>>,
        source: impl Into<Source<'b>>,
    ) -> Result<()> {
        let dst = image.into();
        let source = source.into();
        let recorder = &mut *self.recorder;
        check_buffer_copy(recorder, &dst, Usage::TRANSFER_DST)?;
        let pieces = pieces(&dst, 1);
        let size = pieces.last().map_or(0, |(_, piece)| piece.end);
        require!(
            source.len() == size,
            dst.tracked(),
            ("that part of it takes {size} bytes, but {source:?} were given"),
            "give whole blocks, tightly packed, for every mip and layer of the slice",
        );
        source.check(BufferUsage::TRANSFER_SRC, 1)?;
        let needs = (BufferUsage::TRANSFER_SRC, dst.block().copy_alignment());
        let (commands, places) = recorder.prepare(|recorder| {
            let place = |(_, piece): &(u32, Span)| {
                recorder.source(&source.narrow(piece.clone()), needs, Access::TRANSFER_READ)
            };
            let places = pieces.iter().map(place).collect::<Result<SmallVec<[_; 16]>>>()?;
            recorder.declare(&dst.clone().into(), overwrite(dst.is_whole())).map(|()| places)
        })?;
        for ((mip, _), (buffer, offset)) in pieces.into_iter().zip(places) {
            let image = dst.image.raw();
            let region = buffer_region(&dst, mip, offset);
            // SAFETY: both sides were checked and declared.
            unsafe {
                recorder.context.raw.cmd_copy_buffer_to_image(
                    commands,
                    buffer,
                    image,
                    INTO,
                    &[region],
                )
            };
        }
        recorder.note(|| format!("copy {source:?} to {}", dst.tracked()));
        Ok(())
    }

    /// Copies an image to the start of a buffer, packed as for [`write_image`](Self::write_image)
    /// except that each mip starts at a multiple of the format's copy alignment.
    ///
    /// # Errors
    /// As for [`write_image`](Self::write_image), and if it does not fit.
    pub fn copy_image_to_buffer<'a, 'b>(
        &mut self,
        image: impl Into<ImageSlice<'a>>,
        buffer: impl Into<BufferSlice<'b>>,
    ) -> Result<()> {
        let src = image.into();
        let recorder = &mut *self.recorder;
        check_buffer_copy(recorder, &src, Usage::TRANSFER_SRC)?;
        let pieces = pieces(&src, src.block().copy_alignment());
        let dst = front(buffer.into(), pieces.last().map_or(0, |(_, piece)| piece.end))?;
        dst.check_alignment(src.block().copy_alignment())?;
        let start = dst.span.start;
        let (commands, ()) = recorder.prepare(|recorder| {
            recorder.declare(&src.clone().into(), CommandAccess::of(Access::TRANSFER_READ))?;
            let written = |piece: &Span| dst.buffer.slice(start + piece.start..start + piece.end);
            pieces.iter().try_for_each(|(_, piece)| {
                recorder.declare(&written(piece).into(), overwrite(true))
            })
        })?;
        let region = |(mip, piece): &(u32, Span)| buffer_region(&src, *mip, start + piece.start);
        let regions: SmallVec<[_; 16]> = pieces.iter().map(region).collect();
        let image = src.image.raw();
        let buffer = dst.buffer.raw();
        // SAFETY: both sides were checked and declared.
        unsafe {
            recorder.context.raw.cmd_copy_image_to_buffer(commands, image, FROM, buffer, &regions)
        };
        recorder.note(|| format!("copy {} to {}", src.tracked(), dst.tracked()));
        Ok(())
    }

    /// Copies texels, bit for bit, between slices of one shape.
    ///
    /// # Errors
    /// If the slices differ in extent, mips, layers, samples or block size, or overlap; or a
    /// region does not suit the format's blocks or the queue's granularity.
    pub fn copy_image<'a, 'b>(
        &mut self,
        from: impl Into<ImageSlice<'a>>,
        to: impl Into<ImageSlice<'b>>,
    ) -> Result<()> {
        copy_image(&mut self.recorder, &from.into(), &to.into())
    }
}

fn copy_image(recorder: &mut Recorder, src: &ImageSlice<'_>, dst: &ImageSlice<'_>) -> Result<()> {
    check_copy(recorder, src, Usage::TRANSFER_SRC)?;
    check_copy(recorder, dst, Usage::TRANSFER_DST)?;
    let colour = src.part.aspects == vk::ImageAspectFlags::COLOR;
    require_same_shape(src, dst, "copied")?;
    let from = src.tracked();
    require!(
        src.image.samples() == dst.image.samples(),
        dst.tracked(),
        ("it has {} samples, but {from} has {}", dst.image.samples(), src.image.samples()),
        "copy between images with as many, or resolve",
    );
    require!(
        if colour { src.block() == dst.block() } else { src.image.format() == dst.image.format() },
        dst.tracked(),
        (
            "its {:?} cannot take the bits of {from}, which is {:?}",
            dst.image.format(),
            src.image.format()
        ),
        "copy between formats of one block size, and for depth of one format; a blit converts",
    );
    let commands = prepare_pair(recorder, src, dst)?;
    for (from, to) in src.part.mips.clone().zip(dst.part.mips.clone()) {
        let region = vk::ImageCopy {
            src_subresource: src.raw_layers(from),
            src_offset: raw_offset(src.area(from).0),
            dst_subresource: dst.raw_layers(to),
            dst_offset: raw_offset(dst.area(to).0),
            extent: raw_extent(src.area(from).1),
        };
        let (from, to) = (src.image.raw(), dst.image.raw());
        // SAFETY: both sides were checked and declared.
        unsafe { recorder.context.raw.cmd_copy_image(commands, from, FROM, to, INTO, &[region]) };
    }
    recorder.note(|| format!("copy {} to {}", src.tracked(), dst.tracked()));
    Ok(())
}

#[inline(always)]
fn check_copy(recorder: &Recorder, slice: &ImageSlice<'_>, usage: Usage) -> Result<()> {
    slice.check_region(usage)?;
    if slice.part.aspects != vk::ImageAspectFlags::COLOR || slice.image.samples() > 1 {
        recorder.require(vk::QueueFlags::GRAPHICS, "copy depth, stencil or multisampled images")?;
    }
    if slice.is_whole() {
        return Ok(());
    }
    let block = slice.block();
    let [x, y, z] = recorder.context.queues[recorder.recorded.queue].granularity;
    match [x * block.width, y * block.height, z] {
        [1, 1, 1] => Ok(()),
        unit => check_units(recorder, slice, unit),
    }
}

fn check_units(recorder: &Recorder, slice: &ImageSlice<'_>, unit: [u32; 3]) -> Result<()> {
    let mip = slice.part.mips.start;
    let (offset, extent) = slice.area(mip);
    let size = slice.image.extent(mip);
    let suits = |axis: usize| {
        let end = offset[axis] + extent[axis];
        offset[axis].is_multiple_of(unit[axis])
            && (end == size[axis] || end.is_multiple_of(unit[axis]))
    };
    require!(
        !unit.contains(&0),
        slice.tracked(),
        ("{recorder} copies only whole mips, not {} at {offset:?}", sides(extent)),
        "copy the whole mip, or record this for the graphics queue",
    );
    require!(
        (0..3).all(suits),
        slice.tracked(),
        (
            "{recorder} copies it in units of {}, which {} at {offset:?} does not fit",
            sides(unit),
            sides(extent)
        ),
        "align the region to the format's blocks and the queue's granularity, or copy the whole mip",
    );
    Ok(())
}

pub(super) fn check_buffer_copy(
    recorder: &Recorder,
    slice: &ImageSlice<'_>,
    usage: Usage,
) -> Result<()> {
    check_copy(recorder, slice, usage)?;
    require!(
        slice.image.samples() == 1,
        slice.tracked(),
        ("it has {} samples, and a copy from or to bytes takes one", slice.image.samples()),
        "resolve it into an image with one sample, and copy that",
    );
    require!(
        slice.part.aspects.as_raw().is_power_of_two(),
        slice.tracked(),
        ("it has depth and stencil, and a copy from or to bytes takes one aspect"),
        "pick one with `ImageSlice::aspect`",
    );
    Ok(())
}

/// Declares a transfer between two checked slices.
#[inline]
pub(super) fn prepare_pair(
    recorder: &mut Recorder,
    src: &ImageSlice<'_>,
    dst: &ImageSlice<'_>,
) -> Result<vk::CommandBuffer> {
    require!(
        !src.meets(dst),
        dst.tracked(),
        ("the same mip and layer is both source and destination"),
        "go through a second image",
    );
    let prepared = recorder.prepare(|recorder| {
        recorder.declare_image(
            src,
            &CommandAccess::of(Access::TRANSFER_READ),
            LaterUses::Disjoint,
        )?;
        recorder.declare_image(dst, &overwrite(dst.is_whole()), LaterUses::Disjoint)
    });
    prepared.map(|(commands, ())| commands)
}

impl ImageSlice<'_> {
    /// Whether the two share a subresource.
    #[inline]
    pub(super) fn meets(&self, other: &ImageSlice<'_>) -> bool {
        let (a, b) = (&self.part, &other.part);
        self.image == other.image
            && a.aspects.intersects(b.aspects)
            && overlap(&a.mips, &b.mips)
            && overlap(&a.layers, &b.layers)
    }
}

/// A transfer write, which needs no old contents if it covers its cells wholly.
pub(super) fn overwrite(whole: bool) -> CommandAccess {
    CommandAccess::of(Access::TRANSFER_WRITE).discarding(whole)
}

/// `verb` says what would be done to `src`, such as "copied".
#[inline]
pub(super) fn require_same_shape(
    src: &ImageSlice<'_>,
    dst: &ImageSlice<'_>,
    verb: &str,
) -> Result<()> {
    let shape = |slice: &ImageSlice<'_>| {
        let part = &slice.part;
        (
            slice.image.kind(),
            part.aspects,
            part.mips.len(),
            part.layers.len(),
            slice.area(part.mips.start).1,
        )
    };
    if shape(src) == shape(dst) { Ok(()) } else { Err(other_shape(src, dst, verb)) }
}

#[cold]
fn other_shape(src: &ImageSlice<'_>, dst: &ImageSlice<'_>, verb: &str) -> Error {
    let describe = |slice: &ImageSlice<'_>| {
        let part = &slice.part;
        [
            (format!("{} texels", kind_name(slice.image.kind())), "go through a buffer"),
            (aspect_names(part.aspects), "name the same aspects with `ImageSlice::aspect`"),
            (format!("{} mips", part.mips.len()), "name as many with `ImageSlice::mips`"),
            (format!("{} layers", part.layers.len()), "name as many with `ImageSlice::layers`"),
            (
                format!("{} texels", sides(slice.area(part.mips.start).1)),
                "name a region of the same size, or blit",
            ),
        ]
    };
    let mut pairs = describe(src).into_iter().zip(describe(dst));
    let ((given, remedy), (taken, _)) = pairs.find(|(src, dst)| src != dst).unwrap_or_default();
    refusal!(
        Misuse,
        dst.tracked(),
        ("{given} of {} cannot be {verb} into {taken} of it", src.tracked()),
        remedy
    )
}

/// The first `size` bytes of a destination.
fn front(slice: BufferSlice<'_>, size: u64) -> Result<BufferSlice<'_>> {
    slice.check(BufferUsage::TRANSFER_DST)?;
    require!(
        size <= slice.len(),
        slice.tracked(),
        ("{size} bytes do not fit into the range {:?}", slice.span),
        "name a larger range, or a smaller source",
    );
    Ok(slice.buffer.slice(slice.span.start..slice.span.start + size))
}

/// Where each mip of a checked slice lies in a buffer.
pub(super) fn pieces(slice: &ImageSlice<'_>, alignment: u64) -> SmallVec<[(u32, Span); 16]> {
    let mut end = 0_u64;
    let piece = |mip| {
        let start = end.next_multiple_of(alignment);
        end = start + slice.bytes(mip);
        (mip, start..end)
    };
    slice.part.mips.clone().map(piece).collect()
}

fn buffer_region(slice: &ImageSlice<'_>, mip: u32, buffer_offset: u64) -> vk::BufferImageCopy {
    let (offset, extent) = slice.area(mip);
    vk::BufferImageCopy::default()
        .buffer_offset(buffer_offset)
        .image_subresource(slice.raw_layers(mip))
        .image_offset(raw_offset(offset))
        .image_extent(raw_extent(extent))
}

#[inline]
pub(super) fn raw_offset(offset: [u32; 3]) -> vk::Offset3D {
    let [x, y, z] = offset.map(u32::cast_signed);
    vk::Offset3D { x, y, z }
}

pub(super) fn raw_extent([width, height, depth]: [u32; 3]) -> vk::Extent3D {
    vk::Extent3D { width, height, depth }
}
