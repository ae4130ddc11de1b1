//! Draws whose reads the host does not know: counted ones, and those from a shared buffer.

use kelson_rhi::{
    Attachment, Binding,
    Queue::{Compute, Graphics, Upload},
    vk::BufferUsageFlags as BufferUsage,
};
use kelson_tests::{on_each_topology, on_one_topology, strict::FindingKind};

use super::*;

pub(super) fn lacks_counts(device: &Device) -> bool {
    // SAFETY: it is refused.
    let draw = |pass: &mut Pass<'_>| unsafe { pass.draw_indirect_count(&[0; 4], &[0], 1) };
    lacks(device, "draw_indirect_count", || in_empty_pass(device, draw))
}

#[test]
fn the_count_of_an_indirect_draw_comes_from_another_queue() {
    on_each_topology(|rig| {
        let device = rig.device()?;
        if lacks_counts(&device) {
            return Ok(());
        }
        let image = device.target("image", RGBA, [4, 1])?;
        let desc = PassDesc::new("counted").color(Attachment::clear(&image, [0.0; 4]));
        let plain = plain(&device, &desc)?;
        let arguments = buffer_for(&device, BufferUsage::INDIRECT_BUFFER, 64)?;
        let counter = buffer_for(&device, BufferUsage::INDIRECT_BUFFER, 8)?;
        // Lavapipe 22.3 gets these draws wrong if their indices do not start their buffer.
        let indices = buffer_for(&device, BufferUsage::INDEX_BUFFER, 12)?;
        device.run(Upload, |cmd| cmd.write_buffer(&indices, &[0_u16, 1, 2, 3, 4, 5]))?;
        let draws = [0, 1, 2, 3].map(|index| [6, 1, 6 * index, 0]);
        let indexed = [3, 2, 1].map(|index| [6, 1, 0, 6 * index, 0]);
        let cases = [
            ([2, 1], [RED, RED, 0, BLUE]),
            ([0, 2], [0, 0, BLUE, BLUE]),
            ([4, 0], [RED, RED, RED, 0]),
        ];
        for ((counts, expected), route) in cases.into_iter().zip(ROUTES.into_iter().cycle()) {
            device.run(Upload, |cmd| cmd.write_buffer(&arguments, &draws))?;
            device.run(Compute, |cmd| cmd.write_buffer(&counter, &counts))?;
            device.run(Graphics, |cmd| {
                route.render(cmd, &desc, |pass| {
                    pass.pipeline(&plain)?;
                    pass.vertices(0, &[0, 1, 2, 3].map(column))?;
                    pass.indices(&indices, vk::IndexType::UINT16)?;
                    pass.constants(&color(RED))?;
                    // SAFETY: each command draws six of the bound vertices.
                    unsafe { pass.draw_indirect_count(&arguments, &counter, 3) }?;
                    // SAFETY: it is refused.
                    refused(
                        unsafe { pass.draw_indirect_count(&arguments, &counter, 5) },
                        "80 bytes",
                    );
                    // SAFETY: as above.
                    refused(unsafe { pass.draw_indirect_count(&arguments, &[0_u8], 1) }, "4 bytes");
                    pass.constants(&color(BLUE))?;
                    // SAFETY: each command takes the six bound indices.
                    unsafe { pass.draw_indexed_indirect_count(&indexed, counter.slice(4..), 3) }
                })
            })?;
            assert_eq!(device.texels(Graphics, &image)?, expected);
        }
        Ok(())
    });
}

/// The bytes of one [`column`].
const MESH: u64 = 48;

fn place(index: u32) -> std::ops::Range<u64> {
    u64::from(index) * MESH..u64::from(index + 1) * MESH
}

