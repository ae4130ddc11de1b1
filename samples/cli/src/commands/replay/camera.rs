//! The recorded camera, until the user moves it.

use std::time::Duration;

use kelson_gfx::debug::{DebugFrame, DebugView, Replay};
use kelson_gfx::glam::{Mat4, Vec3, vec3};
use kelson_gfx::viewer::ViewerFrame;
use kelson_gfx::{Camera, Orbit};

pub(super) struct Follower {
    /// What the viewer's orbit was last set to. It stands where the recorded camera does, so that
    /// the free camera starts from there.
    orbit: Orbit,
    is_free: bool,
}

impl Follower {
    pub(super) fn new(replay: &Replay) -> Self {
        let mut frame = DebugFrame::new(replay.drawer());
        frame.advance(Duration::ZERO);
        let Some(view) = replay.view() else {
            let boxes =
                frame.bounding_spheres().map(|(center, radius)| (center - radius, center + radius));
            let (low, high) = boxes.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();
            return Self {
                orbit: Orbit::framing(low.midpoint(high), (high - low).max_element() / 2.0),
                is_free: true,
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

    pub(super) fn orbit(&self) -> Orbit {
        self.orbit
    }

    pub(super) fn is_free(&self) -> bool {
        self.is_free
    }

    /// Any move of the viewer's orbit frees the camera, and C switches.
    pub(super) fn view(&mut self, replay: &Replay, frame: &mut ViewerFrame<'_>) -> DebugView {
        let Some(mut view) = replay.view() else { return DebugView::new(&frame.camera) };
        self.is_free =
            (self.is_free || *frame.orbit != self.orbit) ^ frame.typed.contains(['c', 'C']);
        if self.is_free {
            view.camera = frame.camera;
            return view.into();
        }
        self.orbit = orbit_at(&view.camera, self.orbit.distance);
        *frame.orbit = self.orbit;
        // A window of another shape shows more or less to the sides.
        let aspect = |[width, height]: [u32; 2]| width as f32 / height as f32;
        let stretch = vec3(aspect(view.size) / aspect(frame.color.size()), 1.0, 1.0);
        view.camera.projection = Mat4::from_scale(stretch) * view.camera.projection;
        view.into()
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
