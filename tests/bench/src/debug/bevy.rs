//! bevy_gizmos' buffer, driven alone. Bevy copies it several more times on its way to the GPU; here
//! it goes straight into mapped memory, and no draw is recorded.

use anyhow::{Result, ensure};
use bevy_gizmos::GizmoAsset;
use kelson_gfx::Color;
use kelson_gfx::rhi::{BufferDesc, Memory, vk};

use super::{LINES, Ours, SPHERES, Stage, line};
use crate::harness::{Bench, time};

/// Linear, which bevy stores with no conversion.
fn color(color: Color) -> bevy_color::LinearRgba {
    bevy_color::LinearRgba::rgb(color.r.into(), color.g.into(), color.b.into())
}

pub(super) fn run(bench: &mut Bench, stage: &Stage, ours: &mut Ours) -> Result<()> {
    let desc =
        BufferDesc::new(64 << 20, vk::BufferUsageFlags::VERTEX_BUFFER).memory(Memory::Upload);
    let buffer = stage.device.create_buffer("gizmos", &desc)?;
    let mut gizmos = GizmoAsset::new();
    let mut frame = |draw: fn(&mut GizmoAsset), vertices: u32| {
        let mut mapped = buffer.slice(..).write::<u8>()?;
        let elapsed = time(|| {
            gizmos.clear();
            draw(&mut gizmos);
            let mut rest = &mut mapped[..];
            for bytes in [
                bytemuck::cast_slice(&gizmos.list_positions),
                bytemuck::cast_slice(&gizmos.list_colors),
                bytemuck::cast_slice(&gizmos.strip_positions),
                bytemuck::cast_slice::<_, u8>(&gizmos.strip_colors),
            ] {
                rest.split_off_mut(..bytes.len()).expect("it has room").copy_from_slice(bytes);
            }
        });
        let made = gizmos.list_positions.len() + gizmos.strip_positions.len();
        ensure!(made == vertices as usize, "it made {made} vertices, not {vertices}");
        Ok(elapsed)
    };
    let lines = |gizmos: &mut GizmoAsset| {
        for (from, to, ink) in (0..LINES).map(line) {
            gizmos.line(from.to_array().into(), to.to_array().into(), color(ink));
        }
    };
    let spheres = |gizmos: &mut GizmoAsset| {
        for (center, ink) in (0..SPHERES).map(super::sphere) {
            let center = bevy_math::Vec3::from(center.to_array());
            gizmos.sphere(center, super::RADIUS, color(ink)).resolution(16);
        }
    };
    let case = bench.case("lines/bevy", "bevy_gizmos").per(LINES.into());
    case.run(
        || ours.cpu_time(stage, |debug| super::lines(debug, 0..LINES)),
        || frame(lines, 2 * LINES),
    )?;
    // Each of a sphere's three circles is a strip of 17 points and a separator.
    let case = bench.case("spheres/bevy", "bevy_gizmos").per(SPHERES.into());
    case.run(
        || ours.cpu_time(stage, |debug| super::spheres(debug, SPHERES)),
        || frame(spheres, 3 * 18 * SPHERES),
    )
}
