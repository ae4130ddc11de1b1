//! What a pass draws into.

use ash::vk::{
    self, AttachmentLoadOp as Load, AttachmentStoreOp as Store, ImageAspectFlags as Aspects,
    ImageUsageFlags as Usage, ResolveModeFlags as Resolve,
};
use smallvec::SmallVec;

use super::Clear;
use crate::{
    Access, ImageSlice, Result, Targets,
    context::Context,
    error::{refusal, require, require_support},
    format::Numeric,
    track::CommandAccess,
};

/// One mip of an image to draw into, and what happens to it before and after.
#[derive(Clone, Debug)]
#[must_use]
pub struct Attachment<'a> {
    slice: ImageSlice<'a>,
    load: Load,
    clear: Option<Clear>,
    store: Store,
    resolve: Option<ImageSlice<'a>>,
}

impl<'a> Attachment<'a> {
    /// Draws over what is there.
    pub fn load(image: impl Into<ImageSlice<'a>>) -> Self {
        Self {
            slice: image.into(),
            load: Load::LOAD,
            clear: None,
            store: Store::STORE,
            resolve: None,
        }
    }

    /// Clears it first.
    pub fn clear(image: impl Into<ImageSlice<'a>>, value: impl Into<Clear>) -> Self {
        Self { load: Load::CLEAR, clear: Some(value.into()), ..Self::load(image) }
    }

    /// Starts from undefined contents, for a pass that covers every pixel.
    pub fn overwrite(image: impl Into<ImageSlice<'a>>) -> Self {
        Self { load: Load::DONT_CARE, ..Self::load(image) }
    }

    /// A depth attachment that is tested and not written, which the pass may also sample.
    pub fn read_only(image: impl Into<ImageSlice<'a>>) -> Self {
        Self { store: Store::NONE, ..Self::load(image) }
    }

    /// Leaves its contents undefined after the pass, as suits depth and multisampled images.
    pub fn transient(self) -> Self {
        Self { store: if self.is_read_only() { Store::NONE } else { Store::DONT_CARE }, ..self }
    }

    /// Resolves its samples into another image at the end: by their average, or for depth,
    /// stencil and integers by the first.
    pub fn resolve(self, into: impl Into<ImageSlice<'a>>) -> Self {
        Self { resolve: Some(into.into()), ..self }
    }

    fn is_read_only(&self) -> bool {
        self.store == Store::NONE
    }
}

/// Describes a [`Pass`](crate::Pass). Its attachments must agree in size, layers and samples.
#[derive(Clone, Debug)]
#[must_use]
pub struct PassDesc<'a> {
    pub(super) name: &'a str,
    colors: SmallVec<[Attachment<'a>; 2]>,
    depth: Option<Attachment<'a>>,
}

/// A checked [`PassDesc`].
pub(super) struct Framebuffer<'a> {
    pub targets: Targets,
    pub size: [u32; 2],
    pub layers: u32,
    pub read_only_depth: bool,
    pub colors: SmallVec<[vk::RenderingAttachmentInfo<'static>; 2]>,
    pub depth: Option<vk::RenderingAttachmentInfo<'static>>,
    /// No two of them meet.
    pub uses: SmallVec<[(&'a ImageSlice<'a>, CommandAccess); 4]>,
}

impl<'a> PassDesc<'a> {
    /// A pass with no attachments yet. `name` appears in errors, timings and debuggers.
    pub fn new(name: &'a str) -> Self {
        Self { name, colors: SmallVec::new(), depth: None }
    }

    /// Adds a colour attachment.
    pub fn color(mut self, attachment: Attachment<'a>) -> Self {
        self.colors.push(attachment);
        self
    }

    /// Sets the depth and stencil attachment.
    pub fn depth(self, attachment: Attachment<'a>) -> Self {
        Self { depth: Some(attachment), ..self }
    }

    /// The formats and sample count that pipelines for this pass need.
    pub fn targets(&self) -> Targets {
        let formats: SmallVec<[_; 8]> =
            self.colors.iter().map(|color| color.slice.format).collect();
        let depth = self.depth.as_ref().map_or(vk::Format::UNDEFINED, |depth| depth.slice.format);
        let samples = self.first().map_or(1, |slice| slice.image.samples());
        Targets::new(&formats).depth(depth).samples(samples)
    }

