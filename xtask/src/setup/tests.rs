//! Set-up on faked machines: a temporary folder is the root, and its `bin` is all of PATH.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use super::*;

struct Machine(tempfile::TempDir);

impl Machine {
    fn new() -> Self {
        let machine = Self(tempfile::tempdir().unwrap());
        machine.file("log");
        machine.program("env", r#"exec /usr/bin/env "$@""#);
        machine
    }

    fn file(&self, name: &str) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "").unwrap();
    }

    /// Adds a program that logs its call and then runs `body`.
    fn program(&self, name: &str, body: &str) {
        self.file("bin/.keep");
        let path = self.0.path().join("bin").join(name);
        let script = format!("#!/bin/sh\necho {name} \"$@\" >>\"$HOME/log\"\n{body}\n");
        // Were this process to write it, a fork on another thread could make running it fail.
        let write = ["-c", r#"printf %s "$0" >"$1""#, &script];
        assert!(Command::new("/bin/sh").args(write).arg(&path).status().unwrap().success());
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn debian(user: u32) -> Self {
        let machine = Self::new();
        machine.program("id", &format!("echo {user}"));
        machine.program("apt-get", r#"[ "$1" = update ] || : >"$HOME/bin/cmake""#);
        machine
    }

    fn setup(&self, may_install: bool) -> Setup {
        let root = self.0.path().to_owned();
        let variables = [
            ("PATH", root.join("bin")),
            ("HOME", root.clone()),
            ("XDG_CACHE_HOME", root.join("cache")),
        ];
        let variables = variables.map(|(name, value)| (name.into(), value.into())).into();
        Setup::new(Host { root, variables, linux: true, interactive: false }, may_install)
    }

    fn calls(&self, program: &str) -> Vec<String> {
        let log = fs::read_to_string(self.0.path().join("log")).unwrap();
        log.lines().filter(|line| line.starts_with(program)).map(str::to_owned).collect()
    }
}

fn refusal(setup: &Setup, needs: &[Need]) -> String {
    let error = setup.ensure(needs).unwrap_err();
    assert!(error.is::<Missing>());
    error.to_string()
}

#[test]
fn each_need_is_met_by_its_own_files_alone() {
    let x11 = need::X11_LIBRARIES.map(|name| format!("usr/lib64/{name}"));
    let table: [(Need, &[&str]); 10] = [
        (Need::Cxx, &["bin/c++"]),
        (Need::Cmake, &["bin/cmake"]),
        (Need::Loader, &["usr/lib/libvulkan.so.1"]),
        (
            Need::Lavapipe,
            &["usr/share/vulkan/icd.d/lvp_icd.mips.json", "etc/vulkan/icd.d/lvp_icd.json"],
        ),
        (Need::Validation, &["usr/share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json"]),
        (Need::Xvfb, &["bin/Xvfb", "bin/xvfb-run"]),
        (Need::Xauth, &["bin/xauth"]),
        (Need::Weston, &["bin/weston"]),
        (Need::SwiftShader, &["usr/lib/chromium/vk_swiftshader_icd.json"]),
        (Need::X11, &x11.each_ref().map(String::as_str)),
    ];
    let machine = Machine::new();
    let host = machine.setup(false).host;
    for (need, files) in table {
        for file in files {
            assert!(!need.is_met(&host), "{need:?} is met without {file}");
            machine.file(file);
        }
        assert!(need.is_met(&host), "{need:?}");
    }
}

#[test]
fn root_installs_only_what_is_missing_and_only_once() {
    let machine = Machine::debian(0);
    machine.file("bin/c++");
    for _ in 0..2 {
        machine.setup(true).ensure(&[Need::Cxx, Need::Cmake]).unwrap();
    }
    let install = "apt-get install -y -qq --no-install-recommends cmake";
    assert_eq!(machine.calls("apt-get"), ["apt-get update -qq", install]);
}

#[test]
fn a_user_installs_through_sudo() {
    let machine = Machine::debian(1000);
    machine.program("sudo", r#"[ "$1" = -n ] || exec "$@""#);
    machine.setup(true).ensure(&[Need::Cmake]).unwrap();
    assert!(machine.calls("sudo").last().unwrap().ends_with("--no-install-recommends cmake"));
}

#[test]
fn without_the_right_to_install_the_command_is_printed() {
    let (no_sudo, password, root) = (Machine::debian(1), Machine::debian(1), Machine::debian(0));
    password.program("sudo", "exit 1");
    for (machine, may_install) in [(no_sudo, true), (password, true), (root, false)] {
        assert_eq!(
            refusal(&machine.setup(may_install), &[Need::Cxx, Need::Lavapipe]),
            "missing a C++ compiler, lavapipe.\nRun this, then try again:\n    sudo apt-get update \
             && sudo apt-get install --no-install-recommends g++ mesa-vulkan-drivers"
        );
        assert!(machine.calls("apt-get").is_empty());
    }
}

#[test]
fn other_systems_get_their_own_command() {
    for (manager, end) in [
        ("dnf", "sudo dnf install vulkan-loader mesa-vulkan-drivers"),
        ("pacman", "sudo pacman -S --needed vulkan-icd-loader vulkan-swrast"),
        ("zypper", "sudo zypper install libvulkan1 libvulkan_lvp"),
        ("unknown", "this system's package manager, then try again."),
    ] {
        let machine = Machine::new();
        machine.program(manager, "");
        let text = refusal(&machine.setup(true), &[Need::Loader, Need::Lavapipe]);
        assert!(text.ends_with(end), "{text}");
        assert!(machine.calls(manager).is_empty());
    }
}

#[test]
fn an_installation_that_fails_or_does_not_help_is_an_error() {
    let machine = Machine::debian(0);
    assert_eq!(refusal(&machine.setup(true), &[Need::Xauth]), "still missing after apt: xauth");
    machine.program("apt-get", "exit 100");
    assert!(refusal(&machine.setup(true), &[Need::Xauth]).ends_with("recommends xauth"));
}

const FAKE_CONDA: &str = r#"
    while [ "$1" != --prefix ]; do shift; done
    /bin/mkdir -p "$2/lib" "$2/share/vulkan/icd.d"
    [ -e "$HOME/offline" ] && exit 1
    : >"$2/lib/libshaderc.so"; : >"$2/share/vulkan/icd.d/lvp_icd.json""#;

#[test]
fn conda_makes_the_current_stack_once_and_again_after_a_failure() {
    let machine = Machine::new();
    assert!(machine.setup(true).current_stack().unwrap().is_none());
    machine.program("mamba", FAKE_CONDA);
    assert!(machine.setup(false).current_stack().unwrap().is_none());
    machine.file("offline");
    assert!(machine.setup(true).current_stack().is_err());
    fs::remove_file(machine.0.path().join("offline")).unwrap();

    for may_install in [true, true, false] {
        let variables = machine.setup(may_install).current_stack().unwrap().unwrap().variables();
        let cache = machine.0.path().join("cache/kelson");
        assert_eq!(variables.len(), 3);
        assert!(variables.iter().all(|(_, path)| std::path::Path::new(path).starts_with(&cache)));
    }
    let calls = machine.calls("mamba");
    assert_eq!(calls.len(), 2);
    assert!(calls[1].ends_with(&conda::VULKAN.join(" ")));
}

#[test]
fn shaderc_comes_from_the_variable_then_conda_then_source() {
    let machine = Machine::new();
    machine.file("usr/lib/libshaderc.so");
    let error = machine.setup(true).shaderc().unwrap_err().to_string();
    assert!(error.starts_with("missing cmake, make, git, Python."), "{error}");
    ["cmake", "make", "git", "python3"].iter().for_each(|name| machine.program(name, ""));
    assert_eq!(machine.setup(true).shaderc().unwrap(), Shaderc::Source);

    machine.program("conda", FAKE_CONDA);
    let mut setup = machine.setup(true);
    assert!(matches!(setup.shaderc().unwrap(), Shaderc::Library { link: "shaderc", .. }));

    let dir = machine.0.path().join("own");
    setup.host.variables.insert("SHADERC_LIB_DIR".into(), dir.clone().into());
    assert!(setup.shaderc().unwrap_err().to_string().contains("has no shaderc library"));
    machine.file("own/libshaderc_combined.a");
    assert_eq!(setup.shaderc().unwrap(), Shaderc::Library { dir, link: "static=shaderc_combined" });
}

#[test]
fn slangc_comes_from_the_path_or_else_once_from_pip() {
    let machine = Machine::new();
    assert_eq!(machine.setup(true).slangc().unwrap(), None);
    machine.program("pip3", r#"while [ "$1" != --target ]; do shift; done; /bin/mkdir "$2""#);
    assert_eq!(machine.setup(false).slangc().unwrap(), None);
    let cached = machine.0.path().join("cache/kelson/slangtorch-1.3.22/slangtorch/bin");
    for _ in 0..2 {
        assert_eq!(machine.setup(true).slangc().unwrap().as_ref(), Some(&cached));
    }
    assert_eq!(machine.calls("pip3").len(), 1);
    machine.program("slangc", "");
    assert_eq!(machine.setup(true).slangc().unwrap(), Some(machine.0.path().join("bin")));
}
