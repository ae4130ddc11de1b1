//! From the description of a pass to a `VkRenderingInfo`, and the uses that it declares.
//!
//! Vulkan's load and store operations act within the render area and on the layers that are drawn,
//! but a layout change from `UNDEFINED` gives up whole subresources. So an attachment that is
//! cleared or overwritten counts as discarded only if the pass covers all of it.

use std::{fmt, ops::Range};

use ash::vk::{
    self, AttachmentLoadOp as Load, ImageAspectFlags as Aspects, ImageUsageFlags as Usage,
    ResolveModeFlags as Resolve,
};
use smallvec::SmallVec;

use super::{Attachment, PassDesc};
use crate::{
    Access, ImageSlice, Result, Targets,
    context::Context,
    error::{refusal, require, require_support},
    format::Numeric,
    recording::Attachments,
    track::{CommandAccess, overlap},
};

/// A rectangle of pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Area {
    pub offset: [u32; 2],
    pub size: [u32; 2],
}

/// What the commands inside a pass must know of it.
#[derive(Clone, Copy)]
pub(super) struct Rendering {
    pub targets: Targets,
    pub area: Area,
    /// 1 with a view mask.
    pub layers: u32,
    /// The aspects of its depth and stencil attachment that it may not write.
    pub read_only: Aspects,
}

/// A checked [`PassDesc`].
pub(super) struct Framebuffer<'a> {
    pub rendering: Rendering,
    colors: SmallVec<[vk::RenderingAttachmentInfo<'static>; 2]>,
    depth: Option<vk::RenderingAttachmentInfo<'static>>,
    stencil: Option<vk::RenderingAttachmentInfo<'static>>,
    pub attachments: Attachments,
    /// No two of them conflict.
    pub uses: SmallVec<[Attached<'a>; 4]>,
}

pub(super) struct Attached<'a> {
    pub slice: ImageSlice<'a>,
    pub access: CommandAccess,
    /// Its layers, or its slices if it is a volume.
    layers: Range<u32>,
}

impl Area {
    fn lies_within(self, size: [u32; 2]) -> bool {
        (0..2).all(|axis| self.size[axis] <= size[axis].saturating_sub(self.offset[axis]))
    }

    pub(super) fn check(self, context: &Context, object: &dyn fmt::Display) -> Result<()> {
        require!(
            !self.size.contains(&0),
            object,
            ("its area of {self} is empty"),
            "give it at least one pixel",
        );
        let limits = context.limits();
        let [width, height] = [limits.max_framebuffer_width, limits.max_framebuffer_height];
        require_support!(
            self.lies_within([width, height]),
            object,
            ("its area of {self} reaches past this device's limit of {width}×{height}"),
            "make it smaller",
        );
        Ok(())
    }

    /// The part of this area that a rectangle covers, whose offset counts from this area's corner.
    pub(super) fn cut(self, offset: [u32; 2], size: [u32; 2]) -> vk::Rect2D {
        let offset = [0, 1].map(|axis| offset[axis].min(self.size[axis]));
        let [x, y] = [0, 1].map(|axis| (self.offset[axis] + offset[axis]) as i32);
        let [width, height] = [0, 1].map(|axis| size[axis].min(self.size[axis] - offset[axis]));
        vk::Rect2D { offset: vk::Offset2D { x, y }, extent: vk::Extent2D { width, height } }
    }
}

impl fmt::Display for Area {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { offset: [x, y], size: [width, height] } = self;
        write!(f, "{width}×{height} at ({x}, {y})")
    }
}

fn size_of_mip(slice: &ImageSlice<'_>) -> [u32; 2] {
    let [width, height, _] = slice.image.extent(slice.part.mips.start);
    [width, height]
}

impl Rendering {
    /// That of a pass with this description, once all its attachments are checked.
    pub(super) fn of(context: &Context, desc: &PassDesc<'_>) -> Result<Self> {
        let mut framebuffer = Framebuffer::empty();
        framebuffer.fill(context, desc).map(|()| framebuffer.rendering)
    }

