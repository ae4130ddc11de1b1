//! Attachments, tests, blending and the kinds of draw.

use kelson_rhi::{
    Attachment, Binding, Blend, BufferDesc, Clear, Device, Encoder, GraphicsDesc, Image, ImageDesc,
    Pass, PassDesc, Pipeline,
    Queue::{Compute, Download, Graphics, Upload},
    Result, SamplerDesc, Targets, VertexLayout,
    vk::{
        self, BufferUsageFlags as BufferUsage, CompareOp, Format, FormatFeatureFlags as Can,
        ImageAspectFlags as Aspects, ImageUsageFlags as Usage,
    },
};
use kelson_tests::{on_each_topology, on_one_topology};

use super::kit::*;

/// Draws one colour over some columns.
pub(super) fn paint(pass: &mut Pass<'_>, with: &Pipeline, x: [u32; 2], texel: u32) -> Result<()> {
    pass.pipeline(with)?;
    pass.scissor([x[0], 0], [x[1] - x[0], u32::MAX]);
    pass.constants(&color(texel))?;
    pass.draw(0..3, 0..1)
}

fn depth_image(device: &Device, format: Format, samples: u32) -> Result<Image> {
    let usage = COPIED | Usage::SAMPLED | Usage::DEPTH_STENCIL_ATTACHMENT;
    device.create_image("depth", &ImageDesc::d2(format, [4, 1]).usage(usage).samples(samples))
}

#[test]
fn depth_is_tested_then_sampled_by_a_pass_that_also_tests_it() {
    on_each_topology(|rig| {
        let device = rig.device()?;
        let image = device.target("color", RGBA, [4, 1])?;
        let depth = depth_image(&device, Format::D32_SFLOAT, 1)?;
        let first = PassDesc::new("first")
            .color(Attachment::clear(&image, color(BLUE)))
            .depth(Attachment::clear(&depth, 1.0));
        let at = |z: f32| {
            let desc = cover("flat.frag", first.targets())?.constant(1, z).depth(CompareOp::LESS);
            device.create_graphics_pipeline("flat", &desc)
        };
        let (near, far) = (at(0.2)?, at(0.6)?);
        device.run(Graphics, |cmd| {
            cmd.render(&first, |pass| {
                paint(pass, &near, [0, 2], RED)?;
                paint(pass, &far, [1, 3], GREEN)
            })
        })?;
        assert_eq!(device.texels(Download, &image)?, [RED, RED, GREEN, BLUE]);
        assert_eq!(device.texels(Graphics, &depth)?, [0.2, 0.2, 0.6, 1.0].map(f32::to_bits));

        let second = PassDesc::new("second")
            .color(Attachment::clear(&image, [0.0; 4]))
            .depth(Attachment::read_only(&depth));
        let show = cover("sample.frag", second.targets())?.depth_test(CompareOp::LESS);
        let show = device.create_graphics_pipeline("show", &show)?;
        let sampler = device.create_sampler(&SamplerDesc::NEAREST)?;
        device.run(Graphics, |cmd| {
            cmd.render(&second, |pass| {
                refused(pass.pipeline(&near), "only reads");
                pass.pipeline(&show)?;
                pass.push(0, &[Binding::texture(&depth, &sampler)])?;
                pass.draw(0..3, 0..1)
            })
        })?;
        let reds = device.texels(Download, &image)?.into_iter().map(|texel| texel as u8);
        assert_eq!(Vec::from_iter(reds), [0, 0, 153, 255]);
        Ok(())
    });
}

/// A pass skips a set that it has seen. The next pass must not, though it has the same pool.
#[test]
fn sets_that_are_bound_again_are_tracked_in_every_pass_and_recording() {
    on_one_topology(|rig| {
        const COUNT: u32 = 40;
        let device = rig.device()?;
        let image = device.target("color", RGBA, [COUNT, 1])?;
        let desc = PassDesc::new("sets").color(Attachment::clear(&image, [0.0; 4]));
        let show =
            device.create_graphics_pipeline("show", &cover("sample.frag", desc.targets())?)?;
        let sampler = device.create_sampler(&SamplerDesc::NEAREST)?;
        let mut materials = Vec::new();
        for _ in 0..COUNT {
            let texture = device.create_image("texture", &ImageDesc::d2(RGBA, [COUNT, 1]))?;
            let set = device.create_binding_set(&show, 0, &[Binding::texture(&texture, &sampler)]);
            materials.push((texture, set?));
        }
        let texel = |round: u32, x: u32| 0xff00_0000 | round << 8 | x;
        let write = |cmd: &mut Encoder, round| {
            (0..).zip(&materials).try_for_each(|(x, (texture, _))| {
                cmd.write_image(texture, &[texel(round, x); COUNT as usize])
            })
        };
        let draw = |cmd: &mut Encoder| {
            cmd.render(&desc, |pass| {
                pass.pipeline(&show)?;
                for (x, (_, set)) in (0..).zip(&materials).cycle().take(3 * COUNT as usize) {
                    pass.scissor([x, 0], [1, 1]);
                    pass.bind(0, set)?;
                    pass.draw(0..3, 0..1)?;
                }
                Ok(())
            })
        };
        for round in 0..4 {
            device.run(Upload, |cmd| write(cmd, round))?;
            device.run(Graphics, |cmd| {
                if round == 3 {
                    draw(cmd)?;
                    write(cmd, round)?;
                }
                draw(cmd)
            })?;
            let expected = Vec::from_iter((0..COUNT).map(|x| texel(round, x)));
            assert_eq!(device.texels(Download, &image)?, expected);
            device.drain()?;
        }
        Ok(())
    });
}

