//! A picture that a view renders in each frame, and the mouse that steers its camera.

use egui::{PointerButton, Rect, Response, Ui, emath::GuiRounding};
use kelson_gfx::{
    Orbit,
    glam::Vec2,
    rhi::{self, Image, ImageDesc, vk},
};

use crate::Engine;

const FORMAT: vk::Format = vk::Format::R8G8B8A8_SRGB;
/// Every device has images of this size.
const LARGEST_SIDE: f32 = 4096.0;

/// The rest of `ui`, on whole pixels, to which it is then clipped. `None` if there is no room.
pub(crate) fn area(ui: &mut Ui) -> Option<Rect> {
    let rect = ui.available_rect_before_wrap().round_to_pixels(ui.pixels_per_point());
    ui.shrink_clip_rect(rect);
    (rect.size().min_elem() >= 2.0).then_some(rect)
}

/// The size of the image for so many points.
pub(crate) fn pixels(points: egui::Vec2, engine: &Engine) -> [u32; 2] {
    let size = points * engine.ctx.pixels_per_point();
    let size = size * (LARGEST_SIDE / size.max_elem()).min(1.0);
    [size.x, size.y].map(|side| (side.round() as u32).max(1))
}

/// The image in `slot`. It is made anew when `size` changes, so render into it before it is shown.
pub(crate) fn fit<'a>(
    slot: &'a mut Option<Image>,
    name: &str,
    size: [u32; 2],
    engine: &Engine,
) -> rhi::Result<&'a Image> {
    let image = match slot.take().filter(|image| image.size() == size) {
        Some(image) => image,
        None => {
            let usage = vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::SAMPLED;
            engine.gpu.device().create_image(name, &ImageDesc::d2(FORMAT, size).usage(usage))?
        }
    };
    Ok(slot.insert(image))
}

/// A drag turns it, a drag with Shift or another button pans it, and the wheel zooms.
pub(crate) fn steer(ui: &Ui, orbit: &mut Orbit, area: &Response, drag: egui::Vec2) {
    let drag = drag / area.rect.height().max(1.0);
    let drag = Vec2::new(drag.x, drag.y);
    if area.dragged_by(PointerButton::Primary) && !ui.input(|input| input.modifiers.shift) {
        orbit.turn(drag);
    } else {
        orbit.pan(drag);
    }
    if area.hovered() {
        orbit.zoom(ui.input(|i| i.smooth_scroll_delta.y / 40.0 + i.zoom_delta().ln() * 8.0));
    }
}
