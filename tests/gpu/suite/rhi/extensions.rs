//! Extensions and features of the user's choice, and the raw objects that come of them.
#![allow(
    clippy::multiple_unsafe_ops_per_block,
    clippy::undocumented_unsafe_blocks,
    reason = "these tests are raw Vulkan, and validation checks each call"
)]

use kelson_rhi::{
    Access, Attachment, Binding, BufferDesc, Device, Error, FeatureSet, Host, ImportDesc,
    LayoutDesc, PassDesc, PipelineLayout,
    Queue::{Compute, Graphics, Upload},
    SamplerDesc, Targets,
    ash::{self, ext, khr},
    vk::{self, BufferUsageFlags as Usage, PipelineStageFlags2 as Stages},
};
use kelson_tests::{Outcome, Rig, on_each_topology, on_one_topology};

use super::{
    compilers::{compiled, kernel, spirv, texel},
    kit::*,
};

fn clock() -> FeatureSet {
    let features = vk::PhysicalDeviceShaderClockFeaturesKHR::default().shader_device_clock(true);
    FeatureSet::new().extension(khr::shader_clock::NAME).features(features)
}

/// `None`, with the test reported as skipped, if the device lacks some of `set`.
fn device_with(rig: &Rig, set: &FeatureSet) -> Outcome<Option<Device>> {
    if !unsafe { rig.builder().request(set) }.build()?.enabled().contains(set) {
        kelson_tests::skip("this device lacks the extensions that stand for a user's");
        return Ok(None);
    }
    Ok(Some(unsafe { rig.builder().require(set) }.build()?))
}

/// Runs its closure when it is dropped.
struct Destroy<F: Fn()>(F);

impl<F: Fn()> Drop for Destroy<F> {
    fn drop(&mut self) {
        self.0();
    }
}

#[test]
fn a_refusal_names_what_each_device_lacks_and_a_request_is_granted_whole_or_not() {
    on_one_topology(|rig| unsafe {
        let unknown = FeatureSet::new().extension(c"VK_KELSON_none");
        let rare = vk::PhysicalDeviceVulkan12Features::default();
        let rare = FeatureSet::new().features(rare.buffer_device_address_multi_device(true));
        let protected = vk::PhysicalDeviceProtectedMemoryFeatures::default().protected_memory(true);
        let rare = rare.features(protected);
        let no_instance = FeatureSet::new().instance_extension(c"VK_KELSON_no_instance");
        for (set, name) in [
            (&unknown, "VK_KELSON_none"),
            (&rare, "protected_memory"),
            (&no_instance, "no_instance"),
        ] {
            let Err(Error::NoDevice(text)) = rig.builder().require(set).build() else {
                panic!("{set:?} was not refused");
            };
            assert!(text.contains("which lacks") && text.contains(name), "{text}");
        }

        let groups = FeatureSet::new().instance_extension(khr::device_group_creation::NAME);
        let promoted = vk::PhysicalDeviceMultiviewFeatures::default();
        let groups = groups.features(promoted.multiview(true));
        let builder = rig.builder().require(&groups).request(&no_instance).request(&rare);
        let device = builder.request(&clock().union(&unknown)).build()?;
        assert!(device.enabled().contains(&groups));
        assert!(!device.enabled().has_extension(khr::shader_clock::NAME));
        assert!(!device.enabled().contains(&rare) && !device.enabled().contains(&no_instance));
        Ok(())
    });
}

#[test]
fn what_is_enabled_counts_for_shaders_and_usages() {
    on_one_topology(|rig| {
        let conditions = FeatureSet::new().extension(ext::conditional_rendering::NAME);
        let predicate = BufferDesc::new(4, Usage::CONDITIONAL_RENDERING_EXT);
        refused(rig.device()?.create_buffer("predicate", &predicate), "not enabled");

        let Some(device) = device_with(rig, &conditions.union(&clock()))? else { return Ok(()) };
        device.create_buffer("predicate", &predicate)?;
        let pipeline = kernel(&device, "clock.comp")?;
        let now = device.buffer("now", 2)?;
        device.run(Compute, |cmd| {
            cmd.fill_buffer(&now, 0)?;
            cmd.compute(&pipeline).push(0, &[Binding::buffer(&now)]).dispatch([1; 3])
        })?;
        assert_ne!(device.words(Compute, &now)?, [0, 0]);
        Ok(())
    });
}

