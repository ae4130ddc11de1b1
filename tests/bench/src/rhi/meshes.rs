//! The work of the `draw` row through a mesh shader, whose pixel comes from a push constant.

#![allow(
    clippy::multiple_unsafe_ops_per_block,
    reason = "the block is one hand-written pass, valid for one reason"
)]

use anyhow::Result;
use kelson_gfx::{rhi::*, shaders::include_spirv};

use super::{
    Run,
    fixtures::{Draws, FORMAT, shader},
    raw,
    work::{DRAWS, timed},
};
use crate::harness::Bench;

pub(super) fn run(bench: &mut Bench, device: &Device) -> Result<()> {
    if !bench.wants("mesh_draw") {
        return Ok(());
    }
    if !device.features().mesh_shader {
        bench.note("mesh_draw: skipped, since this device has no mesh shaders");
        return Ok(());
    }
    let case = bench.case("mesh_draw", "ash").per(DRAWS.into()).runs(41).at_most(1.3);
    case.run(kelson(device)?, by_hand(device)?)
}

fn draws(device: &Device) -> Result<Draws> {
    let mesh = shader(include_spirv!("../../shaders/pixel.mesh.spv"))?;
    let fragment = shader(include_spirv!("../../shaders/pixel.frag.spv"))?;
    Draws::with(device, &GraphicsDesc::mesh(&mesh, &fragment, Targets::new(&[FORMAT])))
}

fn kelson(device: &Device) -> Result<Run<'_>> {
    let draws = draws(device)?;
    Ok(Box::new(move || {
        let (time, _) = timed(|| {
            let mut encoder = device.encoder(Queue::Graphics)?;
            let desc = PassDesc::new("draws").color(Attachment::clear(&draws.target, [0.0; 4]));
            encoder.render(&desc, |pass| {
                pass.pipeline(&draws.pipeline)?;
                for (index, set) in (0..DRAWS).zip(draws.sets.iter().cycle()) {
                    pass.bind(0, set)?;
                    pass.constants(&index)?;
                    pass.draw_mesh_tasks([1; 3])?;
                }
                Ok(())
            })?;
            Ok(encoder.submit()?)
        })?;
        draws.check(device).map(|()| time)
    }))
}

fn by_hand(device: &Device) -> Result<Run<'_>> {
    let draws = draws(device)?;
    let functions = ash::ext::mesh_shader::Device::new(device.raw_instance(), device.raw());
    let layout = draws.pipeline.raw_layout();
    // SAFETY: it is called inside the pass, with the pipeline and its set bound.
    raw::pass(device, draws, raw::Submits::Recorded, move |device, commands, index| unsafe {
        let stages = vk::ShaderStageFlags::ALL;
        device.cmd_push_constants(commands, layout, stages, 0, &index.to_ne_bytes());
        functions.cmd_draw_mesh_tasks(commands, 1, 1, 1);
    })
}
