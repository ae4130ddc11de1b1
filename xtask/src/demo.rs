//! `cargo xtask demo`: the main job, from nothing.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::cargo::Metadata;
use crate::setup::{Missing, Need, Setup};
use crate::{build, pictures, process};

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
    setup.ensure(&[Need::BUILD, &build::needs_to_run(setup)].concat())?;
    let metadata = Metadata::read()?;
    let kelson = build::kelson(setup, &metadata)?;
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
