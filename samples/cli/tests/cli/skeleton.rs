//! `kelson skeleton` and `kelson forces`, as a script would use them.

use serde_json::{Value, json};

use crate::{errors, kelson, rows, run};

#[track_caller]
fn row(arguments: &str) -> Value {
    let [row] = rows(&run(kelson().args(arguments.split(' ')), 0)).try_into().unwrap();
    row
}

#[test]
fn the_row_lists_joints_and_colliders_in_the_world() {
    let row = row("skeleton mannequin --json --animation Walk --time 0.3");
    let (joints, colliders) = (&row["joints"], &row["colliders"]);
    assert_eq!(joints.as_array().unwrap().len(), 16);
    assert_eq!((&joints[0]["name"], &joints[0]["parent"]), (&json!("pelvis"), &Value::Null));
    assert_eq!((&joints[3]["node"], &joints[3]["parent"]), (&json!(3), &json!(2)));
    assert!((joints[0]["position"][1].as_f64().unwrap() - 0.865).abs() < 1e-4);
    assert_eq!((&colliders[0]["shape"], &colliders[0]["radius"]), (&json!("box"), &Value::Null));
    assert_eq!((&colliders[3]["shape"], &colliders[3]["mass"]), (&json!("capsule"), &json!(5.0)));
    assert_eq!(row["warnings"], json!([]));
}

#[test]
fn failures_have_their_status_and_print_no_row() {
    for (arguments, status, words) in [
        ("skeleton gone.glb --json", 1, "gone.glb"),
        ("skeleton Cargo.toml --json", 1, "Cargo.toml"),
        ("skeleton mannequin --json --animation 1", 2, "it has 0 (walk)"),
        ("skeleton mannequin --json --time nan", 2, "--time"),
    ] {
        let output = run(kelson().args(arguments.split(' ')), status);
        assert!(output.stdout.is_empty() && errors(&output).contains(words), "{arguments}");
    }
}

#[test]
#[cfg(feature = "rapier")]
fn a_ragdoll_starts_in_the_animated_pose_and_ends_on_the_ground() {
    let heights = |options: &str| -> Vec<f64> {
        let row = row(&format!("skeleton mannequin --json {options}"));
        let joints = row["joints"].as_array().unwrap();
        joints.iter().map(|joint| joint["position"][1].as_f64().unwrap()).collect()
    };
    let walking = heights("--time 0.5");
    let handed_off = heights("--time 0.5 --ragdoll-at 0.5");
    assert!(walking.iter().zip(handed_off).all(|(a, b)| (a - b).abs() < 1e-4));
    assert!(heights("--ragdoll-at 0.5 --time 3").iter().all(|y| (-0.1..0.6).contains(y)));
}

#[test]
#[cfg(feature = "rapier")]
fn forces_without_a_ragdoll_are_explained() {
    let output = run(kelson().args(["skeleton", "mannequin", "--forces", "--json"]), 0);
    assert!(rows(&output).len() == 1 && errors(&output).contains("after --ragdoll-at"));
}

#[test]
#[cfg(feature = "rapier")]
fn the_force_sample_records_every_generator() {
    let report = row("forces --json --time 3.05").to_string();
    for label in ["ship drag", "angular drag", "spring", "wind", "buoyancy", "explosion", "joint"] {
        assert!(report.contains(&format!("\"{label}\"")), "no {label}");
    }
}
