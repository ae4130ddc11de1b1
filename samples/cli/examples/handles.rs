//! Handles that move, rotate and scale a box with the mouse.

use kelson_gfx::debug::{DebugRenderer, Depth, Drawer, HandleMode, Handles, Placement};
use kelson_gfx::glam::{UVec2, Vec2, Vec3};
use kelson_gfx::{Color, rhi::Device, viewer::Viewer};

const KEYS: &str = "W move, E rotate, R scale, L local axes, S snap, X cancel a drag";

fn main() -> anyhow::Result<()> {
    let device = Device::builder().build()?;
    let debug = Drawer::new();
    let mut overlay = DebugRenderer::new(&device, &debug);
    let mut handles = Handles::new(HandleMode::Move);
    let mut placement = Placement::IDENTITY;
    let mut snap = false;

    Viewer::new(&device, "Handles").show(|frame| {
        for key in frame.typed.to_lowercase().chars() {
            match key {
                'w' => handles.mode = HandleMode::Move,
                'e' => handles.mode = HandleMode::Rotate,
                'r' => handles.mode = HandleMode::Scale,
                'l' => handles.local = !handles.local,
                's' => snap = !snap,
                'x' => handles.cancel(&mut placement),
                _ => {}
            }
        }
        let step = if snap { 0.25 } else { 0.0 };
        handles.snap_distance = step;
        handles.snap_scale = step;
        handles.snap_angle = if snap { 15f32.to_radians() } else { 0.0 };

        let size = UVec2::from(frame.color.size()).as_vec2();
        handles.update(&debug, &frame.camera, size, frame.pointer, &mut placement);
        frame.holds_pointer = handles.wants_pointer();

        // Tested shapes are drawn before those on top, such as the handles.
        let scene = debug.with_depth(Depth::Tested);
        scene.grid(Vec3::Y * -0.5, Vec3::Y, 12, 0.5).color(Color::hex(0x404858));
        scene.transformed(placement.into(), |scene| {
            scene.aabb(Vec3::splat(-0.5), Vec3::splat(0.5)).color(Color::GRAY).solid(0.1);
        });
        debug.screen().text(Vec2::splat(12.0), KEYS);
        overlay.prepare(frame.elapsed)?;
        Ok(frame.render(Color::hex(0x14171f), |pass, camera| overlay.draw(pass, camera))?)
    })?;
    Ok(())
}
