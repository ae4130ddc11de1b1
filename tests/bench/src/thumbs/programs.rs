//! Whole processes: `kelson thumbs --out`, `vipsthumbnail`, and the `image` crate on rayon.
//!
//! Each reads the files and writes their thumbnails as PNG. Ours also opens the device, uploads
//! and reads back. Ours and the `image` crate's are this executable, started again.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::SIZE;
use super::photos::{Coding, Photos};
use crate::harness::Bench;

const ROLE: &str = "KELSON_BENCH_ROLE";
const OUR_QUALITY: f64 = 35.0;
/// The peers filter encoded values, and with other kernels. A wrong picture scores under 15.
const PEER_QUALITY: f64 = 20.0;

/// Files for each core, and the targets against vipsthumbnail and against `image`.
const ROWS: [(Coding, usize, f64, f64); 3] = [
    (Coding::Baseline, 32, 0.6, 0.33),
    (Coding::Progressive, 16, 0.45, 0.4),
    (Coding::Png, 8, 0.6, 0.9),
];

/// If this process was started as one of the measured programs, is that program.
pub fn as_child() -> Option<ExitCode> {
    Some(match env::var(ROLE).ok()?.as_str() {
        "image" => image_on_rayon().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS),
        role => {
            let status = kelson_cli::main();
            if role == "peak" {
                let lines = fs::read_to_string("/proc/self/status").unwrap_or_default();
                lines
                    .lines()
                    .filter(|line| line.starts_with("VmHWM"))
                    .for_each(|line| println!("{line}"));
            }
            status
        }
    })
}

fn image_on_rayon() -> Result<()> {
    let arguments: Vec<_> = env::args_os().skip(1).map(PathBuf::from).collect();
    let (out, files) = arguments.split_first().context("no folder was given")?;
    files.par_iter().try_for_each(|file| {
        let name = Path::new(file.file_name().unwrap_or_default()).with_extension("png");
        Ok(image::open(file)?.thumbnail(SIZE, SIZE).save(out.join(name))?)
    })
}

fn child(role: &str) -> Result<Command> {
    let mut command = Command::new(env::current_exe()?);
    command.env(ROLE, role);
    Ok(command)
}

fn kelson(files: &[PathBuf], out: &Path) -> Result<Command> {
    let mut command = child("kelson")?;
    command.args(["thumbs", "--json", "--out"]).arg(out).args(files).stdout(Stdio::null());
    Ok(command)
}

/// One single-threaded process for each core, which is how libvips is fastest on many files.
fn vips(files: &[PathBuf], out: &Path, cores: usize) -> Vec<Command> {
    let process = |files: &[PathBuf]| {
        let mut command = Command::new("vipsthumbnail");
        command.env("VIPS_CONCURRENCY", "1").args(["-s", &SIZE.to_string(), "-o"]);
        command.arg(out.join("%s.png")).args(files);
        command
    };
    files.chunks(files.len().div_ceil(cores)).map(process).collect()
}

/// The time until all the commands, started together, have ended.
fn together(commands: impl IntoIterator<Item = Command>) -> Result<Duration> {
    let start = Instant::now();
    let spawn = |mut command: Command| {
        command.spawn().with_context(|| format!("cannot start {}", command.get_program().display()))
    };
    for mut child in commands.into_iter().map(spawn).collect::<Result<Vec<Child>>>()? {
        ensure!(child.wait()?.success(), "the program failed");
    }
    Ok(start.elapsed())
}

