//! Baking the pictures of icons, and sharing them.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use kelson_gfx_core::Gpu;
use kelson_gfx_core::pipelines::LivePipeline;
use kelson_rhi::vk::{self, ImageUsageFlags as Usage};
use kelson_rhi::{Binding, FrameHook, Image, ImageDesc, Pipeline, Queue};
use kelson_runtime::{Error, Handle, Priority};
use parking_lot::Mutex;

use super::paper::{self, PARTS, Parts, SIDE};
use super::{Figure, Icon};

/// The pictures of [`Icon`]s, baked on the GPU: one for each hue and figure, whatever the label.
/// Clones share them.
///
/// Each is an sRGB square with straight alpha and mips. When the shader is reloaded they are baked
/// again, each with a new [`Image::id`], so ask in every frame and keep none.
#[derive(Clone)]
pub struct IconCache(Arc<Shared>);

struct Shared {
    state: Arc<Mutex<State>>,
    paper: Handle<Image>,
    pipeline: LivePipeline,
    _each_frame: FrameHook,
    gpu: Gpu,
}

type Key = (u16, Figure);

#[derive(Default)]
struct State {
    slots: HashMap<Key, Slot>,
    /// The bake under way. It counts as that until a frame begins after it has finished, so a
    /// busy worker cannot push two bakes into one frame.
    current_bake: Option<Handle<Image>>,
    bakes: u64,
}

struct Slot {
    /// The id of the pipeline of `latest`.
    pipeline: u64,
    latest: Handle<Image>,
    /// Shown until `latest` is ready, and for good if that fails.
    previous: Option<Image>,
}

/// The push constants of `previews/icon.comp`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Constants {
    parts: Parts,
    hue: f32,
    figure: u32,
}

impl IconCache {
    /// Starts to build the pipeline and to upload the drawing, on workers.
    pub fn new(gpu: &Gpu) -> Self {
        let state = Arc::<Mutex<State>>::default();
        let for_frames = state.clone();
        let shader = crate::shaders::PREVIEWS_ICON_COMP;
        Self(Arc::new(Shared {
            state,
            paper: gpu.job(Queue::Graphics, paper::upload).with_priority(Priority::High),
            pipeline: gpu.compute_pipeline("icons", shader, |desc| desc.push_set(0)),
            _each_frame: gpu.device().on_frame(move || for_frames.lock().begin_frame()),
            gpu: gpu.clone(),
        }))
    }

    /// The picture, if there is one yet. Never blocks.
    ///
    /// Asking starts its bake on a worker, unless another has run in this
    /// [frame](kelson_rhi::Device::on_frame). An outdated picture serves until the new one is ready.
    pub fn get(&self, icon: &Icon) -> Option<Image> {
        let key = key(icon);
        let mut state = self.0.state.lock();
        if state.current_bake.is_none()
            && let (Some(pipeline), Some(paper)) =
                (self.0.pipeline.try_get(), self.0.paper.try_get())
        {
            self.renew(&mut state, key, pipeline, paper);
        }
        state.slots.get_mut(&key)?.picture()
    }

    /// The picture, baked now if need be: for tools that have no frames to spread the work over.
    ///
    /// # Errors
    /// If the device is lost or out of memory.
    pub fn wait(&self, icon: &Icon) -> Result<Image, Error> {
        let pipeline = self.0.pipeline.handle().wait()?.clone();
        let paper = self.0.paper.wait()?;
        let key = key(icon);
        let mut state = self.0.state.lock();
        self.renew(&mut state, key, pipeline, paper);
        let latest = state.slots[&key].latest.clone();
        drop(state);
        latest.wait().cloned()
    }

    /// How many bakes have been started.
    pub fn bakes(&self) -> u64 {
        self.0.state.lock().bakes
    }

    /// Starts a bake, unless this pipeline or a newer one has made or is making the picture.
    fn renew(&self, state: &mut State, key: Key, pipeline: Pipeline, paper: &Image) {
        let id = pipeline.id();
        if state.slots.get(&key).is_some_and(|slot| slot.pipeline >= id) {
            return;
        }
        let previous = state.slots.get_mut(&key).and_then(Slot::picture);
        let latest = bake(&self.0.gpu, key, pipeline, paper.clone());
        state.current_bake = Some(latest.clone());
        state.slots.insert(key, Slot { pipeline: id, latest, previous });
        state.bakes += 1;
    }
}

impl State {
    fn begin_frame(&mut self) {
        let Some(finished) = self.current_bake.take_if(|bake| bake.is_finished()) else { return };
        if let Some(error) = finished.error() {
            log::error!("cannot bake an icon: {error}");
        }
        // Frees the picture that it replaces, even if nobody asks for that icon again.
        self.slots.values_mut().for_each(Slot::settle);
    }
}

impl Slot {
    fn settle(&mut self) {
        self.previous.take_if(|_| self.latest.is_ready());
    }

    fn picture(&mut self) -> Option<Image> {
        self.settle();
        self.latest.try_get().or(self.previous.as_ref()).cloned()
    }
}

fn key(icon: &Icon) -> Key {
    (icon.hue % 360, icon.figure)
}

/// On the graphics queue, which can make the mips and is where the picture goes next.
fn bake(gpu: &Gpu, (hue, figure): Key, pipeline: Pipeline, paper: Image) -> Handle<Image> {
    let baked = gpu.job(Queue::Graphics, move |cmd| {
        let stored = vk::Format::R8G8B8A8_UNORM;
        let desc = ImageDesc::d2(vk::Format::R8G8B8A8_SRGB, [SIDE; 2])
            .usage(Usage::STORAGE | Usage::SAMPLED | Usage::TRANSFER_SRC | Usage::TRANSFER_DST)
            .view_format(stored)
            .all_mips();
        let image = cmd.device().create_image(&format!("icon {figure:?} {hue}°"), &desc)?;
        cmd.compute(&pipeline)
            .push(0, &[Binding::image(&paper), Binding::image(image.mip(0).format(stored))])
            .constants(&Constants { parts: *PARTS, hue: hue.into(), figure: figure as u32 })
            .dispatch_threads([SIDE, SIDE, 1])?;
        cmd.generate_mips([&image])?;
        Ok(image)
    });
    baked.with_priority(Priority::High)
}

impl fmt::Debug for IconCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "IconCache({} pictures)", self.0.state.lock().slots.len())
    }
}
