//! Transfers that filter: blits, mip generation and resolves.

use ash::vk::{self, FormatFeatureFlags as Can, ImageUsageFlags as Usage};
use smallvec::SmallVec;

use super::{
    Encoder,
    copy::{FROM, INTO, overwrite, prepare_pair, raw_extent, raw_offset, require_same_shape},
};
use crate::{
    Access, Image, ImageSlice, Result,
    error::{require, require_support},
    format::{Numeric, aspect_names},
    recording::Recorder,
    track::CommandAccess,
};

impl Encoder {
    /// Scales one mip into another, converting the format.
    ///
    /// # Errors
    /// Off the graphics queue; if the slices are not single mips with as many layers, or overlap;
    /// or if the formats cannot be blitted, converted or filtered.
    pub fn blit<'a, 'b>(
        &mut self,
        from: impl Into<ImageSlice<'a>>,
        to: impl Into<ImageSlice<'b>>,
        filter: vk::Filter,
    ) -> Result<()> {
        let src = from.into();
        let dst = to.into();
        let recorder = &mut *self.recorder;
        check_blit(recorder, &src, &dst, filter)?;
        let commands = prepare_pair(recorder, &src, &dst)?;
        // SAFETY: both sides were checked and declared.
        unsafe { blit(recorder, commands, &src, &dst, filter) };
        Ok(())
    }

    /// Fills every mip below the first, in all layers, with one barrier call for each level however
    /// many images there are. It filters linearly where the format allows, and sRGB in linear
    /// light. Alpha does not weight colours, so premultiply it first.
    ///
    /// # Errors
    /// Off the graphics queue, or if an image cannot be blitted from and to.
    pub fn generate_mips<'a>(&mut self, images: impl IntoIterator<Item = &'a Image>) -> Result<()> {
        let recorder = &mut *self.recorder;
        let mut images: SmallVec<[_; 32]> =
            images.into_iter().filter(|image| image.mip_count() > 1).collect();
        images.sort_unstable_by_key(|image| (std::cmp::Reverse(image.mip_count()), image.id()));
        images.dedup();
        for image in &images {
            recorder.context.require_same(&image.0.tracked.context, &image.0.tracked)?;
            check_blit(recorder, &image.mip(0), &image.mip(1), vk::Filter::NEAREST)?;
        }
        for mip in 1..images.first().map_or(0, |image| image.mip_count()) {
            let images = &images[..images.partition_point(|image| mip < image.mip_count())];
            let (commands, ()) = recorder.prepare(|recorder| {
                images.iter().try_for_each(|image| {
                    recorder.declare(
                        &image.mip(mip - 1).into(),
                        CommandAccess::of(Access::TRANSFER_READ),
                    )?;
                    recorder.declare(&image.mip(mip).into(), overwrite(true))
                })
            })?;
            for image in images {
                let filter =
                    if filters(&image.slice()) { vk::Filter::LINEAR } else { vk::Filter::NEAREST };
                // SAFETY: both levels were checked and declared.
                unsafe { blit(recorder, commands, &image.mip(mip - 1), &image.mip(mip), filter) };
            }
        }
        Ok(())
    }

    /// Averages the samples of a colour image. A pass can do so more cheaply, with
    /// [`Attachment::resolve`](crate::Attachment::resolve).
    ///
    /// # Errors
    /// Off the graphics queue, or unless the slices differ only in that the first is multisampled.
    pub fn resolve<'a, 'b>(
        &mut self,
        from: impl Into<ImageSlice<'a>>,
        to: impl Into<ImageSlice<'b>>,
    ) -> Result<()> {
        let src = from.into();
        let dst = to.into();
        let recorder = &mut *self.recorder;
        recorder.require(vk::QueueFlags::GRAPHICS, "resolve")?;
        src.check_region(Usage::TRANSFER_SRC)?;
        dst.check_region(Usage::TRANSFER_DST)?;
        check_resolve(&src, &dst, [src.image.format(), dst.image.format()])?;
        require!(
            dst.object().features.contains(Can::COLOR_ATTACHMENT),
            dst.tracked(),
            (
                "a command resolves only colour that can be drawn, which {:?} is not",
                dst.image.format()
            ),
            "resolve depth and stencil in their pass, with `Attachment::resolve`",
        );
        require_same_shape(&src, &dst, "resolved")?;
        let commands = prepare_pair(recorder, &src, &dst)?;
        let mip = dst.part.mips.start;
        let region = vk::ImageResolve {
            src_subresource: src.raw_layers(0),
            src_offset: raw_offset(src.area(0).0),
            dst_subresource: dst.raw_layers(mip),
            dst_offset: raw_offset(dst.area(mip).0),
            extent: raw_extent(src.area(0).1),
        };
        let (from, to) = (src.image.raw(), dst.image.raw());
        // SAFETY: both sides were checked and declared.
        unsafe {
            recorder.context.raw.cmd_resolve_image(commands, from, FROM, to, INTO, &[region])
        };
        recorder.note(|| format!("resolve {} into {}", src.tracked(), dst.tracked()));
        Ok(())
    }
}

