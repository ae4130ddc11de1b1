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

#[test]
fn the_first_window_fits_the_screen_and_is_named_after_its_scene() -> Outcome {
    let home = tempfile::tempdir()?;
    fs::write(home.path().join("settings.json"), r#"{"version": 1, "window": [8000, 8000]}"#)?;
    fs::write(home.path().join("a.kscene"), r#"{"version": 1, "entities": []}"#)?;
    let (x, screen) = x11rb::connect(None)?;
    let screen = &x.setup().roots[screen];
    let mut command = program(home.path());
    command.arg("a.kscene").env("WINIT_X11_SCALE_FACTOR", "2").env_remove("WAYLAND_DISPLAY");
    let _running = Running(command.spawn()?);
    let is_ours = |window: &u32| {
        let name = x.get_property(false, *window, AtomEnum::WM_NAME, AtomEnum::ANY, 0, 64);
        name.unwrap().reply().is_ok_and(|name| name.value == b"a.kscene - Kelson sandbox")
    };
    let windows = || Some(x.query_tree(screen.root).ok()?.reply().ok()?.children);
    let window = eventually(|| windows()?.into_iter().find(is_ours));
    let size = x.get_geometry(window)?.reply()?;
    for (side, room) in
        [(size.width, screen.width_in_pixels), (size.height, screen.height_in_pixels)]
    {
        assert!((room / 2..room).contains(&side), "{side} of {room}");
    }
    Ok(())
}
