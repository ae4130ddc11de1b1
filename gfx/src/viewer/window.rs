//! The viewer's window and its input.

use std::sync::Arc;
use std::time::{Duration, Instant};

use glam::Vec2;
use kelson_rhi::{Swapchain, SwapchainDesc};
use winit::application::ApplicationHandler;
use winit::dpi::PhysicalSize;
use winit::event::{MouseButton, MouseScrollDelta, StartCause, WindowEvent};
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop};
use winit::keyboard::{Key, NamedKey};
use winit::window::{Window, WindowId};

use super::frame::{Draw, FrameState};
use super::{Viewer, ViewerError};
use crate::debug::Pointer;

/// How often a window that cannot be drawn is tried again.
const RETRY: Duration = Duration::from_millis(50);
/// Beyond any screen, and within the 16 bits that X11 has for it.
const LONGEST_SIDE: u32 = 16_384;

pub(super) fn run(viewer: &Viewer, draw: &mut Draw<'_>) -> Result<(), ViewerError> {
    let events = EventLoop::new().map_err(no_window)?;
    let mut app = App {
        viewer,
        draw,
        frame_state: FrameState::new(viewer),
        open: None,
        last_frame: Instant::now(),
        pointer: None,
        button: None,
        press: None,
        turn: Vec2::ZERO,
        result: Ok(()),
    };
    let ended = events.run_app(&mut app).map_err(no_window);
    app.result.and(ended)
}

/// winit puts the place in its own source before the cause.
fn no_window(error: impl ToString) -> ViewerError {
    let text = error.to_string();
    let cause = text.strip_prefix("os error at ").and_then(|rest| rest.split_once(": "));
    ViewerError::NoWindow(cause.map_or(&*text, |(_, cause)| cause).to_owned())
}

struct App<'a, 'b> {
    viewer: &'a Viewer,
    draw: &'a mut Draw<'b>,
    frame_state: FrameState,
    open: Option<(Swapchain, Arc<Window>)>,
    last_frame: Instant,
    pointer: Option<Vec2>,
    /// The button that is dragging.
    button: Option<MouseButton>,
    /// Where the left button was pressed, until a frame has seen that.
    press: Option<Vec2>,
    /// The drag with the left button, until a frame has had the chance to hold it.
    turn: Vec2,
    result: Result<(), ViewerError>,
}

impl App<'_, '_> {
    fn open(&mut self, events: &ActiveEventLoop) -> Result<(), ViewerError> {
        let Viewer { device, title, size, .. } = self.viewer;
        let size = PhysicalSize::<u32>::from(size.map(|side| side.clamp(1, LONGEST_SIDE)));
        // On X11, winit panics at a NUL.
        let title = title.replace('\0', "");
        let attributes = Window::default_attributes().with_title(title).with_inner_size(size);
        let window = Arc::new(events.create_window(attributes).map_err(no_window)?);
        let swapchain = Swapchain::new(device, window.clone(), &SwapchainDesc::default());
        window.request_redraw();
        self.open = Some((swapchain.map_err(no_window)?, window));
        Ok(())
    }

    fn redraw(&mut self, events: &ActiveEventLoop) -> Result<(), ViewerError> {
        let Some((swapchain, window)) = &mut self.open else { return Ok(()) };
        let minimised = window.is_minimized() == Some(true);
        let size = if minimised { [0; 2] } else { window.inner_size().into() };
        let Some(mut frame) = swapchain.next_frame(size)? else {
            events.set_control_flow(ControlFlow::wait_duration(RETRY));
            return Ok(());
        };
        let elapsed = std::mem::replace(&mut self.last_frame, Instant::now()).elapsed();
        let color = frame.image();
        // Two presses need a frame between them in which the button is up.
        let press = self.press.take_if(|_| !self.frame_state.pointer.down);
        let held = self.button == Some(MouseButton::Left) && self.press.is_none();
        self.frame_state.pointer =
            Pointer { position: press.or(self.pointer), down: press.is_some() || held };
        let was_holding = self.frame_state.holds_pointer && press.is_none();
        self.frame_state.draw(&mut frame, &color, elapsed, self.draw)?;
        if self.press.is_none() {
            let turn = std::mem::take(&mut self.turn);
            if !was_holding && !self.frame_state.holds_pointer {
                self.frame_state.orbit.turn(turn);
            }
        }
        window.pre_present_notify();
        frame.present()?;
        if self.viewer.frames == Some(self.frame_state.index) {
            events.exit();
        }
        events.set_control_flow(ControlFlow::Wait);
        window.request_redraw();
        Ok(())
    }

    fn point_at(&mut self, pointer: Vec2) {
        let (Some(before), Some((_, window))) = (self.pointer.replace(pointer), &self.open) else {
            return;
        };
        let drag = (pointer - before) / window.inner_size().height.max(1) as f32;
        match self.button {
            Some(MouseButton::Left) => self.turn += drag,
            Some(_) => self.frame_state.orbit.pan(drag),
            None => {}
        }
    }

    fn stop_if_failed(&mut self, events: &ActiveEventLoop, result: Result<(), ViewerError>) {
        if result.is_err() {
            self.result = result;
            events.exit();
        }
    }
}

impl ApplicationHandler for App<'_, '_> {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        if self.open.is_none() {
            let result = self.open(events);
            self.stop_if_failed(events, result);
        }
    }

    fn new_events(&mut self, _: &ActiveEventLoop, cause: StartCause) {
        if let (StartCause::ResumeTimeReached { .. }, Some((_, window))) = (cause, &self.open) {
            window.request_redraw();
        }
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        match event {
            _ if events.exiting() => {}
            WindowEvent::CloseRequested | WindowEvent::Destroyed => events.exit(),
            WindowEvent::RedrawRequested => {
                let result = self.redraw(events);
                self.stop_if_failed(events, result);
            }
            WindowEvent::CursorMoved { position, .. } => {
                self.point_at(Vec2::new(position.x as f32, position.y as f32));
            }
            WindowEvent::MouseInput { state, button, .. } => {
                self.button = state.is_pressed().then_some(button);
                if self.button == Some(MouseButton::Left) {
                    self.press = self.pointer;
                }
            }
            WindowEvent::CursorLeft { .. } if self.button.is_none() => self.pointer = None,
            WindowEvent::Focused(false) => self.button = None,
            WindowEvent::MouseWheel { delta, .. } => self.frame_state.orbit.zoom(match delta {
                MouseScrollDelta::LineDelta(_, steps) => steps,
                MouseScrollDelta::PixelDelta(pixels) => pixels.y as f32 / 40.0,
            }),
            WindowEvent::KeyboardInput { event, is_synthetic: false, .. }
                if event.state.is_pressed() =>
            {
                match event.logical_key {
                    Key::Named(NamedKey::Escape) => events.exit(),
                    Key::Named(NamedKey::Home) => self.frame_state.orbit = self.viewer.orbit,
                    Key::Named(NamedKey::ArrowLeft) => self.frame_state.typed.push('←'),
                    Key::Named(NamedKey::ArrowRight) => self.frame_state.typed.push('→'),
                    Key::Named(NamedKey::ArrowUp) => self.frame_state.typed.push('↑'),
                    Key::Named(NamedKey::ArrowDown) => self.frame_state.typed.push('↓'),
                    _ => self.frame_state.typed.push_str(event.text.as_deref().unwrap_or_default()),
                }
            }
            _ => {}
        }
    }

    /// The swapchain must go while the connection to the display is still there.
    fn exiting(&mut self, _: &ActiveEventLoop) {
        self.open = None;
    }
}
