//! The figures of one step.

use std::collections::HashMap;
use std::fmt;

use glam::Vec3;
use serde_json::{Value, json};

use super::{BodyId, Log};

/// The forces of one step. It prints as a table.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ForceReport {
    /// The number of the step, from 1. It is 0 before any has ended.
    pub step: u64,
    /// Every body with a force or a torque, in the order of their ids.
    pub bodies: Vec<BodyReport>,
    /// The number of forces on all bodies.
    pub force_count: usize,
    /// The number of torques on all bodies.
    pub torque_count: usize,
    /// The magnitude of the largest single force.
    pub peak_force: f32,
    /// The magnitude of the largest single torque, or moment of a force about its body's centre.
    pub peak_torque: f32,
}

/// The forces on one body in one step.
///
/// A NaN or infinite value is listed and counted, but left out of the sums and peaks.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct BodyReport {
    /// The body.
    pub id: BodyId,
    /// Its name, or `body 7`.
    pub name: String,
    /// Its centre of mass.
    pub center: Vec3,
    /// The sum of the forces, which accelerates the body.
    pub net_force: Vec3,
    /// The sum of the torques, and of the moments of the forces about the centre of mass.
    pub net_torque: Vec3,
    /// The sum of the forces' magnitudes. Large beside a small net force, it shows a body that is
    /// being pulled apart or crushed.
    pub force_magnitude_sum: f32,
    /// The forces, in the order of recording.
    pub forces: Vec<Force>,
    /// The torques, in the order of recording. Their point is the centre of mass.
    pub torques: Vec<Force>,
}

/// A force or a torque.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Force {
    /// Its type, such as `gravity`.
    pub label: &'static str,
    /// Its direction and magnitude.
    pub vector: Vec3,
    /// Where it acts.
    pub point: Vec3,
}

impl Force {
    pub(super) fn is_finite(&self) -> bool {
        self.vector.is_finite() && self.point.is_finite()
    }
}

/// Does not overflow on the huge forces of a simulation that is blowing up.
pub(super) fn magnitude(vector: Vec3) -> f32 {
    vector.as_dvec3().length() as f32
}

impl BodyReport {
    fn new(id: BodyId, name: Option<&String>, center: Vec3) -> Self {
        Self {
            id,
            name: name.cloned().unwrap_or_else(|| format!("body {}", id.0)),
            center,
            net_force: Vec3::ZERO,
            net_torque: Vec3::ZERO,
            force_magnitude_sum: 0.0,
            forces: Vec::new(),
            torques: Vec::new(),
        }
    }

    /// The sum of the forces with this label.
    #[cfg(all(test, feature = "rapier"))]
    pub(crate) fn force_of(&self, label: &str) -> Vec3 {
        let forces = self.forces.iter().filter(|it| it.label == label && it.is_finite());
        forces.map(|it| it.vector).sum()
    }

    /// Whether any of its forces or torques is NaN or infinite.
    pub(crate) fn has_non_finite(&self) -> bool {
        !self.forces.iter().chain(&self.torques).all(Force::is_finite)
    }
}

impl ForceReport {
    pub(super) fn new(step: u64, log: &Log, names: &HashMap<BodyId, String>) -> Self {
        let ends = log.runs.iter().skip(1).map(|run| run.first_entry).chain([log.entries.len()]);
        let mut runs: Vec<_> =
            log.runs.iter().zip(ends).filter(|it| it.0.first_entry < it.1).collect();
        runs.sort_by_key(|(run, _)| run.body);

        let mut report = Self { step, ..Self::default() };
        for runs in runs.chunk_by(|a, b| a.0.body == b.0.body) {
            let first = runs[0].0;
            let mut body = BodyReport::new(first.body, names.get(&first.body), first.center);
            for &(run, end) in runs {
                for entry in &log.entries[run.first_entry..end] {
                    let point = entry.point.unwrap_or(run.center);
                    let force = Force { label: entry.label, vector: entry.vector, point };
                    report.add(&mut body, force, entry.point.map(|it| it - run.center));
                }
            }
            report.force_count += body.forces.len();
            report.torque_count += body.torques.len();
            report.bodies.push(body);
        }
        report
    }

    /// A torque has no `arm`.
    fn add(&mut self, body: &mut BodyReport, force: Force, arm: Option<Vec3>) {
        if arm.is_some() { &mut body.forces } else { &mut body.torques }.push(force);
        let moment = arm.map_or(force.vector, |arm| arm.cross(force.vector));
        if force.is_finite() && arm.is_some() {
            body.net_force += force.vector;
            body.force_magnitude_sum += magnitude(force.vector);
            self.peak_force = self.peak_force.max(magnitude(force.vector));
        }
        if force.is_finite() && moment.is_finite() {
            body.net_torque += moment;
            self.peak_torque = self.peak_torque.max(magnitude(moment));
        }
    }

    /// The row of one body, if anything acted on it.
    pub fn body(&self, id: BodyId) -> Option<&BodyReport> {
        Some(&self.bodies[self.bodies.binary_search_by_key(&id, |body| body.id).ok()?])
    }

    /// The report as one line of JSON, with the names of the fields here and a `version`, which is
    /// 1. NaN and infinity are null.
    pub fn to_json(&self) -> String {
        // Through its shortest text, so that 0.1 does not become 0.10000000149.
        let number = |value: f32| json!(value.to_string().parse::<f64>().ok());
        let vector = |value: Vec3| value.to_array().map(number);
        let list = |forces: &[Force]| -> Value {
            let row = |it: &Force| json!({ "label": it.label, "vector": vector(it.vector), "point": vector(it.point) });
            forces.iter().map(row).collect()
        };
        let row = |body: &BodyReport| {
            json!({
                "id": body.id.0,
                "name": body.name,
                "center": vector(body.center),
                "net_force": vector(body.net_force),
                "net_torque": vector(body.net_torque),
                "force_magnitude_sum": number(body.force_magnitude_sum),
                "force_count": body.forces.len(),
                "torque_count": body.torques.len(),
                "forces": list(&body.forces),
                "torques": list(&body.torques),
            })
        };
        let report = json!({
            "version": 1,
            "step": self.step,
            "force_count": self.force_count,
            "torque_count": self.torque_count,
            "peak_force": number(self.peak_force),
            "peak_torque": number(self.peak_torque),
            "bodies": self.bodies.iter().map(row).collect::<Value>(),
        });
        report.to_string()
    }
}

impl fmt::Display for ForceReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { step, bodies, force_count, torque_count, peak_force, peak_torque } = self;
        writeln!(
            f,
            "step {step}: {} bodies, {force_count} forces, {torque_count} torques, \
             peak force {peak_force:.2}, peak torque {peak_torque:.2}",
            bodies.len()
        )?;
        let width = bodies.iter().map(|it| it.name.chars().count()).fold(4, usize::max).min(60);
        write!(f, "{:width$}  forces torques   net force  net torque  sum of magnitudes", "body")?;
        for body in bodies {
            write!(
                f,
                "\n{:width$} {:7} {:7} {:11.2} {:11.2} {:18.2}{}",
                body.name,
                body.forces.len(),
                body.torques.len(),
                magnitude(body.net_force),
                magnitude(body.net_torque),
                body.force_magnitude_sum,
                if body.has_non_finite() { "  NOT FINITE" } else { "" },
            )?;
        }
        Ok(())
    }
}