fn filters(slice: &ImageSlice<'_>) -> bool {
    slice.part.aspects == vk::ImageAspectFlags::COLOR
        && slice.object().features.contains(Can::SAMPLED_IMAGE_FILTER_LINEAR)
}

fn check_blit(
    recorder: &Recorder,
    src: &ImageSlice<'_>,
    dst: &ImageSlice<'_>,
    filter: vk::Filter,
) -> Result<()> {
    recorder.require(vk::QueueFlags::GRAPHICS, "blit")?;
    for (slice, usage, can) in
        [(src, Usage::TRANSFER_SRC, Can::BLIT_SRC), (dst, Usage::TRANSFER_DST, Can::BLIT_DST)]
    {
        slice.check_region(usage)?;
        require!(
            slice.part.mips.len() == 1,
            slice.tracked(),
            ("a blit takes one mip of it, not {}", slice.part.mips.len()),
            "pick a level with `mip`",
        );
        require!(
            slice.image.samples() == 1,
            slice.tracked(),
            ("it has {} samples, and a blit takes one", slice.image.samples()),
            "resolve it first",
        );
        require_support!(
            slice.object().features.contains(can),
            slice.tracked(),
            ("this device lacks {can:?} for {:?}", slice.image.format()),
            "choose another format, or do it in a shader",
        );
    }
    let (from, to) = (src.image.format(), dst.image.format());
    let colour = src.part.aspects == vk::ImageAspectFlags::COLOR;
    require!(
        src.part.aspects == dst.part.aspects,
        dst.tracked(),
        (
            "{} of {} cannot be blitted into {} of it",
            aspect_names(src.part.aspects),
            src.tracked(),
            aspect_names(dst.part.aspects)
        ),
        "name the same aspects, or convert in a shader",
    );
    require!(
        src.part.layers.len() == dst.part.layers.len(),
        dst.tracked(),
        (
            "{} layers of {} cannot be blitted into {} of it",
            src.part.layers.len(),
            src.tracked(),
            dst.part.layers.len()
        ),
        "name as many with `ImageSlice::layers`",
    );
    require!(
        from == to || (colour && Numeric::of(from) == Numeric::of(to)),
        dst.tracked(),
        ("{} is {from:?}, and cannot be blitted into its {to:?}", src.tracked()),
        "keep to one kind of number, and for depth to one format, or convert in a shader",
    );
    require!(
        [src, dst].iter().all(|slice| slice.image.kind() != vk::ImageType::TYPE_3D)
            || (src.part.layers.start, dst.part.layers.start) == (0, 0),
        dst.tracked(),
        ("only the first layer of an image can be blitted from or to a volume"),
        "go through an image of one layer",
    );
    require_support!(
        filter == vk::Filter::NEAREST || (filter == vk::Filter::LINEAR && filters(src)),
        src.tracked(),
        ("{from:?} cannot be filtered as {filter:?}"),
        "use `NEAREST`",
    );
    Ok(())
}

/// # Safety
/// The slices were checked and declared, and `commands` is what `prepare` gave.
#[inline]
unsafe fn blit(
    recorder: &mut Recorder,
    commands: vk::CommandBuffer,
    src: &ImageSlice<'_>,
    dst: &ImageSlice<'_>,
    filter: vk::Filter,
) {
    let corners = |slice: &ImageSlice<'_>| {
        let (offset, extent) = slice.area(slice.part.mips.start);
        [offset, std::array::from_fn(|axis| offset[axis] + extent[axis])].map(raw_offset)
    };
    let region = vk::ImageBlit {
        src_subresource: src.raw_layers(src.part.mips.start),
        src_offsets: corners(src),
        dst_subresource: dst.raw_layers(dst.part.mips.start),
        dst_offsets: corners(dst),
    };
    let (from, to) = (src.image.raw(), dst.image.raw());
    // SAFETY: the caller's promise.
    unsafe {
        recorder.context.raw.cmd_blit_image(commands, from, FROM, to, INTO, &[region], filter)
    };
    recorder.note(|| {
        format!("blit {} to mip {} of {}", src.tracked(), dst.part.mips.start, dst.tracked())
    });
}

/// What a resolve asks of its two images, by a command or by a pass.
pub(super) fn check_resolve(
    from: &ImageSlice<'_>,
    into: &ImageSlice<'_>,
    [from_format, into_format]: [vk::Format; 2],
) -> Result<()> {
    require!(
        from.image.samples() > 1,
        from.tracked(),
        ("it cannot be resolved, since it has one sample"),
        "copy it instead",
    );
    require!(
        into.image.samples() == 1,
        into.tracked(),
        (
            "{} cannot be resolved into it, since it has {} samples",
            from.tracked(),
            into.image.samples()
        ),
        "resolve into an image with one",
    );
    require!(
        from_format == into_format,
        into.tracked(),
        ("{} is {from_format:?}, and cannot be resolved into its {into_format:?}", from.tracked()),
        "resolve into the same format, and blit from there",
    );
    Ok(())
}
