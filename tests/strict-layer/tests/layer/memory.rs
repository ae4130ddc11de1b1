//! Memory that is not coherent.

use ash::vk;
use kelson_strict_layer::Config;

use crate::rig::*;

const ATOM: u64 = Config::ATOM_SIZE;
const SECOND_ATOM: usize = ATOM as usize / 4;

fn range(buffer: Buffer, offset: u64, size: u64) -> [vk::MappedMemoryRange<'static>; 1] {
    [vk::MappedMemoryRange::default().memory(buffer.memory).offset(offset).size(size)]
}

#[test]
fn a_missing_flush_or_invalidate_gives_wrong_bytes() {
    let rig = Rig::new(three_families().non_coherent(true));
    let everything = vk::WHOLE_SIZE;
    for (flushed, invalidated, seen) in [
        (everything, everything, [1, 2]),
        (0, everything, [9, 9]),
        (ATOM, everything, [1, 9]),
        (everything, 0, [0, 0]),
        (everything, ATOM, [1, 0]),
    ] {
        let (source, result) = (rig.buffer(), rig.buffer());
        rig.run(rig.graphics(), |cmd| rig.fill(cmd, source, 9));
        source.set(0, 1);
        source.set(SECOND_ATOM, 2);
        if flushed > 0 {
            unsafe { rig.flush_mapped_memory_ranges(&range(source, 0, flushed)) }.unwrap();
        }
        rig.run(rig.graphics(), |cmd| rig.copy(cmd, source, result));
        if invalidated > 0 {
            unsafe { rig.invalidate_mapped_memory_ranges(&range(result, 0, invalidated)) }.unwrap();
        }
        assert_eq!([result.get(0), result.get(SECOND_ATOM)], seen);
    }
    rig.finish();
}

#[test]
fn flushes_and_invalidates_are_recorded_and_a_mapping_may_start_anywhere() {
    let rig = Rig::new(three_families().non_coherent(true));
    let buffer = rig.buffer();
    rig.name(buffer.memory, "staging");
    rig.run(rig.graphics(), |cmd| unsafe { rig.cmd_fill_buffer(cmd, buffer.raw, 2 * ATOM, 4, 5) });
    unsafe {
        rig.unmap_memory(buffer.memory);
        let window = rig.map_memory(buffer.memory, 2 * ATOM, 3 * ATOM, Default::default()).unwrap();
        rig.invalidate_mapped_memory_ranges(&range(buffer, 2 * ATOM, vk::WHOLE_SIZE)).unwrap();
        assert_eq!(window.cast::<u32>().read(), 5);
        rig.flush_mapped_memory_ranges(&range(buffer, 3 * ATOM, ATOM)).unwrap();
        if rig.has_newer_forms {
            let newer = ash::khr::map_memory2::Device::new(&rig.instance, &rig);
            let (unmap, map) = (newer.fp().unmap_memory2_khr, newer.fp().map_memory2_khr);
            let info = vk::MemoryUnmapInfoKHR::default().memory(buffer.memory);
            unmap(rig.handle(), &info).result().unwrap();
            let info =
                vk::MemoryMapInfoKHR::default().memory(buffer.memory).offset(2 * ATOM).size(ATOM);
            let mut again = std::ptr::null_mut();
            map(rig.handle(), &info, &mut again).result().unwrap();
            assert_eq!(again, window);
        }
    }
    let ([flush], [invalidate]) =
        (&rig.layer.take_flushes()[..], &rig.layer.take_invalidates()[..])
    else {
        panic!("not one of each");
    };
    assert!(flush.memory.is_named("staging"));
    assert_eq!(
        [flush.offset, flush.size, invalidate.offset, invalidate.size],
        [3, 1, 2, 3].map(|n| n * ATOM)
    );
    rig.finish();
}

#[test]
fn the_program_and_validation_see_the_memory_types_and_the_atom() {
    for non_coherent in [false, true] {
        let rig = Rig::new(three_families().non_coherent(non_coherent));
        let mut memory = vk::PhysicalDeviceMemoryProperties2::default();
        let mut device = vk::PhysicalDeviceProperties2::default();
        unsafe {
            rig.instance.get_physical_device_memory_properties2(rig.gpu, &mut memory);
            rig.instance.get_physical_device_properties2(rig.gpu, &mut device);
        }
        let coherent = |one: &vk::MemoryType| {
            one.property_flags.contains(vk::MemoryPropertyFlags::HOST_COHERENT)
        };
        assert_eq!(
            memory.memory_properties.memory_types_as_slice().iter().any(coherent),
            !non_coherent
        );
        assert_eq!(device.properties.limits.non_coherent_atom_size == ATOM, non_coherent);
        unsafe { rig.flush_mapped_memory_ranges(&range(rig.buffer(), 0, 128)) }.unwrap();
        assert_eq!(
            rig.close().iter().any(|text| text.contains("VkMappedMemoryRange-size")),
            non_coherent
        );
    }
}
