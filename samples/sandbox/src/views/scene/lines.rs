//! The renderer of the engine's debug drawing.
//!
//! It builds each pipeline when it first draws with it. So a worker draws one shape of each kind
//! into a recording that is thrown away, and only then does the render thread get the renderer.

use std::time::Duration;

use kelson_gfx::{
    Camera, Orbit,
    debug::{DebugRenderer, Depth, Drawer},
    glam::Vec3,
    rhi::{self, Attachment, Device, ImageDesc, Pass, PassDesc, Queue, vk},
    runtime::Handle,
};
use parking_lot::Mutex;

use crate::Engine;

#[derive(Default)]
pub(super) struct Lines(Option<Handle<Mutex<DebugRenderer>>>);

impl Lines {
    /// Starts the worker if need be, and says whether the renderer is there.
    pub(super) fn warm_up(&mut self, engine: &mut Engine, format: vk::Format) -> bool {
        let handle = self.0.get_or_insert_with(|| {
            let device = engine.gpu.device().clone();
            let debug = engine.debug.clone();
            let task = engine.gpu.scheduler().task().name("build debug pipelines");
            task.try_spawn(move || {
                let renderer = rehearse(&device, &debug, format).map(Mutex::new);
                renderer.inspect_err(|error| log::error!("the overlays cannot be shown: {error}"))
            })
        });
        if !handle.is_finished() {
            engine.mark_busy();
        }
        handle.is_ready()
    }

    pub(super) fn prepare(&self, elapsed: Duration) -> rhi::Result<()> {
        self.renderer().map_or(Ok(()), |renderer| renderer.lock().prepare(elapsed))
    }

    pub(super) fn draw(&self, pass: &mut Pass<'_>, camera: &Camera) -> rhi::Result<()> {
        self.renderer().map_or(Ok(()), |renderer| renderer.lock().draw(pass, camera))
    }

    fn renderer(&self) -> Option<&Mutex<DebugRenderer>> {
        self.0.as_ref()?.try_get()
    }
}

fn rehearse(device: &Device, debug: &Drawer, format: vk::Format) -> rhi::Result<DebugRenderer> {
    let mut renderer = DebugRenderer::new(device, debug);
    for depth in [Depth::OnTop, Depth::Tested, Depth::Dimmed] {
        let debug = debug.with_depth(depth);
        debug.line(Vec3::ZERO, Vec3::X);
        debug.sphere(Vec3::ZERO, 1.0);
        debug.sphere(Vec3::ZERO, 1.0).solid(1.0);
        debug.text(Vec3::ZERO, "a");
    }
    renderer.prepare(Duration::ZERO)?;

    let image = |format, usage| {
        device.create_image("rehearsal", &ImageDesc::d2(format, [1, 1]).usage(usage))
    };
    let color = image(format, vk::ImageUsageFlags::COLOR_ATTACHMENT)?;
    let depth = image(vk::Format::D32_SFLOAT, vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT)?;
    let desc = PassDesc::new("rehearsal").color(Attachment::clear(&color, [0.0; 4]));
    let desc = desc.depth(Attachment::clear(&depth, 0.0));
    let camera = Orbit::new(Vec3::ZERO, 5.0).camera(1.0);
    device.encoder(Queue::Graphics)?.render(&desc, |pass| renderer.draw(pass, &camera))?;
    Ok(renderer)
}
