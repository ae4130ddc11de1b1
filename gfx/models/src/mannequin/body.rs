//! The mannequin's bones and surface.

use std::f32::consts::{PI, TAU};

use glam::{Mat4, Quat, Vec3, vec3};
use serde_json::{Value, json};

use crate::Transform;

pub(super) struct Bone {
    pub(super) name: String,
    pub(super) parent: Option<usize>,
    head: Vec3,
    tail: Vec3,
    form: Form,
    mass: f32,
    group: &'static str,
    joint: Joint,
}

#[derive(Clone, Copy)]
enum Form {
    /// With this radius.
    Limb(f32),
    /// With this half width and half depth.
    Block(f32, f32),
}

/// In degrees.
#[derive(Clone, Copy)]
enum Joint {
    Ball(i32, i32),
    Hinge(i32, i32),
}

pub(super) fn bones() -> Vec<Bone> {
    use {Form::*, Joint::*};
    let up = |y| Vec3::Y * y;
    let middle = [
        ("pelvis", "", up(0.90), up(1.07), Block(0.16, 0.10), 11.0, "torso", Ball(0, 0)),
        ("belly", "pelvis", up(1.07), up(1.23), Block(0.135, 0.09), 9.0, "torso", Ball(25, 20)),
        ("chest", "belly", up(1.23), up(1.52), Block(0.17, 0.105), 15.0, "torso", Ball(25, 20)),
        ("head", "chest", up(1.53), up(1.80), Limb(0.1), 5.0, "head", Ball(40, 45)),
    ];
    let shoulder = vec3(0.215, 1.48, 0.0);
    let elbow = vec3(0.265, 1.18, 0.0);
    let wrist = vec3(0.295, 0.92, 0.0);
    let fingers = vec3(0.305, 0.77, 0.0);
    let [hip, knee, ankle] = [0.93, 0.5, 0.08].map(|y| vec3(0.095, y, 0.0));
    let [heel, toes] = [-0.05, 0.19].map(|z| vec3(0.095, 0.04, z));
    let side = [
        ("upper_arm", "chest", shoulder, elbow, Limb(0.048), 2.2, "arms", Ball(100, 50)),
        ("forearm", "upper_arm", elbow, wrist, Limb(0.04), 1.5, "arms", Hinge(-140, 0)),
        ("hand", "forearm", wrist, fingers, Block(0.02, 0.042), 0.8, "arms", Ball(45, 20)),
        ("thigh", "pelvis", hip, knee, Limb(0.075), 7.0, "legs", Ball(70, 25)),
        ("shin", "thigh", knee, ankle, Limb(0.055), 3.5, "legs", Hinge(0, 140)),
        ("foot", "shin", heel, toes, Block(0.048, 0.04), 1.2, "legs", Hinge(-25, 35)),
    ];
    let mut bones: Vec<Bone> = Vec::new();
    for (suffix, mirror, rows) in [("", 1.0, &middle[..]), (".L", 1.0, &side), (".R", -1.0, &side)]
    {
        for &(name, parent, head, tail, form, mass, group, joint) in rows {
            let is_parent = |it: &Bone| it.name == parent || it.name == format!("{parent}{suffix}");
            let name = format!("{name}{suffix}");
            let parent = bones.iter().position(is_parent);
            let [head, tail] = [head, tail].map(|it| it * vec3(mirror, 1.0, 1.0));
            bones.push(Bone { name, parent, head, tail, form, mass, group, joint });
        }
    }
    bones
}

pub(super) fn local(bones: &[Bone], index: usize) -> Transform {
    let parent = bones[index].parent.map_or(Mat4::IDENTITY, |parent| bones[parent].world());
    Transform::from_matrix(parent.inverse() * bones[index].world())
}

impl Bone {
    /// Y lies along the bone, and X is as near to the world's as it can be.
    pub(super) fn world(&self) -> Mat4 {
        let along = (self.tail - self.head).normalize();
        let pitch = Quat::from_rotation_x(along.z.atan2(along.y));
        let rotation = Quat::from_rotation_arc(pitch * Vec3::Y, along) * pitch;
        Mat4::from_rotation_translation(rotation, self.pivot())
    }

    /// A foot turns at the ankle, and not at the heel.
    fn pivot(&self) -> Vec3 {
        if self.name.starts_with("foot") { vec3(self.head.x, 0.08, 0.0) } else { self.head }
    }

    fn half_length(&self) -> f32 {
        self.head.distance(self.tail) / 2.0
    }

