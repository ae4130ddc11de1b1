//! Joints and colliders as plain data: what models give, and what overlays and physics take.

use glam::{Mat4, Quat, Vec3};

/// A solid around the origin. Those with an axis lie along Y.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ColliderShape {
    /// A cylinder with a half sphere at each end.
    Capsule {
        /// Of the cylinder and the caps.
        radius: f32,
        /// Half the length of the cylinder, which leaves out the caps.
        half_height: f32,
    },
    /// A box.
    Box {
        /// Half the length of each side.
        half_extents: Vec3,
    },
    /// A sphere.
    Sphere {
        /// Its radius.
        radius: f32,
    },
    /// A cylinder.
    Cylinder {
        /// Its radius.
        radius: f32,
        /// Half its length.
        half_height: f32,
    },
    /// A cone that points up.
    Cone {
        /// Of its base.
        radius: f32,
        /// Half the way from base to tip.
        half_height: f32,
    },
}

impl ColliderShape {
    /// The shape at another scale, whose signs are ignored.
    ///
    /// Lengths along an axis take that axis's scale. A radius takes the largest of those it spans.
    #[must_use]
    #[doc(hidden)]
    pub fn scaled(self, scale: Vec3) -> Self {
        let scale = scale.abs();
        let across = scale.x.max(scale.z);
        let along = scale.y;
        match self {
            Self::Box { half_extents } => Self::Box { half_extents: half_extents * scale },
            Self::Sphere { radius } => Self::Sphere { radius: radius * scale.max_element() },
            Self::Capsule { radius, half_height } => {
                Self::Capsule { radius: radius * across, half_height: half_height * along }
            }
            Self::Cylinder { radius, half_height } => {
                Self::Cylinder { radius: radius * across, half_height: half_height * along }
            }
            Self::Cone { radius, half_height } => {
                Self::Cone { radius: radius * across, half_height: half_height * along }
            }
        }
    }

    /// Half the sides of the box around it.
    pub fn half_extents(self) -> Vec3 {
        match self {
            Self::Box { half_extents } => half_extents,
            Self::Sphere { radius } => Vec3::splat(radius),
            Self::Capsule { radius, half_height } => Vec3::Y * half_height + radius,
            Self::Cylinder { radius, half_height } | Self::Cone { radius, half_height } => {
                Vec3::new(radius, half_height, radius)
            }
        }
    }
}

/// A shape and its place.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Collider {
    /// The shape.
    pub shape: ColliderShape,
    /// Where its middle is.
    pub position: Vec3,
    /// How it is turned.
    pub rotation: Quat,
}

impl Collider {
    /// A shape with its middle at `position`.
    pub fn new(shape: ColliderShape, position: Vec3, rotation: Quat) -> Self {
        Self { shape, position, rotation }
    }
}

/// A joint of a skeleton.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Joint<'a> {
    /// Your number for it, such as its glTF node. It is shown where there is no name.
    pub id: usize,
    /// Its name.
    pub name: Option<&'a str>,
    /// The place, in the same list, of its nearest ancestor that is a joint.
    pub parent: Option<usize>,
    /// What takes its space into the world.
    pub world: Mat4,
}

impl<'a> Joint<'a> {
    /// A joint without a name.
    pub fn new(id: usize, parent: Option<usize>, world: Mat4) -> Self {
        Self { id, name: None, parent, world }
    }

    /// The same joint with a name.
    #[must_use]
    pub fn named(self, name: &'a str) -> Self {
        Self { name: Some(name), ..self }
    }

    /// Its place in the world.
    pub fn position(&self) -> Vec3 {
        self.world.w_axis.truncate()
    }
}
