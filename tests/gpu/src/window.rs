//! Tests that need a window.

use std::{env, process::Command, sync::Arc};

use parking_lot::Mutex;
use winit::{
    application::ApplicationHandler,
    dpi::PhysicalSize,
    event::WindowEvent,
    event_loop::{ActiveEventLoop, EventLoop},
    window::{Window, WindowId},
};

use crate::child::{is_child, run_test_with};

/// Runs `test` with a window of 64×48 pixels.
///
/// A process can have only one event loop, so the calling test is run again in a process of its
/// own: under `xvfb-run` if there is no display. It should do nothing but call this.
///
/// # Panics
/// If that run fails.
#[track_caller]
pub fn with_window(test: impl FnOnce(Arc<Window>)) {
    if is_child() {
        kelson_strict_layer::setup().unwrap_or_else(|error| panic!("{error}"));
        let mut builder = EventLoop::builder();
        #[cfg(target_os = "linux")]
        winit::platform::x11::EventLoopBuilderExtX11::with_any_thread(&mut builder, true);
        #[cfg(windows)]
        winit::platform::windows::EventLoopBuilderExtWindows::with_any_thread(&mut builder, true);
        let mut once = Once(Some(test));
        builder.build().and_then(|events| events.run_app(&mut once)).expect("the event loop");
        return assert!(once.0.is_none(), "the event loop never started");
    }

    let binary = env::current_exe().expect("the test binary");
    let headless = cfg!(target_os = "linux")
        && ["DISPLAY", "WAYLAND_DISPLAY"].iter().all(|name| env::var_os(name).is_none());
    let mut command = Command::new(if headless { "xvfb-run".as_ref() } else { binary.as_path() });
    if headless {
        command.arg("-a").arg(&binary);
    }
    // Two `xvfb-run`s that start together can pick one display.
    static STARTING: Mutex<()> = Mutex::new(());
    let _alone = STARTING.lock();
    run_test_with(command);
}

struct Once<F>(Option<F>);

impl<F: FnOnce(Arc<Window>)> ApplicationHandler for Once<F> {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        let attributes = Window::default_attributes().with_inner_size(PhysicalSize::new(64, 48));
        if let Some(test) = self.0.take() {
            test(Arc::new(events.create_window(attributes).expect("a window")));
        }
        events.exit();
    }

    fn window_event(&mut self, _: &ActiveEventLoop, _: WindowId, _: WindowEvent) {}
}