#[test]
fn stencil_masks_a_draw_and_each_aspect_is_copied_by_itself() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let formats = [Format::D32_SFLOAT_S8_UINT, Format::D24_UNORM_S8_UINT];
        let attaches =
            |f: &Format| device.format_features(*f).contains(Can::DEPTH_STENCIL_ATTACHMENT);
        let both = depth_image(&device, formats.into_iter().find(attaches).unwrap(), 1)?;
        let image = device.target("color", RGBA, [4, 1])?;
        let desc = PassDesc::new("masked")
            .color(Attachment::clear(&image, color(BLUE)))
            .depth(Attachment::load(&both));
        let test = vk::StencilOpState::default()
            .compare_op(CompareOp::EQUAL)
            .pass_op(vk::StencilOp::INCREMENT_AND_CLAMP)
            .compare_mask(0xff)
            .write_mask(0xff);
        let masked = cover("flat.frag", desc.targets())?.stencil(test, test);
        let masked = device.create_graphics_pipeline("masked", &masked)?;
        let stencil = both.slice().aspect(Aspects::STENCIL);
        let read = device.run(Graphics, |cmd| {
            cmd.clear_image(&both, Clear::DepthStencil(0.0, 9))?;
            cmd.write_image(stencil.clone(), &[0_u8, 5, 5, 1])?;
            cmd.render(&desc, |pass| {
                pass.stencil_reference(5);
                paint(pass, &masked, [0, 4], RED)
            })?;
            cmd.read_image(stencil)
        })?;
        assert_eq!(read.wait::<u8>()?, [0, 6, 6, 1]);
        assert_eq!(device.texels(Graphics, &image)?, [BLUE, RED, RED, BLUE]);
        let depths = device.texels(Graphics, both.slice().aspect(Aspects::DEPTH))?;
        assert!(depths.iter().all(|depth| depth & 0xff_ffff == 0));
        assert!(device.sampled(&both)?.iter().all(|texel| *texel as u8 == 0));
        Ok(())
    });
}

fn mesh(device: &Device, targets: Targets) -> Result<Pipeline> {
    let pair = Format::R32G32_SFLOAT;
    let desc = GraphicsDesc::new(&shader("mesh.vert")?, &shader("flat.frag")?, targets)
        .vertices(VertexLayout::per_vertex::<[f32; 2]>().attribute(0, pair, 0))
        .vertices(VertexLayout::per_instance::<[f32; 2]>().attribute(1, pair, 0))
        .depth(CompareOp::ALWAYS);
    device.create_graphics_pipeline("mesh", &desc)
}

/// The first of four columns, as two triangles.
const COLUMN: [[f32; 2]; 6] =
    [[-1.0, -1.0], [-0.5, -1.0], [-1.0, 1.0], [-0.5, 1.0], [-1.0, 1.0], [-0.5, -1.0]];
const SHIFTS: [[f32; 2]; 4] = [[0.0, 0.0], [0.5, 0.0], [1.0, 0.0], [1.5, 0.0]];

