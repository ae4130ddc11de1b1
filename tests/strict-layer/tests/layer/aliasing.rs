//! Images and buffers that are bound to the same memory.

use ash::vk::{self, ImageLayout as Layout, PipelineStageFlags2 as Stages};
use kelson_strict_layer::FindingKind::{Hazard, LostContents};

use crate::rig::*;

/// Two images and a buffer, all at the start of one allocation. Every family shares them.
fn aliases(rig: &Rig) -> ([vk::Image; 2], vk::Buffer) {
    let families = [rig.graphics().family, rig.compute().family];
    let shared = vk::SharingMode::CONCURRENT;
    let info = image_info(RGBA).sharing_mode(shared).queue_family_indices(&families);
    let usage = vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST;
    let buffer = vk::BufferCreateInfo::default().size(256).usage(usage);
    let buffer = buffer.sharing_mode(shared).queue_family_indices(&families);
    unsafe {
        let images =
            [(); 2].map(|()| rig.own(rig.create_image(&info, None), ash::Device::destroy_image));
        let buffer = rig.own(rig.create_buffer(&buffer, None), ash::Device::destroy_buffer);
        let needs = rig.get_image_memory_requirements(images[0]);
        let types =
            needs.memory_type_bits & rig.get_buffer_memory_requirements(buffer).memory_type_bits;
        let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size);
        let info = info.memory_type_index(types.trailing_zeros());
        let memory = rig.own(rig.allocate_memory(&info, None), ash::Device::free_memory);
        images.iter().for_each(|image| rig.bind_image_memory(*image, memory, 0).unwrap());
        rig.bind_buffer_memory(buffer, memory, 0).unwrap();
        (images, buffer)
    }
}

/// Takes the memory behind a barrier that waits for `after`, and writes it.
fn take(rig: &Rig, cmd: vk::CommandBuffer, image: vk::Image, after: Stages) {
    let barrier =
        transition(image, whole(RGBA)).old_layout(Layout::UNDEFINED).src_stage_mask(after);
    rig.image_barrier(cmd, barrier);
    clear(rig, cmd, image);
}

fn clear(rig: &Rig, cmd: vk::CommandBuffer, image: vk::Image) {
    unsafe { rig.cmd_clear_color_image(cmd, image, GENERAL, &<_>::default(), &[whole(RGBA)]) }
}

fn wait_for_all(rig: &Rig, cmd: vk::CommandBuffer) {
    let all = vk::AccessFlags2::MEMORY_READ | vk::AccessFlags2::MEMORY_WRITE;
    let barrier = vk::MemoryBarrier2::default().src_stage_mask(ALL).dst_stage_mask(ALL);
    let barriers = [barrier.src_access_mask(all).dst_access_mask(all)];
    unsafe {
        rig.cmd_pipeline_barrier2(cmd, &vk::DependencyInfo::default().memory_barriers(&barriers))
    }
}

#[test]
fn an_image_takes_memory_only_after_the_last_use_of_another() {
    let rig = Rig::unvalidated(three_families());
    for (after, findings) in [(Stages::CLEAR, &[][..]), (Stages::COMPUTE_SHADER, &[Hazard])] {
        let ([a, b], _) = aliases(&rig);
        rig.run(rig.graphics(), |cmd| {
            take(&rig, cmd, a, ALL);
            take(&rig, cmd, b, after);
        });
        rig.expect(findings);
    }
    for (waits, findings) in [(1, &[][..]), (0, &[Hazard])] {
        let ([a, b], _) = aliases(&rig);
        let done = rig.submit(rig.compute(), &[], |cmd| take(&rig, cmd, a, ALL));
        rig.submit(rig.graphics(), &[done][..waits], |cmd| take(&rig, cmd, b, ALL));
        unsafe { rig.device_wait_idle() }.unwrap();
        rig.expect(findings);
    }
    rig.finish();
}

#[test]
fn an_image_whose_memory_was_used_must_start_from_the_undefined_layout() {
    let rig = Rig::unvalidated(three_families());
    for (in_time, findings) in [(true, &[][..]), (false, &[LostContents])] {
        let ([a, b], _) = aliases(&rig);
        rig.run(rig.graphics(), |cmd| {
            rig.discard(cmd, b, whole(RGBA));
            take(&rig, cmd, a, ALL);
            wait_for_all(&rig, cmd);
            if in_time {
                rig.discard(cmd, b, whole(RGBA));
            }
            clear(&rig, cmd, b);
        });
        rig.expect(findings);
    }
    rig.finish();
}

#[test]
fn a_buffer_reads_only_what_it_has_written_since_an_image_had_its_bytes() {
    let rig = Rig::unvalidated(three_families());
    for (written, findings) in [(256, &[][..]), (252, &[LostContents])] {
        let ([image, _], buffer) = aliases(&rig);
        let sink = rig.buffer();
        rig.run(rig.graphics(), |cmd| unsafe {
            take(&rig, cmd, image, ALL);
            wait_for_all(&rig, cmd);
            rig.cmd_fill_buffer(cmd, buffer, 0, written, 1);
            wait_for_all(&rig, cmd);
            rig.cmd_copy_buffer(cmd, buffer, sink.raw, &[vk::BufferCopy::default().size(256)]);
        });
        rig.expect(findings);
    }
    rig.finish();
}
