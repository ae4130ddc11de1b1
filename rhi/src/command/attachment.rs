//! What a pass draws into.

use std::ops::Range;

use ash::vk::{
    self, AttachmentLoadOp as Load, AttachmentStoreOp as Store, ImageUsageFlags as Usage,
};
use smallvec::SmallVec;

use super::{Clear, framebuffer::Area};
use crate::{ImageSlice, Result, Targets, context::Context, error::require};

/// One mip of an image to draw into, and what happens to it before and after.
#[derive(Clone, Debug)]
#[must_use]
pub struct Attachment<'a> {
    pub(super) slice: ImageSlice<'a>,
    pub(super) load: Load,
    pub(super) clear: Option<Clear>,
    pub(super) store: Store,
    pub(super) resolve: Option<ImageSlice<'a>>,
    slices: Option<Range<u32>>,
    /// It is an aspect that the user has left out.
    pub(super) unused: bool,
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
            slices: None,
            unused: false,
        }
    }

    /// Clears the pass's area of it first.
    pub fn clear(image: impl Into<ImageSlice<'a>>, value: impl Into<Clear>) -> Self {
        Self { load: Load::CLEAR, clear: Some(value.into()), ..Self::load(image) }
    }

    /// Starts from undefined contents, for a pass that covers every pixel of its area.
    pub fn overwrite(image: impl Into<ImageSlice<'a>>) -> Self {
        Self { load: Load::DONT_CARE, ..Self::load(image) }
    }

    /// A depth or stencil attachment that is tested and not written, which the pass may also sample.
    pub fn read_only(image: impl Into<ImageSlice<'a>>) -> Self {
        Self { store: Store::NONE, ..Self::load(image) }
    }

    /// Leaves the pass's area of it undefined afterwards, as suits depth and multisampled images.
    pub fn transient(self) -> Self {
        Self { store: if self.is_read_only() { Store::NONE } else { Store::DONT_CARE }, ..self }
    }

    /// Resolves its samples into another image at the end: by their average, or for depth,
    /// stencil and integers by the first.
    pub fn resolve(self, into: impl Into<ImageSlice<'a>>) -> Self {
        Self { resolve: Some(into.into()), ..self }
    }

    /// Only these depth slices of a volume, which the pass sees as layers. The default is all.
    pub fn slices(self, slices: Range<u32>) -> Self {
        Self { slices: Some(slices), ..self }
    }

    pub(super) fn is_read_only(&self) -> bool {
        self.store == Store::NONE
    }

    pub(super) fn as_unused(&self) -> Self {
        Self { slices: self.slices.clone(), unused: true, ..Self::read_only(self.slice.clone()) }
    }

    fn is_volume(&self) -> bool {
        self.slice.image.kind() == vk::ImageType::TYPE_3D
    }

    /// Its layers, or its slices if it is a volume.
    pub(super) fn layers(&self) -> Range<u32> {
        match &self.slices {
            Some(slices) => slices.clone(),
            None if self.is_volume() => 0..self.slice.image.extent(self.slice.part.mips.start)[2],
            None => self.slice.part.layers.clone(),
        }
    }

    /// Checks what does not depend on the rest of the pass.
    pub(super) fn check(&self, context: &Context, usage: Usage) -> Result<()> {
        let slice = &self.slice;
        let tracked = slice.tracked();
        context.require_same(&tracked.context, tracked)?;
        require!(
            !self.is_volume() || slice.part.layers == (0..1),
            tracked,
            ("it is a volume, which has slices and no layers {:?}", slice.part.layers),
            "choose them with `Attachment::slices`",
        );
        slice.check(usage)?;
        require!(
            slice.part.mips.len() == 1,
            tracked,
            ("it is attached with {} mips, but a pass draws into one", slice.part.mips.len()),
            "pick a level with `mip`",
        );
        if let Some(slices) = &self.slices {
            require!(
                self.is_volume(),
                tracked,
                ("it is no volume, so it has no slices"),
                "choose layers with `ImageSlice::layers`",
            );
            let depth = slice.image.extent(slice.part.mips.start)[2];
            require!(
                !slices.is_empty() && slices.end <= depth,
                tracked,
                ("the slices {slices:?} are empty or reach past the {depth} of that mip"),
                "name slices inside the volume",
            );
        }
        require!(
            !self.is_read_only() || usage != Usage::COLOR_ATTACHMENT,
            tracked,
            ("a colour attachment cannot be read-only"),
            "use `Attachment::load`",
        );
        if let Some(clear) = self.clear {
            clear.check(tracked, slice.format)?;
        }
        self.resolve.as_ref().map_or(Ok(()), |into| self.check_resolve(context, into, usage))
    }

    fn check_resolve(&self, context: &Context, into: &ImageSlice<'a>, usage: Usage) -> Result<()> {
        require!(
            !self.is_read_only(),
            self.slice.tracked(),
            ("a read-only attachment cannot be resolved"),
            "use `Attachment::load`",
        );
        Self::load(into.clone()).check(context, usage)?;
        super::blit::check_resolve(&self.slice, into, [self.slice.format, into.format])
    }
}

