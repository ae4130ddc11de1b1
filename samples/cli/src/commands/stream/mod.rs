//! `kelson stream`: a flight through a folder's pictures, streamed by shader feedback.

mod gallery;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use kelson_gfx::debug::{DebugRenderer, Drawer};
use kelson_gfx::decode::{ColorSpace, DiskCache, ImageFile, Kind};
use kelson_gfx::glam::Vec2;
use kelson_gfx::streaming::Streamer;
use kelson_gfx::text::Anchor;
use kelson_gfx::textures::Compression;
use kelson_gfx::viewer::{Viewer, ViewerFrame};
use kelson_gfx::{Gpu, LoadOptions, TextureCache};

use self::gallery::{BACKGROUND, Gallery};
use crate::identity::{FileId, overwrite_error};
use crate::inputs::{self, Input};
use crate::status::{OrCannotRun, Outcome};
use crate::{output, view};

const MIB: f64 = (1 << 20) as f64;
/// Without a window.
const DEFAULT_FRAMES: u64 = 120;
/// One shows where the camera rests, one the pictures at their true shapes, and one them sharp.
const FRAMES_AT_REST: u64 = 3;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A folder of pictures, with its subfolders
    dir: PathBuf,
    /// The GPU memory that all textures together may take. In the window, + and - change it
    #[arg(long, value_name = "MIB", default_value = "256", value_parser = mebibytes)]
    budget: u64,
    /// Compress the pictures to BC formats as they load
    #[arg(long)]
    compress: bool,
    /// Keep the decoded pictures in this folder, so that the next run decodes nothing
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// Fly for this many frames, each a sixtieth of a second [default without a window: 120]
    #[arg(long, value_name = "N")]
    frames: Option<u32>,
    /// The width of the picture, whose sides are as 16 to 9
    #[arg(long, default_value_t = 1280, value_parser = clap::value_parser!(u32).range(16..=8192))]
    width: u32,
    /// Rest after the flight, and write a PNG once streaming has settled, instead of opening a window
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Print the figures as one JSON object, and open no window
    #[arg(long)]
    json: bool,
}

#[derive(serde::Serialize)]
struct Row {
    textures: usize,
    full_bytes: u64,
    budget_bytes: u64,
    peak_bytes: u64,
}

fn mebibytes(text: &str) -> Result<u64, String> {
    match text.parse::<f64>() {
        Ok(count) if count >= 0.0 && count.is_finite() => Ok((count * MIB) as u64),
        _ => Err("give a number of MiB that is not negative".into()),
    }
}

pub(crate) fn run(args: Args) -> Result<Outcome> {
    let (paths, is_whole) = find_pictures(&args)?;
    let gpu = Gpu::builder().build().or_cannot_run()?;
    let is_headless = args.json || args.out.is_some();
    let mut cache = TextureCache::builder(&gpu).watch(!is_headless);
    if let Some(folder) = &args.cache {
        cache = cache.disk_cache(DiskCache::new(folder));
    }
    let streamer = Streamer::new(&cache.build()?, args.budget);
    let compression = if args.compress { Compression::Auto } else { Compression::None };
    let options = LoadOptions::texture().color_space(ColorSpace::Srgb).compress(compression);
    let pictures: Vec<_> = paths.iter().map(|path| streamer.load(path, options)).collect();
    let gallery = Gallery::new(&streamer, &pictures)?;

    let viewer = Viewer::new(gpu.device(), "kelson stream").size([args.width, args.width * 9 / 16]);
    let viewer = viewer.orbit(gallery.orbit(0.0));
    match is_headless {
        true => fly_and_rest(viewer, &streamer, &gallery, &args)?,
        false => show(viewer, &streamer, &gallery, &args)?,
    }

    let stats = streamer.stats();
    let row = Row {
        textures: pictures.iter().filter(|picture| picture.residency().is_some()).count(),
        full_bytes: stats.full_bytes,
        budget_bytes: args.budget,
        peak_bytes: stats.peak,
    };
    if args.json {
        output::json(&row)?;
    } else if is_headless {
        let [full, budget, peak] = [row.full_bytes, args.budget, stats.peak].map(in_mebibytes);
        let count = row.textures;
        output::line(format_args!("{count} textures of {full} took at most {peak} of {budget}"))?;
    }
    // The streamer has said what is wrong with each.
    let has_failed = !is_whole || pictures.iter().any(|picture| picture.error().is_some());
    Ok(if has_failed { Outcome::InputFailed } else { Outcome::Success })
}

fn in_mebibytes(bytes: u64) -> String {
    format!("{:.1} MiB", bytes as f64 / MIB)
}

