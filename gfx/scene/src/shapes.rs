//! Simple models that need no file: white, matte, centred on the origin and one unit across.

use std::f32::consts::PI;
use std::sync::Arc;

use glam::{Vec2, Vec3};
use kelson_gfx_models::{Geometry, Material, Model};

/// A cube. Each face has texture coordinates from 0 to 1.
pub fn cube() -> Arc<Model> {
    let mut triangles = Geometry::default();
    for normal in Vec3::AXES.into_iter().flat_map(|axis| [axis, -axis]) {
        add_square(&mut triangles, normal / 2.0, normal);
    }
    model("cube", triangles)
}

/// A square that faces up.
pub fn plane() -> Arc<Model> {
    let mut triangles = Geometry::default();
    add_square(&mut triangles, Vec3::ZERO, Vec3::Y);
    model("plane", triangles)
}

/// A sphere.
pub fn sphere() -> Arc<Model> {
    let mut triangles = Geometry::default();
    add_grid(&mut triangles, [40, 20], |uv| {
        let (sin, cos) = (uv.x * 2.0 * PI).sin_cos();
        let (ring, y) = (uv.y * PI).sin_cos();
        let normal = Vec3::new(sin * ring, y, cos * ring);
        (normal / 2.0, normal)
    });
    model("sphere", triangles)
}

fn add_square(triangles: &mut Geometry, center: Vec3, normal: Vec3) {
    let down = if normal.y == 0.0 { Vec3::NEG_Y } else { Vec3::Z };
    let right = normal.cross(down);
    add_grid(triangles, [1, 1], |uv| (center + right * (uv.x - 0.5) + down * (uv.y - 0.5), normal));
}

/// `surface` gives a position and a normal. From the front, U runs right and V runs down.
fn add_grid(to: &mut Geometry, [columns, rows]: [u32; 2], surface: impl Fn(Vec2) -> (Vec3, Vec3)) {
    for (row, column) in (0..=rows).flat_map(|row| (0..=columns).map(move |column| (row, column))) {
        if row < rows && column < columns {
            let here = to.positions.len() as u32;
            let below = here + columns + 1;
            to.indices.extend([here, below, here + 1, here + 1, below, below + 1]);
        }
        let uv = Vec2::new(column as f32 / columns as f32, row as f32 / rows as f32);
        let (position, normal) = surface(uv);
        to.positions.push(position);
        to.normals.push(normal);
        to.uvs.push(uv);
    }
}

fn model(name: &str, triangles: Geometry) -> Arc<Model> {
    let mut white = Material::default();
    white.base_color = glam::Vec4::ONE;
    Arc::new(Model::from_geometry(name, triangles, white))
}