#[test]
fn samples_are_resolved_by_the_pass_and_by_a_command() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let desc = ImageDesc::d2(RGBA, [4, 1]).usage(COPIED | Usage::COLOR_ATTACHMENT);
        let many = device.create_image("many", &desc.samples(4))?;
        let by_pass = device.create_image("by pass", &desc)?;
        let by_command = device.create_image("by command", &desc)?;
        let [depths, depth] = [4, 1].map(|count| depth_image(&device, Format::D32_SFLOAT, count));
        let (depths, depth) = (depths?, depth?);
        let desc = PassDesc::new("smooth")
            .color(Attachment::clear(&many, [0.0; 4]).resolve(&by_pass))
            .depth(Attachment::clear(&depths, 1.0).resolve(&depth).transient());
        let mesh = mesh(&device, desc.targets())?;
        device.run(Graphics, |cmd| {
            cmd.render(&desc, |pass| {
                pass.pipeline(&mesh)?;
                pass.constants(&color(RED))?;
                pass.vertices(0, &COLUMN)?;
                pass.vertices(1, &[[0.0_f32, 0.0], [0.25, 0.0]])?;
                pass.draw(0..6, 0..2)
            })?;
            cmd.resolve(&many, &by_command)
        })?;
        for image in [&by_pass, &by_command] {
            let texels = device.texels(Download, image)?;
            assert_eq!([texels[0], texels[2], texels[3]], [RED, 0, 0], "{image:?}");
            assert!((texels[1] as u8).abs_diff(128) <= 1, "{image:?} has {texels:x?}");
        }
        let depths = device.texels(Graphics, &depth)?;
        assert_eq!([depths[0], depths[3]], [0.5, 1.0].map(f32::to_bits));
        Ok(())
    });
}

#[test]
fn indexed_instanced_and_indirect_draws_read_buffers_of_other_queues() {
    on_each_topology(|rig| {
        let device = rig.device()?;
        let buffer = |queue, usage, bytes: &[u8]| {
            let desc = BufferDesc::new(bytes.len() as u64, usage);
            let buffer = device.create_buffer(&format!("{usage:?}"), &desc)?;
            device.run(queue, |cmd| cmd.write_buffer(&buffer, bytes)).map(|()| buffer)
        };
        let vertices = buffer(Upload, BufferUsage::VERTEX_BUFFER, bytemuck::bytes_of(&COLUMN))?;
        let indices = [9_u16, 1, 2, 3, 2, 3, 4];
        let indices = buffer(Upload, BufferUsage::INDEX_BUFFER, bytemuck::bytes_of(&indices))?;
        let commands = [6, 1, 0, 2, 6, 1, 1, -1, 3];
        let commands =
            buffer(Compute, BufferUsage::INDIRECT_BUFFER, bytemuck::bytes_of(&commands))?;
        let image = device.target("image", RGBA, [4, 1])?;
        let desc = PassDesc::new("draws").color(Attachment::clear(&image, [0.0; 4]));
        let mesh = mesh(&device, desc.targets())?;
        device.run(Graphics, |cmd| {
            cmd.render(&desc, |pass| {
                pass.pipeline(&mesh)?;
                pass.vertices(0, &vertices)?;
                pass.vertices(1, &SHIFTS)?;
                pass.indices(&indices, vk::IndexType::UINT16)?;
                pass.constants(&color(RED))?;
                pass.draw_indexed(1..7, -1, 0..2)?;
                pass.constants(&color(GREEN))?;
                // SAFETY: the command draws the six vertices, for the third instance.
                unsafe { pass.draw_indirect(commands.slice(..16), 1) }?;
                pass.constants(&color(BLUE))?;
                // SAFETY: the command takes six of the bound indices, for the fourth instance.
                unsafe { pass.draw_indexed_indirect(commands.slice(16..), 1) }?;
                // SAFETY: there is no command.
                unsafe { pass.draw_indirect(&commands, 0) }
            })
        })?;
        assert_eq!(device.texels(Graphics, &image)?, [RED, RED, GREEN, BLUE]);
        Ok(())
    });
}

#[test]
fn blending_viewport_and_culling_apply_to_one_mip_of_one_layer() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let desc = ImageDesc::d2(RGBA, [8, 2]).mips(2).layers(2);
        let image = device.create_image("image", &desc.usage(COPIED | Usage::COLOR_ATTACHMENT))?;
        let desc = PassDesc::new("blend").color(Attachment::load(image.mip(1).layer(1)));
        let flat = cover("flat.frag", desc.targets())?;
        let add = device.create_graphics_pipeline("add", &flat.clone().blend(Blend::ADD))?;
        let culled = flat.cull(vk::CullModeFlags::BACK);
        let culled = device.create_graphics_pipeline("culled", &culled)?;
        device.run(Graphics, |cmd| {
            cmd.clear_image(&image, color(RED))?;
            cmd.render(&desc, |pass| {
                paint(pass, &culled, [0, 4], BLUE)?;
                pass.viewport([1.0, 0.0], [2.0, 1.0])?;
                paint(pass, &add, [0, 4], GREEN)
            })
        })?;
        let mut expected = [RED; 2 * 16 + 2 * 4];
        expected[37..39].fill(RED | GREEN);
        assert_eq!(device.texels(Graphics, &image)?, expected);
        Ok(())
    });
}
