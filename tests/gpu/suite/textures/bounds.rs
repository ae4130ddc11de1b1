//! Memory stays bounded, however much is asked for.

use kelson_gfx::decode::{ImageFile, TextureOptions};
use kelson_tests::strict::Queues;

use super::*;

/// A DDS file of one mip, whose bytes are noise. A `layers` of 0 makes it a volume.
fn dds(dxgi_format: u32, [width, height, depth]: [u32; 3], layers: u32, len: usize) -> Vec<u8> {
    let mut words = [0; 37];
    let volume = layers == 0;
    let flags = 0x1007 | if volume { 0x80_0000 } else { 0 };
    words[..8].copy_from_slice(&[
        u32::from_le_bytes(*b"DDS "),
        124,
        flags,
        height,
        width,
        0,
        depth,
        1,
    ]);
    words[19..22].copy_from_slice(&[32, 4, u32::from_le_bytes(*b"DX10")]);
    words[27..29].copy_from_slice(&[0x1000, if volume { 0x20_0000 } else { 0 }]);
    words[32..36].copy_from_slice(&[dxgi_format, 3 + u32::from(volume), 0, layers.max(1)]);
    let mut rng = fastrand::Rng::with_seed(len as u64);
    words.into_iter().flat_map(u32::to_le_bytes).chain((0..len).map(|_| rng.u8(..64))).collect()
}

const HEADER: usize = 37 * 4;
const RGBA32F: u32 = 2;
const RGBA8: u32 = 28;
const R8: u32 = 61;
const BC1: u32 = 71;
const BC7: u32 = 98;

#[test]
fn formats_of_every_block_size_share_a_batch_in_either_order() {
    on_each_topology(|rig| {
        let gpu = open(rig, 1)?;
        let stored = [(R8, 1, 1), (BC1, 5, 32), (R8, 3, 9), (BC7, 4, 16), (RGBA32F, 3, 144)];
        let mut files =
            stored.map(|(format, side, len)| dds(format, [side, side, 1], 1, len)).to_vec();
        for _ in 0..2 {
            let cache = TextureCache::new(&gpu)?;
            let options = LoadOptions::texture().generate_mips(false).batched();
            let ask = |file: &Vec<u8>| cache.load(in_memory(file.clone()), options);
            let handles: Vec<_> = files.iter().map(ask).collect();
            eventually(|| cache.stats().uploads == 5 || handles.iter().any(Handle::is_finished));
            for (file, handle) in files.iter().zip(&handles) {
                assert_eq!(bytes_of(&gpu, &handle.wait()?.image())?, file[HEADER..]);
            }
            files.reverse();
        }
        Ok(())
    });
}

#[test]
fn textures_larger_than_all_staging_memory_go_up_in_parts() {
    const STAGING: u64 = 16 << 10;
    let files = [
        png([201, 133], ramp),
        dds(BC1, [250, 250, 1], 1, 63 * 63 * 8),
        dds(RGBA8, [20, 20, 1], 13, 20 * 20 * 13 * 4),
        dds(RGBA8, [17, 17, 19], 0, 17 * 17 * 19 * 4),
        dds(RGBA8, [50, 50, 3], 0, 50 * 50 * 3 * 4),
    ];
    on_each_topology(|rig| {
        let gpu = open(rig, 2)?;
        let cache = TextureCache::builder(&gpu).staging_memory(STAGING).build()?;
        for (file, batched) in files.iter().zip([true, false].into_iter().cycle()) {
            gpu.device().drain()?;
            let before = gpu.device().memory()?.staging_used;
            let gate = rig.layer().close_gate(Queues::All);
            let options = LoadOptions::texture();
            let handle = cache
                .load(in_memory(file.clone()), if batched { options.batched() } else { options });
            eventually(|| cache.stats().staging_memory > STAGING / 2 || handle.is_finished());
            drop(stall(&gpu));
            assert!(gpu.device().memory()?.staging_used <= before + STAGING && !handle.is_ready());
            drop(gate);

            let options = TextureOptions::default().generate_mips(true);
            let expected = ImageFile::from_bytes(file.clone())?.texture(options, |_| true)?;
            let expected: Vec<_> =
                expected.levels().iter().flat_map(|l| l.bytes()).copied().collect();
            assert!(expected.len() as u64 > STAGING);
            assert!(bytes_of(&gpu, &handle.wait()?.image())? == expected, "{handle:?} differs");
        }
        Ok(())
    });
}

