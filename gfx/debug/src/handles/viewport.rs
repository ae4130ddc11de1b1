//! Between pixels and the world, for any projection.

use glam::{DMat4, Vec2, Vec3};
use kelson_gfx_core::{Camera, DepthOrder};

pub(super) struct Viewport {
    camera: Camera,
    size: Vec2,
    /// In double precision, as a far plane would otherwise be lost.
    inverse: DMat4,
}

#[derive(Clone, Copy)]
pub(super) struct Ray {
    /// On the near plane.
    pub(super) origin: Vec3,
    pub(super) direction: Vec3,
}

impl Viewport {
    pub(super) fn new(camera: &Camera, size: Vec2) -> Self {
        let inverse = (camera.projection.as_dmat4() * camera.view.as_dmat4()).inverse();
        Self { camera: *camera, size, inverse }
    }

    /// `None` behind the camera.
    pub(super) fn pixel(&self, point: Vec3) -> Option<Vec2> {
        self.camera.project(point, self.size).filter(|pixel| pixel.is_finite())
    }

    pub(super) fn ray(&self, pixel: Vec2) -> Ray {
        let device = (pixel / self.size * 2.0 - 1.0).as_dvec2();
        let near = match self.camera.depth_order {
            DepthOrder::Normal => 0.0,
            DepthOrder::Reversed => 1.0,
        };
        let [near, further] =
            [near, 0.5].map(|depth| self.inverse.project_point3(device.extend(depth)));
        Ray { origin: near.as_vec3(), direction: (further - near).normalize_or_zero().as_vec3() }
    }
}

impl Ray {
    /// `None` if the plane is behind it, or all but parallel.
    pub(super) fn hit(self, point: Vec3, normal: Vec3) -> Option<Vec3> {
        let slope = self.direction.dot(normal);
        let distance = (point - self.origin).dot(normal) / slope;
        (slope.abs() > 1e-3 && distance >= 0.0).then(|| self.origin + self.direction * distance)
    }
}
