//! Limits that Vulkan leaves to the caller. Each of these used to reach the driver.

use kelson_rhi::{
    Blend, GraphicsDesc, ImageDesc,
    Queue::Upload,
    Result, SamplerDesc, Targets, VertexLayout,
    vk::{self, ComponentSwizzle as From, Format, ImageUsageFlags as Usage},
};
use kelson_tests::{Config, Rig, on_one_topology, usual_topology};

use super::kit::*;

const PAIR: Format = Format::R32G32_SFLOAT;

fn mesh(vertex: &str, layout: VertexLayout) -> Result<GraphicsDesc> {
    let desc = GraphicsDesc::new(&shader(vertex)?, &shader("flat.frag")?, Targets::new(&[RGBA]));
    Ok(desc.vertices(layout))
}

#[test]
fn descriptors_and_vertex_inputs() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        refused(device.kernel("crowd.comp"), "has 2000000000 samplers");
        let pipeline =
            |layout| device.create_graphics_pipeline("pair", &mesh("pair.vert", layout)?);
        let first = VertexLayout::per_vertex::<[f32; 4]>().attribute(0, PAIR, 0);
        refused(pipeline(first.clone()), "reads location 1");
        refused(pipeline(first.clone().attribute(1, Format::R64_SFLOAT, 8)), "location 1");
        pipeline(first.attribute(1, PAIR, 8))?;
        Ok(())
    });
}

#[test]
fn samplers_are_counted() {
    Rig::new(Config::new(usual_topology()).history(false)).run(|rig| {
        let device = rig.device()?;
        let sampler = || device.create_sampler(&SamplerDesc::NEAREST);
        let all = (0..device.limits().max_sampler_allocation_count).map(|_| sampler());
        let mut all = all.collect::<Result<Vec<_>>>()?;
        refused(sampler(), "at a time");
        all.pop();
        sampler()?;
        Ok(())
    });
}

/// Validation enforces the subset, so what is not refused here is valid in it.
#[test]
fn a_portability_device_works_and_refuses_what_it_lacks() {
    Rig::new(Config::new(usual_topology()).portability(true)).run(|rig| {
        let device = rig.device()?;
        let image = |desc| device.create_image("image", &desc);
        let square = ImageDesc::d2(RGBA, [2, 2]);
        refused(image(square.swizzle([From::R; 4])), "no swizzles");
        refused(image(square.view_format(WORD)), "other components");
        let samples = square.usage(Usage::COLOR_ATTACHMENT).samples(4);
        refused(image(samples.layers(2)), "multisampled arrays");
        let shadow = SamplerDesc::LINEAR.compare(vk::CompareOp::LESS);
        refused(device.create_sampler(&shadow), "compares");

        let pipeline = |desc| device.create_graphics_pipeline("mesh", &desc);
        let bytes = Format::R8G8_UNORM;
        let layout =
            VertexLayout::per_vertex::<[u8; 4]>().attribute(0, bytes, 0).attribute(1, bytes, 2);
        refused(pipeline(mesh("mesh.vert", layout.clone().stride(6))?), "units of 4, not 6");
        let constant = vk::PipelineColorBlendAttachmentState::default()
            .src_color_blend_factor(vk::BlendFactor::CONSTANT_ALPHA);
        let desc = mesh("mesh.vert", layout)?;
        refused(pipeline(desc.clone().blend(Blend::custom(constant))), "blending");
        pipeline(desc)?;
        let faces = [1, 2].map(|reference| vk::StencilOpState::default().reference(reference));
        let targets = Targets::new(&[RGBA]).depth(Format::D32_SFLOAT_S8_UINT);
        pipeline(cover("flat.frag", targets)?.stencil(faces[0], faces[1]))?;

        let plain = square.swizzle([From::R, From::IDENTITY, From::B, From::A]);
        let texture = image(plain.view_format(Format::R8G8B8A8_SRGB))?;
        device.run(Upload, |cmd| cmd.write_image(&texture, &words(1, 4)))?;
        assert_eq!(device.sampled(&texture)?, words(1, 4));
        Ok(())
    });
}

/// Without this, the test above could pass because validation saw no subset.
#[test]
fn validation_enforces_the_subset_that_the_layer_shows() {
    Rig::new(Config::new(usual_topology()).portability(true)).run(|rig| {
        let device = rig.device()?;
        // SAFETY: the driver itself has events.
        let event = unsafe { device.raw().create_event(&<_>::default(), None) };
        // SAFETY: it is unused, or null.
        unsafe { device.raw().destroy_event(event.unwrap_or_default(), None) };
        let ids = rig.take_messages().into_iter().map(|message| message.id);
        assert_eq!(Vec::from_iter(ids), ["VUID-vkCreateEvent-events-04468"]);
        Ok(())
    });
}
