//! The output of glslang, Slang and naga is understood, and what does not suit it is refused.

use kelson_rhi::{
    Attachment, Binding, ComputeDesc, Device, GraphicsDesc, Image, ImageDesc, PassDesc, Pipeline,
    Queue::{Compute, Graphics},
    Result, SamplerDesc, Shader, Targets, VertexLayout, bytemuck,
    vk::{self, ImageUsageFlags as Usage},
};
use kelson_tests::{on_one_topology, validation_version};

use super::kit::*;

macro_rules! files {
    ($($name:literal)*) => {
        [$(($name, kelson_shaders::include_spirv!(concat!("../../compilers/spirv/", $name, ".spv")))),*]
    };
}

const FILES: &[(&str, &[u32])] = &files!(
    "row-glsl" "row-glsl-opt" "row-hlsl" "row-hlsl-opt" "row-slang" "row-slang-opt"
    "column-glsl" "column-glsl-opt" "column-glsl-debug" "column-hlsl" "column-hlsl-opt"
    "column-slang" "column-slang-opt" "column-naga"
    "constants-glsl" "constants-glsl-opt" "constants-glsl-1.3" "constants-slang"
    "stages-slang" "stages-naga" "meshlets-slang"
    "arrays.comp" "clock.comp" "memory_model.comp" "shadow.comp" "views.comp" "wide.comp"
    "lit.frag" "points.vert" "quad.mesh"
);

pub(super) fn spirv(name: &str) -> &'static [u32] {
    FILES.iter().find(|(found, _)| *found == name).expect("the file is listed").1
}

pub(super) fn compiled(name: &str) -> Result<Shader> {
    // SAFETY: a compiler made it, and validation checks each use.
    unsafe { Shader::new(name, spirv(name)) }
}

fn named(prefix: &str) -> impl Iterator<Item = &'static str> {
    FILES.iter().map(|(name, _)| *name).filter(move |name| name.starts_with(prefix))
}

pub(super) fn kernel(device: &Device, name: &str) -> Result<Pipeline> {
    device.create_compute_pipeline(name, &ComputeDesc::new(&compiled(name)?))
}

pub(super) fn texel(device: &Device, format: vk::Format, texel: u32) -> Result<Image> {
    let image = device.target("texel", format, [1, 1])?;
    device.run(Graphics, |cmd| cmd.write_image(&image, &[texel]))?;
    Ok(image)
}

#[test]
fn blocks_reach_their_last_member_whatever_its_order_and_majorness() {
    // A scale, and a matrix with the rows (1 2 3 4), (5 6 7 8) and (9 10 11 12).
    let by_rows = [2, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12].map(|n| n as f32);
    let by_columns = [2, 0, 0, 0, 1, 5, 9, 0, 2, 6, 10, 0, 3, 7, 11, 0, 4, 8, 12].map(|n| n as f32);
    let input = [1000.0_f32, 100.0, 10.0, 1.0, 0.5];
    on_one_topology(|rig| {
        let device = rig.device()?;
        for name in named("row-").chain(named("column-")) {
            let pipeline = kernel(&device, name)?;
            let out = device.buffer("out", 3)?;
            let bindings = |input| [Binding::buffer(input), Binding::NONE, Binding::buffer(&out)];
            device.run(Compute, |cmd| {
                let short = cmd.compute(&pipeline).push(0, &bindings(&input[..4]));
                refused(
                    short.constants(&by_columns).dispatch([1; 3]),
                    "(20 bytes), and was given 16",
                );
                let short = cmd.compute(&pipeline).push(0, &bindings(&input));
                let size =
                    if name.starts_with("row") { "takes 64 bytes" } else { "takes 76 bytes" };
                refused(short.constants(&[0_u32; 15]).dispatch([1; 3]), size);
                let whole = cmd.compute(&pipeline).push(0, &bindings(&input));
                match name.starts_with("row") {
                    true => whole.constants(&by_rows).dispatch([1; 3]),
                    false => whole.constants(&by_columns).dispatch([1; 3]),
                }
            })?;
            let result = device.words(Compute, &out)?;
            assert_eq!(
                bytemuck::cast_slice::<_, f32>(&result),
                [2468.5, 11356.5, 20244.5],
                "{name}"
            );
        }
        Ok(())
    });
}

