//! Kelson as the guest of an engine that owns the device.
#![allow(
    clippy::multiple_unsafe_ops_per_block,
    clippy::undocumented_unsafe_blocks,
    reason = "the host is raw Vulkan throughout, and validation checks each of its calls"
)]

mod engine;

use std::{sync::Arc, time::Duration};

use kelson_rhi::{
    Access, Binding, BufferDesc, Device, Host, ImageDesc,
    Queue::{Download, Graphics, Upload},
    SamplerDesc, vk,
    vk_mem::{self, Alloc},
};
use kelson_tests::{
    Config, Outcome, Rig, Topology, on_one_topology,
    strict::{Hold, Queues},
};

use super::kit::*;
use engine::Engine;

fn as_guest(test: impl Fn(&Rig, &Engine, &Device) -> Outcome) {
    for &topology in Topology::under_test() {
        let hold = Hold::UntilOvertaken(Duration::from_millis(10));
        let config = Config::new(topology).require_semaphores(true).hold(Queues::All, hold);
        Rig::new(config).run(|rig| unsafe {
            let engine = Engine::new(&rig.device()?.adapter().name.clone())?;
            let Engine { entry, instance, physical, device, .. } = &engine;
            let host = Host::new(entry, instance, *physical, device, 0)
                .queue(Upload, engine.transfer.unwrap_or(0), 0)
                .allocator(engine.allocator.clone())
                .debug_utils();
            refused(Device::builder().adopt(host.clone().queue(Download, 9, 0)), "no queue");
            let device = Device::builder().adopt(host)?;
            test(rig, &engine, &device)?;
            let teardown = device.teardown();
            drop(device);
            assert!(teardown.wait(Duration::from_secs(20)));
            engine.close()
        });
    }
}

#[test]
fn what_the_host_has_not_enabled_is_unsupported() {
    as_guest(|_, _, device| Ok(super::drawing::assert_all_unsupported(device)?));
}

#[test]
fn a_host_samples_an_exported_texture_after_its_ownership_transfer() {
    as_guest(|rig, engine, device| {
        let texture = device.create_image("texture", &ImageDesc::d2(WORD, [4, 4]))?;
        let out = device.buffer("out", 16)?;
        let fetch = device.kernel("fetch.comp")?;
        let sampler = device.create_sampler(&SamplerDesc::NEAREST)?;
        let bindings = [Binding::texture(&texture, &sampler), Binding::buffer(&out)];
        let set = device.create_binding_set(&fetch, 0, &bindings)?;
        device.run(Upload, |cmd| cmd.write_image(&texture, &words(1, 16)))?;

        let lent = device.export(&texture, Graphics, Access::SAMPLED)?;
        assert_eq!(lent.layout(), vk::ImageLayout::SHADER_READ_ONLY_OPTIMAL);
        let written = device.export(&out, Graphics, Access::STORAGE_WRITE)?;
        let point = vk::PipelineBindPoint::COMPUTE;
        device.with_queue(Graphics, |queue| unsafe {
            engine.submit(queue, &[], |raw, cmd| {
                raw.cmd_bind_pipeline(cmd, point, fetch.raw());
                raw.cmd_bind_descriptor_sets(cmd, point, fetch.raw_layout(), 0, &[set.raw()], &[]);
                raw.cmd_dispatch(cmd, 1, 1, 1);
            })
        })?;
        let mut frame = device.host_frame();
        frame.keep((set, fetch));
        drop((lent, written));

        // This must wait for the host's read.
        device.run(Upload, |cmd| cmd.write_image(&texture, &[0; 16]))?;
        assert_eq!(device.words(Upload, &out)?, words(1, 16));
        frame.retire();
        let transfers = rig.layer().transfers();
        assert_eq!(
            [transfers.images, transfers.buffers],
            [u64::from(engine.transfer.is_some()); 2]
        );
        Ok(())
    });
}

#[test]
fn a_streamed_texture_sharpens_while_a_host_keeps_it_exported() {
    use kelson_gfx::{Gpu, TextureCache, TextureSource, decode, runtime::Scheduler, streaming};
    as_guest(|_, engine, device| {
        let gpu = Gpu::new(device.clone(), Scheduler::builder().workers(1).build()?);
        let streamer = streaming::Streamer::new(&TextureCache::new(&gpu)?, 1 << 20);
        let pixels = Vec::from_iter((0..128 * 128).flat_map(|n: u32| [n as u8, 7, 9, 255]));
        let texture =
            streamer.texture(TextureSource::bytes("a", decode::encode_png([128; 2], &pixels)?));
        let out = device.buffer("out", 128 * 128)?;
        let mut kept = std::collections::VecDeque::new();
        for side in [32, 64, 128] {
            while texture.view().0.size() != [side; 2] {
                texture.want(side as f32);
                streamer.update(Duration::from_millis(16))?;
                // The host lets go of an image only two frames later.
                let mut frame = device.host_frame();
                frame.keep(device.export(&texture.view().0, Graphics, Access::SAMPLED)?);
                device.with_queue(Graphics, |queue| unsafe {
                    engine.submit(queue, &[], |_, _| ())
                })?;
                kept.push_back(frame);
                kept.drain(..kept.len().saturating_sub(2)).for_each(|frame| frame.retire());
                std::thread::sleep(Duration::from_millis(2));
            }
        }
        kept.clear();

        let (image, _) = texture.view();
        let lent = device.export(&image, Graphics, Access::TRANSFER_READ)?;
        let written = device.export(&out, Graphics, Access::TRANSFER_WRITE)?;
        let color = vk::ImageSubresourceLayers::default().aspect_mask(vk::ImageAspectFlags::COLOR);
        let region = vk::BufferImageCopy::default()
            .image_subresource(color.layer_count(1))
            .image_extent(vk::Extent3D { width: 128, height: 128, depth: 1 });
        device.with_queue(Graphics, |queue| unsafe {
            engine.submit(queue, &[], |raw, cmd| {
                raw.cmd_copy_image_to_buffer(cmd, image.raw(), lent.layout(), out.raw(), &[region]);
            })
        })?;
        drop((lent, written));
        assert!(bytemuck::cast_slice::<u32, u8>(&device.words(Graphics, &out)?) == pixels);
        Ok(())
    });
}

