//! Recording the forces of each step.

mod draw;
mod report;

use std::collections::HashMap;
use std::ops::{Deref, DerefMut};

use glam::Vec3;

pub use draw::{ForceOverlay, ForceView};
pub use report::{BodyReport, Force, ForceReport};

/// Your number for a body. It should be the same in every run: an index, never an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BodyId(pub u64);

/// Records the labelled forces and torques on each body, one step at a time.
///
/// ```
/// use kelson_gfx::glam::Vec3;
/// use kelson_gfx::overlay::{BodyId, ForceDebugger};
///
/// let mut forces = ForceDebugger::new();
/// forces.set_enabled(true);
/// forces.set_name(BodyId(1), "rope");
///
/// let mut step = forces.step();
/// step.body(BodyId(1), Vec3::ZERO).force("left", Vec3::X * -90.0).force("right", Vec3::X * 90.0);
/// drop(step);
///
/// let rope = &forces.report().bodies[0];
/// assert_eq!((rope.net_force, rope.force_magnitude_sum), (Vec3::ZERO, 180.0));
/// ```
#[derive(Clone, Debug, Default)]
pub struct ForceDebugger {
    enabled: bool,
    names: HashMap<BodyId, String>,
    /// The step in progress. Empty between steps.
    open: Log,
    finished: Log,
    steps: u64,
    depth: u32,
}

/// Recording only appends here. Sums wait until somebody asks for a report.
#[derive(Clone, Debug, Default)]
struct Log {
    /// One for each call of [`ForceStep::body`].
    runs: Vec<Run>,
    entries: Vec<Entry>,
}

#[derive(Clone, Copy, Debug)]
struct Run {
    body: BodyId,
    center: Vec3,
    first_entry: usize,
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    label: &'static str,
    vector: Vec3,
    /// Where a force acts. `None` for a torque.
    point: Option<Vec3>,
}

/// A step that is being recorded, until this is dropped.
///
/// It gives access to its debugger, so code that it is lent to may open a step of its own. That
/// one becomes part of this one.
#[derive(Debug)]
#[must_use = "the step ends when this is dropped"]
pub struct ForceStep<'a>(&'a mut ForceDebugger);

/// Takes the forces on one body. All vectors and points are in the world.
#[derive(Debug)]
pub struct BodyForces<'a> {
    /// `None` while the debugger is disabled.
    entries: Option<&'a mut Vec<Entry>>,
    center: Vec3,
}

impl ForceDebugger {
    /// A debugger that is disabled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether forces are recorded.
    #[inline]
    #[cfg(feature = "rapier")]
    pub(crate) fn is_enabled(&self) -> bool {
        self.enabled
    }

    /// Turns recording on or off. While it is off, each call to record costs one branch.
    pub fn set_enabled(&mut self, enabled: bool) {
        self.enabled = enabled;
    }

    /// Names a body in reports, until it is [forgotten](Self::forget).
    pub fn set_name(&mut self, body: BodyId, name: impl Into<String>) {
        self.names.insert(body, name.into());
    }

    /// Drops the name of a body that is gone.
    pub fn forget(&mut self, body: BodyId) {
        self.names.remove(&body);
    }

    /// Begins a step, or joins the one in progress.
    pub fn step(&mut self) -> ForceStep<'_> {
        self.depth += 1;
        ForceStep(self)
    }

    /// The figures of the last step that ended.
    pub fn report(&self) -> ForceReport {
        ForceReport::new(self.steps, &self.finished, &self.names)
    }
}

impl ForceStep<'_> {
    /// Takes forces on a body whose centre of mass is at `center`. A body may be named any number
    /// of times in a step.
    #[inline]
    pub fn body(&mut self, body: BodyId, center: Vec3) -> BodyForces<'_> {
        let Log { runs, entries } = &mut self.0.open;
        let entries = self.0.enabled.then(|| {
            runs.push(Run { body, center, first_entry: entries.len() });
            entries
        });
        BodyForces { entries, center }
    }
}

impl BodyForces<'_> {
    /// A force through the centre of mass.
    #[inline]
    pub fn force(&mut self, label: &'static str, force: Vec3) -> &mut Self {
        self.force_at(label, force, self.center)
    }

    /// A force at a point. Its moment about the centre of mass counts towards the net torque.
    #[inline]
    pub fn force_at(&mut self, label: &'static str, force: Vec3, point: Vec3) -> &mut Self {
        self.push(Entry { label, vector: force, point: Some(point) })
    }

    /// A torque.
    #[inline]
    pub fn torque(&mut self, label: &'static str, torque: Vec3) -> &mut Self {
        self.push(Entry { label, vector: torque, point: None })
    }

    #[inline]
    fn push(&mut self, entry: Entry) -> &mut Self {
        if let Some(entries) = &mut self.entries {
            entries.push(entry);
        }
        self
    }
}

impl Drop for ForceStep<'_> {
    fn drop(&mut self) {
        let ForceDebugger { open, finished, steps, depth, .. } = self.0;
        *depth = depth.saturating_sub(1);
        if *depth == 0 {
            std::mem::swap(open, finished);
            open.runs.clear();
            open.entries.clear();
            *steps += 1;
        }
    }
}

impl Deref for ForceStep<'_> {
    type Target = ForceDebugger;

    fn deref(&self) -> &ForceDebugger {
        self.0
    }
}

impl DerefMut for ForceStep<'_> {
    fn deref_mut(&mut self) -> &mut ForceDebugger {
        self.0
    }
}
