//! `cargo xtask strict`: any program under the strict layer, once for each topology.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};

use crate::cargo::{self, Cargo};
use crate::setup::{Need, Setup, Stack};
use crate::test::{self, Choice};
use crate::{build, process};

/// The emulated ones, and then the driver's own.
const TOPOLOGIES: [&str; 6] =
    ["single", "graphics-transfer", "nvidia", "amd", "whole-mips", "native"];
const MANIFEST: &str = "VkLayer_KELSON_strict.json";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The sets of queue families to show, with commas between
    #[arg(long, value_delimiter = ',', value_parser = TOPOLOGIES, default_values = &TOPOLOGIES[..5])]
    topology: Vec<String>,
    /// The Vulkan stack to run on [default: the drivers that the program would find by itself]
    #[arg(long)]
    stack: Option<Choice>,
    /// Leave out the validation layer, whose messages are shown and not judged
    #[arg(long)]
    no_validation: bool,
    /// The layer's shared library [default: a release build, made now]
    #[arg(long, value_name = "FILE")]
    layer: Option<PathBuf>,
    /// The program and its arguments
    #[arg(last = true, required = true, value_name = "PROGRAM")]
    program: Vec<OsString>,
}

pub(crate) fn run(args: &Args, setup: &Setup) -> Result<()> {
    let stacks = match args.stack {
        Some(choice) => test::stacks(Some(choice), setup)?,
        None => {
            let validation = (!args.no_validation).then_some(Need::Validation);
            setup.ensure(&[&build::needs_to_run(setup), validation.as_slice()].concat())?;
            vec![Stack { driver: None, ..setup.system_stack() }]
        }
    };
    let library = args.layer.clone().map_or_else(build_layer, Ok)?;
    let dir = tempfile::tempdir().context("cannot make a temporary folder")?;
    write_manifest(&library, dir.path())?;

    let mut failures = Vec::new();
    for stack in &stacks {
        for topology in &args.topology {
            let title = match args.stack {
                Some(_) => format!("{topology}, on the {} stack", stack.name),
                None => topology.clone(),
            };
            eprintln!("\n== {title}");
            let report = dir.path().join(format!("{}-{topology}.txt", stack.name));
            let mut command = under_layer(args, stack, dir.path())?;
            command.env("KELSON_STRICT_TOPOLOGY", topology).env("KELSON_STRICT_REPORT", &report);
            let status = command.status();
            let status =
                status.with_context(|| format!("cannot start `{}`", process::shown(&command)))?;
            let failed = (!status.success()).then(|| format!("the program failed ({status})"));
            let problems = failed.into_iter().chain(findings(&report)?);
            failures.extend(problems.map(|problem| format!("{title}: {problem}")));
        }
    }
    ensure!(failures.is_empty(), "under the strict layer:\n    {}", failures.join("\n    "));
    eprintln!("\nThe strict layer found nothing on {}.", args.topology.join(", "));
    Ok(())
}

fn build_layer() -> Result<PathBuf> {
    let mut build = Cargo::default().command("build");
    build.args(["--release", "-p", "kelson-strict-layer", cargo::MESSAGES]);
    let built = cargo::artifacts(&mut build)?.into_iter().filter(|artifact| artifact.is("cdylib"));
    let mut files = built.flat_map(|artifact| artifact.filenames);
    files
        .find(|file| file.extension() == Some(env::consts::DLL_EXTENSION.as_ref()))
        .context("the strict layer's build made no shared library")
}

/// The manifest names the library by its whole path, so the program's library path stays as it is.
fn write_manifest(library: &Path, dir: &Path) -> Result<()> {
    let library =
        library.canonicalize().with_context(|| format!("cannot find {}", library.display()))?;
    let text = fs::read(cargo::root().join("tests/strict-layer").join(MANIFEST))?;
    let mut manifest: serde_json::Value = serde_json::from_slice(&text)?;
    manifest["layer"]["library_path"] = serde_json::to_value(library)?;
    Ok(fs::write(dir.join(MANIFEST), manifest.to_string())?)
}

fn under_layer(args: &Args, stack: &Stack, manifests: &Path) -> Result<Command> {
    let mut command = Command::new(&args.program[0]);
    command.args(&args.program[1..]).envs(stack.variables());
    command.env(cargo::LIBRARY_PATH, cargo::library_path(stack.libraries.as_deref()));
    // Validation must come first in both lists: loader 1.3.239 takes the order from the folders.
    let own = env::var_os("VK_LAYER_PATH").unwrap_or_default();
    let validation = stack.validation.as_deref().and_then(Path::parent).map(Path::to_owned);
    let own = env::split_paths(&own).filter(|dir| !dir.as_os_str().is_empty());
    let dirs = validation.into_iter().chain([manifests.to_owned()]).chain(own);
    command.env("VK_LAYER_PATH", env::join_paths(dirs)?);
    let validation = (!args.no_validation).then_some("VK_LAYER_KHRONOS_validation");
    let layers = validation.into_iter().chain(["VK_LAYER_KELSON_strict"]);
    command.env("VK_INSTANCE_LAYERS", env::join_paths(layers)?);
    if env::var_os("KELSON_STRICT_HOLD").is_none() {
        command.env("KELSON_STRICT_HOLD", "all");
    }
    Ok(command)
}

/// The layer makes its report when it is loaded, so a missing one is a failure too.
fn findings(report: &Path) -> Result<Vec<String>> {
    const SHOWN: usize = 10;
    const NEVER_LOADED: &str = "the layer was never loaded: the program made no Vulkan instance, \
        or made it where this environment does not reach";
    let text = match fs::read_to_string(report) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            return Ok(vec![NEVER_LOADED.into()]);
        }
        text => text.with_context(|| format!("cannot read {}", report.display()))?,
    };
    let more = text.lines().skip(SHOWN).count();
    let more = (more > 0).then(|| format!("{more} more findings"));
    Ok(text.lines().take(SHOWN).map(str::to_owned).chain(more).collect())
}