/// Draws the first two meshes of a buffer that is bound whole, streams in a third, and draws the two
/// again. Returns whether the upload waited for graphics, and graphics for the upload.
fn stream(device: &Device, route: Route, pulled: bool, names_ranges: bool) -> Result<[bool; 2]> {
    let image = device.target("image", RGBA, [4, 1])?;
    let desc = PassDesc::new("meshes").color(Attachment::clear(&image, [0.0; 4]));
    let geometry =
        BufferDesc::new(4 * MESH, BufferUsage::VERTEX_BUFFER | BufferUsage::STORAGE_BUFFER);
    // The strict layer takes a descriptor's whole range to be read.
    let geometry = if pulled { geometry.concurrent() } else { geometry };
    let geometry = device.create_buffer("geometry", &geometry)?;
    let pipeline = match pulled {
        true => device.create_graphics_pipeline(
            "pull",
            &graphics("pull.vert", "flat.frag", desc.targets())?,
        )?,
        false => plain(device, &desc)?,
    };
    let set =
        pulled.then(|| device.create_binding_set(&pipeline, 0, &[Binding::buffer(&geometry)]));
    let set = set.transpose()?;
    let upload = |index| {
        device.run(Upload, |cmd| cmd.write_buffer(geometry.slice(place(index)), &column(index)))
    };
    let frame = |meshes: &[u32]| {
        device.run(Graphics, |cmd| {
            route.render(cmd, &desc, |pass| {
                pass.pipeline(&pipeline)?;
                pass.constants(&color(RED))?;
                match &set {
                    Some(set) => pass.bind(0, set)?,
                    None => pass.vertices(0, &geometry)?,
                }
                for &mesh in meshes {
                    pass.draw(6 * mesh..6 * mesh + 6, 0..1)?;
                    if names_ranges {
                        // SAFETY: each draw reads the vertices of its own mesh.
                        unsafe { pass.reads_only(&geometry, [place(mesh)]) }?;
                    }
                }
                Ok(())
            })
        })
    };
    upload(0)?;
    upload(3)?;
    frame(&[3, 0])?;
    device.set_logging(true);
    upload(1)?;
    frame(&[3, 0])?;
    device.set_logging(false);
    let log = device.take_log();
    let waits = |queue| log.iter().any(|one| one.queue == queue && !one.waits.is_empty());
    assert!(!names_ranges || log.len() == 2, "{log:?}");
    assert_eq!(device.texels(Graphics, &image)?, [RED, 0, 0, RED]);
    frame(&[0, 1, 3])?;
    assert_eq!(device.texels(Graphics, &image)?, [RED, RED, 0, RED]);
    Ok([waits(Upload), waits(Graphics)])
}

#[test]
fn streaming_into_a_range_that_no_pass_reads_makes_neither_queue_wait() {
    on_each_topology(|rig| {
        let device = rig.device()?;
        let apart = device.queue_info(Upload) != device.queue_info(Graphics);
        for pulled in [false, true] {
            assert_eq!(stream(&device, Route::Direct, pulled, false)?, [apart; 2]);
            for route in ROUTES {
                assert_eq!(stream(&device, route, pulled, true)?, [false; 2], "{route:?}");
            }
        }
        Ok(())
    });
}

#[test]
fn a_read_outside_the_named_ranges_is_found_and_indirect_arguments_need_no_naming() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let image = device.target("image", RGBA, [4, 1])?;
        let desc = PassDesc::new("meshes").color(Attachment::clear(&image, [0.0; 4]));
        let plain = plain(&device, &desc)?;
        let usage = BufferUsage::VERTEX_BUFFER | BufferUsage::INDIRECT_BUFFER;
        let geometry = buffer_for(&device, usage, 3 * MESH)?;
        device.run(Upload, |cmd| {
            cmd.write_buffer(&geometry, &[column(0), column(1)])?;
            cmd.write_buffer(geometry.slice(place(2)), &[6, 1, 0, 0])
        })?;
        device.drain()?;
        let frame = |draw: &dyn Fn(&mut Pass<'_>) -> Result<()>| {
            device.run(Graphics, |cmd| {
                cmd.render(&desc, |pass| {
                    // SAFETY: it is refused.
                    refused(
                        unsafe { pass.reads_only(&geometry, [place(1), place(3)]) },
                        "reaches past",
                    );
                    // SAFETY: a read of other bytes gives undefined vertices, which no one looks at.
                    unsafe { pass.reads_only(&geometry, [place(0)]) }?;
                    pass.pipeline(&plain)?;
                    pass.constants(&color(RED))?;
                    pass.vertices(0, &geometry)?;
                    draw(pass)
                })
            })?;
            device.texels(Graphics, &image)
        };
        // SAFETY: the command draws the first mesh.
        let texels = frame(&|pass| unsafe { pass.draw_indirect(geometry.slice(place(2)), 1) })?;
        assert_eq!(texels, [RED, 0, 0, 0]);
        rig.checkpoint();
        if device.queue_info(Upload).family != device.queue_info(Graphics).family {
            frame(&|pass| pass.draw(6..12, 0..1))?;
            let found = Vec::from_iter(rig.layer().take_findings().iter().map(|one| one.kind));
            assert_eq!(found, [FindingKind::UseWithoutOwnership]);
        }
        Ok(())
    });
}
