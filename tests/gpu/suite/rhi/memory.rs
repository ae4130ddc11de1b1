//! The host's side of memory: guards, staging, and memory that is not coherent.

use std::{
    thread,
    time::{Duration, Instant},
};

use kelson_rhi::{
    BufferDesc, Device, Error, ImageDesc, Memory,
    Queue::{Download, Graphics, Upload},
    Result,
    vk::{self, BufferUsageFlags as Usage},
};
use kelson_tests::{
    Config, Rig, on_one_topology,
    strict::{Fault, Queues, When},
    usual_topology,
};

use super::kit::*;

fn mapped(device: &Device, memory: Memory, size: u64) -> Result<kelson_rhi::Buffer> {
    device.create_buffer("mapped", &BufferDesc::new(size, Usage::empty()).memory(memory))
}

/// The layer moves bytes only on a flush or an invalidate, so the contents prove those too.
#[test]
fn incoherent_memory_is_flushed_and_invalidated_in_whole_atoms() {
    Rig::new(Config::new(usual_topology()).non_coherent(true)).run(|rig| {
        let device = rig.device()?;
        let layer = rig.layer();
        let calls = |flushes: usize, invalidates: usize| {
            let seen = [layer.take_flushes(), layer.take_invalidates()];
            assert_eq!(seen.each_ref().map(Vec::len), [flushes, invalidates]);
            assert!(seen.iter().flatten().all(|r| (r.offset | r.size) % Config::ATOM_SIZE == 0));
        };
        let image = device.create_image("image", &ImageDesc::d2(RGBA, [3, 1]))?;
        device.run(Upload, |cmd| cmd.write_image(&image, &[RED, GREEN, BLUE]))?;
        calls(1, 0);
        assert_eq!(device.sampled(&image)?, [RED, GREEN, BLUE]);
        calls(0, 1);

        let mut staging = device.staging(1001)?;
        staging.fill(7);
        let staged = staging.finish()?;
        let buffer = mapped(&device, Memory::Readback, 1001)?;
        calls(1, 0);
        device.run(Upload, |cmd| cmd.write_buffer(&buffer, &staged))?;
        device.drain()?;
        assert_eq!(*buffer.slice(997..).read::<u8>()?, [7; 4]);
        calls(0, 1);

        // The flush of this write must not undo the GPU's bytes in the same atom.
        buffer.slice(300..302).write::<u8>()?.fill(9);
        calls(1, 1);
        assert_eq!(device.words(Download, buffer.slice(296..304))?, [0x0707_0707, 0x0707_0909]);

        let _guard = buffer.slice(0..4).write::<u8>()?;
        refused(buffer.slice(8..12).read::<u8>(), "holds 0..256");
        refused(device.run(Upload, |cmd| cmd.fill_buffer(buffer.slice(8..12), 0)), "host guard");
        Ok(())
    });
}

#[test]
fn the_host_and_the_gpu_never_hold_the_same_bytes() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let buffer = mapped(&device, Memory::Upload, 1024)?;
        let copy = device.buffer("copy", 128)?;
        let front = || buffer.slice(..512);
        let back = || buffer.slice(512..);
        let mut guard = front().write::<u32>()?;
        guard.fill(3);
        refused(front().read::<u32>(), "a guard");
        refused(device.run(Graphics, |cmd| cmd.write_buffer(&copy, front())), "host guard");
        drop(guard);

        let gate = rig.layer().close_gate(Queues::All);
        device.run(Graphics, |cmd| cmd.write_buffer(&copy, front()))?;
        assert_eq!(front().read::<u32>()?[0], 3);
        assert!(matches!(front().write::<u32>(), Err(Error::InUse(_))));
        back().write::<u32>()?.fill(0);
        device.run(Graphics, |cmd| cmd.fill_buffer(back(), 4))?;
        refused(back().read::<u32>(), "the GPU may still be using");
        drop(gate);
        device.drain()?;
        assert_eq!(*back().read::<u32>()?, [4; 128]);
        assert_eq!(device.words(Graphics, &copy)?, [3; 128]);

        let fill = rig.layer().take_submits().remove(1);
        assert_eq!(fill.barriers().last().unwrap().dst_access, vk::AccessFlags2::HOST_READ);
        Ok(())
    });
}

#[test]
fn staging_is_reused_only_after_its_work_and_keeps_to_its_limit() {
    on_one_topology(|rig| {
        const LIMIT: u64 = 1 << 20;
        let device = rig.builder().staging_limit(LIMIT).build()?;
        for round in 0..2 {
            let gate = rig.layer().close_gate(Queues::All);
            let mut pending = Vec::new();
            for (seed, count) in (10 * round..).zip([60_000, 9, 60_000, 300_000, 60_000, 60_000]) {
                let buffer = device.buffer("buffer", count)?;
                let data = words(seed, count as usize);
                device.run(Upload, |cmd| cmd.write_buffer(&buffer, &data))?;
                pending.push((buffer, data));
            }
            let report = device.memory()?;
            assert!(report.staging_used > 2 * LIMIT && report.staging_reserved <= LIMIT);
            drop(gate);
            for (buffer, data) in pending {
                assert!(device.words(Download, &buffer)? == data);
            }
            device.drain()?;
            assert!(device.memory()?.staging_used < LIMIT / 4, "only the pools' own blocks stay");
        }
        Ok(())
    });
}

