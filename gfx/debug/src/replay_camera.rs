//! The recorded camera, until the user moves it.

use std::time::Duration;

use glam::{Mat4, Vec3, vec3};
use kelson_gfx_core::{Camera, Camera2d, Orbit};

use super::{DebugFrame, RecordedView, Replay};

/// The camera for a [`Replay`]: the recorded one, or a free one that starts where that was.
///
/// The free one is an [`Orbit`] of yours, which your input moves.
#[derive(Clone, Copy, Debug)]
pub struct ReplayCamera {
    /// The caller's orbit as the last view left it.
    orbit: Orbit,
    is_free: bool,
}

impl ReplayCamera {
    /// Looks at the frame that the replay shows. If that has no camera, it is framed whole.
    pub fn new(replay: &Replay) -> Self {
        let mut frame = DebugFrame::new(replay.drawer());
        frame.advance(Duration::ZERO);
        let Some(view) = replay.view() else {
            let boxes =
                frame.bounding_spheres().map(|(center, radius)| (center - radius, center + radius));
            let (low, high) = boxes.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();
            return Self {
                orbit: Orbit::framing(low.midpoint(high), (high - low).max_element() / 2.0),
                is_free: false,
            };
        };
        // It turns about a point at the median depth of what is in front.
        let eye = view.camera.position();
        let forward = forward(&view.camera);
        let depths = frame.bounding_spheres().map(|(center, _)| (center - eye).dot(forward));
        let mut depths: Vec<_> = depths.filter(|it| *it > 0.0 && it.is_finite()).collect();
        depths.sort_unstable_by(f32::total_cmp);
        let distance = depths.get(depths.len() / 2).copied().unwrap_or(5.0);
        Self { orbit: orbit_at(&view.camera, distance), is_free: false }
    }

    /// Where your orbit starts.
    pub fn orbit(&self) -> Orbit {
        self.orbit
    }

    /// Whether it has left the recorded camera.
    pub fn is_free(&self) -> bool {
        self.is_free
    }

    /// Goes from the recorded camera to the free one, or back.
    pub fn switch(&mut self) {
        self.is_free = !self.is_free;
    }

    /// What to draw a frame through, into `size` pixels. If `orbit` has been moved since the last
    /// call, the camera is free from then on. Until then, `orbit` is kept at the recorded camera.
    pub fn view(
        &mut self,
        recorded: Option<RecordedView>,
        orbit: &mut Orbit,
        size: [u32; 2],
    ) -> RecordedView {
        let aspect = |[width, height]: [u32; 2]| width as f32 / height as f32;
        self.is_free |= *orbit != self.orbit;
        let camera = match recorded.filter(|_| !self.is_free) {
            Some(RecordedView { mut camera, size: recorded_size, .. }) => {
                *orbit = orbit_at(&camera, orbit.distance);
                // A window of another shape shows more or less to the sides.
                let stretch = vec3(aspect(recorded_size) / aspect(size), 1.0, 1.0);
                camera.projection = Mat4::from_scale(stretch) * camera.projection;
                camera
            }
            None => orbit.camera(aspect(size)),
        };
        self.orbit = *orbit;
        let camera_2d = recorded.map_or(Camera2d::default(), |view| view.camera_2d);
        let native_lines = recorded.is_some_and(|view| view.native_lines);
        RecordedView { camera, camera_2d, native_lines, size }
    }
}

/// In a world of either handedness.
fn forward(camera: &Camera) -> Vec3 {
    let without_perspective = -camera.view.row(2).truncate().normalize_or(Vec3::Z);
    camera.view_projection().row(3).truncate().normalize_or(without_perspective)
}

fn orbit_at(camera: &Camera, distance: f32) -> Orbit {
    let forward = forward(camera);
    let target = Some(camera.position() + forward * distance).filter(|it| it.is_finite());
    let mut orbit = Orbit::new(target.unwrap_or_default(), distance)
        .with_angles((-forward.x).atan2(-forward.z), (-forward.y).clamp(-1.0, 1.0).asin());
    let field_of_view = 2.0 * camera.projection.y_axis.y.abs().recip().atan();
    if camera.projection.w_axis.w == 0.0 && (0.01..3.0).contains(&field_of_view) {
        orbit.field_of_view = field_of_view;
    }
    orbit
}
