//! A turning triangle in a window.

use std::{sync::Arc, time::Instant};

use anyhow::Result;
use kelson_gfx::{
    rhi::{Attachment, Device, GraphicsDesc, PassDesc, Pipeline, Shader, Swapchain, SwapchainDesc},
    shaders::include_spirv,
};
use winit::{
    application::ApplicationHandler,
    event::WindowEvent,
    event_loop::{ActiveEventLoop, EventLoop},
    window::{Window, WindowId},
};

struct Triangle {
    window: Arc<Window>,
    swapchain: Swapchain,
    pipeline: Pipeline,
    start: Instant,
}

impl Triangle {
    fn new(events: &ActiveEventLoop) -> Result<Self> {
        let window = Window::default_attributes().with_title("Triangle");
        let window = Arc::new(events.create_window(window)?);
        let device = Device::builder().window(window.clone()).build()?;
        let swapchain = Swapchain::new(&device, window.clone(), &SwapchainDesc::default())?;
        // SAFETY: both shaders are valid on every device.
        let shader = |spirv| unsafe { Shader::new("triangle", spirv) };
        let vertex = shader(include_spirv!("shaders/triangle.vert.spv"))?;
        let fragment = shader(include_spirv!("shaders/triangle.frag.spv"))?;
        let desc = GraphicsDesc::new(&vertex, &fragment, swapchain.targets());
        let pipeline = device.create_graphics_pipeline("triangle", &desc)?;
        Ok(Self { window, swapchain, pipeline, start: Instant::now() })
    }

    fn draw(&mut self) -> Result<()> {
        self.window.request_redraw();
        let size = self.window.inner_size().into();
        let Some(mut frame) = self.swapchain.next_frame(size)? else { return Ok(()) };
        let image = frame.image();
        let desc = PassDesc::new("triangle").color(Attachment::clear(&image, [0.0, 0.0, 0.0, 1.0]));
        frame.render(&desc, |pass| {
            pass.pipeline(&self.pipeline)?;
            pass.constants(&self.start.elapsed().as_secs_f32())?;
            pass.draw(0..3, 0..1)
        })?;
        frame.present()?;
        Ok(())
    }
}

/// The first error ends the program.
struct App(Result<Option<Triangle>>);

impl ApplicationHandler for App {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        self.0 = Triangle::new(events).map(Some);
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        match (event, &mut self.0) {
            (WindowEvent::CloseRequested, _) => events.exit(),
            (WindowEvent::RedrawRequested, Ok(Some(triangle))) => {
                triangle.draw().unwrap_or_else(|error| self.0 = Err(error));
            }
            _ => {}
        }
    }

    fn about_to_wait(&mut self, events: &ActiveEventLoop) {
        if self.0.is_err() {
            events.exit();
        }
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        // The swapchain must go before the connection to the window system.
        self.0.iter_mut().for_each(|triangle| *triangle = None);
    }
}

fn main() -> Result<()> {
    let mut app = App(Ok(None));
    EventLoop::new()?.run_app(&mut app)?;
    app.0.map(drop)
}
