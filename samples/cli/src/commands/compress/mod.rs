//! `kelson compress`: pictures become block-compressed KTX2 files with all their mips.

mod names;
mod survey;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use kelson_gfx::Gpu;
use kelson_gfx::decode::{Compression, ImageFile, Prepared, TextureData, TextureOptions};
use kelson_gfx::rhi::{Device, vk};
use kelson_gfx::runtime::{
    BoxError, Error, Handle, Permit, Permits, block_in_place, write_atomically,
};
use kelson_gfx::textures::Compressor;

use self::names::Names;
use crate::inputs::{self, Input};
use crate::output::{self, counted, printable, raw_bytes, spell};
use crate::status::{OrCannotRun, Outcome};

/// The pictures on their way take no more than this, unless one alone needs more.
const BYTES_IN_FLIGHT: u64 = 1 << 30;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Files, or folders with their subfolders
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Write the KTX2 files into this folder
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The block format [default: the one that suits each picture]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Also pack each mip with Zstandard
    #[arg(long)]
    zstd: bool,
    /// Print one JSON object for each texture or failure
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Colour, with alpha of 0 or 1, in half the size of bc7
    Bc1,
    /// One channel of data
    Bc4,
    /// Normals, or two channels of data
    Bc5,
    /// High dynamic range, without alpha
    Bc6h,
    /// Colour with alpha
    Bc7,
}

impl From<Format> for Compression {
    fn from(format: Format) -> Self {
        match format {
            Format::Bc1 => Self::Bc1,
            Format::Bc4 => Self::Bc4,
            Format::Bc5 => Self::Bc5,
            Format::Bc6h => Self::Bc6h,
            Format::Bc7 => Self::Bc7,
        }
    }
}

#[derive(serde::Serialize)]
struct Row<'a> {
    path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    path_bytes: Option<&'a [u8]>,
    out: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    out_bytes: Option<&'a [u8]>,
    format: Option<&'static str>,
    error: Option<String>,
}

/// One picture on its way to its file.
struct Job {
    file: ImageFile,
    source: PathBuf,
    out: PathBuf,
    format: Option<Compression>,
    zstd: bool,
    compressor: Compressor,
}

struct Written {
    out: PathBuf,
    format: &'static str,
    /// What the format that was asked for cannot hold.
    warnings: Vec<String>,
}

pub(crate) fn run(args: Args) -> Result<Outcome> {
    let start = Instant::now();
    let gpu = Gpu::builder().device(Device::builder().headless().without_ray_tracing());
    let gpu = gpu.build().or_cannot_run()?;
    fs::create_dir_all(&args.out)
        .with_context(|| format!("cannot make the folder {}", printable(&spell(&args.out))))
        .or_cannot_run()?;
    let inputs = inputs::find(&args.paths, |input, _| Ok(!names::is_earlier_output(&args, input)))?;
    let pictures = Vec::from_iter(inputs.iter().filter_map(|input| match open(input) {
        Err(error) if input.is_excused(&error) => None,
        file => Some((input, file)),
    }));

    let mut names = Names::new(&args, &inputs, pictures.iter().map(|(input, _)| *input));
    let outs = Vec::from_iter(pictures.iter().map(|(input, _)| names.take(input)));
    let memory = Permits::new(gpu.scheduler(), BYTES_IN_FLIGHT);
    let compressor = Compressor::new(&gpu).unpaced();
    let jobs = Vec::from_iter(pictures.into_iter().zip(outs).map(|((input, file), out)| {
        let written = file.map_err(BoxError::from).and_then(|file| {
            let job = Job {
                file,
                source: input.path.clone(),
                out,
                format: args.format.map(Compression::from),
                zstd: args.zstd,
                compressor: compressor.clone(),
            };
            job.start(&memory)
        });
        (&input.path, written.unwrap_or_else(Handle::failed))
    }));

    let mut failures = 0;
    for (path, written) in &jobs {
        let written = written.wait();
        failures += usize::from(written.is_err());
        report(path, written, args.json)?;
    }
    if !args.json {
        let mut tally = counted(jobs.len() - failures, "texture");
        if failures > 0 {
            tally += &format!(", {}", counted(failures, "failure"));
        }
        let seconds = start.elapsed().as_secs_f32();
        output::line(format_args!("{tally} in {seconds:.2} s on {}", gpu.device().adapter().name))?;
    }
    Ok(if failures == 0 { Outcome::Success } else { Outcome::InputFailed })
}