    fn new(context: &Context, desc: &PassDesc<'_>) -> Result<Self> {
        let object = format_args!("pass {:?}", desc.name);
        let targets = desc.targets();
        let first = desc.attachments().next();
        match first {
            Some(_) => targets.check_counts(context, &object)?,
            None => targets.check(context, &object)?,
        }
        let sizes = desc.attachments().map(|attachment| size_of_mip(&attachment.slice));
        let common = sizes.reduce(|a, b| [a[0].min(b[0]), a[1].min(b[1])]);
        let area = desc.area.or(common.map(|size| Area { offset: [0; 2], size }));
        let area = area.ok_or_else(|| {
            let remedy = "give it an attachment, or its size with `PassDesc::area`";
            refusal!(Misuse, object, ("it has no attachment and no area"), remedy)
        })?;
        area.check(context, &object)?;

        require!(
            targets.views() == 0 || desc.layers.is_none(),
            object,
            ("it has both a view mask and a number of layers"),
            "leave out `PassDesc::layers`; each view is drawn into the layer of its bit",
        );
        let layers = match (desc.layers, first) {
            (Some(layers), _) => layers,
            (None, Some(first)) if targets.views() == 0 => first.layers().len() as u32,
            (None, _) => 1,
        };
        require!(layers > 0, object, ("it has no layers"), "give it at least one");
        let most = context.limits().max_framebuffer_layers;
        require_support!(
            layers <= most,
            object,
            ("{layers} layers are over this device's limit of {most} for one pass"),
            "draw them in several passes",
        );
        Ok(Self { targets, area, layers, read_only: Aspects::empty() })
    }
}

impl<'a> Framebuffer<'a> {
    /// It is too large to be returned for each pass, so it is made empty and then [filled](Self::fill).
    #[inline(always)]
    pub(super) fn empty() -> Self {
        let area = Area { offset: [0; 2], size: [0; 2] };
        let targets = Targets::new(&[]);
        Self {
            rendering: Rendering { targets, area, layers: 0, read_only: Aspects::empty() },
            colors: SmallVec::new(),
            depth: None,
            stencil: None,
            attachments: Attachments::default(),
            uses: SmallVec::new(),
        }
    }

    pub(super) fn fill(&mut self, context: &Context, desc: &PassDesc<'a>) -> Result<()> {
        for color in &desc.colors {
            color.check(context, Usage::COLOR_ATTACHMENT)?;
        }
        for attachment in desc.depth.iter().chain(&desc.stencil) {
            attachment.check(context, Usage::DEPTH_STENCIL_ATTACHMENT)?;
        }
        self.rendering = Rendering::new(context, desc)?;
        for color in &desc.colors {
            let info = self.attach(color, Aspects::COLOR)?;
            self.colors.push(info);
        }
        self.attach_depth_and_stencil(desc)
    }

    fn attach_depth_and_stencil(&mut self, desc: &PassDesc<'a>) -> Result<()> {
        let Some(first) = desc.depth.as_ref().or(desc.stencil.as_ref()) else { return Ok(()) };
        let tracked = first.slice.tracked();
        let all = first.slice.object().shape.aspects;
        let has =
            |attachment: &Attachment<'_>, aspect| attachment.slice.part.aspects.contains(aspect);
        if let Some(stencil) = &desc.stencil {
            require!(
                has(stencil, Aspects::STENCIL),
                stencil.slice.tracked(),
                ("it is the stencil attachment, but has no stencil aspect"),
                "attach it with `PassDesc::depth`, or use a format with stencil",
            );
            require!(
                first.slice.image == stencil.slice.image
                    && first.slice.part.mips == stencil.slice.part.mips
                    && first.layers() == stencil.layers(),
                stencil.slice.tracked(),
                ("it is the stencil attachment, but depth is in another image, mip or layer"),
                "keep depth and stencil in one image with a combined format",
            );
            require!(
                desc.depth.as_ref().is_none_or(|depth| has(depth, Aspects::DEPTH)),
                tracked,
                ("its stencil aspect is attached twice"),
                "leave out `PassDesc::depth`",
            );
        } else if has(first, all) {
            let info = self.attach(first, all)?;
            self.depth = all.contains(Aspects::DEPTH).then_some(info);
            self.stencil = all.contains(Aspects::STENCIL).then_some(info);
            return Ok(());
        }

        // Pipelines are made for the whole format, so an aspect that is left out is attached too.
        let unused = first.as_unused();
        let named = |aspect| desc.depth.as_ref().filter(|depth| has(depth, aspect));
        if all.contains(Aspects::DEPTH) {
            let depth = named(Aspects::DEPTH).unwrap_or(&unused);
            self.depth = Some(self.attach(depth, Aspects::DEPTH)?);
        }
        let stencil = desc.stencil.as_ref().or(named(Aspects::STENCIL)).unwrap_or(&unused);
        self.stencil = Some(self.attach(stencil, Aspects::STENCIL)?);
        Ok(())
    }