/// Also says whether every subfolder could be listed.
fn find_pictures(args: &Args) -> Result<(Vec<PathBuf>, bool)> {
    let folder = args.dir.display();
    if let Err(error) = args.dir.metadata() {
        bail!("{folder}: {error}");
    }
    let out = args.out.as_deref().and_then(FileId::of);
    let cache = args.cache.as_ref().map(DiskCache::new);
    let admits = |input: &Input, _: Option<&FileId>| {
        let is_cached = cache.as_ref().is_some_and(|cache| cache.holds(&input.path));
        let is_picture = !input.found || !is_cached && is_picture(&input.path);
        if is_picture && out.is_some() && input.id == out {
            bail!(overwrite_error("--out", &input.path));
        }
        Ok(is_picture)
    };
    let found = inputs::find(std::slice::from_ref(&args.dir), admits)?;
    let (unlisted, files): (Vec<_>, Vec<_>) =
        found.into_iter().partition(|it| it.problem.is_some());
    for problem in unlisted.iter().flat_map(|input| &input.problem) {
        output::note(format_args!("error: {problem}"));
    }
    if files.is_empty() {
        bail!("{folder}: there is no picture in it");
    }
    Ok((files.into_iter().map(|input| input.path).collect(), unlisted.is_empty()))
}

/// By its name, or else by its content.
fn is_picture(path: &Path) -> bool {
    Kind::from_extension(path).is_some() || ImageFile::open(path).is_ok()
}

fn fly_and_rest(viewer: Viewer, streamer: &Streamer, gallery: &Gallery, args: &Args) -> Result<()> {
    let flight = args.frames.map_or(DEFAULT_FRAMES, u64::from);
    let mut pipeline = None;
    let draw = |frame: &mut ViewerFrame<'_>| {
        if frame.index > flight {
            streamer.settle()?;
        }
        streamer.update(frame.elapsed)?;
        let next = (frame.index + 1).min(flight);
        *frame.orbit = gallery.orbit(next as f32 * Viewer::TIME_STEP.as_secs_f32());
        let pipeline = match &mut pipeline {
            Some(pipeline) => pipeline,
            none => none.insert(gallery.pipeline(frame.targets(), true)?),
        };
        Ok(frame.render(BACKGROUND, |pass, camera| gallery.draw(pass, pipeline, camera))?)
    };
    let viewer = viewer.frames(flight + FRAMES_AT_REST);
    match &args.out {
        Some(path) => viewer.save(path, draw)?,
        None => drop(viewer.capture(draw)?),
    }
    Ok(())
}

fn show(viewer: Viewer, streamer: &Streamer, gallery: &Gallery, args: &Args) -> Result<()> {
    let debug = Drawer::new();
    let mut overlay = DebugRenderer::new(streamer.cache().gpu().device(), &debug);
    let mut pipeline = None;
    let mut budget = args.budget;
    let mut is_flying = true;
    let mut time = 0.0;
    let draw = |frame: &mut ViewerFrame<'_>| {
        for key in frame.typed.chars() {
            match key {
                ' ' => is_flying = !is_flying,
                '+' | '=' => budget = budget.saturating_mul(2).max(1 << 16),
                '-' => budget /= 2,
                _ => {}
            }
            streamer.set_budget(budget);
        }
        let elapsed = if args.frames.is_some() { Viewer::TIME_STEP } else { frame.elapsed };
        if is_flying {
            time += elapsed.as_secs_f32();
            *frame.orbit = gallery.orbit(time);
        }
        streamer.update(elapsed)?;
        let text = debug.screen();
        text.text(Vec2::splat(12.0), describe(streamer)).anchor(Anchor::TOP_LEFT).size(14.0);
        overlay.prepare(elapsed)?;
        let pipeline = match &mut pipeline {
            Some(pipeline) => pipeline,
            none => none.insert(gallery.pipeline(frame.targets(), true)?),
        };
        Ok(frame.render(BACKGROUND, |pass, camera| {
            gallery.draw(pass, pipeline, camera)?;
            overlay.draw(pass, camera)
        })?)
    };
    view::run(&args.frames.map(u64::from).into_iter().fold(viewer, Viewer::frames), None, draw)
}

fn describe(streamer: &Streamer) -> String {
    let stats = streamer.stats();
    let progress = streamer.progress();
    let [used, budget, wanted, full] =
        [stats.used, stats.budget, stats.wanted_bytes, stats.full_bytes].map(in_mebibytes);
    format!(
        "{used} of {budget} in use\n{wanted} needed, of {full} in {} pictures\n\
         {} loading, {} waiting\nSpace rests the camera; + and - change the budget",
        stats.textures, progress.loading.count, progress.pending.count
    )
}