    fn first(&self) -> Option<&ImageSlice<'a>> {
        self.colors.iter().chain(&self.depth).map(|attachment| &attachment.slice).next()
    }

    pub(super) fn check(&self, context: &Context) -> Result<Framebuffer<'_>> {
        let object = format_args!("pass {:?}", self.name);
        let first = self.first().ok_or_else(|| {
            refusal!(
                Misuse,
                object,
                ("it has no attachment"),
                "give it a colour or a depth attachment"
            )
        })?;
        let targets = self.targets();
        targets.check_count(context, &object)?;
        let [width, height, _] = first.image.extent(first.part.mips.start);
        let layers = first.part.layers.len() as u32;
        let most = context.limits().max_framebuffer_layers;
        require_support!(
            layers <= most,
            object,
            ("{layers} layers are over this device's limit of {most} for one pass"),
            "draw them in several passes",
        );
        let mut framebuffer = Framebuffer {
            targets,
            size: [width, height],
            layers,
            read_only_depth: self.depth.as_ref().is_some_and(Attachment::is_read_only),
            colors: SmallVec::new(),
            depth: None,
            uses: SmallVec::new(),
        };
        for color in &self.colors {
            let info = framebuffer.attach(context, color, Usage::COLOR_ATTACHMENT)?;
            framebuffer.colors.push(info);
        }
        if let Some(depth) = &self.depth {
            framebuffer.depth =
                Some(framebuffer.attach(context, depth, Usage::DEPTH_STENCIL_ATTACHMENT)?);
        }
        Ok(framebuffer)
    }
}

impl<'a> Framebuffer<'a> {
    fn attach(
        &mut self,
        context: &Context,
        attachment: &'a Attachment<'a>,
        usage: Usage,
    ) -> Result<vk::RenderingAttachmentInfo<'static>> {
        let Attachment { slice, load, clear, store, resolve } = attachment;
        let colour = usage == Usage::COLOR_ATTACHMENT;
        require!(
            !attachment.is_read_only() || (!colour && resolve.is_none()),
            slice.tracked(),
            ("only a depth attachment that is not resolved can be read-only"),
            "use `Attachment::load`",
        );
        let access = match (colour, attachment.is_read_only()) {
            (true, _) => Access::COLOR_ATTACHMENT,
            (false, false) => Access::DEPTH_ATTACHMENT,
            (false, true) => Access::DEPTH_READ,
        };
        // Resolves run in the colour output stage, even for depth.
        let resolving =
            Access { scope: access.scope.union(Access::COLOR_ATTACHMENT.scope), ..access };
        let next = CommandAccess::of(if resolve.is_some() { resolving } else { access })
            .discarding(*load != Load::LOAD);
        let mut info = vk::RenderingAttachmentInfo::default()
            .image_view(self.add(context, slice, usage, self.targets.sample_count(), next)?)
            .image_layout(access.layout)
            .load_op(*load)
            .store_op(*store);
        if let Some(clear) = clear {
            clear.check(slice, slice.format)?;
            info = info.clear_value(clear.raw());
        }
        if let Some(into) = resolve {
            require!(
                slice.image.samples() > 1 && slice.format == into.format,
                into.tracked(),
                ("{:?} cannot be resolved into it", slice.image),
                "resolve a multisampled image into one of the same format",
            );
            let averages = colour && Numeric::of(slice.format) == Numeric::Float;
            info = info
                .resolve_image_view(self.add(
                    context,
                    into,
                    usage,
                    1,
                    CommandAccess::of(resolving).discarding(true),
                )?)
                .resolve_image_layout(access.layout)
                .resolve_mode(if averages { Resolve::AVERAGE } else { Resolve::SAMPLE_ZERO });
        }
        Ok(info)
    }

    fn add(
        &mut self,
        context: &Context,
        slice: &'a ImageSlice<'a>,
        usage: Usage,
        samples: u32,
        next: CommandAccess,
    ) -> Result<vk::ImageView> {
        context.require_same(&slice.tracked().context, slice.tracked())?;
        slice.check(usage)?;
        let [width, height, _] = slice.image.extent(slice.part.mips.start);
        let shape = ([width, height], slice.part.layers.len() as u32, slice.image.samples());
        let wanted = (self.size, self.layers, samples);
        require!(
            shape == wanted
                && slice.part.mips.len() == 1
                && slice.part.aspects == slice.object().shape.aspects,
            slice.tracked(),
            ("the pass needs all aspects of one mip with (size, layers, samples) {wanted:?}, not {shape:?}"),
            "pick a level with `mip`, and make all attachments agree",
        );
        require!(
            !self.uses.iter().any(|(other, _)| other.meets(slice)),
            slice.tracked(),
            ("it is attached twice"),
            "give each attachment its own image, mip or layer",
        );
        self.uses.push((slice, next));
        let kind = if self.layers == 1 {
            vk::ImageViewType::TYPE_2D
        } else {
            vk::ImageViewType::TYPE_2D_ARRAY
        };
        slice.raw_view(kind, usage)
    }

    pub(super) fn info(&self, flags: vk::RenderingFlags) -> vk::RenderingInfo<'_> {
        let [width, height] = self.size;
        let mut info = vk::RenderingInfo::default()
            .flags(flags)
            .render_area(vk::Extent2D { width, height }.into())
            .layer_count(self.layers)
            .color_attachments(&self.colors);
        if let Some(depth) = &self.depth {
            if self.targets.has(Aspects::DEPTH) {
                info = info.depth_attachment(depth);
            }
            if self.targets.has(Aspects::STENCIL) {
                info = info.stencil_attachment(depth);
            }
        }
        info
    }
}
