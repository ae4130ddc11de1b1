//! `cargo xtask demo`: the main job, from nothing.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::cargo::{self, Cargo, Metadata};
use crate::setup::{Missing, Need, Setup};
use crate::{build, pictures, process};

/// The `kelson` command with nothing but what thumbnails need.
const THUMBS_ALONE: [&str; 3] = ["-p", "kelson-cli", "--no-default-features"];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A folder of pictures [default: generated ones]
    dir: Option<PathBuf>,
    /// Where to write the contact sheet
    #[arg(long, value_name = "FILE", default_value = "sheet.png")]
    sheet: PathBuf,
}

pub(crate) fn run(args: Args, setup: &Setup) -> Result<()> {
    if let Some(dir) = &args.dir {
        ensure!(dir.exists(), Missing(format!("{} does not exist", dir.display())));
    }
    setup.ensure(&[vec![Need::Cxx], build::needs_to_run(setup)].concat())?;
    let metadata = Metadata::read()?;
    let mut build = Cargo::default().command("build");
    build.args(THUMBS_ALONE).args(["--profile", "demo", "--bin", "kelson", cargo::MESSAGES]);
    let kelson = cargo::program(&mut build)?;
    // Kelson prefers a real GPU by itself, but an installed driver need not have a usable device.
    if !process::succeeds(Command::new(&kelson).arg("info")) {
        setup.ensure(&[Need::Lavapipe])?;
    }
    let dir = match args.dir {
        Some(dir) => dir,
        None => pictures::generate(metadata.target_directory.join("demo-pictures"))?,
    };
    let mut thumbs = Command::new(kelson);
    thumbs.arg("thumbs").arg(dir).arg("--sheet").arg(&args.sheet);
    eprintln!("Running {}", process::shown(&thumbs));
    process::run(&mut thumbs)?;
    eprintln!("Open {} to see the result.", args.sheet.display());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_demo_builds_only_what_thumbnails_need() {
        let mut tree = Cargo::default().command("tree");
        tree.args(THUMBS_ALONE).args(["--offline", "--edges=normal,build", "--prefix=none"]);
        let tree = process::output(&mut tree).unwrap();
        let builds = |name: &str| tree.lines().any(|line| line.split(' ').next() == Some(name));
        assert!(builds("kelson-gfx-previews") && builds("kelson-gfx-models"));
        for heavy in ["rapier3d", "kelson-gfx-scene", "winit", "turbojpeg-sys", "shaderc-sys"] {
            assert!(!builds(heavy), "{heavy}");
        }
    }
}
