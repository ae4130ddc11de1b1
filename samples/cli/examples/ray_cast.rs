//! A ray cast on a fixed-step thread draws its ray and its hits, with no access to the renderer.
//!
//! The thread ticks 30 times a second. At any frame rate, each frame shows one whole tick.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use kelson_gfx::debug::{DebugRenderer, Drawer};
use kelson_gfx::glam::{Quat, Vec3, vec3};
use kelson_gfx::{Color, Orbit, rhi::Device, text::Anchor, viewer::Viewer};

const TICK: Duration = Duration::from_micros(33_333);
const REACH: f32 = 6.0;
const BALLS: [(Vec3, f32); 4] = [
    (vec3(3.0, 0.5, 0.0), 1.0),
    (vec3(0.5, 0.2, -3.0), 1.4),
    (vec3(-3.0, 0.8, 0.5), 1.2),
    (vec3(-0.5, 0.5, 2.5), 0.7),
];

fn cast(origin: Vec3, direction: Vec3, debug: &Drawer) {
    let hits = BALLS.iter().filter_map(|&(center, radius)| {
        let along = (center - origin).dot(direction);
        let inside = radius * radius - center.distance_squared(origin + direction * along);
        (inside > 0.0 && along > 0.0).then(|| (along - inside.sqrt(), center))
    });
    let Some((distance, center)) = hits.min_by(|a, b| a.0.total_cmp(&b.0)) else {
        debug.ray(origin, direction * REACH).color(Color::GRAY).dashed(8.0, 6.0);
        return;
    };
    let hit = origin + direction * distance;
    debug.line(origin, hit).color(Color::YELLOW).width(3.0);
    debug.arrow(hit, hit + (hit - center).normalize()).color(Color::GREEN).solid(1.0);
    debug.text(hit + Vec3::Y * 0.2, format_args!("{distance:.2} m")).anchor(Anchor::BOTTOM);
    debug.point(hit).color(Color::ORANGE).seconds(4.0);
}

fn main() -> anyhow::Result<()> {
    let device = Device::builder().build()?;
    let debug = Drawer::new();
    let mut overlay = DebugRenderer::new(&device, &debug);
    let _level = debug.retain(|debug| {
        debug.grid(Vec3::NEG_Y, Vec3::Y, 12, 1.0).color(Color::hex(0x404858));
        debug.spheres(&BALLS).color(Color::CYAN).solid(0.05);
    });

    // The thread ends when the sender is dropped.
    let (_running, stop) = mpsc::channel::<()>();
    let mut step = debug.fixed_step();
    std::thread::spawn(move || {
        let mut angle = 0.0;
        while stop.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
            angle += 0.8 * TICK.as_secs_f32();
            cast(Vec3::Y * 0.5, Quat::from_rotation_y(angle) * Vec3::X, &step);
            step.end_tick();
        }
    });

    Viewer::new(&device, "Ray cast").orbit(Orbit::new(Vec3::ZERO, 13.0)).show(|frame| {
        overlay.prepare(frame.elapsed)?;
        Ok(frame.render(Color::hex(0x14171f), |pass, camera| overlay.draw(pass, camera))?)
    })?;
    Ok(())
}
