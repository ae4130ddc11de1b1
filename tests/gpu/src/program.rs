//! Whole programs under the layers.

use std::env;
use std::process::{Command, Output};

use kelson_strict_layer::{LAYERS, Topology};

/// Runs a program under synchronization validation and the strict layer.
///
/// # Panics
/// If it fails, opens no device under the layers, or gets a validation error or a finding.
#[track_caller]
pub fn run_clean(command: &mut Command, topology: Topology) -> Output {
    kelson_strict_layer::setup().unwrap();
    let output = command
        .env("VK_INSTANCE_LAYERS", env::join_paths(LAYERS.map(|it| it.to_str().unwrap())).unwrap())
        .env("VK_LAYER_ENABLES", "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT")
        .env("KELSON_STRICT_TOPOLOGY", topology.to_string())
        .output()
        .unwrap();
    let [printed, errors] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    let said = format!("on {topology}:\n{printed}{errors}");
    assert!(output.status.success(), "{} {said}", output.status);
    assert!(said.contains("findings 0") && !said.contains("Validation Error"), "{said}");
    output
}
