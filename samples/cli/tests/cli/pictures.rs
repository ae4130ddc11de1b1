//! What `kelson lines`, `skeleton` and `forces` draw.

use kelson_gfx::Color;
use kelson_tests::{Picture, Topology, run_clean};

use crate::{errors, kelson, run};

/// Runs a command under the layers, and says for each colour whether the picture shows it.
#[track_caller]
fn shows<const N: usize>(arguments: &str, topology: Topology, colors: [Color; N]) -> [bool; N] {
    let dir = tempfile::tempdir().unwrap();
    let mut command = kelson();
    command.current_dir(&dir).args(arguments.split(' ')).args(["--out", "out.png"]);
    run_clean(&mut command, topology);

    let pixels = Picture::load(&dir.path().join("out.png")).unwrap().pixels;
    colors.map(|Color { r, g, b, .. }| {
        let alike = |pixel: &&[u8; 4]| pixel.iter().zip([r, g, b]).all(|(a, b)| a.abs_diff(b) <= 8);
        pixels.iter().filter(alike).count() > 20
    })
}

fn last_topology() -> Topology {
    *Topology::under_test().last().unwrap()
}

#[test]
fn the_gallery_has_its_colours() {
    let outer_columns = [0xff6b6b, 0xda8cff].map(Color::hex);
    assert_eq!(shows("lines", last_topology(), outer_columns), [true; 2]);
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