#[test]
fn expressions_of_constants_size_arrays_and_workgroups() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let weights: [u32; 16] = std::array::from_fn(|index| 100 + index as u32);
        let lanes: [[u32; 4]; 5] = std::array::from_fn(|index| [300 + index as u32; 4]);
        let values = [[200_u32], [201], [202]];
        let terms = values.each_ref().map(Binding::buffer);
        for name in named("constants-") {
            let desc = ComputeDesc::new(&compiled(name)?);
            let given =
                desc.clone().constant(0, false).constant(1, 4).constant(2, 2).constant(3, 5);
            let plain = device.create_compute_pipeline("plain", &desc)?;
            let special = device.create_compute_pipeline("special", &given)?;
            let out = device.buffer("out", 4)?;
            let run = |pipeline, terms, lanes: &[[u32; 4]], threads| {
                let bindings =
                    [Binding::buffer(&out), Binding::array(terms), Binding::buffer(lanes)];
                device.run(Compute, |cmd| {
                    let ready = cmd.compute(pipeline).push(0, &bindings).constants(&weights);
                    ready.dispatch_threads([threads, 1, 1])
                })?;
                device.words(Compute, &out)
            };
            assert_eq!(run(&plain, &terms[..1], &lanes[..2], 2)?, [0, 103, 200, 301], "{name}");
            assert_eq!(run(&special, &terms, &lanes, 5)?, [1, 115, 202, 304], "{name}");
            refused(run(&special, &terms[..2], &lanes, 5), "an array of 3, each a storage buffer");
            if name.contains("glsl") {
                refused(run(&special, &terms, &lanes[..4], 5), "(80 bytes), and was given 64");
            }
            refused(device.create_compute_pipeline("none", &desc.constant(2, 0)), "below 1");
        }
        // This version does not evaluate the length of a push array, and looks past its end. The
        // same modules and layouts are clean under 1.4.341.
        if validation_version() == Some(vk::make_api_version(0, 1, 3, 239)) {
            for message in rig.take_messages() {
                let past_the_end =
                    |index| message.text.contains(&format!("member:0 index:[{index}]"));
                assert_eq!(message.id, "VUID-VkComputePipelineCreateInfo-layout-00703");
                assert!(past_the_end(4) || past_the_end(16), "{}", message.text);
            }
        }
        Ok(())
    });
}

#[test]
fn constants_have_their_width_and_shared_memory_its_limit() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let desc = ComputeDesc::new(&compiled("wide.comp")?);
        let create = |desc| device.create_compute_pipeline("wide", &desc);
        if !device.enabled().has_feature("shader_int64") {
            kelson_tests::skip("this device lacks shader_int64, so only its refusal is checked");
            refused(create(desc), "needs shader_int64");
            return Ok(());
        }
        refused(create(desc.clone().constant(0, 7_u32)), "constant 0 has 64 bits, not 32");
        let words = device.limits().max_compute_shared_memory_size / 4;
        refused(create(desc.clone().constant(1, words + 1)), "of shared memory");
        let pipeline = create(desc.constant(0, 7_u64 << 32).constant(1, words))?;
        let out = device.buffer("out", 2)?;
        let bindings = [Binding::buffer(&out)];
        device.run(Compute, |cmd| cmd.compute(&pipeline).push(0, &bindings).dispatch([1; 3]))?;
        assert_eq!(device.words(Compute, &out)?, [1, 7]);
        Ok(())
    });
}

#[test]
fn each_entry_point_of_a_module_has_its_own_stage_and_variables() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let picture = texel(&device, RGBA, GREEN)?;
        let sampler = device.create_sampler(&SamplerDesc::NEAREST)?;
        for name in named("stages-") {
            let module = compiled(name)?;
            let create = |shader| device.create_compute_pipeline(name, &ComputeDesc::new(&shader));
            refused(create(module.clone()), "\"twice\" (compute), \"add\" (compute)");
            refused(create(module.entry("shade")?), "needs a compute shader");
            refused(module.entry("main"), "\"place\" (vertex)");
            assert_eq!(module.entry("place")?.stage(), vk::ShaderStageFlags::VERTEX);

            let twice = create(module.entry("twice")?)?;
            let add = create(module.entry("add")?)?;
            let words = device.buffer("words", 8)?;
            device.run(Compute, |cmd| {
                cmd.write_buffer(&words, &[1; 8])?;
                let bindings = [Binding::buffer(&words), Binding::buffer(&[10_u32; 8])];
                cmd.compute(&twice).push(0, &bindings[..1]).dispatch_threads([6, 1, 1])?;
                cmd.compute(&add).push(0, &bindings).dispatch_threads([4, 1, 1])
            })?;
            assert_eq!(device.words(Compute, &words)?, [12, 12, 12, 12, 2, 2, 1, 1], "{name}");

            let screen = device.target("screen", RGBA, [2, 2])?;
            let pass = PassDesc::new("shade").color(Attachment::overwrite(&screen));
            let layout = VertexLayout::per_vertex::<[f32; 2]>();
            let layout = layout.attribute(0, vk::Format::R32G32_SFLOAT, 0);
            let desc = GraphicsDesc::new(&module, &module, pass.targets()).vertices(layout);
            let pipeline = device.create_graphics_pipeline(name, &desc)?;
            let tint = color(RED);
            let bindings =
                [Binding::value(&tint), Binding::image(&picture), Binding::sampler(&sampler)];
            device.run(Graphics, |cmd| {
                cmd.render(&pass, |pass| {
                    pass.pipeline(&pipeline)?;
                    pass.push(0, &bindings)?;
                    pass.vertices(0, &[[-1.0_f32, -3.0], [-1.0, 3.0], [5.0, 0.0]])?;
                    pass.draw(0..3, 0..1)
                })
            })?;
            assert_eq!(device.texels(Graphics, &screen)?, [RED | GREEN; 4], "{name}");
        }
        Ok(())
    });
}

