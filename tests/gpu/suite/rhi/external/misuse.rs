//! What is refused, what the strict layer catches behind Kelson's back, and what is left open.

use std::{fs, time::Duration};

use kelson_rhi::{
    Buffer, Error, ExternalMemory, ExternalMemoryInfo, Memory, SemaphoreKind, ash, inspect::Reason,
};
use kelson_tests::{
    in_own_process, on_one_topology,
    strict::{Fault, FindingKind, When},
};

use super::*;

const THEIRS: &str = "another API or process owns it";

fn import(device: &Device, desc: &BufferDesc, memory: ExternalMemory) -> Result<Buffer> {
    // SAFETY: what does not come from a buffer of this description is refused.
    unsafe { device.import_external_buffer("imported", desc, memory) }
}

#[test]
fn only_the_parts_that_this_device_owns_can_be_used() {
    on_one_topology(|rig| {
        with_device(rig, |device| {
            let (buffer, _) = device.create_external_buffer("buffer", &buffer_desc())?;
            let (image, _) = device.create_external_image("image", &image_desc())?;
            device.run(Queue::Upload, |cmd| cmd.write_buffer(&buffer, &words(1, WORDS)))?;
            device.run(Queue::Graphics, |cmd| cmd.clear_image(&image, color(RED)))?;
            // A second read is one that needs no planning.
            device.words(Queue::Compute, &buffer)?;
            device.words(Queue::Compute, &buffer)?;
            refused(acquire(device, Queue::Compute, &buffer), "this device owns it");

            device.set_logging(true);
            release(device, Queue::Compute, buffer.slice(..8))?;
            let log = device.take_log();
            let last = log[0].barriers().last().ok_or("no barrier")?;
            assert!(last.reason == Reason::Release && last.to_string().ends_with("→ external"));
            release(device, Queue::Download, image.mip(1))?;
            let external = Vec::from_iter(image.states().iter().map(|part| part.external));
            assert_eq!(external, [false, true]);

            refused(device.words(Queue::Compute, &buffer), THEIRS);
            refused(device.run(Queue::Upload, |cmd| cmd.fill_buffer(&buffer, 0)), THEIRS);
            refused(device.texels(Queue::Graphics, image.mip(1)), THEIRS);
            refused(device.export(&image, Queue::Graphics, Access::SAMPLED), THEIRS);
            refused(release(device, Queue::Compute, &buffer), THEIRS);
            refused(acquire(device, Queue::Compute, &buffer), "this device owns it");
            assert_eq!(device.words(Queue::Graphics, buffer.slice(8..))?, words(1, WORDS)[2..]);
            assert_eq!(device.texels(Queue::Graphics, image.mip(0))?, [RED; WORDS]);

            acquire(device, Queue::Upload, buffer.slice(..8))?;
            acquire(device, Queue::Compute, image.mip(1))?;
            assert_eq!(device.words(Queue::Compute, &buffer)?, words(1, WORDS));
            assert_eq!(device.texels(Queue::Graphics, image.mip(1))?, [RED; WORDS / 4]);
            Ok(())
        })
    });
}

