//! What a joint did to its bodies.
//!
//! Rapier stores one impulse for each row of a joint. Before solving, it makes the rows orthogonal
//! to those of the locked axes, so an impulse is not along the axis that it is stored under: taken
//! that way, a bracket that carries a beam would seem to exert no torque. This builds the same
//! rows in the same order, and sums them.

use glam::{Quat, Vec3};
use rapier3d::prelude::{ImpulseJoint, JointAxesMask, RigidBody};
use rapier3d::utils::{AngularInertiaOps, RotationOps};
use smallvec::SmallVec;

/// An impulse at a point, and an angular one besides.
pub(super) struct Push {
    pub(super) point: Vec3,
    pub(super) linear: Vec3,
    pub(super) angular: Vec3,
}

/// What a unit impulse does to the first body. The second gets the opposite.
#[derive(Clone, Copy, Default)]
struct Row {
    linear: Vec3,
    /// About each body's centre of mass.
    angular: [Vec3; 2],
}

impl Row {
    fn plus(self, other: Self, factor: f32) -> Self {
        let angular = [0, 1].map(|side| self.angular[side] + other.angular[side] * factor);
        Self { linear: self.linear + other.linear * factor, angular }
    }

    /// The product in which rows are orthogonal: weighted by the inverse masses.
    fn dot(self, other: Self, bodies: [&RigidBody; 2]) -> f32 {
        let part = |side: usize| {
            let mass = bodies[side].mass_properties();
            let spin = mass.effective_world_inv_inertia.transform_vector(self.angular[side]);
            (mass.effective_inv_mass * self.linear).dot(other.linear)
                + spin.dot(other.angular[side])
        };
        part(0) + part(1)
    }
}

/// The impulses of the last substep, on the first body and on the second.
pub(super) fn impulses(joint: &ImpulseJoint, bodies: [&RigidBody; 2]) -> [Push; 2] {
    let data = &joint.data;
    let frames =
        [*bodies[0].position() * data.local_frame1, *bodies[1].position() * data.local_frame2];
    let [first, second] = frames.map(|frame| frame.rotation);
    let axes = Vec3::AXES.map(|it| first * it);
    let gap = frames[1].translation - frames[0].translation;
    let within = |mask: JointAxesMask| {
        [3, 4, 5, 0, 1, 2].into_iter().filter(move |axis: &usize| mask.bits() >> axis & 1 == 1)
    };
    let gap_along = |mask: JointAxesMask| {
        within(mask & JointAxesMask::LIN_AXES).map(|it| axes[it] * gap.dot(axes[it])).sum::<Vec3>()
    };
    let points = [frames[1].translation - gap_along(data.locked_axes), frames[1].translation];
    let arms = [0, 1].map(|side| points[side] - bodies[side].center_of_mass());
    let slide = |linear: Vec3| Row { linear, angular: arms.map(|arm| arm.cross(linear)) };
    let about = |axis: Vec3| Row { linear: Vec3::ZERO, angular: [axis; 2] };
    let plain = |axis: usize| if axis < 3 { slide(axes[axis]) } else { about(axes[axis - 3]) };

    let mut locked = SmallVec::<[Row; 6]>::new();
    let orthogonal = |row: Row, locked: &[Row]| {
        locked.iter().fold(row, |row, &other| {
            let share = row.dot(other, bodies) / other.dot(other, bodies);
            if share.is_finite() { row.plus(other, -share) } else { row }
        })
    };
    let mut total = Row::default();
    let lock_basis = first.diff_conj1_2_tr(&second) * first.dot(second).signum();
    for axis in within(data.locked_axes) {
        let row = if axis < 3 { plain(axis) } else { about(lock_basis.col(axis - 3)) };
        let row = orthogonal(row, &locked);
        total = total.plus(row, joint.impulses[axis]);
        locked.push(row);
    }
    // Coupled axes share one row, stored under the first of them.
    let coupled = data.coupled_axes;
    let row_of = |axis: usize| {
        let kin = if axis < 3 { JointAxesMask::LIN_AXES } else { JointAxesMask::ANG_AXES };
        if coupled.bits() >> axis & 1 == 0 {
            Some(plain(axis))
        } else if within(coupled & kin).next() != Some(axis) {
            None
        } else if axis < 3 {
            Some(slide(gap_along(coupled).normalize_or_zero()))
        } else {
            let bone = Vec3::AXES[within(kin - coupled).next()? - 3];
            Some(about(Quat::from_rotation_arc(first * bone, second * bone).to_axis_angle().0))
        }
    };
    for axis in within(data.limit_axes - data.locked_axes) {
        let row = orthogonal(row_of(axis).unwrap_or_default(), &locked);
        total = total.plus(row, data.limits[axis].impulse);
    }
    for axis in within(data.motor_axes - data.locked_axes) {
        total = total.plus(row_of(axis).unwrap_or_default(), data.motors[axis].impulse);
    }
    [(0, 1.0), (1, -1.0)].map(|(side, sign)| Push {
        point: points[side],
        linear: total.linear * sign,
        angular: (total.angular[side] - arms[side].cross(total.linear)) * sign,
    })
}
