//! Compression on load, and textures in the disk cache.

use kelson_gfx::decode::{DiskCache, ImageFile, TextureOptions};
use kelson_gfx::textures::{Compression, Compressor};
use kelson_tests::Config;
use kelson_tests::strict::{Fault, When};

use super::encoders::{SIZE, varied};
use super::*;

const AUTO: LoadOptions = LoadOptions::texture().compress(Compression::Auto);

fn with_disk(gpu: &Gpu, dir: &tempfile::TempDir) -> Outcome<TextureCache> {
    let disk = DiskCache::new(dir.path().join("cache"));
    Ok(TextureCache::builder(gpu).disk_cache(disk).build()?)
}

fn entries(dir: &tempfile::TempDir) -> Vec<PathBuf> {
    let folder = fs::read_dir(dir.path().join("cache/kelson-textures")).unwrap();
    folder.map(|entry| entry.unwrap().path()).collect()
}

fn decodes_and_hits(cache: &TextureCache) -> [u64; 2] {
    [cache.stats().decodes, cache.stats().disk_hits]
}

#[test]
fn the_second_run_decodes_nothing_and_damage_costs_one_decode() {
    on_one_topology(|rig| {
        let gpu = open(rig, 2)?;
        let dir = tempfile::tempdir()?;
        let path = put(&dir, "a.png", png(SIZE, varied));
        let run = |counts: [u64; 2]| -> Outcome<_> {
            let cache = with_disk(&gpu, &dir)?;
            let image = cache.load(&path, AUTO).wait()?.image();
            assert_eq!(decodes_and_hits(&cache), counts);
            Ok((bytes_of(&gpu, &image)?, image))
        };
        let (blocks, image) = run([1, 0])?;
        assert_eq!((image.format(), image.mip_count()), (vk::Format::BC7_SRGB_BLOCK, 7));
        let canvas = Canvas::new(&gpu)?;
        let plain = TextureCache::new(&gpu)?.texture(&path).wait()?.image();
        assert!(psnr(&canvas.show(&image)?, &canvas.show(&plain)?) > 39.0);
        assert!(run([0, 1])?.0 == blocks);

        let entry = &entries(&dir)[0];
        let mut bytes = fs::read(entry)?;
        *bytes.last_mut().unwrap() ^= 1;
        for damaged in [&bytes[..], &bytes[..bytes.len() / 2], &[]] {
            fs::write(entry, damaged)?;
            assert!(run([1, 0])?.0 == blocks);
            run([0, 1])?;
        }

        put(&dir, "a.png", flat(GREEN));
        assert!(near(canvas.show(&run([1, 0])?.1)?[0], GREEN, 1));
        assert_eq!(entries(&dir).len(), 1);
        Ok(())
    });
}

#[test]
fn every_way_to_load_compresses_down_to_one_texel() {
    on_each_topology(|rig| {
        let gpu = open(rig, 2)?;
        let shaders = Compressor::new(&gpu).always_in_shaders();
        let cache = TextureCache::builder(&gpu).compressor(shaders).build()?;
        let normals = AUTO.normal_map();
        for size in [[1, 1], [5, 3], [2, 67]] {
            let source = in_memory(png(size, |_, _| [128, 218, 218, 255]));
            let mut encoder = gpu.device().encoder(Queue::Graphics)?;
            let immediate = cache.load_into(&mut encoder, source.clone(), normals)?.image();
            encoder.submit()?;
            let batched = cache.load(source.clone(), normals.batched()).wait()?.image();
            let usual = cache.load(source, normals).wait()?.image();
            assert_eq!((usual.format(), usual.size()), (vk::Format::BC5_UNORM_BLOCK, size));
            let blocks = bytes_of(&gpu, &usual)?;
            assert!(blocks.chunks(16).all(|block| block == &blocks[..16]) && blocks[8] > 200);
            assert!(bytes_of(&gpu, &immediate)? == blocks && bytes_of(&gpu, &batched)? == blocks);
        }
        Ok(())
    });
}

