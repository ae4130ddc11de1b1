//! `cargo xtask bundle`: the GPU tests and benchmarks, for a Linux machine that has only a driver.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

use crate::bench::{self, Suite};
use crate::cargo::{self, Cargo, Metadata};
use crate::setup::{Need, Setup, Stack, VALIDATION_MANIFEST};
use crate::{process, test};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The benchmark suites to pack, with commas between [default: all of them]
    #[arg(long, value_name = "SUITES", value_delimiter = ',')]
    bench: Vec<Suite>,
    /// Pack no benchmarks
    #[arg(long, conflicts_with = "bench")]
    no_bench: bool,
}

const NAME: &str = "kelson-bundle";
const VALIDATION_LIBRARY: &str = "libVkLayer_khronos_validation.so";

pub(crate) fn run(args: &Args, setup: &Setup) -> Result<()> {
    ensure!(setup.host.linux, "bundles are made on Linux and for Linux");
    setup.ensure(&[Need::BUILD, &[Need::Loader, Need::Validation]].concat())?;
    let stack = setup.current_stack()?.unwrap_or_else(|| setup.system_stack());
    let cargo = Cargo::with(setup.shaderc()?);
    let built = test::build(&cargo, test::EVERYTHING)?;

    let target = Metadata::read()?.target_directory;
    let bundle = Bundle {
        dir: target.join(NAME),
        own_libraries: [stack.libraries.as_deref(), cargo.libraries()]
            .into_iter()
            .flatten()
            .collect(),
    };
    if bundle.dir.exists() {
        fs::remove_dir_all(&bundle.dir)?;
    }
    for artifact in &built {
        let name = &artifact.target.name;
        if let Some(binary) = artifact.test() {
            if name == test::SOAK {
                bundle.add(binary, "bin/soak")?;
            } else if artifact.is_under("tests/gpu") || artifact.is_under("tests/strict-layer") {
                let package = artifact.package_dir().file_name().unwrap_or_default().display();
                bundle.add(binary, &format!("bin/test-{package}-{name}"))?;
            }
        } else if artifact.is("cdylib") && artifact.is_under("tests") {
            let layer = artifact.filenames.iter().find(|f| f.extension() == Some("so".as_ref()));
            bundle.add(layer.context("no shared library")?, &format!("bin/lib{name}.so"))?;
        }
    }
    if !args.no_bench {
        let suites = if args.bench.is_empty() { Suite::value_variants() } else { &args.bench };
        let benchmarks = cargo::program(bench::cargo("build", suites).arg(cargo::MESSAGES))?;
        bundle.add(&benchmarks, "bin/bench")?;
    }
    bundle.add_vulkan(&stack, setup)?;
    for picture in fs::read_dir(cargo::root().join("tests/gpu/pictures"))? {
        let picture = picture?;
        bundle.copy(&picture.path(), &format!("pictures/{}", picture.file_name().display()))?;
    }
    fs::copy(cargo::root().join("xtask/bundle-run.sh"), bundle.dir.join("run"))?;

    let archive = target.join(format!("{NAME}.tar.gz"));
    process::run(Command::new("tar").arg("-czf").arg(&archive).arg("-C").arg(&target).arg(NAME))?;
    let megabytes = fs::metadata(&archive)?.len() as f64 / 1e6;
    eprintln!("Wrote {} ({megabytes:.1} MB). Unpack it and start {NAME}/run.", archive.display());
    Ok(())
}

struct Bundle<'a> {
    dir: PathBuf,
    /// The folders of libraries that did not come with the system.
    own_libraries: Vec<&'a Path>,
}

impl Bundle<'_> {
    fn add_vulkan(&self, stack: &Stack, setup: &Setup) -> Result<()> {
        for name in ["libvulkan.so.1", VALIDATION_LIBRARY] {
            let own = stack.libraries.as_ref().map(|dir| dir.join(name));
            let file = own.or_else(|| setup.host.library(name));
            self.add(
                &file.with_context(|| format!("cannot find {name}"))?,
                &format!("lib/{name}"),
            )?;
        }
        let manifest = stack.validation.as_ref().context("cannot find the validation layer")?;
        let mut manifest: serde_json::Value = serde_json::from_slice(&fs::read(manifest)?)?;
        manifest["layer"]["library_path"] = VALIDATION_LIBRARY.into();
        fs::create_dir_all(self.dir.join("layers"))?;
        Ok(fs::write(self.dir.join("layers").join(VALIDATION_MANIFEST), manifest.to_string())?)
    }

    /// Adds a stripped copy of a program or library, and the libraries that it links.
    fn add(&self, file: &Path, name: &str) -> Result<()> {
        let copy = self.copy(file, name)?;
        // Symbol names stay in libraries: stripping them damages some that were patched after linking.
        if name.starts_with("bin/") {
            process::run(Command::new("strip").arg(copy))?;
        }
        let mut ldd = Command::new("ldd");
        ldd.arg(file)
            .env(cargo::LIBRARY_PATH, cargo::library_path(self.own_libraries.iter().copied()));
        for (library, path) in linked(&process::output(&mut ldd)?)? {
            let own = self.own_libraries.iter().any(|dir| path.starts_with(dir));
            let name = format!("lib/{library}");
            if (own || !is_everywhere(library)) && !self.dir.join(&name).exists() {
                self.copy(path, &name)?;
            }
        }
        Ok(())
    }

    fn copy(&self, file: &Path, name: &str) -> Result<PathBuf> {
        let copy = self.dir.join(name);
        fs::create_dir_all(copy.parent().unwrap_or(&self.dir))
            .and_then(|()| fs::copy(file, &copy))
            .with_context(|| format!("cannot copy {} to {}", file.display(), copy.display()))?;
        Ok(copy)
    }
}

/// The names and paths in the output of `ldd`.
fn linked(ldd: &str) -> Result<Vec<(&str, &Path)>> {
    let rows = ldd.lines().filter_map(|line| line.trim().split_once(" => "));
    rows.map(|(name, place)| {
        let (path, _) = place.rsplit_once(" (").with_context(|| format!("cannot find {name}"))?;
        Ok((name, Path::new(path)))
    })
    .collect()
}

/// The C and C++ runtimes. An older copy than the other machine's own would break its driver.
fn is_everywhere(library: &str) -> bool {
    let runtimes = ["libc", "libm", "libdl", "librt", "libpthread", "libgcc_s", "libstdc++"];
    library.split_once(".so").is_some_and(|(stem, _)| runtimes.contains(&stem))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ldd_output_is_understood() {
        let text = "\tlinux-vdso.so.1 (0x1)\n\tlibcairo.so.2 => /a (b)/libcairo.so.2 (0x2)\n";
        assert_eq!(linked(text).unwrap(), [("libcairo.so.2", Path::new("/a (b)/libcairo.so.2"))]);
        assert!(linked("\tlibx.so => not found\n").unwrap_err().to_string().contains("libx.so"));
        assert!(is_everywhere("libc.so.6") && !is_everywhere("libcairo.so.2"));
    }
}
