//! `cargo xtask windows`: clippy for Windows, on Linux. Nothing is linked or run.
//!
//! That takes the target's standard library, and build scripts that succeed without its C and C++
//! compilers. Those that cargo lets us replace are replaced, and the rest get a tool that does nothing.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::cargo::{self, Cargo};
use crate::setup::{Missing, Setup};
use crate::{process, test};

const TARGET: &str = "x86_64-pc-windows-msvc";

pub(crate) fn run(setup: &Setup) -> Result<()> {
    ensure!(setup.host.linux, "this task is for Linux; elsewhere, build Kelson as usual");
    let mut clippy = Cargo::default().command("clippy");
    clippy.args(test::EVERYTHING).args(["--target", TARGET]);
    let own = rustc(&["--print", "target-libdir", "--target", TARGET])?;
    if !Path::new(own.trim()).is_dir() {
        let version = rustc(&["--version"])?;
        let version = version.split(' ').nth(1).context("cannot understand rustc's version")?;
        let advice =
            format!("run `rustup target add {TARGET}`, or put micromamba, mamba or conda on PATH");
        let sysroot =
            setup.conda(&[&format!("rust-std-{TARGET}={version}")])?.ok_or(Missing(advice))?;
        let flags = serde_json::json!(["--sysroot", sysroot]);
        clippy.arg(format!("--config=target.{TARGET}.rustflags={flags}"));
    }
    // These two would be built with cmake. The second's script must run, to write its bindings.
    clippy.arg(format!("--config=target.{TARGET}.shaderc.rustc-link-lib=[]"));
    clippy.env("TURBOJPEG_SOURCE", "explicit").env("TURBOJPEG_LIB_DIR", cargo::root());
    for tool in ["CC", "CXX", "AR"] {
        clippy.env(format!("{tool}_{TARGET}"), cargo::root().join("xtask/no-compiler.sh"));
    }
    process::run(clippy.args(["--keep-going", "--", "-D", "warnings"]))
}

fn rustc(arguments: &[&str]) -> Result<String> {
    process::output(Command::new("rustc").args(arguments).current_dir(cargo::root()))
}