#[test]
fn the_vulkan_memory_model_is_enabled_and_what_is_not_is_named() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        refused(
            kernel(&device, "clock.comp"),
            "VK_KHR_shader_clock for the capability ShaderClock",
        );
        refused(kernel(&device, "arrays.comp"), "binding 3 is a run-time array");
        let pipeline = kernel(&device, "memory_model.comp")?;
        let count = device.buffer("count", 1)?;
        device.run(Compute, |cmd| {
            cmd.fill_buffer(&count, 0)?;
            cmd.compute(&pipeline).push(0, &[Binding::buffer(&count)]).dispatch([3, 1, 1])
        })?;
        assert_eq!(device.words(Compute, &count)?, [24]);
        Ok(())
    });
}

#[test]
fn images_and_samplers_must_suit_the_way_in_which_they_are_used() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let pipeline = kernel(&device, "shadow.comp")?;
        let image = |format, usage| {
            device.create_image("image", &ImageDesc::d2(format, [1, 1]).usage(COPIED | usage))
        };
        let depth = image(vk::Format::D32_SFLOAT, Usage::SAMPLED)?;
        let lit = image(RGBA, Usage::STORAGE)?;
        let plain = device.create_sampler(&SamplerDesc::NEAREST)?;
        let comparing =
            device.create_sampler(&SamplerDesc::NEAREST.compare(vk::CompareOp::LESS))?;
        device.run(Graphics, |cmd| cmd.write_image(&depth, &[0.5_f32]))?;
        let run = |depth: &Image, sampler, lit: &Image| {
            let bindings = [Binding::image(depth), Binding::sampler(sampler), Binding::image(lit)];
            device.run(Graphics, |cmd| cmd.compute(&pipeline).push(0, &bindings).dispatch([1; 3]))
        };
        let other = image(vk::Format::R32_SFLOAT, Usage::STORAGE | Usage::SAMPLED)?;
        refused(run(&depth, &comparing, &other), "a storage image (R8G8B8A8_UNORM)");
        refused(run(&other, &comparing, &lit), "for comparisons");
        refused(run(&depth, &plain, &lit), "it makes no comparison");
        run(&depth, &comparing, &lit)?;
        assert_eq!(device.texels(Graphics, &lit)?, [RED]);

        let desc = cover("sample.frag", Targets::new(&[RGBA]))?;
        let sample = device.create_graphics_pipeline("sample", &desc)?;
        let bindings = [Binding::texture(&depth, &comparing)];
        refused(device.create_binding_set(&sample, 0, &bindings), "it makes a comparison");
        Ok(())
    });
}

#[test]
fn stages_must_fit_each_other_the_topology_and_the_targets() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let create = |desc: GraphicsDesc| device.create_graphics_pipeline("pipeline", &desc);
        let targets = Targets::new(&[RGBA]);
        let points = compiled("points.vert")?;
        let lit = compiled("lit.frag")?;
        let topology = vk::PrimitiveTopology::POINT_LIST;
        refused(create(cover("flat.frag", targets)?.topology(topology)), "their size");
        refused(create(GraphicsDesc::new(&shader("cover.vert")?, &lit, targets)), "does not write");
        refused(create(GraphicsDesc::new(&points, &lit, targets)), "4×32-bit Float at location 0");
        refused(create(cover("flat.frag", Targets::new(&[WORD]))?), "the attachment is R32_UINT");
        refused(create(cover("sum.frag", Targets::new(&[WORD]))?.alpha_to_coverage()), "alpha");

        // The shader writes only the first of two attachments.
        let images = [texel(&device, RGBA, BLUE)?, texel(&device, RGBA, BLUE)?];
        let pass = PassDesc::new("point").color(Attachment::load(&images[0]));
        let pass = pass.color(Attachment::load(&images[1]));
        let desc = GraphicsDesc::new(&points, &shader("flat.frag")?, pass.targets());
        let pipeline = create(desc.topology(topology))?;
        device.run(Graphics, |cmd| {
            cmd.render(&pass, |pass| {
                pass.pipeline(&pipeline)?;
                pass.constants(&color(RED))?;
                pass.draw(0..1, 0..1)
            })
        })?;
        assert_eq!(device.texels(Graphics, &images[0])?, [RED]);
        assert_eq!(device.texels(Graphics, &images[1])?, [BLUE]);
        Ok(())
    });
}

#[test]
fn a_module_of_the_other_byte_order_is_read_and_one_cut_short_is_refused() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let swapped = Vec::from_iter(spirv("row-slang").iter().map(|word| word.swap_bytes()));
        // SAFETY: it is the same module.
        let swapped = unsafe { Shader::new("swapped", &swapped) }?;
        device.create_compute_pipeline("swapped", &ComputeDesc::new(&swapped))?;
        for name in ["stages-slang", "shadow.comp"] {
            let words = spirv(name);
            // SAFETY: it is never used.
            let cut = |len| unsafe { Shader::new("cut", &words[..len]) };
            (0..words.len()).for_each(|len| refused(cut(len), "not SPIR-V, or is damaged"));
        }
        Ok(())
    });
}
