//! What a frame's shapes are seen through.

use glam::Mat4;
use kelson_gfx_core::{Camera, Camera2d, DepthOrder};

/// Cameras and a viewport. A `&Camera` converts into one that fills the pass; the default one, which
/// takes positions in 3D as clip space, suits a frame that has only flat shapes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct DebugView {
    pub(super) camera: Camera,
    pub(super) camera_2d: Camera2d,
    pub(super) viewport: Option<[[u32; 2]; 2]>,
    pub(super) native_lines: bool,
}

impl DebugView {
    /// Sees the shapes in 3D through this camera.
    #[inline]
    pub fn new(camera: &Camera) -> Self {
        Self {
            camera: *camera,
            camera_2d: Camera2d::default(),
            viewport: None,
            native_lines: false,
        }
    }

    /// Sees the shapes of [`Drawer::world_2d`](crate::Drawer::world_2d) through this camera.
    pub fn camera_2d(self, camera_2d: Camera2d) -> Self {
        Self { camera_2d, ..self }
    }

    /// Draws into a rectangle of pixels, as for one player of a split screen.
    pub fn viewport(self, offset: [u32; 2], size: [u32; 2]) -> Self {
        Self { viewport: Some([offset, size]), ..self }
    }

    /// Draws lines as the device's own: one pixel wide, with no smooth edges. That is faster for
    /// many lines with a depth test. What shaders drew stays smooth.
    pub fn native_lines(self, native_lines: bool) -> Self {
        Self { native_lines, ..self }
    }

    /// As it is drawn into `size` pixels, unless it has a viewport.
    pub(super) fn recorded(&self, size: [u32; 2]) -> RecordedView {
        let Self { camera, camera_2d, viewport, native_lines } = *self;
        let size = viewport.map_or(size, |[_, size]| size);
        RecordedView { camera, camera_2d, native_lines, size }
    }

    /// Moves shapes nearer by 0.2% of their distance. Without perspective, the step is a share of
    /// the whole depth range, and so smaller.
    pub(super) fn depth_bias(&self) -> f32 {
        let perspective = self.camera.view_projection().row(3).truncate() != glam::Vec3::ZERO;
        let size = if perspective { 2e-3 } else { 5e-5 };
        if self.camera.depth_order == DepthOrder::Reversed { size } else { -size }
    }
}

/// What a frame of a [`Replay`](crate::Replay) was seen through. It converts into a [`DebugView`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct RecordedView {
    /// For the shapes in 3D.
    pub camera: Camera,
    /// For the shapes of [`Drawer::world_2d`](crate::Drawer::world_2d).
    pub camera_2d: Camera2d,
    /// Whether lines were the device's own.
    pub native_lines: bool,
    /// The width and height of the viewport, in pixels.
    pub size: [u32; 2],
}

impl From<RecordedView> for DebugView {
    fn from(RecordedView { camera, camera_2d, native_lines, .. }: RecordedView) -> Self {
        Self { camera, camera_2d, viewport: None, native_lines }
    }
}

impl Default for DebugView {
    #[inline]
    fn default() -> Self {
        Self::new(&Camera::new(Mat4::IDENTITY, Mat4::IDENTITY, DepthOrder::Normal))
    }
}

impl From<&Camera> for DebugView {
    fn from(camera: &Camera) -> Self {
        Self::new(camera)
    }
}
