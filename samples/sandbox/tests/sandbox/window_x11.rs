//! The program in a real window, on the X server in `DISPLAY`.
#![cfg(target_os = "linux")]

use std::{
    fs,
    process::{Child, Stdio},
    thread,
    time::{Duration, Instant},
};

use kelson_gfx::decode::encode_png;
use kelson_tests::Outcome;
use x11rb::{
    connection::Connection,
    protocol::xproto::{
        AtomEnum, ClientMessageEvent, ConfigureWindowAux, ConnectionExt, EventMask, ImageFormat,
    },
};

use crate::shell::program;

/// The default theme's status bar, as blue, green and red.
const STATUS_BAR: [u8; 3] = [0x1b, 0x15, 0x12];

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
    }
}

#[track_caller]
fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(90);
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(Instant::now() < deadline, "it never happened");
        thread::sleep(Duration::from_millis(20));
    }
}

#[test]
fn it_opens_resizes_and_closes_with_loads_pending() -> Outcome {
    let home = tempfile::tempdir()?;
    // Hundreds of cells of 16 million pixels each, which take minutes.
    let first = home.path().join("0.png");
    fs::write(&first, encode_png([4096; 2], &[0, 255, 0, 255].repeat(4096 * 4096))?)?;
    (1..1000).try_for_each(|n| fs::copy(&first, home.path().join(format!("{n}.png"))).map(drop))?;
    let settings = r#"{"version": 1, "window": [900, 600], "thumbnail_size": 40,
        "layout": {"main": {"tabs": {"views": ["assets"], "front": 0}}, "floating": []}}"#;
    fs::write(home.path().join("settings.json"), settings)?;

    let (x, screen) = x11rb::connect(None)?;
    let atom = |name: &str| x.intern_atom(false, name.as_bytes()).unwrap().reply().unwrap().atom;
    let mut command = program(home.path());
    command.arg(".").env("WINIT_X11_SCALE_FACTOR", "1").env_remove("WAYLAND_DISPLAY");
    let mut running = Running(command.stderr(Stdio::piped()).spawn()?);
    let is_ours = |window: &u32| {
        let pid = x.get_property(false, *window, atom("_NET_WM_PID"), AtomEnum::CARDINAL, 0, 1);
        pid.unwrap().reply().is_ok_and(|pid| pid.value == running.0.id().to_ne_bytes())
    };
    let root = x.setup().roots[screen].root;
    let window =
        eventually(|| x.query_tree(root).ok()?.reply().ok()?.children.into_iter().find(is_ours));
    let pixels = |[left, top]: [u16; 2], [width, height]: [u16; 2]| {
        let image =
            x.get_image(ImageFormat::Z_PIXMAP, window, left as _, top as _, width, height, !0);
        Some(image.ok()?.reply().ok()?.data)
    };
    // The status bar is at the bottom only once a frame of this size is there.
    let painted_at = |[width, height]: [u16; 2]| {
        let column = pixels([width - 3, height - 40], [1, 38])?;
        (column[..3] != STATUS_BAR && column[37 * 4..][..3] == STATUS_BAR).then_some(())
    };
    eventually(|| painted_at([900, 600]));
    for size in [[400, 300], [1000, 700], [1200, 900]] {
        let [width, height] = size.map(u32::from);
        x.configure_window(window, &ConfigureWindowAux::new().width(width).height(height))?;
        eventually(|| painted_at(size));
    }

    let loaded = eventually(|| {
        let all = pixels([0, 0], [1200, 900])?;
        let green = all.chunks(4).filter(|pixel| pixel[..3] == [0, 255, 0]).count();
        (green > 0).then_some(green / (40 * 40))
    });
    assert!(loaded < 150, "{loaded} of over 200 cells have loaded, which leaves too few pending");
    let data = [atom("WM_DELETE_WINDOW"), 0, 0, 0, 0];
    let close = ClientMessageEvent::new(32, window, atom("WM_PROTOCOLS"), data);
    x.send_event(false, window, EventMask::NO_EVENT, close)?.check()?;

    let status = eventually(|| running.0.try_wait().unwrap());
    let messages = std::io::read_to_string(running.0.stderr.take().unwrap())?;
    assert!(status.success() && messages.is_empty(), "{status}: {messages}");
    let saved: serde_json::Value =
        serde_json::from_slice(&fs::read(home.path().join("settings.json"))?)?;
    assert_eq!(saved["window"], serde_json::json!([1200.0, 900.0]));
    Ok(())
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
