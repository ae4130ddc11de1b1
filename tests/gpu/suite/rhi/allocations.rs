//! Recording in the steady state allocates nothing.

use kelson_rhi::{
    Access, Attachment, Binding, ComputeDesc, Device, ImageDesc, PassDesc, Queue, SamplerDesc, vk,
};
use kelson_tests::{Outcome, allocations, strict};

use super::kit::*;

/// It runs without the strict layer, which shares the counted allocator. The driver has its own.
#[test]
fn a_frame_like_the_last_one_is_recorded_with_no_allocation() -> Outcome {
    strict::setup()?;
    let device = Device::builder().build()?;
    let screen = device.target("screen", RGBA, [4, 4])?;
    let texture = device.create_image("texture", &ImageDesc::d2(RGBA, [4, 4]).all_mips())?;
    let (a, b) = (device.buffer("a", 64)?, device.buffer("b", 64)?);
    let desc = PassDesc::new("draw").color(Attachment::overwrite(&screen));
    let show = device.create_graphics_pipeline("show", &cover("sample.frag", desc.targets())?)?;
    let mix = device.create_compute_pipeline("mix", &ComputeDesc::new(&shader("mix.comp")?))?;
    let pushed = ComputeDesc::new(&shader("mix.comp")?).push_set(0);
    let pushed = device.create_compute_pipeline("pushed", &pushed)?;
    let sampler = device.create_sampler(&SamplerDesc::NEAREST)?;
    let set = device.create_binding_set(&show, 0, &[Binding::texture(&texture, &sampler)])?;

    let mut counts = Vec::with_capacity(5);
    for _ in 0..5 {
        let before = allocations();
        let mut cmd = device.encoder(Queue::Graphics)?;
        cmd.write_buffer(&a, &[1_u32; 64])?;
        cmd.fill_buffer(a.slice(16..32), 2)?;
        let forth = [&a, &b].map(Binding::buffer);
        let back = [&b, &a].map(Binding::buffer);
        cmd.compute(&pushed).push(0, &forth).constants(&0).dispatch([4, 1, 1])?;
        cmd.compute(&mix).push(0, &back).constants(&0).dispatch([4, 1, 1])?;
        cmd.write_image(texture.mip(0), a.slice(..64))?;
        cmd.blit(texture.mip(0), texture.mip(1), vk::Filter::LINEAR)?;
        cmd.generate_mips([&texture])?;
        cmd.scope("draw", |cmd| {
            cmd.render(&desc, |pass| {
                pass.pipeline(&show)?;
                (0..100).try_for_each(|_| pass.bind(0, &set).and_then(|()| pass.draw(0..3, 0..1)))
            })
        })?;
        cmd.hand_over(&screen, Queue::Download, Access::TRANSFER_READ)?;
        let recording = cmd.finish()?;
        counts.push(allocations() - before);
        device.submit(Queue::Graphics, [recording])?;
        device.drain()?;
    }
    assert!(counts[0] > 0 && counts[2..] == [0; 3], "{counts:?}");
    assert_eq!(device.texels(Queue::Download, &screen)?[3..5], [9, 18]);
    Ok(())
}
