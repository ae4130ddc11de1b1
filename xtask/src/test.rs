//! `cargo xtask test`: one build, run on each Vulkan stack.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, bail, ensure};

use crate::cargo::{self, Artifact, Cargo};
use crate::process;
use crate::setup::{Missing, Need, Setup, Stack};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Run only tests whose names contain this. `ownership` needs only the loader, lavapipe and the
    /// validation layer
    filter: Option<String>,
    /// The Vulkan stack to run on [default: the system's, and the current one if conda gives it]
    #[arg(long)]
    stack: Option<Choice>,
    /// Further arguments for the test binaries, such as `--nocapture`
    #[arg(last = true)]
    rest: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Choice {
    /// The distribution's packages
    System,
    /// Pinned versions from conda-forge
    Current,
    /// Both, or fail
    Both,
}

pub(crate) const EVERYTHING: &[&str] = &["--workspace", "--all-features"];
/// The test target that only `cargo xtask soak` runs.
pub(crate) const SOAK: &str = "soak";
const GPU_TESTS_ALONE: &[&str] = &["-p", "kelson-tests", "-p", "kelson-strict-layer"];

pub(crate) fn run(args: &Args, setup: &Setup) -> Result<()> {
    let minimal = args.filter.as_deref() == Some("ownership");
    let mut needs = if minimal { vec![Need::Cxx] } else { [Need::BUILD, Need::WINDOWS].concat() };
    if args.stack != Some(Choice::Current) {
        needs.extend(Need::GPU_TESTS);
    }
    setup.ensure(&needs)?;
    let stacks = stacks(args.stack, setup)?;
    let cargo = if minimal { Cargo::default() } else { Cargo::with(setup.shaderc()?) };
    let selection = if minimal { GPU_TESTS_ALONE } else { EVERYTHING };
    let mut built = build(&cargo, selection)?;
    built.retain(|artifact| artifact.target.name != SOAK);

    let mut arguments: Vec<_> = args.filter.iter().chain(&args.rest).map(String::as_str).collect();
    if minimal {
        // These tests print the driver and the transfers they saw.
        arguments.extend(["--show-output", "--skip", "window"]);
    }
    let mut failed = Vec::new();
    let mut any_matched = false;
    for (round, stack) in stacks.iter().enumerate() {
        for artifact in built.iter().filter(|artifact| round == 0 || uses_gpu(artifact)) {
            let Some(binary) = artifact.test() else { continue };
            let mut variables = variables(stack, &cargo, binary);
            variables.push(("CARGO_MANIFEST_DIR", artifact.package_dir().into()));

            let list =
                process::output(command(binary, &variables, false).args(&arguments).arg("--list"))?;
            if !lists_a_test(&list) {
                continue;
            }
            any_matched = true;
            let title = title(artifact, stack);
            eprintln!("\n== {title}");
            let mut test =
                command(binary, &variables, uses_gpu(artifact) && !minimal && setup.host.linux);
            if let Err(error) =
                process::run(test.args(&arguments).current_dir(artifact.package_dir()))
            {
                eprintln!("error: {error}");
                failed.push(title);
            }
        }
    }
    // Like `cargo test FILTER`, a filtered run leaves out the examples in the documentation.
    if args.filter.is_none() {
        eprintln!("\n== examples in the documentation");
        if process::run(&mut doc_tests(&cargo, &stacks[0])).is_err() {
            failed.push("examples in the documentation".to_owned());
        }
    }
    ensure!(any_matched, "no test's name contains `{}`", arguments.join(" "));
    ensure!(failed.is_empty(), "tests failed in:\n    {}", failed.join("\n    "));
    let names: Vec<_> = stacks.iter().map(|stack| stack.name).collect();
    eprintln!("\nThe tests passed on the {} Vulkan stack.", names.join(" and the "));
    if setup.host.variable("KELSON_CORPUS").is_none() {
        eprintln!("KELSON_CORPUS is not set, so tests that read the corpus were skipped.");
    }
    Ok(())
}

pub(crate) fn build(cargo: &Cargo, selection: &[&str]) -> Result<Vec<Artifact>> {
    cargo::artifacts(cargo.command("test").args(selection).args(["--no-run", cargo::MESSAGES]))
}

