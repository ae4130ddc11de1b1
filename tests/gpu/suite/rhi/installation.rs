//! What someone is told who lacks the loader or a driver.
#![cfg(target_os = "linux")]

use std::{env, fs, path::Path, process::Command, thread};

use kelson_rhi::{Device, Error};

const CHILD: &str = "KELSON_TEST_CHILD";

/// The loader is loaded once, so the calling test runs again in a process with this variable.
fn refused_with(variable: &str, value: &Path, words: [&str; 2]) {
    if env::var_os(CHILD).is_some() {
        let Err(Error::NoDevice(text)) = Device::builder().build() else { panic!("no refusal") };
        return assert!(words.iter().all(|word| text.contains(word)), "{text}");
    }
    let inherited = env::var_os(variable).filter(|_| variable == "LD_LIBRARY_PATH");
    let paths = [value.to_owned()].into_iter().chain(inherited.iter().flat_map(env::split_paths));
    let output = Command::new(env::current_exe().unwrap())
        .args([thread::current().name().unwrap(), "--exact"])
        .env(variable, env::join_paths(paths).unwrap())
        .env(CHILD, "1")
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && text.contains(" 1 passed"), "{text}");
}

#[test]
fn a_missing_loader_names_its_package() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("libvulkan.so.1"), []).unwrap();
    refused_with("LD_LIBRARY_PATH", folder.path(), ["loader was not found", "libvulkan1"]);
}

#[test]
fn a_missing_driver_names_its_package() {
    let folder = tempfile::tempdir().unwrap();
    let manifest = folder.path().join("none.json");
    refused_with("VK_DRIVER_FILES", &manifest, ["no Vulkan driver", "mesa-vulkan-drivers"]);
}