#[test]
fn a_large_texture_is_staged_in_small_chunks_and_can_still_be_batched() {
    const LEN: usize = 1024 * 1200 * 4;
    let file = dds(RGBA8, [1024, 1200, 1], 1, LEN);
    on_one_topology(|rig| {
        let gpu = open(rig, 1)?;
        let cache = TextureCache::new(&gpu)?;
        let options = LoadOptions::texture().generate_mips(false).queue(Queue::Compute);
        gpu.device().drain()?;
        rig.layer().take_submits();
        let batched = cache.load(in_memory(file.clone()), options.batched());
        eventually(|| cache.stats().uploads == 1);
        assert!(rig.layer().take_submits().is_empty());
        assert_eq!(gpu.device().memory()?.staging_reserved, 6 << 20);
        for handle in [batched, cache.load(in_memory(file.clone()), options)] {
            assert!(bytes_of(&gpu, &handle.wait()?.image())? == file[HEADER..]);
        }
        Ok(())
    });
}

#[test]
fn a_stalled_gpu_stops_decoding_at_the_bounds() {
    const DECODE: u64 = 4 << 20;
    const STAGING: u64 = 512 << 10;
    const EACH: u64 = 128 * 128 * 4;
    on_one_topology(|rig| {
        let gpu = open(rig, 3)?;
        let file = kelson_gfx::runtime::Bytes::from(png([128, 128], ramp));
        let cache =
            TextureCache::builder(&gpu).decode_memory(DECODE).staging_memory(STAGING).build()?;
        gpu.device().drain()?;
        let before = gpu.device().memory()?.staging_used;
        let gate = rig.layer().close_gate(Queues::All);
        let ask = |n: u32| cache.thumbnail(TextureSource::bytes(n.to_string(), file.clone()), 128);
        let mut handles: Vec<_> = (0..400).map(ask).collect();
        let idle = gpu.scheduler().task().priority(kelson_gfx::runtime::Priority::Low).spawn(|| ());
        eventually(|| idle.is_ready());
        drop(stall(&gpu));

        let stats = cache.stats();
        assert!(
            stats.decodes > stats.uploads && stats.decodes <= (DECODE + STAGING) / EACH,
            "{stats:?}"
        );
        assert!(
            stats.decode_memory <= DECODE
                && gpu.device().memory()?.staging_used <= before + STAGING
        );

        // Those that wait for memory can still be cancelled.
        handles.truncate(150);
        drop(gate);
        handles.iter().try_for_each(|handle| handle.wait().map(drop))?;
        eventually(|| cache.stats().decode_memory + cache.stats().staging_memory == 0);
        assert!(cache.stats().decodes <= 150 + stats.decodes);
        Ok(())
    });
}

#[test]
fn a_picture_that_needs_more_than_all_decode_memory_loads_alone() {
    on_one_topology(|rig| {
        let cache =
            TextureCache::builder(&open(rig, 2)?).decode_memory(1).staging_memory(1).build()?;
        for handle in [3, 4, 5].map(|side| cache.thumbnail(in_memory(flat(GREEN)), side)) {
            assert!(pixels_of(&cache, &handle)?.iter().all(|&pixel| pixel == GREEN));
        }
        Ok(())
    });
}

#[test]
fn a_panorama_wider_than_the_device_allows_is_shrunk() {
    on_one_topology(|rig| {
        let cache = cache(rig)?;
        let most = cache.gpu().device().limits().max_image_dimension2_d;
        let handle = cache.texture(in_memory(png([40_000, 2], |_, _| GREEN)));
        let texture = handle.wait()?;
        assert_eq!((texture.size()[0], texture.source_size()), (most.min(40_000), [40_000, 2]));
        Ok(())
    });
}