pub(super) fn run(bench: &mut Bench, photos: &Photos, scratch: &Path) -> Result<()> {
    let cores = std::thread::available_parallelism()?.get();
    let has_vips = Command::new("vipsthumbnail").arg("--vips-version").output().is_ok();
    if !has_vips {
        eprintln!(
            "vipsthumbnail is not installed (Debian: libvips-tools), so its rows are skipped."
        );
    }
    for (coding, each, of_vips, of_image) in ROWS {
        let [by_vips, by_image] = ["vips", "image"].map(|peer| format!("{}_{peer}", coding.name()));
        if !bench.wants(&by_vips) && !bench.wants(&by_image) {
            continue;
        }
        let files = photos.fill(&scratch.join(coding.name()), coding, each * cores)?;
        let checked = |least: f64, commands: &dyn Fn(&Path) -> Result<Vec<Command>>| {
            let out = tempfile::tempdir_in(scratch)?;
            let time = together(commands(out.path())?)?;
            let quality = photos.quality(out.path(), coding, files.len())?;
            ensure!(quality > least, "a thumbnail is only {quality:.1} dB from the expected one");
            Ok(time)
        };
        let ours = || checked(OUR_QUALITY, &|out| Ok(vec![kelson(&files, out)?]));
        let count = files.len() as u64;
        if has_vips {
            let peer = || checked(PEER_QUALITY, &|out| Ok(vips(&files, out, cores)));
            bench
                .case(&by_vips, "vipsthumbnail")
                .per(count)
                .runs(5)
                .at_most(of_vips)
                .run(ours, peer)?;
        }
        let image = |out: &Path| {
            let mut command = child("image")?;
            command.arg(out).args(&files);
            Ok(vec![command])
        };
        let peer = || checked(PEER_QUALITY, &image);
        bench
            .case(&by_image, "image + rayon")
            .per(count)
            .runs(5)
            .at_most(of_image)
            .run(ours, peer)?;
    }
    if has_vips && bench.wants("first_thumbnail") {
        first_thumbnail(bench, photos, scratch)?;
    }
    if bench.wants("peak_memory") {
        peak_memory(bench, photos, scratch, cores)?;
    }
    Ok(())
}

/// From the start of the process to the first thumbnail on disk.
fn first_thumbnail(bench: &mut Bench, photos: &Photos, scratch: &Path) -> Result<()> {
    let files = photos.fill(&scratch.join("first"), Coding::Baseline, 16)?;
    let out = tempfile::tempdir_in(scratch)?;
    let ours = || {
        let start = Instant::now();
        let mut child = kelson(&files, out.path())?.stdout(Stdio::piped()).spawn()?;
        let row = BufReader::new(child.stdout.take().context("no output")?).lines().next();
        let time = start.elapsed();
        ensure!(child.wait()?.success() && row.is_some(), "the program failed");
        Ok(time)
    };
    let peer = || together(vips(&files[..1], out.path(), 1));
    bench.case("first_thumbnail", "vipsthumbnail").runs(5).run(ours, peer)
}

/// The process's resident memory, beyond what the device takes by itself.
fn peak_memory(bench: &mut Bench, photos: &Photos, scratch: &Path, cores: usize) -> Result<()> {
    let peak = |folder: &Path| -> Result<Option<f64>> {
        let output = child("peak")?.arg("thumbs").arg(folder).output()?;
        ensure!(output.status.success(), "the program failed");
        let text = String::from_utf8(output.stdout)?;
        let figure = text.split_once("VmHWM:").and_then(|(_, rest)| rest.split_whitespace().next());
        Ok(figure.and_then(|kib| kib.parse::<f64>().ok()).map(|kib| kib / 1024.0))
    };
    let idle = peak(tempfile::tempdir_in(scratch)?.path())?;
    for coding in [Coding::Baseline, Coding::Png] {
        let folder = scratch.join(format!("peak-{}", coding.name()));
        photos.fill(&folder, coding, 4 * cores)?;
        let found = match peak(&folder)?.zip(idle) {
            Some((busy, idle)) => {
                let each = (busy - idle) / cores as f64;
                format!("{each:.1} MiB for each worker, over {idle:.0} MiB for an empty folder")
            }
            None => "this system does not report it".into(),
        };
        bench.note(&format!("peak_memory, {}: {found}", coding.name()));
    }
    Ok(())
}
