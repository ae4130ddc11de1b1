//! Text labels.

use std::fmt::{self, Display, Write};

use glam::{Vec2, Vec3};
use kelson_gfx_core::Color;
use kelson_gfx_core::text::{Anchor, TextStyle};
use smallvec::SmallVec;

use super::drawer::Inner;
use super::pen::Style;
use super::record::Layer;
use super::{Depth, Drawer, IfEnabled};

pub(super) const LOOK: TextStyle = TextStyle::new(14.0).anchor(Anchor::CENTER).halo(true);

/// A text whose style can still be set. It is formatted and recorded when dropped.
///
/// It faces the screen, keeps its size at any distance, and has a dark rim.
pub struct Label<'a, T: Display> {
    call: IfEnabled<(&'a Inner, Style)>,
    text: T,
    position: Vec3,
    offset: Vec2,
    look: TextStyle,
}

impl Drawer {
    /// A label, 14 pixels in size and centred on `position`. Give it `format_args!` rather than
    /// `format!`, which would allocate, and do so even when the channel is off.
    #[inline]
    pub fn text<T: Display>(&self, position: Vec3, text: T) -> Label<'_, T> {
        let call = self.0.map(|inner| (inner, inner.style));
        Label { call, text, position, offset: Vec2::ZERO, look: LOOK }
    }
}

impl<T: Display> Label<'_, T> {
    #[inline]
    fn styled(mut self, change: impl FnOnce(&mut Style)) -> Self {
        if let Some((_, style)) = self.call.get_mut() {
            change(style);
        }
        self
    }

    #[inline]
    pub(super) fn layer(self, layer: Layer) -> Self {
        self.styled(|style| style.layer = layer)
    }

    /// Sets the colour.
    #[inline]
    pub fn color(self, color: impl Into<Color>) -> Self {
        self.styled(|style| style.color = color.into())
    }

    /// Sets the depth mode. The whole label lies at the depth of its position.
    #[inline]
    pub fn depth(self, depth: Depth) -> Self {
        self.styled(|style| style.set_depth(depth))
    }

    /// Keeps the label for a time, as [`Shape::seconds`](super::Shape::seconds) does.
    #[inline]
    pub fn seconds(self, seconds: f32) -> Self {
        self.styled(|style| style.seconds = seconds)
    }

    /// Sets the size in pixels.
    #[inline]
    pub fn size(mut self, pixels: f32) -> Self {
        self.look = self.look.size(pixels);
        self
    }

    /// Sets the point of the label that lies at its position.
    #[inline]
    pub fn anchor(mut self, anchor: Anchor) -> Self {
        self.look = self.look.anchor(anchor);
        self
    }

    /// Moves the label by pixels, to the right and down.
    #[inline]
    pub fn offset(mut self, pixels: Vec2) -> Self {
        self.offset = pixels;
        self
    }

    /// Sets whether the label has its dark rim.
    #[inline]
    pub fn halo(mut self, halo: bool) -> Self {
        self.look = self.look.halo(halo);
        self
    }
}

impl<T: Display> Drop for Label<'_, T> {
    #[inline]
    fn drop(&mut self) {
        let Some(pen) = self.call.get().and_then(|(inner, style)| inner.pen(*style)) else {
            return;
        };
        let mut buffer = Buffer(SmallVec::new());
        // A `Display` that fails is shown as far as it got.
        let _ = write!(buffer, "{}", self.text);
        pen.text(&String::from_utf8_lossy(&buffer.0), self.position, self.offset, self.look);
    }
}

/// Keeps any label of a usual length off the heap.
struct Buffer(SmallVec<[u8; 1024]>);

impl Write for Buffer {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.extend_from_slice(text.as_bytes());
        Ok(())
    }
}