fn open(input: &Input) -> Result<ImageFile, Error> {
    match &input.problem {
        Some(problem) => Err(Error::new(problem.clone())),
        None => ImageFile::open(&input.path).map_err(Error::new),
    }
}

impl Job {
    fn start(self, memory: &Permits) -> Result<Handle<Written>, BoxError> {
        let options = TextureOptions::default().generate_mips(true);
        let options = options.compress(self.format.unwrap_or(Compression::Auto));
        let cost = self.file.prepare_cost(options, &survey::is_wide)?;
        Ok(memory.acquire(cost.total()).try_then(|memory| self.encode(memory.clone())))
    }

    fn encode(self, memory: Permit) -> Result<Handle<Written>, BoxError> {
        let texels = match survey::prepare(&self.file, self.format)? {
            Prepared::Finished(texture) => {
                return Ok(Handle::ready(self.write(&texture, Vec::new())?));
            }
            Prepared::Unencoded(texels) => texels,
        };
        let format = Compression::of(texels.format()).expect("it is one of blocks");
        let mut warnings = Vec::from_iter(texels.warning().map(str::to_owned));
        if !matches!(format, Compression::Bc1 | Compression::Bc7) && !texels.is_opaque() {
            warnings.push(format!("its alpha is left out of {}", format.name()));
        }
        let texture = self.compressor.compress(&self.source.to_string_lossy(), texels);
        Ok(texture.try_map(move |texture| {
            let _memory = memory;
            self.write(texture, warnings)
        }))
    }

    fn write(self, texture: &TextureData, warnings: Vec<String>) -> Result<Written, BoxError> {
        let Self { source, out, zstd, .. } = self;
        let mut bytes = Vec::new();
        texture.write_ktx2(&mut bytes, zstd)?;
        let folder = out.parent().expect("it lies in --out");
        let write = || {
            fs::create_dir_all(folder)
                .with_context(|| format!("cannot make the folder {}", folder.display()))?;
            anyhow::Ok(write_atomically(&out, |file| file.write_all(&bytes))?)
        };
        block_in_place(write).map_err(|error| format!("{}: {error:#}", source.display()))?;
        let format = match Compression::of(texture.format()) {
            Some(blocks) => blocks.name(),
            None if texture.format() == vk::Format::R32G32B32A32_SFLOAT => "rgba32f",
            None => "rgba16f",
        };
        Ok(Written { out, format, warnings })
    }
}

fn report(path: &Path, written: Result<&Written, Error>, json: bool) -> Result<()> {
    // The library's messages show all bytes that are not UTF-8 alike.
    let message = |error: &Error| error.to_string().replace(&*path.to_string_lossy(), &spell(path));
    let error = written.as_ref().err().map(message);
    let written = written.ok();
    if let Some(error) = &error {
        output::note(format_args!("error: {error}"));
    }
    for warning in written.iter().flat_map(|written| &written.warnings) {
        output::note(format_args!("warning: {}: {warning}", spell(path)));
    }
    if !json {
        return Ok(());
    }
    let out = written.map(|written| written.out.as_path());
    output::json(&Row {
        path: spell(path),
        path_bytes: raw_bytes(path),
        out: out.map(spell),
        out_bytes: out.and_then(raw_bytes),
        format: written.map(|written| written.format),
        error,
    })
}
