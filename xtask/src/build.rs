//! `cargo xtask build`: release builds of the sample programs.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::cargo::{self, Cargo, Metadata, Package};
use crate::process;
use crate::setup::{Need, Setup};

pub(crate) fn run(setup: &Setup) -> Result<()> {
    setup.ensure(&[Need::BUILD, &needs_to_run(setup)].concat())?;
    let metadata = Metadata::read()?;
    let cli = metadata.packages.iter().find(|p| p.name == "kelson-cli").context("no kelson-cli")?;
    let mut built = vec![program(setup, cli, "kelson")?];
    if let Some(sandbox) = metadata.packages.iter().find(|p| p.name == "kelson-sandbox") {
        setup.ensure(&[Need::X11])?;
        built.push(program(setup, sandbox, "kelson-sandbox")?);
    }
    built.iter().for_each(|path| eprintln!("Built {}", path.display()));
    Ok(())
}

/// The loader, and lavapipe if there is no driver at all.
pub(crate) fn needs_to_run(setup: &Setup) -> Vec<Need> {
    let lavapipe = setup.host.drivers().is_empty().then_some(Need::Lavapipe);
    [Need::Loader].into_iter().chain(lavapipe).collect()
}

/// Builds `binary` with every feature of its package.
fn program(setup: &Setup, package: &Package, binary: &str) -> Result<PathBuf> {
    let features = package.features.keys();
    let features: Vec<_> = features.map(|name| format!("{}/{name}", package.name)).collect();
    let selection = ["-p", &package.name, "--features", &features.join(",")];

    let mut tree = Cargo::default().command("tree");
    let tree = process::output(tree.args(selection).args(["--edges=normal", "--prefix=none"]))?;
    let uses_shaderc = tree.lines().any(|line| line.starts_with("shaderc-sys "));
    let cargo = if uses_shaderc { Cargo::with(setup.shaderc()?) } else { Cargo::default() };

    // The program should find a shared shaderc when it is started by hand, too.
    let rpath = cargo.libraries().filter(|_| cfg!(unix));
    let mut build = cargo.command(if rpath.is_some() { "rustc" } else { "build" });
    build.args(selection).args(["--release", "--bin", binary, cargo::MESSAGES]);
    if let Some(dir) = rpath {
        build.arg("--").arg(format!("-Clink-arg=-Wl,-rpath,{}", dir.display()));
    }
    cargo::program(&mut build)
}
