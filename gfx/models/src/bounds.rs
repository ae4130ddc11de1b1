//! Axis-aligned boxes.

use glam::{Mat3, Mat4, Vec3};

/// An axis-aligned box.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    /// The corner with the lowest coordinates.
    pub min: Vec3,
    /// The corner with the highest coordinates.
    pub max: Vec3,
}

impl Bounds {
    /// The box around nothing. Its centre is the origin and its size is zero.
    pub const EMPTY: Self = Self { min: Vec3::INFINITY, max: Vec3::NEG_INFINITY };

    /// Whether the box holds no point at all.
    pub fn is_empty(self) -> bool {
        !self.min.cmple(self.max).all()
    }

    /// The middle.
    pub fn center(self) -> Vec3 {
        if self.is_empty() { Vec3::ZERO } else { self.min * 0.5 + self.max * 0.5 }
    }

    /// The length of each side.
    pub fn size(self) -> Vec3 {
        (self.max - self.min).max(Vec3::ZERO)
    }

    /// The radius of the sphere through the corners.
    pub fn radius(self) -> f32 {
        self.size().length() * 0.5
    }

    /// The box grown to hold `point`, unless that is not finite.
    #[must_use]
    pub fn with_point(self, point: Vec3) -> Self {
        if point.is_finite() { self.union(Self { min: point, max: point }) } else { self }
    }

    /// The box around both.
    #[must_use]
    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    /// The box around this one after it has been moved by an affine `matrix`.
    #[must_use]
    pub fn transformed(self, matrix: Mat4) -> Self {
        if self.is_empty() {
            return self;
        }
        let center = matrix.transform_point3(self.center());
        let half = Mat3::from_mat4(matrix).abs() * (self.size() * 0.5);
        Self { min: center - half, max: center + half }
    }
}

impl Default for Bounds {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl FromIterator<Vec3> for Bounds {
    fn from_iter<I: IntoIterator<Item = Vec3>>(points: I) -> Self {
        points.into_iter().fold(Self::EMPTY, Self::with_point)
    }
}
