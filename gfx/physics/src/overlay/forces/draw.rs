//! Forces as arrows.

use std::f32::consts::TAU;

use glam::{Quat, Vec3};
use kelson_gfx_core::Color;
use kelson_gfx_core::text::Anchor;
use kelson_gfx_debug::Drawer;

use super::report::magnitude;
use super::{BodyReport, Force, ForceReport};

/// Which arrows a [`ForceOverlay`] shows for each body.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ForceView {
    /// Every force and torque, where it acts.
    #[default]
    All,
    /// The net force and the net torque.
    Net,
    /// The sum of each type, moved to the centre of mass.
    ByType,
}

/// Draws a [`ForceReport`]: a force as an arrow, and a torque as a curved one around its axis.
///
/// Each label has its own colour, and net values are white.
///
/// ```
/// # use kelson_gfx::debug::Drawer;
/// # use kelson_gfx::overlay::{ForceDebugger, ForceOverlay, ForceView};
/// # let (debug, forces) = (Drawer::new(), ForceDebugger::new());
/// ForceOverlay::new().view(ForceView::Net).torques(false).draw(&debug, &forces.report());
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct ForceOverlay {
    view: ForceView,
    torques: bool,
    labels: bool,
    threshold: f32,
    length: f32,
    full_scale: Option<[f32; 2]>,
}

impl Default for ForceOverlay {
    fn default() -> Self {
        let view = ForceView::All;
        Self { view, torques: true, labels: true, threshold: 0.0, length: 1.0, full_scale: None }
    }
}

impl ForceOverlay {
    /// The colour of the arrows with this label, for a legend.
    pub fn color(label: &str) -> Color {
        color(label)
    }

    /// Shows every force and torque, with labels.
    pub fn new() -> Self {
        Self::default()
    }

    /// Which arrows to show.
    pub fn view(self, view: ForceView) -> Self {
        Self { view, ..self }
    }

    /// Whether to show torques.
    pub fn torques(self, torques: bool) -> Self {
        Self { torques, ..self }
    }

    /// Whether to write each arrow's type and magnitude at its tip.
    pub fn labels(self, labels: bool) -> Self {
        Self { labels, ..self }
    }

    /// Hides what is no larger than this. Zero hides only what is zero.
    pub fn threshold(self, threshold: f32) -> Self {
        Self { threshold, ..self }
    }

    /// The length of an arrow at full scale, in world units: 1 by default. Lengths are in
    /// proportion to magnitudes, up to three times this.
    pub fn length(self, length: f32) -> Self {
        Self { length, ..self }
    }

    /// The force and the torque that are full scale, so that steps can be compared. By default
    /// they are each step's peaks.
    pub fn full_scale(self, force: f32, torque: f32) -> Self {
        Self { full_scale: Some([force, torque]), ..self }
    }

    /// Draws the report.
    pub fn draw(&self, debug: &Drawer, report: &ForceReport) {
        if !debug.is_on() {
            return;
        }
        let [full_force, full_torque] =
            self.full_scale.unwrap_or([report.peak_force, report.peak_torque]);
        for body in &report.bodies {
            let (forces, torques) = self.arrows(body);
            for (force, length) in forces.iter().filter_map(|it| self.measure(it, full_force)) {
                let tip = force.point + direction(force) * length;
                debug.arrow(force.point, tip).color(color(force.label)).width(2.0);
                self.label(debug, force, tip);
            }
            let torques = torques.iter().filter(|_| self.torques);
            for (torque, length) in torques.filter_map(|it| self.measure(it, full_torque)) {
                let tip = curved_arrow(debug, torque, length * 0.4);
                self.label(debug, torque, tip);
            }
            if body.has_non_finite() {
                debug.text(body.center, "not finite").color(Color::RED);
            }
        }
    }

    fn arrows(&self, body: &BodyReport) -> (Vec<Force>, Vec<Force>) {
        let central = |label, vector| Force { label, vector, point: body.center };
        match self.view {
            ForceView::All => (body.forces.clone(), body.torques.clone()),
            ForceView::Net => {
                (vec![central(NET, body.net_force)], vec![central(NET, body.net_torque)])
            }
            ForceView::ByType => {
                let moment =
                    |it: &Force| central(it.label, (it.point - body.center).cross(it.vector));
                let torques = body.forces.iter().map(moment).chain(body.torques.iter().copied());
                let forces = body.forces.iter().map(|it| central(it.label, it.vector));
                (sum_by_label(forces), sum_by_label(torques))
            }
        }
    }

    fn measure<'a>(&self, force: &'a Force, full_scale: f32) -> Option<(&'a Force, f32)> {
        let size = magnitude(force.vector);
        let is_shown = force.is_finite() && size > self.threshold.max(0.0);
        is_shown.then(|| (force, self.length * (size / full_scale.max(0.0)).min(3.0)))
    }

    fn label(&self, debug: &Drawer, force: &Force, tip: Vec3) {
        if self.labels {
            let label = force.label;
            let size = magnitude(force.vector);
            let decimals = if size < 10.0 { 2 } else { 0 };
            let text = format_args!(" {label} {size:.decimals$}");
            debug.text(tip, text).color(color(label)).size(12.0).anchor(Anchor::LEFT);
        }
    }
}

const NET: &str = "net";

fn direction(force: &Force) -> Vec3 {
    force.vector.as_dvec3().normalize_or(glam::DVec3::Y).as_vec3()
}

/// Returns its tip.
fn curved_arrow(debug: &Drawer, torque: &Force, radius: f32) -> Vec3 {
    let debug = debug.with_color(color(torque.label)).with_width(2.0);
    let axis = direction(torque);
    let start = axis.any_orthonormal_vector() * radius;
    let end = Quat::from_axis_angle(axis, TAU * 0.75) * start;
    let tip = torque.point + end + axis.cross(end) * 0.3;
    debug.arc(torque.point, axis, start, TAU * 0.75);
    debug.cone(torque.point + end, tip, radius * 0.1).solid(1.0);
    debug.ray(torque.point, axis * radius).dashed(4.0, 3.0);
    tip
}

fn sum_by_label(forces: impl Iterator<Item = Force>) -> Vec<Force> {
    let mut sums: Vec<Force> = Vec::new();
    for force in forces.filter(Force::is_finite) {
        match sums.iter_mut().find(|sum| sum.label == force.label) {
            Some(sum) => sum.vector += force.vector,
            None => sums.push(force),
        }
    }
    sums
}

fn color(label: &str) -> Color {
    const OTHERS: [u32; 8] =
        [0x5fe0c0, 0xff8fb0, 0xb8f060, 0xffb060, 0x60d0ff, 0xe0c0a0, 0xf0a0ff, 0xa0ffa0];
    Color::hex(match label {
        NET => 0xffffff,
        "gravity" => 0x8fa8ff,
        "contact" => 0xffe040,
        "friction" => 0xff9040,
        "joint" => 0xc080ff,
        _ => {
            let hash = label.bytes().fold(0_u32, |hash, it| hash.wrapping_mul(31) ^ u32::from(it));
            OTHERS[hash as usize % 251 % OTHERS.len()]
        }
    })
}
