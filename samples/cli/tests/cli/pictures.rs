//! What `kelson lines`, `skeleton` and `forces` draw.

use std::fs;
use std::io::Cursor;

use kelson_gfx::Color;
use kelson_strict_layer::{LAYERS, Topology};

use crate::{errors, kelson, run};

/// Runs a command under the layers, and says for each colour whether the picture shows it.
#[track_caller]
fn shows<const N: usize>(arguments: &str, topology: Topology, colors: [Color; N]) -> [bool; N] {
    let dir = tempfile::tempdir().unwrap();
    let layers = std::env::join_paths(LAYERS.map(|name| name.to_str().unwrap())).unwrap();
    let mut command = kelson();
    command
        .current_dir(&dir)
        .args(arguments.split(' '))
        .args(["--out", "out.png"])
        .env("VK_INSTANCE_LAYERS", layers)
        .env("KELSON_STRICT_TOPOLOGY", topology.to_string())
        .env("VK_LAYER_ENABLES", "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT");
    let output = run(&mut command, 0);
    let said = errors(&output) + &String::from_utf8_lossy(&output.stdout);
    assert!(said.contains("findings 0") && !said.contains("Validation Error"), "{said}");

    let file = Cursor::new(fs::read(dir.path().join("out.png")).unwrap());
    let mut reader = png::Decoder::new(file).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    reader.next_frame(&mut pixels).unwrap();
    colors.map(|Color { r, g, b, .. }| {
        let alike = |pixel: &&[u8]| pixel.iter().zip([r, g, b]).all(|(a, b)| a.abs_diff(b) <= 8);
        pixels.chunks(4).filter(alike).count() > 20
    })
}

fn last_topology() -> Topology {
    *Topology::under_test().last().unwrap()
}

#[test]
fn the_gallery_has_its_colours() {
    assert_eq!(shows("lines", last_topology(), [Color::ORANGE, Color::WHITE]), [true; 2]);
}

#[test]
#[cfg(feature = "rapier")]
fn colliders_turn_red_and_constraints_appear_at_the_hand_off() {
    let colors = [Color::ORANGE, Color::YELLOW, Color::GREEN, Color::RED, Color::MAGENTA];
    for (time, expected) in
        [("0.4", [true, true, true, false, false]), ("0.8", [true, true, false, true, true])]
    {
        let arguments = format!("skeleton mannequin --ragdoll-at 0.5 --time {time}");
        assert_eq!(shows(&arguments, last_topology(), colors), expected, "at {time}");
    }
}

#[test]
#[cfg(feature = "rapier")]
fn a_resting_ragdoll_shows_its_contacts_only_when_asked() {
    let contact = [Color::hex(0xffe040), Color::hex(0x8fa8ff)];
    let resting = "skeleton mannequin --ragdoll-at 0 --time 2";
    assert_ne!(shows(resting, last_topology(), contact), [true; 2]);
    assert_eq!(shows(&format!("{resting} --forces"), last_topology(), contact), [true; 2]);
}

#[test]
#[cfg(target_os = "linux")]
fn without_a_display_the_error_offers_a_picture() {
    for arguments in [&["lines"][..], &["skeleton", "mannequin"]] {
        let mut command = kelson();
        command.args(arguments).env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY");
        assert!(errors(&run(command.env_remove("WAYLAND_SOCKET"), 2)).contains("--out FILE"));
    }
}
