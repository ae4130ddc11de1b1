//! The builder that each shape call returns.

use kelson_gfx_core::Color;

use super::drawer::Inner;
use super::pen::{Pen, Style};
use super::record::{Depth, Layer};
use super::{Drawer, IfEnabled};

/// The geometry of a [`Shape`]. Only Kelson implements it.
pub trait Figure: Trace {}

/// The sealed half of [`Figure`].
pub trait Trace {
    fn trace(&self, pen: Pen<'_>);
}

impl<F: Fn(Pen<'_>)> Trace for F {
    #[inline(always)]
    fn trace(&self, pen: Pen<'_>) {
        self(pen);
    }
}

impl<F: Trace> Figure for F {}

/// A shape whose style can still be set. It is recorded when dropped, at the end of its statement.
pub struct Shape<'a, F: Figure> {
    call: IfEnabled<(&'a Inner, Style)>,
    figure: F,
}

impl Drawer {
    #[inline(always)]
    pub(super) fn shape<F: Fn(Pen<'_>)>(&self, figure: F) -> Shape<'_, F> {
        // No drawer sets these two. Saying so lets the compiler remove their branches from a plain call.
        let start = |style| Style { solid: 0.0, seconds: 0.0, ..style };
        Shape { call: self.0.map(|inner| (inner, start(inner.style))), figure }
    }
}

impl<F: Figure> Shape<'_, F> {
    #[inline(always)]
    fn styled(mut self, change: impl FnOnce(&mut Style)) -> Self {
        if let Some((_, style)) = self.call.get_mut() {
            change(style);
        }
        self
    }

    #[inline(always)]
    pub(super) fn layer(self, layer: Layer) -> Self {
        self.styled(|style| style.layer = layer)
    }

    /// Sets the colour.
    #[inline(always)]
    pub fn color(self, color: impl Into<Color>) -> Self {
        self.styled(|style| style.color = color.into())
    }

    /// Sets the width of lines in pixels, up to 64. A line under one pixel is drawn one wide and
    /// fainter. A width of 0, a negative one or NaN draws no line.
    #[inline(always)]
    pub fn width(self, pixels: f32) -> Self {
        self.styled(|style| style.stroke = style.stroke.with_width(pixels))
    }

    /// Dashes the lines. Both lengths are rounded to whole pixels from 1 to 127. Unless both are
    /// above 0, the lines are unbroken.
    #[inline(always)]
    pub fn dashed(self, dash: f32, gap: f32) -> Self {
        self.styled(|style| style.stroke = style.stroke.with_dashes(dash, gap))
    }

    /// Sets the depth mode. Shapes in 2D are always on top.
    #[inline(always)]
    pub fn depth(self, depth: Depth) -> Self {
        self.styled(|style| style.set_depth(depth))
    }

    /// Also fills the shape with its colour, at an opacity from 0 to 1. Add `.width(0.0)` for the
    /// fill alone. This does nothing to lines, points, grids and axes.
    #[inline(always)]
    pub fn solid(self, opacity: f32) -> Self {
        self.styled(|style| style.solid = opacity)
    }

    /// Keeps the shape for this long after the first frame that shows it. Infinity keeps it until
    /// [`Drawer::clear_timed`]. A time that is not above 0 changes nothing.
    #[inline(always)]
    pub fn seconds(self, seconds: f32) -> Self {
        self.styled(|style| style.seconds = seconds)
    }
}

impl<F: Figure> Drop for Shape<'_, F> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some((inner, style)) = self.call.get()
            && let Some(pen) = inner.pen(*style)
        {
            self.figure.trace(pen);
        }
    }
}
