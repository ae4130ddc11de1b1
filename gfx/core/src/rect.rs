//! Rectangles in two dimensions.

use glam::{UVec2, Vec2};

/// An upright rectangle, with Y down.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rect {
    /// Its top left corner.
    pub min: Vec2,
    /// Its width and height.
    pub size: Vec2,
}

impl Rect {
    /// From its top left corner and its size.
    pub fn new(min: impl Into<Vec2>, size: impl Into<Vec2>) -> Self {
        Self { min: min.into(), size: size.into() }
    }

    /// Its bottom right corner.
    pub fn max(self) -> Vec2 {
        self.min + self.size
    }

    /// Its middle.
    pub fn center(self) -> Vec2 {
        self.min + self.size / 2.0
    }

    /// The largest rectangle of a picture's shape in the middle of this one, on whole pixels.
    pub fn fit(self, picture: [u32; 2]) -> Self {
        let picture = UVec2::from(picture).as_vec2();
        self.centered((picture * (self.size / picture).min_element()).round().max(Vec2::ONE))
    }

    /// A rectangle of this size in the middle of this one, on whole pixels.
    pub fn centered(self, size: Vec2) -> Self {
        Self { min: (self.center() - size / 2.0).floor(), size }
    }
}
