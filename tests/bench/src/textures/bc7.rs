//! The BC7 encoder: its quality against intel_tex_2, and its time against block_compression.
//!
//! Times are the GPU's own, for one dispatch over a whole picture that is in device memory.

use std::time::Duration;

use anyhow::{Context, Result};
use block_compression::{BC7Settings, CompressionVariant, decode::decompress_blocks_as_rgba8};
use intel_tex_2::{RgbaSurface, bc7};
use kelson_gfx::Gpu;
use kelson_gfx::rhi::{
    Binding, Buffer, BufferDesc, ComputeDesc, Device, Pipeline, Queue, Shader, vk,
};
use kelson_gfx::shaders::include_spirv;
use kelson_gfx::textures::Compressor;

use super::bc7_peer::Peer;
use super::pictures::{self, Picture};
use crate::harness::Bench;

/// How far below intel_tex_2 a picture may be, in decibels.
const QUALITY_TARGET: f64 = 1.5;

struct Row {
    name: &'static str,
    /// Those that count towards the error.
    channels: usize,
    spirv: &'static [u32],
    intel: bc7::EncodeSettings,
    /// From worst to best.
    presets: [(&'static str, BC7Settings); 4],
}

pub(super) fn run(bench: &mut Bench, gpu: &Gpu) -> Result<()> {
    let opaque = Row {
        name: "bc7",
        channels: 3,
        spirv: include_spirv!("../../../../gfx/core/spirv/compress/bc7_opaque.comp.spv"),
        intel: bc7::opaque_fast_settings(),
        presets: [
            ("ultra_fast", BC7Settings::opaque_ultra_fast()),
            ("very_fast", BC7Settings::opaque_very_fast()),
            ("fast", BC7Settings::opaque_fast()),
            ("basic", BC7Settings::opaque_basic()),
        ],
    };
    let alpha = Row {
        name: "bc7_alpha",
        channels: 4,
        spirv: include_spirv!("../../../../gfx/core/spirv/compress/bc7_alpha.comp.spv"),
        intel: bc7::alpha_fast_settings(),
        presets: [
            ("ultra_fast", BC7Settings::alpha_ultrafast()),
            ("very_fast", BC7Settings::alpha_very_fast()),
            ("fast", BC7Settings::alpha_fast()),
            ("basic", BC7Settings::alpha_basic()),
        ],
    };
    if !bench.wants(opaque.name) && !bench.wants(alpha.name) {
        return Ok(());
    }
    let pictures = pictures::find(bench)?;
    let mut peer = Peer::new(gpu.device().adapter())?;
    opaque.run(bench, gpu, &mut peer, &pictures)?;
    alpha.run(bench, gpu, &mut peer, &Vec::from_iter(pictures.iter().map(Picture::with_alpha)))
}

impl Row {
    fn run(
        &self,
        bench: &mut Bench,
        gpu: &Gpu,
        peer: &mut Peer,
        pictures: &[Picture],
    ) -> Result<()> {
        if !bench.wants(self.name) {
            return Ok(());
        }
        let ours = self.compare_quality(bench, gpu, pictures)?;
        let targets = Vec::from_iter(pictures.iter().map(|picture| peer.upload(picture)));
        let mut nearest = self.presets[0];
        for (name, settings) in self.presets {
            let mut quality = 0.0;
            let mut time = Duration::ZERO;
            for (picture, target) in pictures.iter().zip(&targets) {
                time += peer.encode(target, settings)?;
                quality += self.psnr(picture, &peer.blocks(target)?) / pictures.len() as f64;
            }
            bench.note(&format!(
                "{}: block_compression {name} has a mean of {quality:.2} dB in {time:.2?}; ours has {ours:.2} dB",
                self.name
            ));
            if quality <= ours {
                nearest = (name, settings);
            }
        }

        let device = gpu.device();
        // SAFETY: it is Kelson's own, and each strip is given with its true length.
        let shader = unsafe { Shader::new(self.name, self.spirv) }?;
        let pipeline = device.create_compute_pipeline(self.name, &ComputeDesc::new(&shader))?;
        let strips = pictures.iter().map(|picture| upload(device, picture));
        let strips = strips.collect::<Result<Vec<_>>>()?;
        device.set_timing(true);
        let peer_name = format!("block_compression {}", nearest.0);
        let measured =
            bench.case(self.name, &peer_name).per(pictures.len() as u64).at_most(0.5).run(
                || strips.iter().map(|strip| encode(device, &pipeline, strip)).sum(),
                || targets.iter().map(|target| peer.encode(target, nearest.1)).sum(),
            );
        device.set_timing(false);
        measured
    }

    /// Prints a line for each picture, and gives our mean.
    fn compare_quality(&self, bench: &mut Bench, gpu: &Gpu, pictures: &[Picture]) -> Result<f64> {
        let compressor = Compressor::new(gpu).always_in_shaders().unpaced();
        let theirs = Vec::from_iter(pictures.iter().map(|picture| {
            let [width, height] = picture.size;
            let texels = picture.texels.clone();
            let settings = self.intel;
            gpu.scheduler().spawn(move || {
                let surface = RgbaSurface { data: &texels, width, height, stride: 4 * width };
                bc7::compress_blocks(&settings, &surface)
            })
        }));
        let mut sum = 0.0;
        for (picture, theirs) in pictures.iter().zip(theirs) {
            let ours = compressor.compress(&picture.name, picture.unencoded()?);
            let ours = self.psnr(picture, ours.wait()?.levels()[0].bytes());
            let theirs = self.psnr(picture, theirs.wait()?);
            let verdict = if ours >= theirs - QUALITY_TARGET { "within" } else { "MISSES" };
            bench.note(&format!(
                "{}: {} has {ours:.2} dB, and {theirs:.2} by intel_tex_2 fast: {verdict} {QUALITY_TARGET}",
                self.name, picture.name
            ));
            sum += ours;
        }
        Ok(sum / pictures.len() as f64)
    }

    fn psnr(&self, picture: &Picture, blocks: &[u8]) -> f64 {
        let [width, height] = picture.size;
        let mut decoded = vec![0; picture.texels.len()];
        let bc7 = CompressionVariant::BC7(self.presets[0].1);
        decompress_blocks_as_rgba8(bc7, width, height, blocks, &mut decoded);
        let pairs = picture.texels.chunks(4).zip(decoded.chunks(4));
        let errors = pairs.flat_map(|(a, b)| (0..self.channels).map(move |c| a[c].abs_diff(b[c])));
        let squares: u64 = errors.map(|error| u64::from(error).pow(2)).sum();
        let count = f64::from(width * height) * self.channels as f64;
        10.0 * (255.0 * 255.0 * count / squares.max(1) as f64).log10()
    }
}

/// The picture's strip, and room for its blocks.
fn upload(device: &Device, picture: &Picture) -> Result<[Buffer; 2]> {
    let texels = picture.unencoded()?;
    let mut strip = vec![0_u8; picture.texels.len()];
    texels.gather(0..texels.block_count(), &mut strip);
    let buffer = |name, len: usize| {
        device
            .create_buffer(name, &BufferDesc::new(len as u64, vk::BufferUsageFlags::STORAGE_BUFFER))
    };
    let buffers = [buffer("strip", strip.len())?, buffer("blocks", strip.len() / 4)?];
    let mut commands = device.encoder(Queue::Graphics)?;
    commands.write_buffer(&buffers[0], &strip)?;
    commands.submit()?.wait()?;
    Ok(buffers)
}

fn encode(device: &Device, pipeline: &Pipeline, [strip, blocks]: &[Buffer; 2]) -> Result<Duration> {
    let count = (blocks.size() / 16) as u32;
    let mut commands = device.encoder(Queue::Graphics)?;
    commands.scope("bc7", |commands| {
        let bindings = [Binding::buffer(strip), Binding::buffer(blocks)];
        commands
            .compute(pipeline)
            .push(0, &bindings)
            .constants(&count)
            .dispatch_threads([count, 1, 1])
    })?;
    commands.submit()?;
    device.drain()?;
    let timing = device.take_timings().into_iter().find(|timing| timing.name == "bc7");
    Ok(timing.context("the device gives no timestamps")?.duration)
}