#[test]
fn on_an_adopted_device_only_what_the_host_names_counts() {
    on_one_topology(|rig| unsafe {
        let Some(owner) = device_with(rig, &clock())? else { return Ok(()) };
        let family = owner.queue_info(Graphics).family;
        let host = Host::new(
            owner.raw_entry(),
            owner.raw_instance(),
            owner.adapter().raw,
            owner.raw(),
            family,
        );
        let address = BufferDesc::new(4, Usage::SHADER_DEVICE_ADDRESS);
        let bare = Device::builder().adopt(host.clone())?;
        refused(kernel(&bare, "wide.comp"), "needs shader_int64 for the capability Int64");
        refused(kernel(&bare, "clock.comp"), "VK_KHR_shader_clock");
        refused(bare.create_buffer("address", &address), "not enabled");

        let full = Device::builder().adopt(host.enabled(owner.enabled()))?;
        assert_eq!(full.features(), owner.features());
        kernel(&full, "wide.comp")?;
        kernel(&full, "clock.comp")?;
        full.create_buffer("address", &address)?;

        for device in [bare, full] {
            let buffer = device.buffer("buffer", 1)?;
            device.run(Graphics, |cmd| {
                cmd.fill_buffer(&buffer, 0)?;
                cmd.raw(&[((&buffer).into(), Access::UNIFORM)], |_, _| ())
            })?;
            device.drain()?;
            let submits = rig.layer().take_submits();
            let barriers = submits.iter().flat_map(|submit| submit.barriers());
            let stages = barriers.fold(Stages::NONE, |all, barrier| all | barrier.dst_stages);
            for (stage, feature) in [
                (Stages::MESH_SHADER_EXT, "mesh_shader"),
                (Stages::GEOMETRY_SHADER, "geometry_shader"),
                (Stages::TASK_SHADER_EXT, "task_shader"),
            ] {
                assert_eq!(
                    stages.contains(stage),
                    device.enabled().has_feature(feature),
                    "{feature}"
                );
            }
            let teardown = device.teardown();
            drop((buffer, device));
            assert!(teardown.wait(std::time::Duration::from_secs(20)));
        }
        Ok(())
    });
}

unsafe fn stage<'a>(
    raw: &ash::Device,
    name: &str,
    stage: vk::ShaderStageFlags,
) -> Outcome<vk::PipelineShaderStageCreateInfo<'a>> {
    let info = vk::ShaderModuleCreateInfo::default().code(spirv(name));
    let module = unsafe { raw.create_shader_module(&info, None) }?;
    Ok(vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module).name(c"main"))
}

fn destroying(device: &Device, pipeline: vk::Pipeline) -> impl Send + Sync + 'static {
    let raw = device.raw().clone();
    Destroy(move || unsafe { raw.destroy_pipeline(pipeline, None) })
}

unsafe fn mesh_pipeline(raw: &ash::Device, layout: &PipelineLayout) -> Outcome<vk::Pipeline> {
    unsafe {
        let stages = [
            stage(raw, "quad.mesh", vk::ShaderStageFlags::MESH_EXT)?,
            stage(raw, "lit.frag", vk::ShaderStageFlags::FRAGMENT)?,
        ];
        let viewport =
            vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
        let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let samples = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let blends = [vk::PipelineColorBlendAttachmentState::default()
            .color_write_mask(vk::ColorComponentFlags::RGBA)];
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&blends);
        let dynamic = vk::PipelineDynamicStateCreateInfo::default()
            .dynamic_states(&[vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR]);
        let mut rendering =
            vk::PipelineRenderingCreateInfo::default().color_attachment_formats(&[RGBA]);
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .viewport_state(&viewport)
            .rasterization_state(&raster)
            .multisample_state(&samples)
            .color_blend_state(&blend)
            .dynamic_state(&dynamic)
            .layout(layout.raw())
            .push_next(&mut rendering);
        let created = raw.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None);
        stages.iter().for_each(|stage| raw.destroy_shader_module(stage.module, None));
        Ok(created.map_err(|(_, error)| error)?[0])
    }
}

