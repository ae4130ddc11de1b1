//! Debug drawing: shapes and labels from any thread, at no cost in a release build.
//!
//! ```
//! use kelson_gfx::{Color, debug::{Depth, Drawer}, glam::Vec3};
//!
//! let debug = Drawer::new();
//! debug.line(Vec3::ZERO, Vec3::X).color(Color::RED).width(3.0);
//! debug.sphere(Vec3::Y, 0.1).solid(0.3).depth(Depth::Dimmed).seconds(2.0);
//! debug.channel("ai").text(Vec3::Y, format_args!("{} m", 1.5));
//! ```
//!
//! A [`Drawer`] appends to buffers of the calling thread. Once a frame, a [`DebugRenderer`]
//! collects and draws them. [`FixedStep`] and [`Retained`] keep shapes for longer, and a
//! [`ShaderDrawer`] lets shaders draw. A [`Recorder`] writes frames into a file for a [`Replay`].
//! [`Handles`] move, rotate and scale an object with the pointer.
//!
//! # Bad values
//!
//! No value panics or disturbs another shape. A shape with a NaN or infinite coordinate or a
//! negative size is skipped; of a polyline, a mesh or a slice, only the parts that touch it are. A
//! line of no length, or a shape of no size, is a dot. An axis of no length counts as Y.

mod curves;
mod drawer;
mod feed;
mod file;
mod flat;
mod frame;
mod handles;
mod label;
mod lifetime;
mod list;
mod mesh;
mod pen;
mod player;
mod record;
mod recorder;
mod render;
mod replay;
mod replay_camera;
mod shader_buffer;
mod shader_drawer;
mod shaders;
mod shape;
mod shapes;
mod sink;
mod state;
#[cfg(test)]
mod tests;
mod threads;
mod view;

pub use drawer::{Drawer, global};
pub use flat::Drawer2d;
pub use frame::{DebugFrame, Segment};
pub use handles::{HandleMode, Handles, Placement, Pointer};
pub use label::Label;
pub use lifetime::{FixedStep, Retained};
pub use player::Player;
pub use record::Depth;
pub use recorder::Recorder;
pub use render::{DebugRenderer, RawTarget};
pub use replay::Replay;
pub use replay_camera::ReplayCamera;
pub use shader_drawer::ShaderDrawer;
pub use shape::{Figure, Shape};
pub use view::{DebugView, RecordedView};

/// Whether debug drawing is compiled in: in debug builds, and with the `debug-draw` feature.
pub const ENABLED: bool = cfg!(any(debug_assertions, feature = "debug-draw"));

/// Runs its statements only if debug drawing is [`ENABLED`], so that a release build does not even
/// evaluate their arguments. They are still type-checked.
///
/// ```
/// # use kelson_gfx::{debug, debug_draw, glam::Vec3};
/// # fn find_path() -> Vec<Vec3> { Vec::new() }
/// debug_draw!(debug::global().polyline(&find_path()).width(2.0));
/// ```
#[macro_export]
macro_rules! debug_draw {
    ($($statements:tt)*) => {
        if $crate::ENABLED {
            $($statements)*;
        }
    };
}

/// A value that exists only if drawing is compiled in. Otherwise it has no size, and the compiler
/// removes all code that would use it.
#[derive(Clone)]
struct IfEnabled<T>([T; ENABLED as usize]);

impl<T> IfEnabled<T> {
    #[inline(always)]
    fn new(mut make: impl FnMut() -> T) -> Self {
        Self(std::array::from_fn(|_| make()))
    }

    #[inline(always)]
    fn get(&self) -> Option<&T> {
        self.0.first()
    }

    #[inline(always)]
    fn get_mut(&mut self) -> Option<&mut T> {
        self.0.first_mut()
    }

    #[inline(always)]
    fn map<'a, U>(&'a self, convert: impl FnMut(&'a T) -> U) -> IfEnabled<U> {
        IfEnabled(self.0.each_ref().map(convert))
    }
}