/// The barrier to the host used to start from the hand-over's stages. That was in the same call, so
/// no chain led from the write to the host.
#[test]
fn the_host_sees_a_write_that_is_also_handed_over() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let buffer = mapped(&device, Memory::Readback, 4)?;
        device.run(Graphics, |cmd| {
            cmd.fill_buffer(&buffer, 7)?;
            cmd.hand_over(&buffer, Graphics, kelson_rhi::Access::STORAGE_WRITE)
        })?;
        device.drain()?;
        let submit = rig.layer().take_submits().remove(0);
        let to_host = submit.barriers().filter(|it| it.dst_stages == vk::PipelineStageFlags2::HOST);
        let sources = Vec::from_iter(to_host.map(|barrier| barrier.src_access));
        assert_eq!(sources, [vk::AccessFlags2::TRANSFER_WRITE]);
        assert_eq!(*buffer.slice(..).read::<u32>()?, [7]);
        Ok(())
    });
}

fn blocks(rig: &Rig) -> usize {
    let objects = rig.layer().live_objects();
    objects.iter().filter(|it| it.kind == vk::ObjectType::DEVICE_MEMORY).count()
}

fn of_mib(device: &Device, mib: u64) -> Result<kelson_rhi::Buffer> {
    device.create_buffer("big", &BufferDesc::new(mib << 20, Usage::empty()))
}

/// Freeing and allocating blocks used to stall the frames of a program that streams textures.
#[test]
fn emptied_blocks_are_reused_and_later_given_back() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        // Five small ones share a block of 16 MiB, and each large one has its own.
        let sizes = [3, 3, 3, 21, 3, 3, 3, 5];
        let wave = || Result::<Vec<_>>::from_iter(sizes.map(|mib| of_mib(&device, mib)));
        drop(wave()?);
        assert_eq!(blocks(rig), 4);
        assert!(device.memory()?.heaps.iter().all(|heap| heap.allocated == 0));

        rig.layer().inject(Fault::Allocation, When::Every(1));
        drop(wave()?);
        assert_eq!((rig.layer().faults_fired(), blocks(rig)), (0, 4));
        assert!(matches!(of_mib(&device, 30), Err(Error::OutOfMemory(_))));
        assert_eq!(blocks(rig), 0, "they go when memory is short");
        rig.layer().clear_faults();

        let start = Instant::now();
        drop(wave()?);
        while blocks(rig) > 0 {
            assert!(start.elapsed().as_secs() < 60, "an idle device keeps its spares");
            thread::sleep(Duration::from_millis(50));
        }
        assert!(start.elapsed().as_secs() >= 5);
        Ok(())
    });
}

#[test]
fn while_frames_run_a_size_that_keeps_growing_has_a_block_ready() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let start = Instant::now();
        let frame = || {
            assert!(start.elapsed().as_secs() < 60, "no block was made ahead");
            device.host_frame().retire();
            thread::sleep(Duration::from_millis(2));
        };
        let mut buffers = Vec::new();
        // It takes two, unless this thread is held up for so long that the frames count as ended.
        while blocks(rig) == buffers.len() {
            buffers.push(thread::scope(|scope| {
                let load = scope.spawn(|| device.paced(|| of_mib(&device, 5)));
                (0..50).for_each(|_| frame());
                load.join().unwrap()
            })?);
        }
        assert!(blocks(rig) < 2 * buffers.len(), "the first block of a size brings no other");
        rig.layer().inject(Fault::Allocation, When::Every(1));
        of_mib(&device, 5)?;
        rig.layer().clear_faults();
        Ok(())
    });
}

#[test]
fn paced_work_waits_for_the_next_frame_or_until_that_is_overdue() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let paced = |mib| {
            let load = || device.paced(|| of_mib(&device, mib));
            thread::scope(|scope| scope.spawn(load).join().unwrap())
        };
        loop {
            let start = Instant::now();
            device.host_frame().retire();
            thread::sleep(Duration::from_millis(40));
            let frame = Instant::now();
            device.host_frame().retire();
            // On a busy machine the two may be too far apart to count as a loop.
            if start.elapsed() < Duration::from_millis(60) {
                thread::sleep(Duration::from_millis(31));
                paced(5)?;
                assert!(frame.elapsed() >= Duration::from_millis(80), "it did not wait");
                break;
            }
            thread::sleep(Duration::from_millis(250));
        }
        Ok(())
    });
}
