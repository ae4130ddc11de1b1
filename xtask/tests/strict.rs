//! `cargo xtask strict`, on a program that knows nothing of the layer.
#![cfg(target_os = "linux")]

use std::env;
use std::process::Command;

use ash::vk;
use kelson_strict_layer::Topology;

/// With `LEAK` set, it forgets a fence on a device that has three families.
#[test]
#[ignore = "the other tests here run it as a program of its own"]
#[expect(clippy::multiple_unsafe_ops_per_block, reason = "each line is a Vulkan call")]
fn program() {
    // SAFETY: the calls are valid, but for the leak.
    unsafe {
        let entry = ash::Entry::load().unwrap();
        let instance = entry.create_instance(&Default::default(), None).unwrap();
        let gpu = instance.enumerate_physical_devices().unwrap()[0];
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
        let device = instance.create_device(gpu, &info, None).unwrap();
        let families = instance.get_physical_device_queue_family_properties(gpu).len();
        if families == 3 && env::var_os("LEAK").is_some() {
            device.create_fence(&Default::default(), None).unwrap();
        }
        device.destroy_device(None);
        instance.destroy_instance(None);
    }
}

/// Returns the exit status and standard error. `{}` in `script` runs [`program`].
fn strict(options: &[&str], script: &str) -> (i32, String) {
    let binary = env::current_exe().unwrap();
    let script = script.replace("{}", r#""$0" --ignored --exact program"#);
    let output = Command::new(env!("CARGO_BIN_EXE_xtask"))
        .args(["strict", "--no-install", "--layer"])
        .arg(binary.with_file_name("libkelson_strict_layer.so"))
        .args(options)
        .args(["--", "sh", "-c", &script])
        .arg(binary)
        .output()
        .unwrap();
    (output.status.code().unwrap(), String::from_utf8_lossy(&output.stderr).into_owned())
}

/// The problems that the task ends with.
#[track_caller]
fn failures(options: &[&str], script: &str) -> Vec<String> {
    let (status, said) = strict(options, script);
    assert_eq!(status, 1, "{said}");
    let (_, list) = said.split_once("error: under the strict layer:\n").expect(&said);
    list.lines().map(|line| line.trim().to_owned()).collect()
}

#[test]
fn a_clean_program_passes_on_each_topology() {
    let (status, said) = strict(&[], "{}");
    assert_eq!(status, 0, "{said}");
    for topology in Topology::EMULATED {
        assert!(said.contains(&format!("topology {topology}, transfers 0, findings 0")), "{said}");
    }
}

#[test]
fn a_finding_fails_the_task_and_names_its_topology() {
    let found = failures(&["--no-validation"], "LEAK=1 {}");
    assert!(found.len() == 1 && found[0].starts_with("amd: Leak: FENCE"), "{found:?}");
}

#[test]
fn a_program_that_fails_or_never_loads_the_layer_fails_the_task() {
    let single = ["--topology", "single"];
    assert_eq!(failures(&single, "{}; exit 3"), ["single: the program failed (exit status: 3)"]);
    for script in ["true", "unset VK_INSTANCE_LAYERS; {}"] {
        let found = failures(&single, script);
        assert!(found.len() == 1 && found[0].contains("never loaded"), "{found:?}");
    }
}
