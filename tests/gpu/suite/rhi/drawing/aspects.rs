//! Depth and stencil, each in its own way.

use kelson_rhi::{
    Attachment, Binding, Clear,
    Queue::Graphics,
    SamplerDesc,
    vk::{CompareOp, ImageAspectFlags as Aspects},
};
use kelson_tests::on_one_topology;

use super::*;

fn marking(desc: GraphicsDesc) -> GraphicsDesc {
    let mark = vk::StencilOpState::default()
        .compare_op(CompareOp::ALWAYS)
        .pass_op(vk::StencilOp::REPLACE)
        .write_mask(0xff);
    desc.stencil(mark, mark)
}

#[test]
fn stencil_is_written_while_depth_is_tested_and_sampled() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let image = device.target("color", RGBA, [4, 1])?;
        let both = depth_image(&device, DEPTH_STENCIL, [4, 1])?;
        let depth = both.slice().aspect(Aspects::DEPTH);
        let stencil = both.slice().aspect(Aspects::STENCIL);
        let base = PassDesc::new("lights").color(Attachment::clear(&image, [0.0; 4]));
        let apart = base.clone().depth(Attachment::read_only(&both));
        let ways = [
            (apart.clone().stencil(Attachment::load(&both)), 1),
            (apart.stencil(Attachment::clear(&both, Clear::DepthStencil(0.0, 3))), 3),
            (base.clone().stencil(Attachment::load(&both)), 1),
            (base.depth(Attachment::load(stencil.clone())), 1),
        ];
        let targets = ways[0].0.targets();
        let light = marking(cover("sample.frag", targets)?.depth_test(CompareOp::LESS));
        let light = device.create_graphics_pipeline("light", &light)?;
        let solid = cover("flat.frag", targets)?.depth(CompareOp::LESS);
        let solid = device.create_graphics_pipeline("solid", &solid)?;
        let sampler = device.create_sampler(&SamplerDesc::NEAREST)?;
        let depths = [0.2_f32, 0.2, 0.6, 1.0];
        for ((desc, start), route) in ways.iter().flat_map(|way| ROUTES.map(|route| (way, route))) {
            let marks = device.run(Graphics, |cmd| {
                cmd.write_image(depth.clone(), &depths)?;
                cmd.write_image(stencil.clone(), &[1_u8; 4])?;
                route.render(cmd, desc, |pass| {
                    refused(pass.pipeline(&solid), "it writes depth, which this pass only reads");
                    pass.pipeline(&light)?;
                    pass.stencil_reference(7);
                    pass.push(0, &[Binding::texture(&both, &sampler)])?;
                    pass.draw(0..3, 0..1)
                })?;
                cmd.read_image(stencil.clone())
            })?;
            assert_eq!(marks.wait::<u8>()?, [*start, *start, 7, 7]);
            let reds = device.texels(Graphics, &image)?.into_iter().map(|texel| texel as u8);
            assert_eq!(Vec::from_iter(reds), [0, 0, 153, 255]);
            assert_eq!(device.texels(Graphics, depth.clone())?, depths.map(f32::to_bits));
        }
        Ok(())
    });
}

#[test]
fn depth_alone_is_cleared_and_stencil_is_kept() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let both = depth_image(&device, DEPTH_STENCIL, [2, 1])?;
        let other = depth_image(&device, DEPTH_STENCIL, [2, 1])?;
        let plain = depth_image(&device, Format::D32_SFLOAT, [2, 1])?;
        let depth = both.slice().aspect(Aspects::DEPTH);
        let stencil = both.slice().aspect(Aspects::STENCIL);
        let desc = PassDesc::new("depth").depth(Attachment::clear(depth.clone(), 0.5));
        let mark = marking(GraphicsDesc::new(&shader("cover.vert")?, None, desc.targets()));
        let mark = device.create_graphics_pipeline("mark", &mark)?;
        let kept = device.run(Graphics, |cmd| {
            cmd.clear_image(&both, Clear::DepthStencil(1.0, 4))?;
            refused(cmd.render(&desc, |pass| pass.pipeline(&mark)), "writes stencil, which");
            let mut begin = |desc: PassDesc<'_>| cmd.render(&desc, |_| Ok(()));
            refused(begin(desc.clone().stencil(Attachment::load(&other))), "in another image");
            refused(begin(desc.clone().stencil(Attachment::load(&plain))), "no stencil aspect");
            let twice = PassDesc::new("twice").depth(Attachment::load(stencil.clone()));
            refused(begin(twice.stencil(Attachment::load(&both))), "attached twice");
            cmd.read_image(stencil.clone())
        })?;
        assert_eq!(kept.wait::<u8>()?, [4, 4]);
        assert_eq!(device.texels(Graphics, depth)?, [0.5_f32.to_bits(); 2]);
        Ok(())
    });
}