#[test]
fn descriptions_and_memory_that_do_not_suit_are_refused() {
    on_one_topology(|rig| {
        with_device(rig, |device| {
            let desc = buffer_desc();
            refused(device.create_external_buffer("a", &desc.concurrent()), "one owner");
            refused(device.create_external_image("a", &image_desc().concurrent()), "one owner");
            refused(device.create_external_buffer("a", &desc.memory(Memory::Upload)), "not mapped");
            refused(release(device, Queue::Graphics, &device.buffer("plain", 1)?), "not external");

            let (buffer, memory) = device.create_external_buffer("buffer", &desc)?;
            let changed = |change: fn(&mut ExternalMemoryInfo)| {
                let mut memory = memory.try_clone().unwrap();
                change(&mut memory.info);
                import(device, &desc, memory)
            };
            refused(changed(|info| info.device_uuid[0] ^= 1), "another GPU or driver");
            refused(changed(|info| info.driver_uuid[0] ^= 1), "another GPU or driver");
            refused(changed(|info| info.memory_type = 32), "memory of type 32");
            refused(changed(|info| info.size -= 1), "its memory is 0..");
            refused(changed(|info| info.offset = u64::MAX), "its memory is 18446");
            let larger = BufferDesc::new(1 << 24, vk::BufferUsageFlags::STORAGE_BUFFER);
            refused(import(device, &larger, memory.try_clone()?), "it takes 16777216 bytes");

            let other = rig.device()?;
            refused(release(&other, Queue::Graphics, &buffer), "another device");
            refused(other.words(Queue::Graphics, &import(&other, &desc, memory)?), THEIRS);
            Ok(())
        })
    });
}

#[test]
fn imported_memory_outlives_the_device_that_exported_it() {
    on_one_topology(|rig| {
        with_device(rig, |device| {
            let exporter = rig.device()?;
            let (buffer, memory) = exporter.create_external_buffer("buffer", &buffer_desc())?;
            exporter.run(Queue::Upload, |cmd| cmd.write_buffer(&buffer, &words(7, WORDS)))?;
            release(&exporter, Queue::Upload, &buffer)?.wait()?;
            let teardown = exporter.teardown();
            drop((buffer, exporter));
            assert!(teardown.wait(Duration::from_secs(20)));

            let buffer = import(device, &buffer_desc(), memory)?;
            acquire(device, Queue::Graphics, &buffer)?;
            assert_eq!(device.words(Queue::Graphics, &buffer)?, words(7, WORDS));
            Ok(())
        })
    });
}

#[test]
fn a_binary_semaphore_has_no_values() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        if !device.can_share_semaphores(SemaphoreKind::Binary) {
            kelson_tests::skip("this device cannot share binary semaphores");
            return Ok(());
        }
        let (semaphore, _) = device.create_external_semaphore("binary", SemaphoreKind::Binary)?;
        refused(semaphore.value(), "it is binary");
        // SAFETY: it is refused.
        let signal = |device: &Device, value| unsafe {
            device.release_external(Queue::Graphics, &[], Some((&semaphore, value)))
        };
        refused(signal(&device, 1), "has no value 1");
        refused(signal(&rig.device()?, 0), "another device");
        Ok(())
    });
}

#[test]
fn a_timeline_only_rises_and_the_host_can_end_a_wait_for_it() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        if !device.can_share_semaphores(SemaphoreKind::Timeline) {
            kelson_tests::skip("this device cannot share timeline semaphores");
            return Ok(());
        }
        let (timeline, fd) = device.create_external_semaphore("own", SemaphoreKind::Timeline)?;
        // SAFETY: it was just exported.
        let same = unsafe { device.import_external_semaphore("same", timeline.kind(), fd) }?;
        // SAFETY: a value that is too low is refused.
        let signal = |value| unsafe {
            device.release_external(Queue::Graphics, &[], Some((&timeline, value)))
        };
        let fence = signal(3)?;
        refused(signal(3), "since it was with 3");
        fence.wait()?;
        assert_eq!(same.value()?, 3);

        let wait = ExternalWait::Semaphore(&timeline, 5);
        // SAFETY: the host signals below.
        let fence = unsafe { device.acquire_external(Queue::Compute, &[], wait) }?;
        let ended_early = fence.wait_timeout(Duration::from_millis(20))?;
        // SAFETY: no signal is pending.
        unsafe { timeline.signal(5) }?;
        fence.wait()?;
        assert!(!ended_early);
        // SAFETY: it is refused.
        refused(unsafe { same.signal(4) }, "since it was with 5");
        Ok(())
    });
}

