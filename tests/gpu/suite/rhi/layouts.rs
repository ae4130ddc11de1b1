//! Sets that serve many pipelines, declared layouts, and dynamic offsets.

use kelson_rhi::{
    Attachment, Binding, BindingDesc, BindingLayout, ComputeDesc, Device, Numeric, PassDesc,
    Queue::{Compute, Download, Graphics, Upload},
    Result, SamplerDesc, vk,
};
use kelson_tests::{on_each_topology, on_one_topology};

use super::{
    compilers::{compiled, kernel, texel},
    kit::*,
};

/// A multiple of every device's alignment, in bytes and in words.
const STEP: u32 = 256;
const WORDS: usize = 64;

#[test]
fn a_set_serves_each_pipeline_whose_needs_it_covers() {
    on_each_topology(|rig| {
        let device = rig.device()?;
        // One uses bindings 0 and 2, and the other 0, 2 and 3, with other block sizes.
        let blocks = kernel(&device, "row-glsl-opt")?;
        let views = kernel(&device, "views.comp")?;
        let unrelated = device.kernel("address.comp")?;
        let out = device.buffer("out", 3)?;
        let sampler = device.create_sampler(&SamplerDesc::NEAREST)?;
        let input = [0, 0, 0, 20, 1.5_f32.to_bits()];
        for made_for in [&blocks, &views, &unrelated] {
            let table = device.target("table", WORD, [1, 1])?;
            let bindings = [
                Binding::value(&input),
                Binding::NONE,
                Binding::buffer(&out),
                Binding::texture(&table, &sampler),
            ];
            let set = device.create_binding_set(made_for, 0, &bindings)?;
            let partial = device.create_binding_set(&blocks, 0, &bindings[..3])?;
            device.run(Upload, |cmd| cmd.write_image(&table, &[3]))?;
            drop(table);
            device.run(Compute, |cmd| {
                refused(cmd.dispatch(&views, &[&partial], [1; 3]), "binding 3 is a texture");
                cmd.compute(&blocks).bind(0, &set).constants(&[0.0_f32; 16]).dispatch([1; 3])?;
                // The second set is one that the shader does not have.
                cmd.dispatch(&views, &[&set, &partial], [1; 3])?;
                cmd.dispatch(&views, &[&set], [1; 3])
            })?;
            let bias = input[4];
            assert_eq!(device.words(Download, &out)?, [bias + 2 * 23, bias, bias]);
        }
        Ok(())
    });
}

#[test]
fn threads_that_bind_one_set_for_new_layouts_all_get_theirs() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let out = device.buffer("out", 1)?;
        let table = texel(&device, WORD, 1)?;
        let sampler = device.create_sampler(&SamplerDesc::NEAREST)?;
        let view = [1_u32; 64];
        let bindings = [
            Binding::value(&view),
            Binding::NONE,
            Binding::buffer(&out),
            Binding::texture(&table, &sampler),
        ];
        let set = shared(&device, |desc| desc)?.create_set(&bindings)?;
        let pipeline = |size: usize| {
            let uniforms = BindingDesc::uniform_buffer(16 * size);
            let layout = device.create_binding_layout(&[uniforms, GAP, STORAGE, words_2d()])?;
            let desc = ComputeDesc::new(&compiled("views.comp")?).layout(0, &layout);
            device.create_compute_pipeline("views", &desc)
        };
        let pipelines = (1..=4).map(pipeline).collect::<Result<Vec<_>>>()?;
        device.run(Compute, |cmd| cmd.fill_buffer(&out, 0))?;
        let start = std::sync::Barrier::new(8);
        std::thread::scope(|scope| {
            for pipeline in pipelines.iter().cycle().take(8) {
                scope.spawn(|| {
                    start.wait();
                    device.run(Compute, |cmd| cmd.dispatch(pipeline, &[&set], [1; 3])).unwrap();
                });
            }
        });
        assert_eq!(device.words(Compute, &out)?, [16]);
        Ok(())
    });
}

const GAP: BindingDesc = BindingDesc::NONE;
const STORAGE: BindingDesc = BindingDesc::storage_buffer(4);

fn words_2d() -> BindingDesc {
    BindingDesc::TEXTURE.numeric(Numeric::Unsigned)
}

/// A layout for `views.comp`, whose buffers `change` may make dynamic.
fn shared(device: &Device, change: fn(BindingDesc) -> BindingDesc) -> Result<BindingLayout> {
    let uniforms = change(BindingDesc::uniform_buffer(16));
    device.create_binding_layout(&[uniforms, GAP, change(STORAGE), words_2d()])
}

#[test]
fn a_declared_layout_must_cover_the_shaders() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let create = |bindings: &[BindingDesc]| {
            let layout = device.create_binding_layout(bindings)?;
            let desc = ComputeDesc::new(&compiled("views.comp")?).layout(0, &layout);
            device.create_compute_pipeline("views", &desc)
        };
        let uniforms = BindingDesc::uniform_buffer(16);
        create(&[uniforms, BindingDesc::SAMPLER, STORAGE, words_2d().array(2)])?;
        refused(create(&[uniforms, GAP, STORAGE]), "set 0, binding 3 is a texture");
        refused(create(&[uniforms, GAP, uniforms, words_2d()]), "its layout has a uniform buffer");
        refused(create(&[uniforms, GAP, STORAGE, BindingDesc::TEXTURE]), "(Float)");
        let cube = words_2d().view(vk::ImageViewType::CUBE);
        refused(create(&[uniforms, GAP, STORAGE, cube]), "(CUBE, Unsigned)");
        let narrow = BindingDesc::uniform_buffer(8).dynamic();
        refused(create(&[narrow, GAP, STORAGE, words_2d()]), "(8 bytes)");
        refused(create(&[GAP]), "no binding");
        refused(create(&[STORAGE.array(0)]), "an array of 0");
        refused(create(&[BindingDesc::TEXTURE.dynamic()]), "and dynamic");
        refused(create(&[uniforms.dynamic().array(u32::MAX)]), "uniform buffers");
        Ok(())
    });
}

