//! `kelson info`.

use super::*;

#[test]
fn one_device_is_selected_and_each_role_has_a_family_that_exists() {
    let devices = rows(&run(kelson().args(["info", "--json"]), 0));
    let selected: Vec<_> = devices.iter().filter(|device| device["selected"] == true).collect();
    let [device] = selected[..] else { panic!("{devices:?}") };
    for role in ["graphics", "compute", "upload", "download"] {
        let family = device["roles"][role]["family"].as_u64().unwrap();
        assert!(device["families"][family as usize]["queues"].as_u64() > Some(0));
    }
    assert!(device["features"]["push_descriptors"].is_boolean());
    let text = String::from_utf8(run(kelson().arg("info"), 0).stdout).unwrap();
    assert!(text.contains(&format!("{}  (selected)", device["name"].as_str().unwrap())));
}

#[test]
fn no_usable_device_is_status_2() {
    for arguments in [&["info", "--json"][..], &["thumbs", "Cargo.toml", "--json"]] {
        let output = run(kelson().args(arguments).env("KELSON_DEVICE", "no such device"), 2);
        assert!(errors(&output).contains("no such device"));
        assert!(rows(&output).iter().all(|row| row["selected"] == false));
    }
}