    /// In the bone's space.
    fn middle(&self) -> Vec3 {
        self.world().inverse().transform_point3(self.head.midpoint(self.tail))
    }

    pub(super) fn physics(&self) -> Value {
        let round = |value: f32| (f64::from(value) * 1e3).round() / 1e3;
        let mut physics = json!({
            "mass": round(self.mass),
            "offset": self.middle().to_array().map(round),
            "collision_group": self.group,
            "collision_mask": "default, head, torso, arms, legs",
        });
        let mut set = |key: &str, value: Value| physics[key] = value;
        match self.form {
            Form::Limb(radius) => {
                set("collider", "capsule".into());
                set("radius", round(radius).into());
                set("half_height", round(self.half_length() - radius).into());
            }
            Form::Block(width, depth) => {
                set("collider", "box".into());
                set("box_half_extents", json!([width, self.half_length(), depth].map(round)));
            }
        }
        match self.joint {
            _ if self.parent.is_none() => {}
            Joint::Ball(swing, twist) => {
                set("joint", "ball".into());
                set("swing_limit", swing.into());
                set("twist_limit", twist.into());
            }
            Joint::Hinge(min, max) => {
                set("joint", "hinge".into());
                set("hinge_limits", json!([min, max]));
            }
        }
        physics
    }

    /// The point of the surface, and its normal, for a direction from the middle.
    fn point(&self, direction: Vec3, is_top: bool) -> (Vec3, Vec3) {
        match self.form {
            Form::Limb(radius) => {
                // Longer than the collider, so that neighbours meet.
                let reach =
                    self.half_length() - radius * if self.name == "head" { 1.0 } else { 0.4 };
                (direction * radius + Vec3::Y * if is_top { reach } else { -reach }, direction)
            }
            Form::Block(width, depth) => {
                let half = vec3(width, self.half_length() + 0.015, depth);
                let power = |exponent: f32| direction.abs().powf(exponent) * direction.signum();
                (power(0.45) * half, (power(1.55) / half).normalize())
            }
        }
    }
}

#[derive(Default)]
pub(super) struct Surface {
    pub(super) positions: Vec<Vec3>,
    pub(super) normals: Vec<Vec3>,
    pub(super) joints: Vec<[u16; 4]>,
    pub(super) weights: Vec<[f32; 4]>,
    pub(super) indices: Vec<u16>,
}

impl Surface {
    const AROUND: u16 = 16;
    /// Rings in each half. Both halves have one at the equator, and a limb's shaft joins the two.
    const RINGS: u16 = 6;

    pub(super) fn new(bones: &[Bone]) -> Self {
        let mut surface = Self::default();
        (0..).zip(bones).for_each(|(index, bone)| surface.add(index, bone));
        surface
    }

    fn add(&mut self, index: u16, bone: &Bone) {
        let first = self.positions.len() as u16;
        let world = bone.world();
        let middle = bone.middle();
        for ring in 0..Self::RINGS * 2 {
            let is_top = ring >= Self::RINGS;
            let polar = PI / 2.0 * f32::from(ring - u16::from(is_top)) / f32::from(Self::RINGS - 1);
            for step in 0..Self::AROUND {
                let (sin, cos) = (TAU * f32::from(step) / f32::from(Self::AROUND)).sin_cos();
                let direction = vec3(sin * polar.sin(), -polar.cos(), cos * polar.sin());
                let (point, normal) = bone.point(direction, is_top);
                self.positions.push(world.transform_point3(point + middle));
                self.normals.push(world.transform_vector3(normal));
                // The parent shares what is near the joint.
                let shared = (0.5 - (point + middle).y.max(0.0) / 0.1).max(0.0);
                let is_shared = shared > 0.0 && middle.z.abs() < 0.01;
                let parent = bone.parent.filter(|_| is_shared).map(|it| (it as u16, shared));
                let (parent, shared) = parent.unwrap_or_default();
                self.joints.push([index, parent, 0, 0]);
                self.weights.push([1.0 - shared, shared, 0.0, 0.0]);
                if ring > 0 {
                    let at = |ring, step| first + ring * Self::AROUND + step % Self::AROUND;
                    let [a, b] = [step, step + 1].map(|step| at(ring - 1, step));
                    let [c, d] = [step, step + 1].map(|step| at(ring, step));
                    self.indices.extend([a, b, d, a, d, c]);
                }
            }
        }
    }
}
