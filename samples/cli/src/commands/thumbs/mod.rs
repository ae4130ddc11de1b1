//! `kelson thumbs`: files and folders become thumbnails on the GPU.

mod destinations;
mod layout;
mod product;
mod report;
mod save;
mod sheet;

use std::collections::VecDeque;
use std::panic::resume_unwind;
use std::path::PathBuf;
use std::thread;

use anyhow::{Context, Result, ensure};
use clap::builder::RangedU64ValueParser;
use kelson_gfx::decode::DiskCache;
use kelson_gfx::previews::Previews;
use kelson_gfx::rhi::Device;
use kelson_gfx::runtime::{Handle, Priority, Ready, write_atomically};
use kelson_gfx::{Gpu, GpuBuilder, Texture, TextureCache};

use self::destinations::Destinations;
use self::report::Report;
use self::save::Saver;
use crate::inputs::{self, Input};
use crate::model_args::ModelArgs;
use crate::status::{OrCannotRun, Outcome};

/// The thumbnails on their way take no more than this, unless workers would then be idle.
const BYTES_IN_FLIGHT: usize = 256 << 20;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Files, or folders with their subfolders
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The longest side of a thumbnail, in pixels
    #[arg(long, default_value_t = 128, value_parser = clap::value_parser!(u32).range(1..=65536))]
    size: u32,
    /// Write each thumbnail into this folder, as read back from the GPU
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Write a contact sheet, as a PNG
    #[arg(long, value_name = "FILE")]
    sheet: Option<PathBuf>,
    /// Keep thumbnails in this folder between runs
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// Worker threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::from(1..=4096))]
    threads: Option<usize>,
    /// Print one JSON object for each thumbnail or failure
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    models: ModelArgs,
}

/// What became of one input.
struct Done {
    input: Input,
    result: Made,
}

enum Made {
    Thumbnail {
        texture: Ready<Texture>,
        out: Option<PathBuf>,
    },
    /// A file in a folder, of a type that has no thumbnails.
    Nothing,
    /// The message names the file.
    Failure(String),
}

pub(crate) fn run(args: Args) -> Result<Outcome> {
    let gpu = Gpu::builder().device(Device::builder().headless().without_ray_tracing());
    let gpu = args.threads.into_iter().fold(gpu, GpuBuilder::workers);
    // Opening a device takes as long as looking at thousands of files.
    let (inputs, gpu) = thread::scope(|scope| {
        let inputs = scope.spawn(|| {
            let outputs = Destinations::new(&args);
            let admits = |input: &Input, folder: Option<&_>| outputs.admits(input, folder);
            inputs::find(&args.paths, admits)
        });
        let gpu = gpu.build();
        (inputs.join().unwrap_or_else(|panic| resume_unwind(panic)), gpu)
    });
    let inputs = inputs?;
    if let Some(sheet) = &args.sheet {
        destinations::protect_models(sheet, &inputs)?;
    }
    let gpu = gpu.or_cannot_run()?;
    let mut saver = args.out.as_deref().map(|dir| Saver::new(&gpu, dir, &inputs)).transpose()?;
    let cache = TextureCache::builder(&gpu).budget(0);
    let disk = args.cache.iter().map(DiskCache::new);
    let textures = disk.fold(cache, |cache, disk| cache.disk_cache(disk)).build()?;
    let previews = Previews::new(&textures);
    previews.read_models_with(args.models.options());

    let count = inputs.len();
    let workers = gpu.scheduler().workers();
    let window = (BYTES_IN_FLIGHT / 4 / args.size as usize / args.size as usize)
        .clamp(workers + 1, workers * 64);

    let mut report = Report::new(&gpu, count, args.json);
    let started = inputs.into_iter().map(|input| {
        let texture = match &input.problem {
            Some(problem) => Handle::failed(problem.clone()),
            // Whatever its name says, it may be a picture.
            None => previews
                .thumbnail(&input.path, args.size)
                .unwrap_or_else(|| textures.thumbnail(&input.path, args.size)),
        };
        let saved = saver.as_mut().map(|saver| saver.save(&input.path, &texture));
        Pending { input, texture, saved }
    });
    let mut pending = ahead(started, window);
    let mut results = std::iter::from_fn(|| {
        if report.is_unread() {
            return None;
        }
        let done = pending.next()?.wait();
        report.add(&done);
        Some(done)
    })
    .fuse();

    let draw = |path| (path, sheet::draw(&previews, &args.paths, args.size, count, &mut results));
    let sheet = args.sheet.as_ref().map(draw);
    // Whatever befell the sheet, the other work is still done.
    results.for_each(drop);
    let left = count - report.count();
    let outcome = report.finish()?;
    // To stop reading rows is no failure, unless files were wanted too.
    ensure!(
        left == 0 || args.out.is_none() && args.sheet.is_none(),
        "standard output was closed, so the run stopped with {} left",
        crate::output::counted(left, "file")
    );
    if let Some((path, png)) = sheet {
        let png = png.context("cannot draw the sheet")?;
        write_atomically(path, |file| file.write_all(&png))?;
    }
    Ok(outcome)
}

/// The same items, each taken from `items` up to `window` places before it is given out.
fn ahead<T>(mut items: impl Iterator<Item = T>, window: usize) -> impl Iterator<Item = T> {
    let mut taken = VecDeque::new();
    std::iter::from_fn(move || {
        taken.extend(items.by_ref().take(window - taken.len()));
        taken.pop_front()
    })
}

struct Pending {
    input: Input,
    texture: Handle<Texture>,
    saved: Option<Handle<PathBuf>>,
}

impl Pending {
    fn wait(self) -> Done {
        let Self { input, texture, saved } = self;
        let saved = saved.map(|saved| saved.with_priority(Priority::High));
        let out = texture.wait().and_then(|_| saved.map(|out| out.wait().cloned()).transpose());
        let result = match (out, texture.to_ready()) {
            (Ok(out), Some(texture)) => Made::Thumbnail { texture, out },
            (Err(error), _) if !input.is_excused(&error) => Made::Failure(error.to_string()),
            _ => Made::Nothing,
        };
        Done { input, result }
    }
}
