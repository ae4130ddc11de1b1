//! Drawing a frame's shapes on the GPU.

mod buffers;
mod choice;
mod collect;
mod draws;
mod geometry;
mod pipelines;
mod target;
mod tiles;
mod upload;

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use kelson_gfx_core::{Gpu, text};
use kelson_rhi::{Access, Device, Encoder, HostFrame, Pass, Result, Staged, vk};

use self::buffers::Buffers;
use self::collect::Collected;
use self::geometry::Geometry;
use self::pipelines::Pipelines;
use self::target::Raw;
pub use self::target::RawTarget;
use self::upload::{Group, Layout, Resident, Ring};
use super::frame::Contents;
use super::record::{Bucket, Kind, Line};
use super::{DebugFrame, DebugView, Drawer, IfEnabled};

/// Plays what a [`Drawer`] recorded: [`prepare`](Self::prepare) once a frame, then
/// [`draw`](Self::draw) into each view.
///
/// Pipelines and buffers are made when first needed, and never unless drawing is
/// [`ENABLED`](super::ENABLED).
///
/// ```no_run
/// use kelson_gfx::debug::{DebugRenderer, Drawer};
/// use kelson_rhi::{Attachment, PassDesc};
/// # fn f(gpu: &kelson_gfx::Gpu, frame: &mut kelson_rhi::Encoder, image: &kelson_rhi::Image,
/// #     camera: kelson_gfx::Camera, elapsed: std::time::Duration) -> kelson_rhi::Result<()> {
/// let debug = Drawer::new();
/// let mut overlay = DebugRenderer::with_gpu(gpu, &debug);
///
/// overlay.prepare(elapsed)?;
/// let desc = PassDesc::new("overlay").color(Attachment::load(image));
/// frame.render(&desc, |pass| overlay.draw(pass, &camera))
/// # }
/// ```
pub struct DebugRenderer {
    frame: DebugFrame,
    gpu: IfEnabled<GpuState>,
}

struct GpuState {
    device: Device,
    pipelines: Pipelines,
    ring: Ring,
    /// The shapes of this frame that are not retained, as `layout` describes them.
    records: Option<Staged>,
    layout: Layout,
    groups: Vec<Group>,
    geometry: Option<Geometry>,
    font: Option<Resident>,
    buffers: Buffers,
    /// Whether the compute rasteriser can be the faster one on this device.
    may_use_tiles: bool,
    /// What shaders drew for this frame.
    collected: Vec<Collected>,
    bytes: usize,
}

impl DebugRenderer {
    /// A renderer of all that is drawn with `drawer` and the drawers made from it. It never waits:
    /// a kind of shape is left out until a worker has built its pipeline. Its shaders follow
    /// `Gpu::hot_reload`.
    #[inline]
    pub fn with_gpu(gpu: &Gpu, drawer: &Drawer) -> Self {
        Self::with_pipelines(gpu.device(), drawer, || Pipelines::on(gpu))
    }

    /// A renderer whose every frame is complete, for a still or a program with no [`Gpu`]. The
    /// first draw of a kind of shape into new targets waits while a thread of the renderer's own
    /// builds its pipeline.
    ///
    /// # Panics
    /// If that thread cannot be started.
    #[inline]
    pub fn new(device: &Device, drawer: &Drawer) -> Self {
        Self::with_pipelines(device, drawer, || Pipelines::waited_for(device))
    }

    #[inline]
    fn with_pipelines(device: &Device, drawer: &Drawer, pipelines: impl Fn() -> Pipelines) -> Self {
        let gpu = IfEnabled::new(|| GpuState {
            device: device.clone(),
            pipelines: pipelines(),
            ring: Ring::default(),
            records: None,
            layout: Layout::EMPTY,
            groups: Vec::new(),
            geometry: None,
            font: None,
            buffers: Buffers::default(),
            // On lavapipe it takes four to nine times as long as quads.
            may_use_tiles: device.adapter().properties.device_type != vk::PhysicalDeviceType::CPU,
            collected: Vec::new(),
            bytes: 0,
        });
        Self { frame: DebugFrame::new(drawer), gpu }
    }

    /// Collects the next frame, as [`DebugFrame::advance`] does, and copies it into mapped memory
    /// that no frame in flight is reading. It never waits for the GPU.
    ///
    /// Of what [shaders draw](super::ShaderDrawer), the frame gets all that has been submitted. That,
    /// new retained groups, the first shape and the first label take a submission to the graphics
    /// queue, so do not call it inside [`Device::with_queue`].
    ///
    /// # Errors
    /// If the device is lost or out of memory. Nothing is then drawn until a call succeeds.
    #[inline]
    pub fn prepare(&mut self, elapsed: Duration) -> Result<()> {
        self.prepare_with(None, elapsed)
    }

    /// Like [`prepare`](Self::prepare), but the frame also gets what shaders draw in the commands
    /// that `encoder` holds so far. Draw in that encoder, or in one that is submitted after it.
    ///
    /// # Errors
    /// As for `prepare`, and if the encoder's queue cannot compute.
    #[inline]
    pub fn prepare_in(&mut self, encoder: &mut Encoder, elapsed: Duration) -> Result<()> {
        self.prepare_with(Some(encoder), elapsed)
    }