/// Describes a [`Pass`](crate::Pass). Its attachments must agree in layers and samples, and may
/// differ in size.
#[derive(Clone, Debug)]
#[must_use]
pub struct PassDesc<'a> {
    pub(super) name: &'a str,
    pub(super) colors: SmallVec<[Attachment<'a>; 2]>,
    pub(super) depth: Option<Attachment<'a>>,
    pub(super) stencil: Option<Attachment<'a>>,
    pub(super) area: Option<Area>,
    pub(super) layers: Option<u32>,
    samples: Option<u32>,
    view_mask: u32,
}

impl<'a> PassDesc<'a> {
    /// A pass with no attachments yet. `name` appears in errors, timings and debuggers.
    pub fn new(name: &'a str) -> Self {
        Self {
            name,
            colors: SmallVec::new(),
            depth: None,
            stencil: None,
            area: None,
            layers: None,
            samples: None,
            view_mask: 0,
        }
    }

    /// Adds a colour attachment.
    pub fn color(mut self, attachment: Attachment<'a>) -> Self {
        self.colors.push(attachment);
        self
    }

    /// Sets the depth and stencil attachment. An [aspect](ImageSlice::aspect) that it leaves out
    /// is read-only.
    pub fn depth(mut self, attachment: Attachment<'a>) -> Self {
        self.depth = Some(attachment);
        self
    }

    /// Treats the stencil of the [depth](Self::depth) attachment in a way of its own, such as
    /// written while depth is read-only and sampled. With no depth attachment, depth is read-only.
    pub fn stencil(mut self, attachment: Attachment<'a>) -> Self {
        self.stencil = Some(attachment);
        self
    }

    /// Limits the pass to a rectangle in pixels, and leaves the rest of each attachment as it is.
    /// The default is as much as all attachments have; a pass with none needs an area.
    ///
    /// Viewports, scissors and clears inside the pass count from the corner of the area.
    pub fn area(mut self, offset: [u32; 2], size: [u32; 2]) -> Self {
        self.area = Some(Area { offset, size });
        self
    }

    /// The number of layers of a pass with no attachments: one by default.
    pub fn layers(mut self, layers: u32) -> Self {
        self.layers = Some(layers);
        self
    }

    /// The number of samples of a pass with no attachments: one by default.
    pub fn samples(mut self, samples: u32) -> Self {
        self.samples = Some(samples);
        self
    }

    /// Makes each draw once for each bit, into the layer of that number, which shaders get as
    /// `gl_ViewIndex`. The other layers stay as they are. It needs the feature `multiview`.
    pub fn view_mask(mut self, mask: u32) -> Self {
        self.view_mask = mask;
        self
    }

    /// The formats, sample count and view mask that pipelines for this pass need.
    pub fn targets(&self) -> Targets {
        let depth = self.depth.as_ref().or(self.stencil.as_ref());
        let first = self.attachments().next();
        let samples = self.samples.or(first.map(|first| first.slice.image.samples()));
        Targets::with_colors(self.colors.iter().map(|color| color.slice.format))
            .depth(depth.map_or(vk::Format::UNDEFINED, |depth| depth.slice.format))
            .samples(samples.unwrap_or(1))
            .view_mask(self.view_mask)
    }

    pub(super) fn attachments(&self) -> impl Iterator<Item = &Attachment<'a>> {
        self.colors.iter().chain(&self.depth).chain(&self.stencil)
    }
}
