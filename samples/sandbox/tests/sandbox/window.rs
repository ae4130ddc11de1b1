//! The program in a real window, on whichever window system there is.

use std::fs;

use kelson_tests::{run_clean, usual_topology};

use crate::shell::program;

#[test]
fn it_shows_its_frames_and_ends() {
    let home = tempfile::tempdir().unwrap();
    let settings = home.path().join("settings.json");
    let before = r#"{"version": 1, "window": [640, 480]}"#;
    fs::write(&settings, before).unwrap();
    run_clean(program(home.path()).args(["--frames", "5", "."]), usual_topology());
    assert_ne!(fs::read_to_string(settings).unwrap(), before, "only a run in a window saves");
}