pub(crate) fn stacks(choice: Option<Choice>, setup: &Setup) -> Result<Vec<Stack>> {
    const NO_CONDA: &str = "the current Vulkan stack is not installed, and takes micromamba, mamba \
        or conda on PATH";
    let mut stacks = Vec::new();
    if choice != Some(Choice::Current) {
        stacks.push(setup.system_stack());
    }
    if choice != Some(Choice::System) {
        match (setup.current_stack(), choice) {
            (Ok(Some(stack)), _) => stacks.push(stack),
            (Ok(None), None) => eprintln!("note: {NO_CONDA}; testing on the system's alone"),
            (Err(error), None) => {
                eprintln!("warning: {error:#}; testing on the system's stack alone")
            }
            (Ok(None), Some(_)) => bail!(Missing(NO_CONDA.to_owned())),
            (Err(error), Some(_)) => return Err(error),
        }
    }
    Ok(stacks)
}

/// Tests that open a device belong under `tests/`, or are integration tests of a sample.
fn uses_gpu(artifact: &Artifact) -> bool {
    artifact.is_under("tests") || artifact.is_under("samples") && artifact.is("test")
}

fn lists_a_test(list: &str) -> bool {
    list.lines().any(|line| line.ends_with(": test"))
}

fn title(artifact: &Artifact, stack: &Stack) -> String {
    let dir = artifact.package_dir();
    let dir = dir.strip_prefix(cargo::root()).unwrap_or(dir).display();
    let on =
        if uses_gpu(artifact) { format!(" on the {} stack", stack.name) } else { String::new() };
    format!("{dir} ({}){on}", artifact.target.name)
}

/// What runs `binary` on `stack`.
pub(crate) fn variables(
    stack: &Stack,
    cargo: &Cargo,
    binary: &Path,
) -> Vec<(&'static str, OsString)> {
    let libraries = [stack.libraries.as_deref(), cargo.libraries(), binary.parent()];
    let mut variables = stack.variables();
    variables.push((cargo::LIBRARY_PATH, cargo::library_path(libraries.into_iter().flatten())));
    variables
}

fn command(binary: &Path, variables: &[(&str, OsString)], xvfb: bool) -> Command {
    let mut command = Command::new(if xvfb { Path::new("xvfb-run") } else { binary });
    if xvfb {
        // Without -noreset the server restarts when a test closes its last window, and refuses the
        // next. The variables go through `env` to keep a stack's libraries out of the server.
        command.args(["-a", "-s", "-screen 0 1920x1200x24 -noreset", "env"]);
        for (name, value) in variables {
            command.arg([OsString::from(name), value.clone()].join("=".as_ref()));
        }
        command.arg(binary).env_remove("WAYLAND_DISPLAY").env_remove("WAYLAND_SOCKET");
    } else {
        command.envs(variables.iter().cloned());
    }
    // A choice of the user's own GPU would leave no device on a stack that has lavapipe alone.
    command.env_remove("KELSON_DEVICE");
    command
}

fn doc_tests(cargo: &Cargo, stack: &Stack) -> Command {
    let libraries = [stack.libraries.as_deref(), cargo.libraries()].into_iter().flatten();
    let mut command = cargo.command("test");
    command.args(EVERYTHING).args(["--doc", "--no-fail-fast"]).envs(stack.variables());
    command.env(cargo::LIBRARY_PATH, cargo::library_path(libraries)).env_remove("KELSON_DEVICE");
    command
}

#[cfg(test)]
mod tests {
    use super::*;

    fn artifact(dir: &str, kind: &str) -> Artifact {
        serde_json::from_value(serde_json::json!({
            "manifest_path": cargo::root().join(dir).join("Cargo.toml"),
            "target": { "name": "x", "kind": [kind] },
            "profile": { "test": true },
            "filenames": [],
            "executable": "/elsewhere/x-1",
        }))
        .unwrap()
    }

    #[test]
    fn only_binaries_that_may_open_a_device_run_on_both_stacks() {
        assert!(uses_gpu(&artifact("tests/gpu", "lib")));
        assert!(uses_gpu(&artifact("samples/cli", "test")));
        assert!(!uses_gpu(&artifact("samples/cli", "lib")));
        assert!(!uses_gpu(&artifact("runtime", "test")));
    }

    #[test]
    fn a_filter_that_matches_nothing_is_noticed() {
        assert!(lists_a_test("a::b: test\n\n1 test, 0 benchmarks\n"));
        assert!(!lists_a_test("0 tests, 0 benchmarks\n"));
    }
}