#[test]
fn an_imported_mesh_pipeline_gets_barriers_in_its_stage_or_is_refused_without_the_extension() {
    on_each_topology(|rig| unsafe {
        let device = rig.device()?;
        let shaders = LayoutDesc::new(&[&compiled("quad.mesh")?, &compiled("lit.frag")?]);
        if !device.features().mesh_shader {
            refused(device.create_pipeline_layout("quad", &shaders), "needs mesh_shader");
            return Ok(());
        }
        let layout = device.create_pipeline_layout("quad", &shaders)?;
        let raw = mesh_pipeline(device.raw(), &layout)?;
        refused(
            device.import_pipeline("quad", raw, &ImportDesc::compute(&layout), ()),
            "a mesh shader",
        );
        let desc = ImportDesc::graphics(&layout, Targets::new(&[RGBA]));
        let pipeline = device.import_pipeline("quad", raw, &desc, destroying(&device, raw))?;

        let picture = device.target("picture", RGBA, [1, 1])?;
        let screen = device.target("screen", RGBA, [2, 2])?;
        let added =
            device.create_buffer("added", &BufferDesc::new(4, Usage::SHADER_DEVICE_ADDRESS))?;
        let sampler = device.create_sampler(&SamplerDesc::NEAREST)?;
        let set =
            device.create_binding_set(&pipeline, 0, &[Binding::texture(&picture, &sampler)])?;
        device.run(Upload, |cmd| cmd.write_image(&picture, &[RED]))?;
        device.run(Graphics, |cmd| {
            cmd.fill_buffer(&added, BLUE)?;
            cmd.render(&PassDesc::new("quad").color(Attachment::overwrite(&screen)), |pass| {
                pass.pipeline(&pipeline)?;
                pass.bind(0, &set)?;
                pass.constants(&added.address()?)?;
                pass.uses(&added, Access::STORAGE_READ)?;
                refused(pass.draw(0..3, 0..1), "a vertex shader");
                pass.draw_mesh_tasks([1; 3])
            })
        })?;
        drop((pipeline, layout, desc, set));
        assert_eq!(device.texels(Graphics, &screen)?, [RED | BLUE; 4]);

        let submits = rig.layer().take_submits();
        let barriers = submits.iter().flat_map(|submit| submit.barriers());
        let before_reads =
            barriers.filter(|barrier| barrier.dst_stages.contains(Stages::MESH_SHADER_EXT));
        let masks =
            before_reads.fold(vk::AccessFlags2::NONE, |all, barrier| all | barrier.dst_access);
        assert!(masks.contains(Access::STORAGE_READ.mask()), "{masks:?}");
        Ok(())
    });
}

#[test]
fn an_imported_compute_pipeline_and_sampler_are_bound_and_kept_like_any_other() {
    on_one_topology(|rig| unsafe {
        let device = rig.device()?;
        let raw = device.raw().clone();
        let shaders = LayoutDesc::new(&[&compiled("views.comp")?]).push_set(0);
        let layout = device.create_pipeline_layout("views", &shaders)?;
        let stage = stage(&raw, "views.comp", vk::ShaderStageFlags::COMPUTE)?;
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout.raw());
        let made =
            raw.create_compute_pipelines(vk::PipelineCache::null(), &[info], None).unwrap()[0];
        raw.destroy_shader_module(stage.module, None);
        let desc = ImportDesc::compute(&layout);
        let pipeline = device.import_pipeline("views", made, &desc, destroying(&device, made))?;

        let made = raw.create_sampler(&vk::SamplerCreateInfo::default(), None)?;
        let owner = Destroy(move || raw.destroy_sampler(made, None));
        let sampler = device.import_sampler(made, &SamplerDesc::NEAREST, owner);
        let table = texel(&device, WORD, 40)?;
        let sum = device.buffer("sum", 1)?;
        let mut cmd = device.encoder(Compute)?;
        cmd.fill_buffer(&sum, 0)?;
        let bindings = [
            Binding::value(&[2_u32; 4]),
            Binding::NONE,
            Binding::buffer(&sum),
            Binding::texture(&table, &sampler),
        ];
        cmd.compute(&pipeline).push(0, &bindings).dispatch_threads([1; 3])?;
        drop((pipeline, sampler, layout, desc));
        cmd.submit()?;
        assert_eq!(device.words(Compute, &sum)?, [42]);
        Ok(())
    });
}
