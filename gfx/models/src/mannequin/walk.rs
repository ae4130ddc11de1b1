//! The mannequin's walk.

use std::f32::consts::{PI, TAU};

use glam::{Quat, Vec3};
use serde_json::{Value, json};

use super::body::{self, Bone};
use super::{Data, FLOAT};

const SECONDS: f32 = 1.2;
const KEYS: u8 = 36;

pub(super) fn clip(bones: &[Bone], data: &mut Data) -> Value {
    let cycle = (0..=KEYS).map(|key| f32::from(key) / f32::from(KEYS));
    let times = data.add(&Vec::from_iter(cycle.clone().map(|it| it * SECONDS)), "SCALAR", FLOAT);
    data.limit(times, &[0.0], &[SECONDS]);
    let phases = cycle.map(|it| it * TAU);

    let mut samplers = Vec::new();
    let mut channels = Vec::new();
    let mut add = |node: usize, path: &str, output: usize| {
        channels
            .push(json!({ "sampler": samplers.len(), "target": { "node": node, "path": path } }));
        samplers.push(json!({ "input": times, "output": output }));
    };
    for (index, bone) in bones.iter().enumerate() {
        let rest = body::local(bones, index).rotation;
        let keys = Vec::from_iter(phases.clone().map(|phase| rest * turn(&bone.name, phase)));
        add(index, "rotation", data.add(&keys, "VEC4", FLOAT));
    }
    // Lowest when the legs are furthest apart.
    let bob =
        |phase: f32| body::local(bones, 0).translation - Vec3::Y * 0.035 * phase.sin().powi(2);
    add(0, "translation", data.add(&Vec::from_iter(phases.map(bob)), "VEC3", FLOAT));
    json!({ "name": "walk", "samplers": samplers, "channels": channels })
}

/// About X, a positive angle swings a hanging limb backwards.
fn turn(bone: &str, phase: f32) -> Quat {
    let (bone, phase) = match bone.split_once('.') {
        Some((bone, side)) => (bone, if side == "R" { phase + PI } else { phase }),
        None => (bone, phase),
    };
    let stride = phase.sin();
    let lift = (phase + 0.5).cos().max(0.0).powi(2);
    let (pitch, yaw) = match bone {
        "pelvis" => (0.0, -5.0 * stride),
        "belly" => (3.0, 4.0 * stride),
        "chest" => (0.0, 6.0 * stride),
        "head" => (-3.0, -5.0 * stride),
        "upper_arm" => (22.0 * stride, 0.0),
        "forearm" => (-22.0 + 14.0 * stride, 0.0),
        "thigh" => (-4.0 - 22.0 * stride - 10.0 * lift, 0.0),
        "shin" => (5.0 + 55.0 * lift, 0.0),
        "foot" => (6.0 * stride - 10.0 * lift, 0.0),
        _ => (0.0, 0.0),
    };
    Quat::from_rotation_y(f32::to_radians(yaw)) * Quat::from_rotation_x(f32::to_radians(pitch))
}
