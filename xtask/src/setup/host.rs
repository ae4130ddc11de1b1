//! What the machine has. All detection goes through [`Host`], so that tests can fake a machine.

use std::collections::HashMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::Command;

pub(crate) struct Host {
    /// What stands for `/` in the system's well-known folders.
    pub(super) root: PathBuf,
    pub(super) variables: HashMap<OsString, OsString>,
    pub(crate) linux: bool,
    /// Whether somebody could type a password.
    pub(super) interactive: bool,
}

impl Host {
    pub(crate) fn current() -> Self {
        Self {
            root: "/".into(),
            variables: env::vars_os().collect(),
            linux: cfg!(target_os = "linux"),
            interactive: std::io::stdin().is_terminal(),
        }
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&OsStr> {
        // Windows spells it `Path`.
        let found = self.variables.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_os_str()).filter(|value| !value.is_empty())
    }

    pub(super) fn paths(&self, variable: &str) -> Vec<PathBuf> {
        self.variable(variable).map(|list| env::split_paths(list).collect()).unwrap_or_default()
    }

    pub(crate) fn program(&self, name: &str) -> Option<PathBuf> {
        let name = format!("{name}{}", env::consts::EXE_SUFFIX);
        self.paths("PATH").iter().map(|dir| dir.join(&name)).find(|path| path.is_file())
    }

    /// A command that is looked up in, and runs with, this host's environment.
    pub(super) fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.envs(&self.variables);
        command
    }

    pub(crate) fn library(&self, name: &str) -> Option<PathBuf> {
        let multiarch = format!("usr/lib/{}-linux-gnu", env::consts::ARCH);
        let system = [&multiarch, "usr/lib64", "usr/lib", "usr/local/lib", "lib64", "lib"];
        let dirs =
            self.paths("LD_LIBRARY_PATH").into_iter().chain(system.map(|d| self.root.join(d)));
        dirs.map(|dir| dir.join(name)).find(|path| path.is_file())
    }

    /// The manifests of Vulkan drivers: those named by the loader's variables, then the installed.
    pub(crate) fn drivers(&self) -> Vec<PathBuf> {
        self.manifests(&["VK_DRIVER_FILES", "VK_ICD_FILENAMES", "VK_ADD_DRIVER_FILES"], "icd.d")
    }

    pub(super) fn lavapipe(&self) -> Option<PathBuf> {
        self.drivers().into_iter().find(|manifest| is_lavapipe(manifest))
    }

    /// Chromium's copy is not installed as a driver.
    pub(super) fn swiftshader(&self) -> Option<PathBuf> {
        const MANIFEST: &str = "vk_swiftshader_icd.json";
        let chromium = ["usr/lib/chromium", "usr/lib64/chromium", "usr/lib64/chromium-browser"];
        let chromium = chromium.map(|dir| self.root.join(dir).join(MANIFEST));
        let mut manifests = self.drivers().into_iter().chain(chromium);
        manifests.find(|manifest| manifest.ends_with(MANIFEST) && manifest.is_file())
    }

    pub(super) fn validation_layer(&self) -> Option<PathBuf> {
        let layers = self.manifests(&["VK_LAYER_PATH", "VK_ADD_LAYER_PATH"], "explicit_layer.d");
        layers.into_iter().find(|manifest| manifest.ends_with(VALIDATION_MANIFEST))
    }

    fn manifests(&self, variables: &[&str], folder: &str) -> Vec<PathBuf> {
        let named = variables.iter().flat_map(|variable| self.paths(variable));
        let system = ["etc", "usr/local/share", "usr/share"].map(|dir| self.root.join(dir));
        let data = self.paths("XDG_DATA_DIRS").into_iter().chain(system);
        let places = named.chain(data.map(|dir| dir.join("vulkan").join(folder)));
        places.flat_map(|place| if place.is_file() { vec![place] } else { list(&place) }).collect()
    }

    /// Kelson's part of the user's cache folder.
    pub(super) fn cache(&self) -> Option<PathBuf> {
        let named = ["XDG_CACHE_HOME", "LOCALAPPDATA"].iter().find_map(|name| self.variable(name));
        let home = || Some(Path::new(self.variable("HOME")?).join(".cache"));
        Some(named.map(PathBuf::from).or_else(home)?.join("kelson"))
    }
}

pub(crate) const VALIDATION_MANIFEST: &str = "VkLayer_khronos_validation.json";

/// A machine with 32-bit libraries too has a manifest for each architecture.
pub(super) fn is_lavapipe(manifest: &Path) -> bool {
    let for_this_architecture = format!("lvp_icd.{}.json", env::consts::ARCH);
    manifest.ends_with("lvp_icd.json") || manifest.ends_with(for_this_architecture)
}

pub(super) fn list(dir: &Path) -> Vec<PathBuf> {
    dir.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}
