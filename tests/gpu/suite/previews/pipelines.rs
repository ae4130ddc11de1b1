//! Pipelines as handles.

use kelson_gfx::pipelines::{LivePipeline, PipelineVariants, ShaderSource};
use kelson_rhi::{Targets, vk};
use kelson_shaders::{FULLSCREEN_VERT, include_spirv};
use kelson_tests::on_one_topology;

use super::{occupy, open};

fn compute() -> ShaderSource {
    let spirv = include_spirv!("../../../../samples/cli/examples/shaders/square.comp.spv");
    // SAFETY: it is valid, and never dispatched.
    unsafe { ShaderSource::from_spirv("square.comp", spirv) }
}

fn fragment() -> ShaderSource {
    let spirv = include_spirv!("../../shaders/flag.frag.spv");
    // SAFETY: it is valid, and touches no memory.
    unsafe { ShaderSource::from_spirv("flag.frag", spirv) }
}

#[test]
fn a_pipeline_is_built_on_a_worker_and_listed_while_it_is_held() {
    on_one_topology(|rig| {
        let gpu = open(rig)?;
        let busy = occupy(&gpu);
        let pipeline = gpu.compute_pipeline("mine", compute(), |desc| desc);
        let ready = gpu.pipelines_ready();
        assert!(pipeline.try_get().is_none() && pipeline.error().is_none() && !ready.is_finished());
        assert_eq!(gpu.pipelines().iter().map(LivePipeline::name).collect::<Vec<_>>(), ["mine"]);

        drop(busy);
        ready.wait()?;
        assert_eq!(pipeline.try_get().map(|it| it.id()), Some(pipeline.handle().wait()?.id()));
        drop(pipeline);
        assert_eq!(gpu.pipelines().len(), 0);
        Ok(())
    });
}

#[test]
fn a_pipeline_that_cannot_be_built_says_why() {
    on_one_topology(|rig| {
        let gpu = open(rig)?;
        let pipeline = gpu.compute_pipeline("wrong stage", FULLSCREEN_VERT, |desc| desc);
        assert!(gpu.pipelines_ready().wait().is_err() && pipeline.try_get().is_none());
        let error = pipeline.error().unwrap().to_string();
        assert!(error.contains("wrong stage") || error.contains("fullscreen.vert"), "{error}");
        Ok(())
    });
}

#[test]
fn variants_are_built_once_for_each_kind_of_pass() {
    on_one_topology(|rig| {
        let gpu = open(rig)?;
        let shaders = (FULLSCREEN_VERT, fragment());
        let variants = PipelineVariants::new(&gpu, "plain", shaders, |desc| desc);
        assert_eq!(gpu.pipelines().len(), 0);
        let id = |format| variants.get(Targets::new(&[format])).handle().wait().map(|it| it.id());
        let (srgb, float) = (vk::Format::R8G8B8A8_SRGB, vk::Format::R16G16B16A16_SFLOAT);
        assert_eq!(id(srgb)?, id(srgb)?);
        assert_ne!(id(srgb)?, id(float)?);
        assert_eq!(gpu.pipelines().len(), 2);
        Ok(())
    });
}

#[test]
fn a_source_can_name_its_entry_point_and_serve_two_stages() {
    on_one_topology(|rig| {
        let gpu = open(rig)?;
        let spirv = include_spirv!("../../compilers/spirv/stages-naga.spv");
        // SAFETY: it is valid, and never run.
        let source = unsafe { ShaderSource::from_spirv("stages", spirv) };
        let built =
            |source| gpu.compute_pipeline("one", source, |desc| desc).handle().wait().cloned();
        built(source.clone().entry("add"))?;
        let unchosen = built(source.clone()).unwrap_err().to_string();
        assert!(unchosen.contains("\"add\" (compute)"), "{unchosen}");

        let targets = Targets::new(&[vk::Format::R8G8B8A8_UNORM]);
        let both = gpu.graphics_pipeline("both", (source.clone(), source), targets, |desc| {
            let layout = kelson_rhi::VertexLayout::per_vertex::<[f32; 2]>();
            desc.vertices(layout.attribute(0, vk::Format::R32G32_SFLOAT, 0))
        });
        both.handle().wait()?;
        Ok(())
    });
}