#[test]
fn the_strict_layer_catches_a_use_of_what_the_other_side_owns() {
    on_one_topology(|rig| {
        with_device(rig, |device| {
            let other = rig.device()?;
            let (exported, memory) = device.create_external_buffer("exported", &buffer_desc())?;
            let imported = import(&other, &buffer_desc(), memory)?;
            // The findings of a copy that Kelson is not told of.
            let findings = |device: &Device, buffer: &Buffer| -> Outcome<Vec<_>> {
                let sink = device.buffer("sink", 1)?;
                let region = [vk::BufferCopy::default().size(4)];
                // SAFETY: the read gives undefined bytes at worst, which nothing uses.
                let copy = |raw: &ash::Device, commands| unsafe {
                    raw.cmd_copy_buffer(commands, buffer.raw(), sink.raw(), &region);
                };
                // SAFETY: as above, and both buffers outlive the work.
                device.run(Queue::Graphics, |cmd| unsafe { cmd.raw(&[], copy) })?;
                device.drain()?;
                let found = rig.layer().take_findings();
                assert!(found.iter().all(|it| it.message.contains("another API or process owns")));
                Ok(found.iter().map(|finding| finding.kind).collect())
            };
            assert_eq!(findings(device, &exported)?, []);
            release(device, Queue::Graphics, &exported)?.wait()?;
            assert_eq!(findings(device, &exported)?, [FindingKind::UseWithoutOwnership]);
            assert_eq!(findings(&other, &imported)?, [FindingKind::UseWithoutOwnership]);
            acquire(&other, Queue::Graphics, &imported)?.wait()?;
            assert_eq!(findings(&other, &imported)?, []);
            Ok(())
        })
    });
}

#[test]
fn no_descriptor_stays_open_or_is_closed_twice() -> Outcome {
    in_own_process(|| {
        on_one_topology(|rig| {
            with_device(rig, |device| {
                let open = || Outcome::Ok(fs::read_dir("/proc/self/fd")?.count());
                // The driver may open files of its own on first use.
                use_descriptors(rig, device)?;
                let before = open()?;
                (0..5).try_for_each(|_| use_descriptors(rig, device))?;
                assert_eq!(open()?, before);
                Ok(())
            })
        });
        Ok(())
    })
}

/// Exports and imports all that the device can, with each way that an import can end.
fn use_descriptors(rig: &Rig, device: &Device) -> Outcome {
    let desc = buffer_desc();
    let (_, memory) = device.create_external_buffer("buffer", &desc)?;
    refused(import(device, &desc.concurrent(), memory.try_clone()?), "one owner");
    // Not a clone, which validation would take for whichever export last had its number.
    let (_, another) = device.create_external_buffer("another", &desc)?;
    rig.layer().inject(Fault::Allocation, When::Nth(1));
    assert!(matches!(import(device, &desc, another), Err(Error::OutOfMemory(_))));
    // Other drivers need not survive a file that is no memory.
    if device.adapter().driver.starts_with("llvmpipe") {
        let wrong = ExternalMemory { fd: tempfile::tempfile()?.into(), info: memory.info };
        assert!(matches!(import(device, &desc, wrong), Err(Error::Vulkan(..))));
        let said = rig.take_messages();
        assert!(said.iter().all(|it| it.text.contains("INVALID_EXTERNAL_HANDLE")), "{said:?}");
    }
    import(device, &desc, memory)?;

    for kind in [SemaphoreKind::Binary, SemaphoreKind::Timeline] {
        if device.can_share_semaphores(kind) {
            let (_, fd) = device.create_external_semaphore("semaphore", kind)?;
            // SAFETY: it was just exported.
            unsafe { device.import_external_semaphore("imported", kind, fd) }?;
        }
    }
    if device.can_share_sync_files()
        && let Some(fd) = device.export_sync_file(Queue::Graphics)?
    {
        // SAFETY: it is a sync file, of work that ends.
        unsafe { device.acquire_external(Queue::Compute, &[], ExternalWait::SyncFile(fd)) }?;
    }
    Ok(device.drain()?)
}
