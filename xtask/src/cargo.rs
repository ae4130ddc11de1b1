//! Calling cargo, and learning from its messages where it put things.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::process;
use crate::setup::Shaderc;

/// The root of the repository.
pub(crate) fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the repository")
}

/// Cargo, and the shaderc it should link if the build has a use for one.
#[derive(Default)]
pub(crate) struct Cargo {
    shaderc: Option<Shaderc>,
}

impl Cargo {
    pub(crate) fn with(shaderc: Shaderc) -> Self {
        Self { shaderc: Some(shaderc) }
    }

    /// The folder that programs linked with shaderc must have on their library path.
    pub(crate) fn libraries(&self) -> Option<&Path> {
        match &self.shaderc {
            Some(Shaderc::Library { dir, .. }) => Some(dir),
            _ => None,
        }
    }

    pub(crate) fn command(&self, subcommand: &str) -> Command {
        let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
        command.current_dir(root()).arg(subcommand);
        // `cargo run` set these for xtask itself. Build scripts that watch them would run again
        // whenever one changes between xtask and plain cargo.
        for (name, _) in env::vars_os() {
            let own = ["CARGO_PKG_", "CARGO_MANIFEST_"];
            if own.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        match &self.shaderc {
            // This replaces the build script of shaderc-sys, which would not notice a change of
            // SHADERC_LIB_DIR. Cargo does notice a change of these.
            Some(Shaderc::Library { dir, link }) => {
                let values = [("search", &*dir.to_string_lossy()), ("lib", *link)];
                for (key, value) in values {
                    let host = env!("HOST_TRIPLE");
                    let value = serde_json::json!([value]);
                    command.arg(format!("--config=target.{host}.shaderc.rustc-link-{key}={value}"));
                }
                command.env(LIBRARY_PATH, library_path([dir.as_path()]));
            }
            Some(Shaderc::Source) => {
                // Only a package that depends on shaderc can ask for this. `run` takes just one.
                if subcommand != "run" {
                    command.args(["-p", "kelson-shaders"]);
                }
                command.args(["--features", "shaderc/build-from-source"]);
            }
            None => {}
        }
        command
    }
}

pub(crate) const LIBRARY_PATH: &str = cfg_select! {
    windows => "PATH",
    target_os = "macos" => "DYLD_FALLBACK_LIBRARY_PATH",
    _ => "LD_LIBRARY_PATH",
};

/// The library path with `dirs` put first.
pub(crate) fn library_path<'a>(dirs: impl IntoIterator<Item = &'a Path>) -> OsString {
    let before = env::var_os(LIBRARY_PATH).unwrap_or_default();
    let kept = env::split_paths(&before).filter(|dir| !dir.as_os_str().is_empty());
    env::join_paths(dirs.into_iter().map(Path::to_owned).chain(kept)).unwrap_or(before)
}

#[derive(Deserialize)]
pub(crate) struct Metadata {
    pub(crate) packages: Vec<Package>,
    pub(crate) target_directory: PathBuf,
}

#[derive(Deserialize)]
pub(crate) struct Package {
    pub(crate) name: String,
    pub(crate) features: BTreeMap<String, Vec<String>>,
}

impl Metadata {
    pub(crate) fn read() -> Result<Self> {
        let mut command = Cargo::default().command("metadata");
        let text = process::output(command.args(["--format-version=1", "--no-deps"]))?;
        serde_json::from_str(&text).context("cannot understand `cargo metadata`")
    }
}

/// One thing that cargo built.
#[derive(Deserialize)]
pub(crate) struct Artifact {
    manifest_path: PathBuf,
    pub(crate) target: Target,
    profile: Profile,
    pub(crate) filenames: Vec<PathBuf>,
    pub(crate) executable: Option<PathBuf>,
}

#[derive(Deserialize)]
pub(crate) struct Target {
    pub(crate) name: String,
    pub(crate) kind: Vec<String>,
}

#[derive(Deserialize)]
struct Profile {
    test: bool,
}

impl Artifact {
    pub(crate) fn package_dir(&self) -> &Path {
        self.manifest_path.parent().unwrap_or(&self.manifest_path)
    }

    pub(crate) fn is_under(&self, folder: &str) -> bool {
        self.manifest_path.starts_with(root().join(folder))
    }

    pub(crate) fn is(&self, kind: &str) -> bool {
        self.target.kind.iter().any(|k| k == kind)
    }

    /// The executable, if this is a test binary.
    pub(crate) fn test(&self) -> Option<&Path> {
        self.executable.as_deref().filter(|_| self.profile.test)
    }
}

/// Makes a build report its artifacts on standard output, and errors as usual.
pub(crate) const MESSAGES: &str = "--message-format=json-render-diagnostics";

/// Runs a build that was given [`MESSAGES`].
pub(crate) fn artifacts(build: &mut Command) -> Result<Vec<Artifact>> {
    let messages = process::output(build)?;
    let mut built: Vec<Artifact> =
        messages.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    built.sort_by(|a, b| {
        (&a.manifest_path, &a.target.name).cmp(&(&b.manifest_path, &b.target.name))
    });
    Ok(built)
}

/// Runs a build that was given [`MESSAGES`], and returns the program it made.
pub(crate) fn program(build: &mut Command) -> Result<PathBuf> {
    let programs = artifacts(build)?.into_iter().filter(|artifact| artifact.is("bin"));
    let mut programs = programs.filter_map(|artifact| artifact.executable);
    programs.next().with_context(|| format!("`{}` made no program", process::shown(build)))
}
