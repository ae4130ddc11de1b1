//! The drawer, apart from its shapes.

use std::fmt;
use std::mem::ManuallyDrop;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};

use glam::Affine3A;
use kelson_gfx_core::Color;

use super::pen::{Pen, Style};
use super::sink::Sink;
use super::state::Shared;
use super::{Depth, ENABLED, IfEnabled};

/// Records debug shapes, on any thread.
///
/// A clone costs one reference count and draws into the same frames. Each drawer carries a channel,
/// a transform and a default style: white, 1.5 pixels wide and on top. Unless drawing is
/// [`ENABLED`], it has no size and does nothing.
#[derive(Clone)]
pub struct Drawer(pub(super) IfEnabled<Inner>);

#[derive(Clone)]
pub(super) struct Inner {
    pub(super) sink: Arc<Sink>,
    pub(super) style: Style,
    transform: Option<Affine3A>,
}

impl Inner {
    /// `None` if the channel is off.
    #[inline(always)]
    pub(super) fn pen(&self, style: Style) -> Option<Pen<'_>> {
        let on = self.sink.takes(style.stroke.channel());
        if on { Some(Pen::new(self.sink.writer()?, self.transform.as_ref(), style)) } else { None }
    }
}

/// A drawer for the whole program, for code that is handed none. It is made at first use.
#[inline]
pub fn global() -> &'static Drawer {
    static GLOBAL: LazyLock<Drawer> = LazyLock::new(Drawer::new);
    if ENABLED { &GLOBAL } else { Box::leak(Box::new(Drawer::new())) }
}

impl Drawer {
    /// The capacity of [`Drawer::new`]: 128 MiB, which is four million lines.
    pub const DEFAULT_CAPACITY: usize = 128 << 20;

    /// A drawer with buffers and channels of its own.
    #[inline]
    pub fn new() -> Self {
        Self::with_capacity(Self::DEFAULT_CAPACITY)
    }

    /// A drawer that drops shapes while this many bytes wait to be collected, beside one open page
    /// of 32 KiB for each thread and kind of shape. A line takes 32 bytes; an instanced shape or a
    /// piece of a polyline, 64.
    ///
    /// The limit applies separately to a frame, a tick, a retained group and all timed shapes.
    #[inline]
    pub fn with_capacity(bytes: usize) -> Self {
        Self(IfEnabled::new(|| Inner {
            sink: Sink::new(Shared::new(bytes), false),
            style: Style::new(),
            transform: None,
        }))
    }

    #[inline]
    pub(super) fn changed(&self, change: impl FnOnce(&mut Inner)) -> Self {
        let mut drawer = self.clone();
        drawer.0.get_mut().map(change);
        drawer
    }

    #[inline]
    pub(super) fn shared(&self) -> Option<&Arc<Shared>> {
        self.0.get().map(|inner| &inner.sink.shared)
    }

    /// A drawer whose shapes have this colour unless they set their own.
    #[inline]
    #[must_use]
    pub fn with_color(&self, color: impl Into<Color>) -> Self {
        self.changed(|inner| inner.style.color = color.into())
    }

    /// A drawer whose lines have this width unless they set their own.
    #[inline]
    #[must_use]
    pub fn with_width(&self, pixels: f32) -> Self {
        self.changed(|inner| inner.style.stroke = inner.style.stroke.with_width(pixels))
    }

    /// A drawer whose shapes have this depth mode unless they set their own.
    #[inline]
    #[must_use]
    pub fn with_depth(&self, depth: Depth) -> Self {
        self.changed(|inner| inner.style.set_depth(depth))
    }

    /// A drawer on the named channel, which starts switched on. This looks the name up, so keep
    /// the result in hot code. Names beyond the first 255 are always on.
    #[inline]
    #[must_use]
    pub fn channel(&self, name: &str) -> Self {
        self.changed(|inner| {
            let channel = inner.sink.shared.channels.named(name);
            inner.style.stroke = inner.style.stroke.with_channel(channel);
        })
    }

    /// Switches a channel, from the next frame on. While it is off its shapes are hidden, and its
    /// calls cost next to nothing unless a [`Recorder`](super::Recorder) wants them.
    #[inline]
    pub fn set_channel(&self, name: &str, on: bool) {
        if let Some(shared) = self.shared() {
            shared.channels.set(shared.channels.named(name), on);
        }
    }

    /// Every channel that has been named, and whether it is on.
    pub fn channels(&self) -> Vec<(String, bool)> {
        self.shared().map(|shared| shared.channels.list()).unwrap_or_default()
    }

    /// Whether calls on this drawer record anything. Use it to skip work that only feeds them.
    #[inline]
    pub fn is_on(&self) -> bool {
        self.0.get().is_some_and(|inner| inner.sink.takes(inner.style.stroke.channel()))
    }

    /// Whether its channel is on.
    #[inline]
    pub(super) fn is_shown(&self) -> bool {
        self.0
            .get()
            .is_some_and(|inner| inner.sink.shared.channels.is_on(inner.style.stroke.channel()))
    }

    /// Calls `draw` with a drawer whose positions are in a local space. Scopes nest. Widths, text
    /// sizes and shapes in [`screen`](Self::screen) pixels are not affected.
    ///
    /// `draw` is not called unless this drawer [is on](Self::is_on).
    #[inline]
    pub fn transformed(&self, local_to_parent: Affine3A, draw: impl FnOnce(&Self)) {
        if !self.is_on() {
            return;
        }
        // A clone would make all threads that draw objects contend for one reference count.
        // SAFETY: the copy is never dropped, and is only lent out while `self` is borrowed.
        let mut local = ManuallyDrop::new(unsafe { std::ptr::read(self) });
        if let Some(Inner { transform, .. }) = local.0.get_mut() {
            *transform = Some(transform.map_or(local_to_parent, |outer| outer * local_to_parent));
        }
        draw(&local);
    }

    /// Removes the timed shapes that frames are showing.
    pub fn clear_timed(&self) {
        if let Some(shared) = self.shared() {
            shared.persistent.lock().timed.clear();
        }
    }

    /// How many lines, instanced shapes and glyphs were ever dropped for want of capacity.
    pub fn dropped(&self) -> u64 {
        self.0
            .get()
            .map_or(0, |Inner { sink, .. }| sink.shared.dropped.load(Relaxed) + sink.dropped())
    }
}

impl Default for Drawer {
    #[inline]
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Drawer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Drawer").field("on", &self.is_on()).finish_non_exhaustive()
    }
}