    #[inline]
    fn prepare_with(&mut self, encoder: Option<&mut Encoder>, elapsed: Duration) -> Result<()> {
        self.frame.advance(elapsed);
        match (self.gpu.get_mut(), self.frame.0.get()) {
            (Some(gpu), Some(contents)) => {
                let prepared = gpu.upload(contents).and_then(|()| gpu.collect(contents, encoder));
                prepared.inspect_err(|_| {
                    gpu.records = None;
                    gpu.groups.clear();
                    gpu.collected.clear();
                })
            }
            _ => Ok(()),
        }
    }

    /// Draws the prepared frame over the first colour attachment. The pass's viewport and scissor
    /// may be left at the view's rectangle.
    ///
    /// Very many short lines are rasterised by a compute shader, which is
    /// [submitted ahead](Pass::submit_ahead) of the pass.
    ///
    /// sRGB and float attachments get linear light; `UNORM` ones get the sRGB values as they are.
    ///
    /// # Errors
    /// If the device cannot blend into the attachment's format.
    #[inline]
    pub fn draw(&self, pass: &mut Pass<'_>, view: impl Into<DebugView>) -> Result<()> {
        let (Some(gpu), Some(contents)) = (self.gpu.get(), self.frame.0.get()) else {
            return Ok(());
        };
        let target = RawTarget::new(pass.targets(), pass.size());
        gpu.draw(pass, &target, &view.into(), contents)
    }

    /// Draws the prepared frame into a host engine's own command buffer, and gives `frame` all that
    /// must live until the host retires it. This changes the bound pipeline, set 0, vertex buffers 0
    /// and 1, the index buffer, the push constants, the viewport and the scissor. It may submit to the
    /// graphics queue.
    ///
    /// The frame must come from [`prepare`](Self::prepare), or the encoder of
    /// [`prepare_in`](Self::prepare_in) must have been submitted. Pipelines for a classic render pass are always waited for, and never reloaded.
    ///
    /// # Errors
    /// As for [`draw`](Self::draw).
    ///
    /// # Safety
    /// `commands` and `frame` belong to this renderer's device. `commands` is recording inside a
    /// pass that matches `target`, and is submitted to the device's graphics queue after this call.
    /// The view's rectangle is within the device's limits. `frame` is kept until that work has
    /// finished. Pipelines are cached by render pass handle, so while this renderer lives, a handle
    /// that it has seen must not come to mean an incompatible render pass.
    #[inline]
    pub unsafe fn draw_raw(
        &self,
        frame: &mut HostFrame,
        commands: vk::CommandBuffer,
        target: RawTarget,
        view: impl Into<DebugView>,
    ) -> Result<()> {
        let (Some(gpu), Some(contents)) = (self.gpu.get(), self.frame.0.get()) else {
            return Ok(());
        };
        gpu.draw(&mut Raw { frame, commands, target }, &target, &view.into(), contents)
    }

    /// Whether no draw since the last [`prepare`](Self::prepare) has left out shapes whose pipeline
    /// was still being built.
    pub fn is_complete(&self) -> bool {
        self.gpu.get().is_none_or(|gpu| !gpu.pipelines.missed.load(Relaxed))
    }

    /// Chooses between the two rasterisers as for a GPU, so that both are tested on a software device.
    #[doc(hidden)]
    pub fn choose_as_for_a_gpu(&mut self) {
        if let Some(gpu) = self.gpu.get_mut() {
            gpu.may_use_tiles = true;
        }
    }

    /// The prepared frame.
    pub fn frame(&self) -> &DebugFrame {
        &self.frame
    }

    /// The bytes of shapes that the last [`prepare`](Self::prepare) uploaded.
    pub fn uploaded_bytes(&self) -> usize {
        self.gpu.get().map_or(0, |gpu| gpu.bytes)
    }
}

impl GpuState {
    fn upload(&mut self, contents: &Contents) -> Result<()> {
        self.pipelines.missed.store(false, Relaxed);
        self.records = None;
        self.collected.clear();
        self.buffers.trim();
        self.layout = Layout::of(contents.changing());
        self.bytes = self.layout.size();
        self.ring.trim(self.bytes);
        if self.bytes > 0 {
            self.records = Some(self.ring.write(&self.device, contents.changing(), self.bytes)?);
        }

        // Groups are only appended and removed, so the two lists stay in one order.
        let mut live = contents.retained.iter().peekable();
        self.groups.retain(|group| live.next_if(|(id, _)| *id == group.id).is_some());
        for (id, list) in live {
            self.bytes +=
                self.groups.push_mut(Group::upload(&self.device, *id, list)?).layout.size();
        }

        // The compute rasteriser binds the edges for plain lines too.
        let retained: usize = self.groups.iter().map(|group| group.layout.size()).sum();
        if ((self.layout.size() + retained) / size_of::<Line>()) as u64 >= choice::FEWEST_SEGMENTS {
            self.upload_geometry()?;
        }
        for bucket in Bucket::all() {
            match bucket.kind() {
                _ if self.batches(bucket).next().is_none() => {}
                Kind::Solid(_) | Kind::Wire(_) => self.upload_geometry()?,
                Kind::Glyph => self.upload_font()?,
                Kind::Line | Kind::JoinedLine | Kind::Point => {}
            }
        }
        Ok(())
    }

    fn upload_geometry(&mut self) -> Result<()> {
        if self.geometry.is_none() {
            self.geometry = Some(Geometry::upload(&self.device)?);
        }
        Ok(())
    }

    fn upload_font(&mut self) -> Result<()> {
        if self.font.is_none() {
            self.font = Some(Resident::new(text::upload_font(&self.device)?, Access::STORAGE_READ));
        }
        Ok(())
    }
}
