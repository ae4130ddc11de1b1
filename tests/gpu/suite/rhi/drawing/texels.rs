//! Texel buffers.

use kelson_rhi::{
    Access, Binding, BindingDesc, ComputeDesc,
    Queue::{Compute, Download, Graphics, Upload},
    vk::BufferUsageFlags as BufferUsage,
};
use kelson_tests::{on_each_topology, on_one_topology, strict::FindingKind};

use super::*;

fn kernel() -> Result<ComputeDesc> {
    Ok(ComputeDesc::new(&own_shader("texels.comp")?))
}

/// Four texels that start at byte 256, and four sums.
fn buffers(device: &Device) -> Result<[Buffer; 2]> {
    let colours = buffer_for(device, BufferUsage::UNIFORM_TEXEL_BUFFER, 256 + 16)?;
    let sums = buffer_for(device, BufferUsage::STORAGE_TEXEL_BUFFER, 16)?;
    device.run(Upload, |cmd| {
        cmd.write_buffer(colours.slice(256..), &[0x0102_0304_u32, 0, 0xff, u32::MAX])?;
        cmd.write_buffer(&sums, &[1000; 4])
    })?;
    Ok([colours, sums])
}

#[test]
fn texels_are_converted_and_written_through_sets_and_pushes_on_two_queues() {
    on_each_topology(|rig| {
        let device = rig.device()?;
        let [colours, sums] = buffers(&device)?;
        let plain = device.create_compute_pipeline("texels", &kernel()?)?;
        let pushing = device.create_compute_pipeline("texels", &kernel()?.push_set(0))?;
        let bindings = [Binding::texels(colours.slice(256..), RGBA), Binding::texels(&sums, WORD)];
        let set = device.create_binding_set(&plain, 0, &bindings)?;
        let kinds = [BindingDesc::UNIFORM_TEXEL_BUFFER, BindingDesc::storage_texel_buffer(WORD)];
        let declared = device.create_binding_layout(&kinds)?.create_set(&bindings)?;
        device.run(Compute, |cmd| {
            cmd.dispatch(&plain, &[&declared], [1; 3])?;
            cmd.dispatch(&plain, &[&set], [1; 3])?;
            cmd.compute(&plain).push(0, &bindings).dispatch([1; 3])
        })?;
        drop((set, declared));
        device.run(Graphics, |cmd| cmd.compute(&pushing).push(0, &bindings).dispatch([1; 3]))?;
        assert_eq!(device.words(Download, &sums)?, [10, 0, 255, 1020].map(|sum| 1000 + 4 * sum));
        device.drain()?;
        let live = rig.layer().live_objects();
        assert!(live.iter().all(|object| object.kind != vk::ObjectType::BUFFER_VIEW));
        Ok(())
    });
}

#[test]
fn the_strict_layer_finds_a_storage_texel_buffer_that_was_not_declared() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let [colours, sums] = buffers(&device)?;
        let pipeline = device.create_compute_pipeline("texels", &kernel()?)?;
        let bindings = [Binding::texels(colours.slice(256..), RGBA), Binding::texels(&sums, WORD)];
        let set = device.create_binding_set(&pipeline, 0, &bindings)?;
        device.drain()?;
        let point = vk::PipelineBindPoint::COMPUTE;
        let dispatch = |raw: &kelson_rhi::ash::Device, commands| {
            // SAFETY: the set was made for the pipeline, and both outlive the work.
            unsafe { raw.cmd_bind_pipeline(commands, point, pipeline.raw()) };
            let layout = pipeline.raw_layout();
            // SAFETY: as above.
            unsafe { raw.cmd_bind_descriptor_sets(commands, point, layout, 0, &[set.raw()], &[]) };
            // SAFETY: as above.
            unsafe { raw.cmd_dispatch(commands, 1, 1, 1) };
        };
        let uses = [((&colours).into(), Access::SAMPLED)];
        // SAFETY: the undeclared use gives undefined sums, which nothing reads.
        device.run(Graphics, |cmd| unsafe { cmd.raw(&uses, dispatch) })?;
        device.drain()?;
        let apart = device.queue_info(Upload).family != device.queue_info(Graphics).family;
        let found = Vec::from_iter(rig.layer().take_findings().iter().map(|one| one.kind));
        assert_eq!(found, Vec::from_iter(apart.then_some(FindingKind::UseWithoutOwnership)));
        Ok(())
    });
}

#[test]
fn texels_that_do_not_suit_the_shader_or_the_device_are_refused() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let [colours, sums] = buffers(&device)?;
        let pipeline = device.create_compute_pipeline("texels", &kernel()?)?;
        let set = |first, second| device.create_binding_set(&pipeline, 0, &[first, second]);
        let first = |first| set(first, Binding::texels(&sums, WORD));
        refused(first(Binding::buffer(&colours)), "is a uniform texel buffer");
        refused(first(Binding::texels(&sums, RGBA)), "lacks the usage UNIFORM_TEXEL_BUFFER");
        refused(first(Binding::texels(&colours, WORD)), "R32_UINT do not suit binding 0");
        refused(first(Binding::texels(&colours, Format::UNDEFINED)), "has no uniform texel buffer");
        refused(first(Binding::texels(colours.slice(..6), RGBA)), "6 bytes are no whole number");
        refused(first(Binding::texels(colours.slice(256..512), RGBA)), "reaches past");
        if device.limits().min_texel_buffer_offset_alignment > 1 {
            refused(first(Binding::texels(colours.slice(1..5), RGBA)), "a multiple of");
        }
        let other = Binding::texels(&sums, Format::R8G8B8A8_UINT);
        refused(set(Binding::texels(&colours, RGBA), other), "do not suit binding 1");
        Ok(())
    });
}