#[test]
fn what_a_pipeline_leaves_unused_of_a_shared_set_is_free_to_be_its_target() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let layout = device.create_binding_layout(&[BindingDesc::TEXTURE; 2])?;
        let source = texel(&device, RGBA, GREEN)?;
        let target = texel(&device, RGBA, RED)?;
        let sampler = device.create_sampler(&SamplerDesc::NEAREST)?;
        let set =
            layout.create_set(&[&source, &target].map(|one| Binding::texture(one, &sampler)))?;
        let pass = PassDesc::new("copy").color(Attachment::overwrite(&target));
        let desc = cover("sample.frag", pass.targets())?.layout(0, &layout);
        let pipeline = device.create_graphics_pipeline("copy", &desc)?;
        assert_eq!(pipeline.raw_set_layout(0), Some(layout.raw()));
        device.run(Graphics, |cmd| {
            cmd.render(&pass, |pass| {
                pass.pipeline(&pipeline)?;
                pass.bind(0, &set)?;
                pass.draw(0..3, 0..1)
            })
        })?;
        assert_eq!(device.texels(Graphics, &target)?, [GREEN]);
        Ok(())
    });
}

/// The strict layer follows the offsets, so a range that is not acquired is a finding.
#[test]
fn dynamic_offsets_move_what_is_read_written_and_transferred() {
    on_each_topology(|rig| {
        let device = rig.device()?;
        let layout = shared(&device, BindingDesc::dynamic)?;
        let desc = ComputeDesc::new(&compiled("views.comp")?).layout(0, &layout);
        let pipeline = device.create_compute_pipeline("views", &desc)?;
        let views = device.buffer("views", 4 * WORDS as u64)?;
        let sums = device.buffer("sums", 2 * WORDS as u64 + 1)?;
        let table = texel(&device, WORD, 1000)?;
        let sampler = device.create_sampler(&SamplerDesc::NEAREST)?;
        let bindings = [
            Binding::buffer(views.slice(u64::from(STEP)..)),
            Binding::NONE,
            Binding::buffer(&sums),
            Binding::texture(&table, &sampler),
        ];
        let set = layout.create_set(&bindings)?;
        device.run(Upload, |cmd| {
            cmd.write_buffer(&views, &words(0, 4 * WORDS))?;
            cmd.fill_buffer(&sums, 0)
        })?;
        device.run(Compute, |cmd| {
            let mut run = |offsets: &[u32]| {
                cmd.compute(&pipeline).bind_dynamic(0, &set, offsets).dispatch([1; 3])
            };
            refused(run(&[0]), "2 dynamic offsets, not 1");
            refused(run(&[2, 0]), "binding 0 is 2, and must be a multiple");
            refused(run(&[0, 3 * STEP]), "up to 512");
            run(&[0, STEP])?;
            run(&[2 * STEP, 2 * STEP])?;
            run(&[STEP, STEP])?;
            refused(cmd.dispatch(&pipeline, &[&set], [1; 3]), "2 dynamic offsets, not 0");
            refused(cmd.compute(&pipeline).push(0, &bindings).dispatch([1; 3]), "dynamic");
            Ok(())
        })?;
        let sums = Vec::from_iter(device.words(Download, &sums)?.into_iter().step_by(WORDS));
        assert_eq!(sums, [0, 1067 + 1131, 1195]);
        Ok(())
    });
}

#[test]
fn each_draw_of_a_pass_has_its_offset_and_the_rest_of_the_buffer_stays_free() {
    on_each_topology(|rig| {
        let device = rig.device()?;
        let descs = [words_2d(), BindingDesc::uniform_buffer(4).dynamic()];
        let layout = device.create_binding_layout(&descs)?;
        let picture = device.target("picture", WORD, [2, 1])?;
        let screen = device.target("screen", WORD, [2, 1])?;
        let ring = device.buffer("ring", 3 * WORDS as u64)?;
        let sampler = device.create_sampler(&SamplerDesc::NEAREST)?;
        let set =
            layout.create_set(&[Binding::texture(&picture, &sampler), Binding::buffer(&ring)])?;
        let pass = PassDesc::new("sum").color(Attachment::overwrite(&screen));
        let desc = cover("sum.frag", pass.targets())?.layout(0, &layout);
        let pipeline = device.create_graphics_pipeline("sum", &desc)?;
        device.run(Graphics, |cmd| cmd.write_image(&picture, &[1000, 2000]))?;
        device.run(Upload, |cmd| cmd.write_buffer(&ring, &words(0, 3 * WORDS)))?;
        device.run(Graphics, |cmd| {
            cmd.render(&pass, |pass| {
                pass.pipeline(&pipeline)?;
                (0..2).try_for_each(|x| {
                    pass.scissor([x, 0], [1, 1]);
                    pass.bind_dynamic(0, &set, &[(2 - x) * STEP])?;
                    pass.draw(0..3, 0..1)
                })
            })
        })?;
        assert_eq!(device.texels(Graphics, &screen)?, [1128, 2064]);

        // The first element never left the upload queue.
        let before = rig.layer().transfers().releases;
        assert_eq!(device.words(Upload, ring.slice(..4))?, [0]);
        assert_eq!(rig.layer().transfers().releases, before);
        Ok(())
    });
}
