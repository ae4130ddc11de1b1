//! `cargo xtask test`: one build, run on each Vulkan stack.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail, ensure};

use crate::cargo::{self, Artifact, Cargo};
use crate::process;
use crate::setup::{Missing, Need, Setup, Stack};
use crate::weston::Weston;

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
    /// Chromium's SwiftShader, a second software driver
    Swiftshader,
}

pub(crate) const EVERYTHING: &[&str] = &["--workspace", "--all-features"];
/// The test target that only `cargo xtask soak` runs.
pub(crate) const SOAK: &str = "soak";
const GPU_TESTS_ALONE: &[&str] = &["-p", "kelson-tests", "-p", "kelson-strict-layer"];

/// Where a test's windows open.
#[derive(Clone, Copy)]
enum Display<'a> {
    Inherited,
    Xvfb,
    Wayland(&'a Weston),
}

/// Test binaries are run one by one, and a failure does not stop the rest.
struct Runner<'a> {
    cargo: &'a Cargo,
    /// The filter, and the user's other arguments.
    arguments: Vec<&'a str>,
    /// The folder of slangc.
    slangc: Option<PathBuf>,
    any_matched: bool,
    failed: Vec<String>,
}

pub(crate) fn run(args: &Args, setup: &Setup) -> Result<()> {
    let minimal = args.filter.as_deref() == Some("ownership");
    let has_windows = !minimal && setup.host.linux;
    let has_system = matches!(args.stack, None | Some(Choice::System | Choice::Both));
    // conda-forge's lavapipe is built without Wayland.
    let has_wayland = has_windows && has_system;
    let swiftshader = args.stack == Some(Choice::Swiftshader);
    let mut needs = if minimal { vec![Need::Cxx] } else { [Need::BUILD, Need::WINDOWS].concat() };
    needs.extend(has_wayland.then_some(Need::Weston));
    if has_system {
        // `stacks` would see to these, but the user should be told of all that is missing at once.
        needs.extend(Need::GPU_TESTS);
    }
    setup.ensure(&needs)?;
    let stacks = stacks(args.stack, setup)?;
    let cargo = if minimal { Cargo::default() } else { Cargo::with(setup.shaderc()?) };
    let slangc = if minimal { None } else { slangc(setup) };
    let mut built = build(&cargo, if minimal { GPU_TESTS_ALONE } else { EVERYTHING })?;
    built.retain(|artifact| artifact.target.name != SOAK);
    if swiftshader {
        eprintln!("skipped: the strict layer's own tests, which are written for push descriptors");
        built.retain(|artifact| uses_gpu(artifact) && !artifact.is_under("tests/strict-layer"));
    }

    let mut arguments: Vec<_> = args.filter.iter().chain(&args.rest).map(String::as_str).collect();
    if minimal {
        // These tests print the driver and the transfers they saw.
        arguments.extend(["--show-output", "--skip", "window"]);
    }
    let mut runner =
        Runner { cargo: &cargo, arguments, slangc, any_matched: false, failed: Vec::new() };
    for (round, stack) in stacks.iter().enumerate() {
        for artifact in built.iter().filter(|artifact| round == 0 || uses_gpu(artifact)) {
            let xvfb = has_windows && uses_gpu(artifact);
            runner.run(artifact, stack, if xvfb { Display::Xvfb } else { Display::Inherited })?;
        }
    }
    if has_wayland {
        let weston = Weston::start()?;
        for artifact in built.iter().filter(|artifact| uses_gpu(artifact)) {
            runner.run(artifact, &stacks[0], Display::Wayland(&weston))?;
        }
    }
    let Runner { arguments, any_matched, mut failed, .. } = runner;
    // Like `cargo test FILTER`, a filtered run leaves out the examples in the documentation.
    if args.filter.is_none() && !swiftshader {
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

fn slangc(setup: &Setup) -> Option<PathBuf> {
    let found = setup.slangc().inspect_err(|error| eprintln!("warning: {error:#}")).ok().flatten();
    if found.is_none() {
        eprintln!("note: there is no slangc, nor one from pip, so the tests of Slang are skipped");
    }
    found
}

impl Runner<'_> {
    fn run(&mut self, artifact: &Artifact, stack: &Stack, display: Display<'_>) -> Result<()> {
        let Some(binary) = artifact.test() else { return Ok(()) };
        let mut variables = variables(stack, self.cargo, binary);
        variables.push(("CARGO_MANIFEST_DIR", artifact.package_dir().into()));
        // On Windows the path is set already, and slangc can only have come from it.
        if let Some(dir) = self.slangc.as_deref().filter(|_| !cfg!(windows)) {
            let path = env::var_os("PATH").unwrap_or_default();
            variables.push(("PATH", env::join_paths(env::split_paths(&path).chain([dir.into()]))?));
        }

        let mut list = command(binary, &variables, Display::Inherited);
        let list = process::output(list.args(&self.arguments).arg("--list"))?;
        let mut names = Vec::from_iter(listed(&list));
        let mut test = command(binary, &variables, display);
        test.args(&self.arguments).current_dir(artifact.package_dir());
        let mut title = title(artifact, stack);
        if let Display::Wayland(_) = display {
            let (windowed, others) = names.into_iter().partition(|name| runs_on_wayland(name));
            names = windowed;
            // Filters add up, so the user's own can be narrowed only by leaving tests out.
            test.args(Vec::into_iter(others).flat_map(|name| ["--skip", name]));
            title += ", on Wayland";
        }
        if names.is_empty() {
            return Ok(());
        }
        self.any_matched = true;
        eprintln!("\n== {title}");
        if let Err(error) = process::run(&mut test) {
            eprintln!("error: {error}");
            self.failed.push(title);
        }
        Ok(())
    }
}

pub(crate) fn build(cargo: &Cargo, selection: &[&str]) -> Result<Vec<Artifact>> {
    cargo::artifacts(cargo.command("test").args(selection).args(["--no-run", cargo::MESSAGES]))
}

pub(crate) fn stacks(choice: Option<Choice>, setup: &Setup) -> Result<Vec<Stack>> {
    const NO_CONDA: &str = "the current Vulkan stack is not installed, and takes micromamba, mamba \
        or conda on PATH";
    if choice == Some(Choice::Swiftshader) {
        return Ok(vec![setup.swiftshader_stack()?]);
    }
    let mut stacks = Vec::new();
    if choice != Some(Choice::Current) {
        setup.ensure(Need::GPU_TESTS)?;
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

/// The names in the output of `--list`.
fn listed(list: &str) -> impl Iterator<Item = &str> {
    list.lines().filter_map(|line| line.strip_suffix(": test"))
}

/// Tests that talk to the X server themselves are in modules named `window_x11`.
fn runs_on_wayland(test: &str) -> bool {
    test.split("::").any(|module| module == "window")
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

fn command(binary: &Path, variables: &[(&str, OsString)], display: Display<'_>) -> Command {
    let mut command = Command::new(binary);
    command.envs(variables.iter().cloned());
    match display {
        Display::Inherited => {}
        Display::Wayland(weston) => weston.connect(&mut command),
        Display::Xvfb => {
            // Without -noreset the server restarts when a test closes its last window, and refuses
            // the next. The variables go through `env` to keep a stack's libraries out of the server.
            command = Command::new("xvfb-run");
            command.args(["-a", "-s", "-screen 0 1920x1200x24 -noreset", "env"]);
            for (name, value) in variables {
                command.arg([OsString::from(name), value.clone()].join("=".as_ref()));
            }
            command.arg(binary).env_remove("WAYLAND_DISPLAY").env_remove("WAYLAND_SOCKET");
        }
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
        assert!(listed("a::b: test\n\n1 test, 0 benchmarks\n").eq(["a::b"]));
        assert_eq!(listed("0 tests, 0 benchmarks\n").count(), 0);
    }

    #[test]
    fn only_the_tests_of_a_window_module_run_on_wayland() {
        let names = ["rhi::window::presents::hdr", "window::opens", "window_x11::a", "a_window"];
        assert_eq!(names.map(runs_on_wayland), [true, true, false, false]);
    }
}
