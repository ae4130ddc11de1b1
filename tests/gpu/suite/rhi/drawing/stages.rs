//! Tessellation and geometry shaders.

use kelson_rhi::{
    Attachment, Binding,
    Queue::{Compute, Graphics, Upload},
    vk::{BufferUsageFlags as BufferUsage, PrimitiveTopology as Topology},
};
use kelson_tests::{on_each_topology, on_one_topology, strict::FindingKind};

use super::*;

fn columns(patch_size: u32) -> Result<GraphicsDesc> {
    let desc = graphics("origin.vert", "flat.frag", Targets::new(&[RGBA]))?;
    Ok(desc.tessellation(&own_shader("columns.tesc")?, &own_shader("columns.tese")?, patch_size))
}

fn by_layer(targets: Targets) -> Result<GraphicsDesc> {
    let desc = graphics("origin.vert", "flat.frag", targets)?.topology(Topology::POINT_LIST);
    Ok(desc.geometry(&own_shader("layer.geom")?))
}

pub(super) fn lacks_tessellation(device: &Device) -> bool {
    lacks(device, "tessellation", || device.create_graphics_pipeline("columns", &columns(1)?))
}

pub(super) fn lacks_geometry(device: &Device) -> bool {
    let create = || device.create_graphics_pipeline("layers", &by_layer(Targets::new(&[RGBA]))?);
    lacks(device, "geometry_shader", create)
}

/// The first round has barriers on one queue, and the second transfers from two others.
#[test]
fn both_tessellation_stages_read_what_was_written_before() {
    on_each_topology(|rig| {
        let device = rig.device()?;
        if lacks_tessellation(&device) {
            return Ok(());
        }
        let image = device.target("image", RGBA, [8, 1])?;
        let desc = PassDesc::new("patches").color(Attachment::clear(&image, [0.0; 4]));
        let pipeline = device.create_graphics_pipeline("columns", &columns(1)?)?;
        let level = device.buffer("level", 1)?;
        let width = device.buffer("width", 1)?;
        let rounds = [([Graphics; 2], 3_u32, 0.25_f32, 3), ([Upload, Compute], 2, 0.75, 6)];
        for ((queues, count, each, covered), route) in rounds.into_iter().zip(ROUTES) {
            device.run(queues[0], |cmd| cmd.write_buffer(&level, &[count]))?;
            device.run(queues[1], |cmd| cmd.write_buffer(&width, &[each]))?;
            device.run(Graphics, |cmd| {
                route.render(cmd, &desc, |pass| {
                    pass.pipeline(&pipeline)?;
                    pass.push(0, &[Binding::buffer(&level), Binding::buffer(&width)])?;
                    pass.constants(&color(RED))?;
                    pass.draw(0..1, 0..1)
                })
            })?;
            let expected = [vec![RED; covered], vec![0; 8 - covered]].concat();
            assert_eq!(device.texels(Graphics, &image)?, expected);
        }
        Ok(())
    });
}

#[test]
fn a_geometry_shader_chooses_slices_of_a_volume_from_a_texel_buffer() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        if lacks_geometry(&device) {
            return Ok(());
        }
        let volume = ImageDesc::d3(RGBA, [1, 1, 5]).usage(COPIED | Usage::COLOR_ATTACHMENT);
        let volume = device.create_image("volume", &volume)?;
        let desc =
            PassDesc::new("slices").color(Attachment::clear(&volume, color(BLUE)).slices(1..5));
        let pipeline = device.create_graphics_pipeline("layers", &by_layer(desc.targets())?)?;
        let layers = buffer_for(&device, BufferUsage::UNIFORM_TEXEL_BUFFER, 4)?;
        let frame = |route: Route, queue, chosen: [u16; 2], declares: bool| {
            device.run(queue, |cmd| cmd.write_buffer(&layers, &chosen))?;
            device.run(Graphics, |cmd| {
                cmd.clear_image(&volume, color(GREEN))?;
                route.render(cmd, &desc, |pass| {
                    pass.pipeline(&pipeline)?;
                    pass.push(0, &[Binding::texels(&layers, Format::R16_UINT)])?;
                    pass.constants(&color(RED))?;
                    if !declares {
                        // SAFETY: the mistake is planted, and the layers are still those from before.
                        unsafe { pass.reads_only(&layers, []) }?;
                        return pass.draw(0..0, 0..1);
                    }
                    pass.draw(0..2, 0..1)
                })
            })?;
            device.texels(Graphics, &volume)
        };
        assert_eq!(frame(Route::Direct, Graphics, [0, 2], true)?, [GREEN, RED, BLUE, RED, BLUE]);
        assert_eq!(frame(Route::Bundle, Upload, [3, 2], true)?, [GREEN, BLUE, BLUE, RED, RED]);
        if device.queue_info(Upload).family != device.queue_info(Graphics).family {
            rig.checkpoint();
            frame(Route::Direct, Upload, [3, 2], false)?;
            let found = Vec::from_iter(rig.layer().take_findings().iter().map(|one| one.kind));
            assert_eq!(found, [FindingKind::UseWithoutOwnership]);
            // Validation may see the same mistake.
            assert!(rig.take_messages().iter().all(|one| one.id.starts_with("SYNC-HAZARD")));
        }
        Ok(())
    });
}

#[test]
fn stages_that_do_not_fit_each_other_are_refused() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        if lacks_tessellation(&device) || lacks_geometry(&device) {
            return Ok(());
        }
        let create = |desc: GraphicsDesc| device.create_graphics_pipeline("bad", &desc);
        let targets = Targets::new(&[RGBA]);
        refused(create(columns(0)?), "0 control points");
        refused(create(columns(1000)?), "1000 control points");
        refused(create(columns(1)?.topology(Topology::LINE_LIST)), "LINE_LIST, but it has two");
        refused(create(cover("flat.frag", targets)?.topology(Topology::PATCH_LIST)), "it has no");
        refused(create(cover("flat.frag", targets)?.topology(Topology::TRIANGLE_FAN)), "FAN");
        let lines = by_layer(targets)?.topology(Topology::LINE_STRIP_WITH_ADJACENCY);
        refused(create(lines), "takes points, but is given lines with adjacency");
        let after_patches = columns(1)?.geometry(&own_shader("layer.geom")?);
        refused(create(after_patches), "takes points, but is given triangles");
        refused(create(by_layer(targets.view_mask(0b11))?), "view mask");
        Ok(())
    });
}
