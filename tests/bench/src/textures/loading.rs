//! Compression on load: a warm disk cache against the PNG files, and frames while it fills.

use std::fs::{self, File};
use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use kelson_gfx::decode::{DiskCache, ImageFile, TextureOptions};
use kelson_gfx::rhi::{Binding, BufferDesc, ComputeDesc, Frames, Shader, vk};
use kelson_gfx::runtime::Handle;
use kelson_gfx::shaders::include_spirv;
use kelson_gfx::textures::Compression;
use kelson_gfx::{Gpu, LoadOptions, Texture, TextureCache};

use super::pictures::{self, Picture};
use crate::frames::{FRAME, calibrate, frame_times};
use crate::harness::{Bench, percentile};

const SIDE: u32 = 2048;
const COMPRESSED: LoadOptions = LoadOptions::texture().compress(Compression::Auto);

pub(super) fn run(bench: &mut Bench, gpu: &Gpu) -> Result<()> {
    if !["warm_load", "warm_load_decode", "cold_load_frames"].iter().any(|name| bench.wants(name)) {
        return Ok(());
    }
    let on_gpu = gpu.device().adapter().properties.device_type != vk::PhysicalDeviceType::CPU;
    let folder = tempfile::tempdir()?;
    let files = &write(gpu, folder.path(), pictures::find(bench)?, if on_gpu { 96 } else { 2 })?;
    let cache = || {
        TextureCache::builder(gpu).disk_cache(DiskCache::new(folder.path().join("cache"))).build()
    };
    let load = |options, decodes| -> Result<Duration> {
        let cache = cache()?;
        let start = Instant::now();
        let textures = request(&cache, files, options);
        textures.iter().try_for_each(|texture| texture.wait().map(drop))?;
        let time = start.elapsed();
        ensure!(cache.stats().decodes == decodes as u64, "{:?}", cache.stats());
        Ok(time)
    };
    let decode = || -> Result<Duration> {
        let start = Instant::now();
        let tasks = Vec::from_iter(files.iter().cloned().map(|path| {
            let decode =
                move || ImageFile::open(path)?.texture(TextureOptions::default(), |_| true);
            gpu.scheduler().try_spawn(move || decode().map(drop))
        }));
        tasks.iter().try_for_each(|task| task.wait().map(drop))?;
        Ok(start.elapsed())
    };

    let count = files.len();
    let cold = load(COMPRESSED, count)? / count as u32;
    bench.note(&format!("a cold load takes {cold:.2?} for each of {count} files of {SIDE}²"));
    let warm = || load(COMPRESSED, 0);
    let case = bench.case("warm_load", "loading PNG").per(count as u64).runs(5).at_most(0.1);
    case.run(warm, || load(LoadOptions::texture(), count))?;
    let case =
        bench.case("warm_load_decode", "decoding PNG").per(count as u64).runs(5).at_most(0.1);
    case.run(warm, decode)?;
    if on_gpu && bench.wants("cold_load_frames") {
        compare_frames(bench, gpu, &files[..16])?;
    }
    Ok(())
}

fn request(cache: &TextureCache, files: &[PathBuf], options: LoadOptions) -> Vec<Handle<Texture>> {
    files.iter().map(|path| cache.load(path, options)).collect()
}

/// Copies of the pictures, repeated or cut to size, and packed as an image editor would.
fn write(gpu: &Gpu, folder: &Path, pictures: Vec<Picture>, count: usize) -> Result<Vec<PathBuf>> {
    let files = Vec::from_iter((0..count).map(|index| folder.join(format!("{index}.png"))));
    let tasks = Vec::from_iter(pictures.into_iter().zip(files.clone()).map(|(picture, path)| {
        gpu.scheduler().try_spawn(move || {
            let texels = Picture::new("", [SIDE; 2], |x, y| picture.at(x, y)).texels;
            let rgb = Vec::from_iter(texels.chunks(4).flat_map(|texel| &texel[..3]).copied());
            let mut encoder = png::Encoder::new(BufWriter::new(File::create(path)?), SIDE, SIDE);
            encoder.set_color(png::ColorType::Rgb);
            encoder.set_compression(png::Compression::Balanced);
            encoder.write_header()?.write_image_data(&rgb)
        })
    }));
    tasks.iter().try_for_each(|task| task.wait().map(drop))?;
    for (from, to) in files.iter().zip(&files[tasks.len()..]) {
        fs::copy(from, to)?;
    }
    Ok(files)
}

/// The 99th percentile of frames that keep the GPU full, two in flight, while the files are decoded,
/// compressed and uploaded, against the same frames alone.
fn compare_frames(bench: &mut Bench, gpu: &Gpu, files: &[PathBuf]) -> Result<()> {
    let device = gpu.device();
    // SAFETY: it is valid, and indexes nothing.
    let shader = unsafe { Shader::new("busy", include_spirv!("../../shaders/busy.comp.spv")) }?;
    let busy = device.create_compute_pipeline("busy", &ComputeDesc::new(&shader))?;
    let sink =
        device.create_buffer("sink", &BufferDesc::new(4, vk::BufferUsageFlags::STORAGE_BUFFER))?;
    let play = |rounds: u32, least: usize, textures: &[Handle<Texture>]| {
        let mut pacing = Frames::new(device, 2);
        let mut loading = Vec::from_iter(textures);
        let times = frame_times(textures.len(), least, || {
            let mut frame = pacing.begin()?;
            let bindings = [Binding::value(&rounds), Binding::buffer(&sink)];
            frame.compute(&busy).push(0, &bindings).dispatch([16384, 1, 1])?;
            frame.end()?;
            Ok(loading.extract_if(.., |texture| texture.is_finished()).count())
        })?;
        textures.iter().try_for_each(|texture| texture.wait().map(drop))?;
        device.drain()?;
        anyhow::Ok(times)
    };
    let rounds = calibrate(|rounds| play(rounds, 40, &[]))?;
    let median = percentile(&play(rounds, 40, &[])?, 50);
    ensure!(
        (0.9..1.1).contains(&FRAME.div_duration_f64(median)),
        "frames take {median:.2?}, and do not settle at {FRAME:?}"
    );
    let mut each = Duration::ZERO;
    let loading = || {
        let start = Instant::now();
        let times = play(rounds, 0, &request(&TextureCache::new(gpu)?, files, COMPRESSED))?;
        each = start.elapsed() / files.len() as u32;
        Ok(percentile(&times, 99))
    };
    let case = bench.case("cold_load_frames", "not loading").runs(3).at_most(1.15);
    case.run(loading, || Ok(percentile(&play(rounds, 200, &[])?, 99)))?;
    bench.note(&format!("beside those frames, a cold load takes {each:.2?} for each file"));
    Ok(())
}
