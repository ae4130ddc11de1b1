//! What every command that reads a model has in common.

use std::fs;

use serde_json::json;
use tempfile::tempdir;

use crate::{errors, kelson, run};

#[test]
fn every_command_keeps_buffers_within_the_root_and_shows_warnings() {
    let dir = tempdir().unwrap();
    let corners = [0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0].map(f32::to_le_bytes);
    let document = json!({
        "asset": {"version": "2.0"},
        "extensionsRequired": ["KHR_materials_sheen"],
        "buffers": [{"uri": "../shared.bin", "byteLength": 36}],
        "bufferViews": [{"buffer": 0, "byteLength": 36}],
        "accessors": [{"bufferView": 0, "componentType": 5126, "type": "VEC3", "count": 3}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
        "nodes": [{"mesh": 0}],
    });
    fs::create_dir(dir.path().join("models")).unwrap();
    fs::write(dir.path().join("shared.bin"), corners.as_flattened()).unwrap();
    fs::write(dir.path().join("models/a.gltf"), document.to_string()).unwrap();
    for arguments in
        ["thumbs --size 16", "skeleton --json", "scene --frames 1 --width 16 --out a.png"]
    {
        let mut command = kelson();
        command.current_dir(&dir).args(arguments.split(' ')).arg("models/a.gltf");
        let refusal = errors(&run(&mut command, 1));
        assert!(refusal.contains("--model-root"), "{arguments}: {refusal}");
        let warnings = errors(&run(command.args(["--model-root", "."]), 0));
        assert_eq!(warnings.matches("KHR_materials_sheen").count(), 1, "{arguments}: {warnings}");
    }
}
