//! Blend constants, depth bias, and samplers that take the least or the greatest.

use kelson_rhi::{
    Attachment, Binding, Blend,
    Queue::Graphics,
    SamplerDesc,
    vk::{BlendFactor as Factor, CompareOp},
};
use kelson_tests::on_one_topology;

use super::*;

pub(super) fn lacks_min_max(device: &Device) -> bool {
    lacks(device, "min_max_samplers", || device.create_sampler(&SamplerDesc::LINEAR.min()))
}

pub(super) fn lacks_bias_clamp(device: &Device) -> bool {
    lacks(device, "depth_bias_clamp", || {
        in_empty_pass(device, |pass| pass.depth_bias(1.0, 0.0, 0.5))
    })
}

#[test]
fn blend_constants_last_across_pipelines_that_do_not_take_them() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let image = device.target("image", RGBA, [5, 1])?;
        let desc = PassDesc::new("constants").color(Attachment::clear(&image, [1.0; 4]));
        let flat = flat(&device, &desc)?;
        let scale = vk::PipelineColorBlendAttachmentState::default()
            .blend_enable(true)
            .src_color_blend_factor(Factor::CONSTANT_COLOR)
            .src_alpha_blend_factor(Factor::CONSTANT_ALPHA)
            .color_write_mask(vk::ColorComponentFlags::RGBA);
        let scaled = cover("flat.frag", desc.targets())?.blend(Blend::custom(scale));
        let scaled = device.create_graphics_pipeline("scaled", &scaled)?;
        for route in ROUTES {
            device.run(Graphics, |cmd| {
                route.render(cmd, &desc, |pass| {
                    paint(pass, &scaled, [0, 1], u32::MAX)?;
                    pass.blend_constants(color(RED));
                    paint(pass, &scaled, [1, 2], u32::MAX)?;
                    pass.pipeline(&flat)?;
                    pass.blend_constants(color(GREEN));
                    paint(pass, &flat, [2, 3], BLUE)?;
                    paint(pass, &scaled, [3, 4], u32::MAX)
                })
            })?;
            assert_eq!(device.texels(Graphics, &image)?, [0, RED, BLUE, GREEN, u32::MAX]);
        }
        Ok(())
    });
}

#[test]
fn a_dynamic_depth_bias_equals_a_fixed_one_and_is_clamped() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let clamp = if lacks_bias_clamp(&device) { 0.0 } else { 0.001 };
        let image = device.target("image", RGBA, [5, 1])?;
        let depth = depth_image(&device, Format::D32_SFLOAT, [5, 1])?;
        let desc = PassDesc::new("bias")
            .color(Attachment::overwrite(&image))
            .depth(Attachment::clear(&depth, 1.0));
        let solid = cover("flat.frag", desc.targets())?.depth(CompareOp::ALWAYS);
        let fixed =
            device.create_graphics_pipeline("fixed", &solid.clone().depth_bias(1e5, 0.0))?;
        let dynamic = device.create_graphics_pipeline("dynamic", &solid.dynamic_depth_bias())?;
        for route in ROUTES {
            device.run(Graphics, |cmd| {
                route.render(cmd, &desc, |pass| {
                    paint(pass, &dynamic, [0, 1], RED)?;
                    pass.depth_bias(1e5, 0.0, 0.0)?;
                    paint(pass, &dynamic, [1, 2], RED)?;
                    paint(pass, &fixed, [2, 3], RED)?;
                    pass.depth_bias(-1e5, 0.0, 0.0)?;
                    paint(pass, &dynamic, [3, 4], RED)?;
                    pass.depth_bias(1e5, 0.0, clamp)?;
                    paint(pass, &dynamic, [4, 5], RED)
                })
            })?;
            let depths = device.texels(Graphics, &depth)?;
            let shifts = Vec::from_iter(depths.iter().map(|bits| f32::from_bits(*bits) - 0.5));
            let last = if clamp == 0.0 { shifts[2] } else { clamp };
            let expected = [0.0, shifts[2], shifts[2], -shifts[2], last];
            let near = shifts.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-6);
            assert!(near && shifts[2] > 0.002, "{shifts:?}");
        }
        Ok(())
    });
}

#[test]
fn samplers_take_the_least_and_the_greatest_of_four_texels() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        if lacks_min_max(&device) {
            return Ok(());
        }
        let fine = device.target("fine", Format::R32_SFLOAT, [4, 2])?;
        let coarse = device.target("coarse", Format::R32_SFLOAT, [2, 1])?;
        let desc = PassDesc::new("pyramid").color(Attachment::overwrite(&coarse));
        let halve = graphics("cover.vert", "halve.frag", desc.targets())?;
        let halve = device.create_graphics_pipeline("halve", &halve)?;
        let linear = SamplerDesc::LINEAR.linear_mips(false);
        for (sampler, expected) in [(linear.min(), [1.0, 2.0]), (linear.max(), [7.0, 8.0])] {
            let sampler = device.create_sampler(&sampler)?;
            device.run(Graphics, |cmd| {
                cmd.write_image(&fine, &[3.0_f32, 1.0, 8.0, 4.0, 7.0, 5.0, 6.0, 2.0])?;
                cmd.render(&desc, |pass| {
                    pass.pipeline(&halve)?;
                    pass.push(0, &[Binding::texture(&fine, &sampler)])?;
                    pass.draw(0..3, 0..1)
                })
            })?;
            assert_eq!(device.texels(Graphics, &coarse)?, expected.map(f32::to_bits));
        }
        refused(device.create_sampler(&linear.min().compare(CompareOp::LESS)), "both compare and");
        Ok(())
    });
}
