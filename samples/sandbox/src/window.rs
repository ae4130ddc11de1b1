//! The sandbox in a window.

use std::{sync::Arc, time::Instant};

use anyhow::{Context, Result};
use kelson_gfx::{
    rhi::{Swapchain, SwapchainDesc, vk},
    runtime::NonBlocking,
};
use winit::{
    application::ApplicationHandler,
    dpi::LogicalSize,
    event::{StartCause, WindowEvent},
    event_loop::{ActiveEventLoop, ControlFlow, EventLoop},
    window::{Window, WindowId},
};

use crate::Sandbox;

/// Makes the sandbox once there is a window to choose a device for.
type Start<'a> = Box<dyn FnOnce(Arc<Window>) -> Result<Sandbox> + 'a>;

/// Runs until the user quits, or for so many frames.
pub(crate) fn run(events: EventLoop<()>, frames: Option<u64>, start: Start<'_>) -> Result<()> {
    let mut app = App { start: Some(start), open: None, frames_left: frames, result: Ok(()) };
    events.run_app(&mut app)?;
    app.result
}

struct App<'a> {
    start: Option<Start<'a>>,
    open: Option<Open>,
    frames_left: Option<u64>,
    result: Result<()>,
}

struct Open {
    sandbox: Sandbox,
    swapchain: Swapchain,
    input: egui_winit::State,
    window: Arc<Window>,
    title: String,
}

/// A size in logical pixels, made to fit the window's screen.
fn fitted([width, height]: [f32; 2], window: &Window) -> LogicalSize<f32> {
    /// For the window's frame and the desktop's panels, whose sizes are not known.
    const MARGIN: [f32; 2] = [16.0, 96.0];
    let monitor = window.current_monitor().or_else(|| window.available_monitors().next());
    let screen = monitor.map(|monitor| monitor.size().to_logical::<f32>(monitor.scale_factor()));
    match screen.filter(|screen| screen.height > MARGIN[1]) {
        Some(it) => {
            LogicalSize::new(width.min(it.width - MARGIN[0]), height.min(it.height - MARGIN[1]))
        }
        None => LogicalSize::new(width, height),
    }
}

impl Open {
    fn new(events: &ActiveEventLoop, start: Start<'_>) -> Result<Self> {
        let attributes = Window::default_attributes()
            .with_title("Kelson sandbox")
            .with_min_inner_size(LogicalSize::new(320, 240))
            .with_visible(false);
        let window = Arc::new(events.create_window(attributes).context("cannot open a window")?);
        let sandbox = start(window.clone())?;
        _ = window.request_inner_size(fitted(sandbox.engine().settings.window, &window));

        let device = sandbox.engine().gpu.device();
        // egui blends in sRGB space.
        let formats = [vk::Format::B8G8R8A8_UNORM, vk::Format::R8G8B8A8_UNORM];
        let swapchain =
            Swapchain::new(device, window.clone(), &SwapchainDesc::default().formats(&formats))?;
        sandbox.warm_up(swapchain.targets()).wait()?;
        let input = egui_winit::State::new(
            sandbox.context().clone(),
            egui::ViewportId::ROOT,
            &window,
            Some(window.scale_factor() as f32),
            window.theme(),
            None,
        );
        window.set_visible(true);
        window.request_redraw();
        Ok(Self { sandbox, swapchain, input, window, title: String::new() })
    }

    fn frame(&mut self) -> Result<()> {
        let _render_thread = NonBlocking::logged();
        let scheduler = self.sandbox.engine().gpu.scheduler().unowned();
        let _frame = scheduler.zone("frame");
        let size = self.window.inner_size();
        let output = self.sandbox.update(self.input.take_egui_input(&self.window))?;
        self.input.handle_platform_output(&self.window, output);
        let title = self.sandbox.title();
        if self.title != title {
            self.window.set_title(&title);
            self.title = title;
        }
        let waiting = scheduler.zone("wait for the display");
        if let Some(mut frame) = self.swapchain.next_frame(size.into())? {
            drop(waiting);
            let target = frame.image();
            self.sandbox.record(&mut frame);
            self.sandbox.paint(&mut frame, &target)?;
            self.window.pre_present_notify();
            let _present = scheduler.zone("present");
            frame.present()?;
            self.sandbox.engine_mut().settings.window =
                size.to_logical::<f32>(self.window.scale_factor()).into();
        }
        Ok(())
    }
}

impl App<'_> {
    fn frame(&mut self, events: &ActiveEventLoop) {
        let Some(open) = self.open.as_mut().filter(|_| !events.exiting()) else { return };
        let start = Instant::now();
        self.result = open.frame();
        self.frames_left = self.frames_left.map(|left| left.saturating_sub(1));
        if self.result.is_err() || open.sandbox.has_quit() || self.frames_left == Some(0) {
            events.exit();
        }
        let pause = self.frames_left.map_or(open.sandbox.repaint_after(), |_| Default::default());
        // The display paces frames, but not those that are skipped while the window is minimised.
        let pause = pause.max(std::time::Duration::from_millis(4));
        events.set_control_flow(ControlFlow::WaitUntil(start + pause));
    }
}

impl ApplicationHandler for App<'_> {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        match self.start.take().map(|start| Open::new(events, start)) {
            Some(Ok(open)) => self.open = Some(open),
            Some(Err(error)) => {
                self.result = Err(error);
                events.exit();
            }
            None => {}
        }
    }

    fn new_events(&mut self, events: &ActiveEventLoop, cause: StartCause) {
        if let (StartCause::ResumeTimeReached { .. }, Some(open)) = (cause, &self.open) {
            events.set_control_flow(ControlFlow::Wait);
            open.window.request_redraw();
        }
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let Some(open) = &mut self.open else { return };
        match event {
            WindowEvent::RedrawRequested => self.frame(events),
            WindowEvent::Destroyed => events.exit(),
            WindowEvent::CloseRequested => {
                // A hidden window is sent no redraws.
                open.sandbox.engine_mut().quit();
                self.frame(events);
            }
            event => {
                if open.input.on_window_event(&open.window, &event).repaint {
                    open.window.request_redraw();
                }
            }
        }
    }

    /// The surface and the clipboard must go before the connection to the display does.
    fn exiting(&mut self, _: &ActiveEventLoop) {
        if let Some(Err(error)) = self.open.take().map(|open| open.sandbox.finish()) {
            log::warn!("{error:#}");
        }
    }
}