#[test]
fn a_hosts_image_and_buffer_are_imported_with_their_pending_work() {
    as_guest(|_, engine, device| unsafe {
        let usage = vk_mem::MemoryUsage::Auto;
        let wish = vk_mem::AllocationCreateInfo { usage, ..Default::default() };
        let usage = vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST;
        let info = vk::BufferCreateInfo::default().size(4).usage(usage);
        let (raw_buffer, mut buffer_memory) = engine.allocator.create_buffer(&info, &wish)?;
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(WORD)
            .extent(vk::Extent3D { width: 1, height: 1, depth: 1 })
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(COPIED);
        let (raw_image, mut image_memory) = engine.allocator.create_image(&info, &wish)?;
        device.with_queue(Graphics, |queue| {
            engine.submit(queue, &[], |raw, cmd| {
                let all = vk::ImageSubresourceRange::default().level_count(1).layer_count(1);
                let all = all.aspect_mask(vk::ImageAspectFlags::COLOR);
                let access = Access::TRANSFER_WRITE;
                let barriers = [vk::ImageMemoryBarrier2::default()
                    .image(raw_image)
                    .subresource_range(all)
                    .new_layout(access.layout())
                    .dst_stage_mask(access.stages())
                    .dst_access_mask(access.mask())];
                let info = vk::DependencyInfo::default().image_memory_barriers(&barriers);
                raw.cmd_pipeline_barrier2(cmd, &info);
                let value = vk::ClearColorValue { uint32: [5; 4] };
                raw.cmd_clear_color_image(cmd, raw_image, access.layout(), &value, &[all]);
                raw.cmd_fill_buffer(cmd, raw_buffer, 0, 4, 6);
            })
        })?;

        let last = Some((Graphics, Access::TRANSFER_WRITE));
        let owner = Arc::new(());
        let desc = ImageDesc::d2(WORD, [1, 1]).usage(COPIED);
        let image = device.import_image("image", raw_image, &desc, last, owner.clone())?;
        let desc = BufferDesc::new(4, usage);
        let buffer = device.import_buffer("buffer", raw_buffer, &desc, last, owner.clone())?;
        assert_eq!([device.texels(Upload, &image)?, device.words(Graphics, &buffer)?], [[5], [6]]);
        drop((image, buffer));
        device.drain()?;
        assert_eq!(Arc::strong_count(&owner), 1);
        engine.allocator.destroy_image(raw_image, &mut image_memory);
        engine.allocator.destroy_buffer(raw_buffer, &mut buffer_memory);
        Ok(())
    });
}

#[test]
fn semaphores_cross_between_host_and_guest() {
    as_guest(|rig, engine, device| unsafe {
        let kind = vk::SemaphoreTypeCreateInfo::default().initial_value(1);
        let mut kind = kind.semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        let own = engine.device.create_semaphore(&info, None)?;
        let at = |(semaphore, value)| {
            let info = vk::SemaphoreSubmitInfo::default().semaphore(semaphore).value(value);
            [info.stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)]
        };
        let fence = device.submit_with(Upload, [], &at((own, 1)), &at((own, 2)))?;
        let waits = rig.layer().take_submits().remove(0).waits;
        assert_eq!(Vec::from_iter(waits.iter().map(|wait| wait.value)), [Some(1)]);
        device.with_queue(Graphics, |queue| engine.submit(queue, &at(fence.raw()), |_, _| ()))?;
        device.submit(Graphics, [])?.wait()?;
        assert_eq!(engine.device.get_semaphore_counter_value(own)?, 2);
        device.drain()?;
        engine.device.destroy_semaphore(own, None);
        Ok(())
    });
}

#[test]
fn raw_commands_get_the_barriers_that_they_declare() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let buffer = device.buffer("buffer", 2)?;
        device.run(Upload, |cmd| cmd.fill_buffer(&buffer, 1))?;
        let read = device.run(Graphics, |cmd| unsafe {
            cmd.raw(&[((&buffer).into(), Access::TRANSFER_WRITE)], |raw, commands| {
                raw.cmd_update_buffer(commands, buffer.raw(), 4, &2_u32.to_ne_bytes());
            })?;
            cmd.read_buffer(&buffer)
        })?;
        assert_eq!((read.wait::<u32>()?, rig.layer().transfers().buffers), (vec![1, 2], 1));
        Ok(())
    });
}

#[test]
fn an_export_admits_only_reads_that_leave_it_in_place() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let image = device.create_image("image", &ImageDesc::d2(RGBA, [1, 1]))?;
        device.run(Upload, |cmd| cmd.write_image(&image, &[RED]))?;
        let lent = device.export(&image, Graphics, Access::SAMPLED)?;
        assert_eq!(device.sampled(&image)?, [RED]);
        refused(device.texels(Graphics, &image), "exported");
        refused(device.run(Upload, |cmd| cmd.write_image(&image, &[BLUE])), "exported");
        refused(device.export(&image, Upload, Access::TRANSFER_READ), "another use");
        drop(lent);
        assert_eq!(device.texels(Download, &image)?, [RED]);
        Ok(())
    });
}