    /// Attaches `aspects` of a checked attachment.
    fn attach(
        &mut self,
        attachment: &Attachment<'a>,
        aspects: Aspects,
    ) -> Result<vk::RenderingAttachmentInfo<'static>> {
        let Attachment { slice, load, clear, store, resolve, .. } = attachment;
        let colour = aspects == Aspects::COLOR;
        let access = match (colour, attachment.is_read_only()) {
            (true, _) => Access::COLOR_ATTACHMENT,
            (false, false) => Access::DEPTH_ATTACHMENT,
            (false, true) => {
                self.rendering.read_only |= aspects;
                Access::DEPTH_READ
            }
        };
        let samples = self.rendering.targets.sample_count();
        require!(
            slice.image.samples() == samples,
            slice.tracked(),
            ("it has {} samples, but the pass has {samples}", slice.image.samples()),
            "give all attachments the same number",
        );
        // Resolves run in the colour output stage, even for depth.
        let resolving =
            Access { scope: access.scope.union(Access::COLOR_ATTACHMENT.scope), ..access };
        let next = CommandAccess::of(if resolve.is_some() { resolving } else { access });
        let next =
            next.discarding(*load != Load::LOAD).loading(*load == Load::LOAD && !attachment.unused);
        let mut info = vk::RenderingAttachmentInfo::default()
            .image_view(self.add(attachment, aspects, next)?)
            .image_layout(access.layout)
            .load_op(*load)
            .store_op(*store);
        if let Some(clear) = clear {
            info = info.clear_value(clear.raw());
        }
        if let Some(into) = resolve {
            require!(
                aspects == slice.object().shape.aspects && aspects == into.part.aspects,
                slice.tracked(),
                ("its depth and stencil cannot be resolved apart"),
                "attach both aspects with `PassDesc::depth`, and resolve them into both",
            );
            let averages = colour && Numeric::of(slice.format) == Numeric::Float;
            let next = CommandAccess::of(resolving).discarding(true);
            info = info
                .resolve_image_view(self.add(&Attachment::load(into.clone()), aspects, next)?)
                .resolve_image_layout(access.layout)
                .resolve_mode(if averages { Resolve::AVERAGE } else { Resolve::SAMPLE_ZERO });
        }
        self.attachments.add(&info, aspects);
        Ok(info)
    }

    /// Checks that the pass fits into an attachment, notes the use, and returns the view.
    fn add(
        &mut self,
        attachment: &Attachment<'a>,
        aspects: Aspects,
        mut access: CommandAccess,
    ) -> Result<vk::ImageView> {
        let Rendering { area, targets, .. } = self.rendering;
        let slice = attachment.slice.clone().aspect(aspects);
        let size @ [width, height] = size_of_mip(&slice);
        require!(
            area.lies_within(size),
            slice.tracked(),
            ("it is {width}×{height}, which does not hold the pass's area of {area}"),
            "keep `PassDesc::area` within every attachment",
        );
        let layers = attachment.layers();
        let count = layers.len() as u32;
        let drawn = match targets.views() {
            0 => {
                require!(
                    count == self.rendering.layers,
                    slice.tracked(),
                    (
                        "it is attached with {count} layers, but the pass has {}",
                        self.rendering.layers
                    ),
                    "attach as many of each, with `ImageSlice::layers` or `Attachment::slices`",
                );
                count
            }
            mask => {
                require!(
                    mask.ilog2() < count,
                    slice.tracked(),
                    (
                        "it is attached with {count} layers, but the pass has a view {}",
                        mask.ilog2()
                    ),
                    "attach a layer for each bit of the view mask, up to the highest",
                );
                mask.count_ones()
            }
        };
        let meets =
            |other: &Attached<'_>| other.slice.meets(&slice) && overlap(&other.layers, &layers);
        require!(
            !self.uses.iter().any(meets),
            slice.tracked(),
            ("it is attached twice"),
            "give each attachment its own image, mip or layer",
        );
        // A volume's slices are one subresource.
        let depth = slice.image.extent(slice.part.mips.start)[2];
        access.discard &= area.size == size && drawn == count && count >= depth;
        let view = slice.attachment_view(layers.clone())?;
        self.uses.push(Attached { slice, access, layers });
        Ok(view)
    }

    pub(super) fn info(&self, flags: vk::RenderingFlags) -> vk::RenderingInfo<'_> {
        let Rendering { area, layers, targets, .. } = self.rendering;
        let mut info = vk::RenderingInfo::default()
            .flags(flags)
            .render_area(area.cut([0; 2], area.size))
            .layer_count(layers)
            .view_mask(targets.views())
            .color_attachments(&self.colors);
        if let Some(depth) = &self.depth {
            info = info.depth_attachment(depth);
        }
        if let Some(stencil) = &self.stencil {
            info = info.stencil_attachment(stencil);
        }
        info
    }
}