#[test]
fn a_stored_texture_is_decoded_once_and_made_again_when_it_is_lost() {
    on_one_topology(|rig| {
        let gpu = open(rig, 2)?;
        let dir = tempfile::tempdir()?;
        let cache = with_disk(&gpu, &dir)?;
        let path = put(&dir, "a.png", png(SIZE, varied));
        let options = LoadOptions::texture();
        let together = [&path, &dir.path().join("./a.png")].map(|path| cache.store(path, options));
        let stored = together[0].wait()?;
        assert_eq!(together[1].wait()?, stored);
        assert_eq!(cache.store(&path, options).wait()?, stored);
        assert_eq!(cache.stats().decodes, 1);
        let mips = (0..stored.mip_count()).map(|mip| stored.read_mip(mip).unwrap());
        let whole = bytes_of(&gpu, &cache.texture(&path).wait()?.image())?;
        assert!(Vec::from_iter(mips.flatten()) == whole);

        fs::remove_dir_all(dir.path().join("cache"))?;
        assert!(stored.read_mip(0).is_err());
        assert_eq!(cache.store(&path, options).wait()?, stored);
        assert!(stored.read_mip(0).is_ok());

        let in_bytes = || cache.store(in_memory(flat(RED)), AUTO);
        assert_eq!(in_bytes().wait()?.format(), vk::Format::BC7_SRGB_BLOCK);
        let decodes = cache.stats().decodes;
        assert!(in_bytes().wait()?.path().is_some() && cache.stats().decodes == decodes);
        let missing = cache.store(dir.path().join("missing.png"), AUTO);
        assert!(missing.wait().unwrap_err().to_string().contains("missing.png"));
        Ok(())
    });
}

#[test]
fn a_disk_cache_with_no_room_leaves_the_texture_in_memory() {
    on_one_topology(|rig| {
        let gpu = open(rig, 2)?;
        let dir = tempfile::tempdir()?;
        let path = put(&dir, "a.png", png(SIZE, varied));
        let full = DiskCache::new(dir.path().join("cache")).texture_limit(100);
        let cache = TextureCache::builder(&gpu).disk_cache(full).build()?;
        let stored = cache.store(&path, AUTO).wait()?.clone();
        assert_eq!(stored.path(), None);
        let whole = bytes_of(&gpu, &cache.load(&path, AUTO).wait()?.image())?;
        assert!(whole.starts_with(&stored.read_mip(0)?));
        Ok(())
    });
}

#[test]
fn a_failure_of_the_device_names_the_file_and_the_next_load_works() {
    Rig::for_faults(Config::new(kelson_tests::usual_topology())).run(|rig| {
        let gpu = open(rig, 2)?;
        let shaders = Compressor::new(&gpu).always_in_shaders();
        let cache = TextureCache::builder(&gpu).compressor(shaders).build()?;
        let options = LoadOptions::texture().compress(Compression::Bc4);
        let load = |name| cache.load(TextureSource::bytes(name, flat(RED)), options);
        rig.layer().inject(Fault::Submit, When::Nth(1));
        let error = load("first").wait().unwrap_err();
        assert!(error.to_string().starts_with("first: cannot compress"), "{error}");
        assert!(error.downcast_ref::<kelson_gfx::rhi::Error>().is_some());
        rig.layer().clear_faults();
        load("second").wait()?;
        assert_eq!(cache.stats().decodes, 2);
        Ok(())
    });
}

#[test]
fn a_device_without_bc_gets_the_same_mips_uncompressed() {
    let dir = tempfile::tempdir().unwrap();
    let fence = |x, _| if x % 4 == 0 { GREEN } else { [0; 4] };
    let path = put(&dir, "fence.png", png([64, 64], fence));
    for without_bc in [false, true, false] {
        Rig::new(Config::new(kelson_tests::usual_topology()).without_bc(without_bc)).run(|rig| {
            let gpu = open(rig, 2)?;
            let cache = with_disk(&gpu, &dir)?;
            let image = cache.load(&path, AUTO).wait()?.image();
            let format =
                if without_bc { vk::Format::R8G8B8A8_SRGB } else { vk::Format::BC7_SRGB_BLOCK };
            assert_eq!(image.format(), format);
            let stored = cache.store(&path, AUTO).wait()?.clone();
            assert_eq!(stored.format(), format);

            let file = ImageFile::open(stored.path().unwrap())?;
            let unpacked = file.texture(TextureOptions::default(), |_| false)?;
            let texels = unpacked.levels()[3].bytes().as_chunks::<4>().0;
            assert_eq!(texels.iter().filter(|texel| texel[3] >= 128).count(), 16);
            Ok(())
        });
    }
    assert_eq!(entries(&dir).len(), 2);
}
