//! Meshes and materials from formulas.

use std::f32::consts::TAU;

use anyhow::Result;
use kelson_gfx::decode::{ColorSpace, encode_png};
use kelson_gfx::glam::{Vec2, Vec3, Vec4, vec2, vec3};
use kelson_gfx::model::Material;
use kelson_gfx::rhi::SamplerDesc;
use kelson_gfx::{Color, LoadOptions, TextureSource};

use super::geometry::Vertex;
use super::materials::{Map, Materials};
use super::scene::Content;

#[derive(Default)]
pub(super) struct Surface {
    vertices: Vec<Vertex>,
    indices: Vec<u32>,
}

/// The point at a fraction of a turn about Y.
pub(super) fn around(turn: f32, radius: f32, height: f32) -> Vec3 {
    let (sin, cos) = (turn.fract() * TAU).sin_cos();
    vec3(radius * sin, height, radius * cos)
}

impl Surface {
    /// Adds a sheet of quads. From its front, U runs to the right and V up, each from 0 to 1.
    /// `paint` gives the texture coordinates and the colour at a point.
    pub(super) fn sheet(
        &mut self,
        [columns, rows]: [u32; 2],
        point: impl Fn(f32, f32) -> Vec3,
        paint: impl Fn(f32, Vec3) -> (Vec2, Vec3),
    ) {
        for (row, column) in (0..=rows).flat_map(|row| (0..=columns).map(move |it| (row, it))) {
            if row < rows && column < columns {
                let corners = [0, 1, columns + 2, 0, columns + 2, columns + 1];
                self.indices.extend(corners.map(|corner| self.vertices.len() as u32 + corner));
            }
            let u = column as f32 / columns as f32;
            let v = row as f32 / rows as f32;
            // A little inside the edge, where a sheet that ends in a point still has a direction.
            let inside = v.clamp(0.002, 0.998);
            let right = point(u + 0.001, inside) - point(u - 0.001, inside);
            let up = point(u, inside + 0.001) - point(u, inside - 0.001);
            let normal = right.normalize().cross(up).normalize_or(Vec3::Y);
            let (uv, color) = paint(u, point(u, v));
            self.vertices.push(Vertex::new(point(u, v), normal, color.extend(1.0), [uv; 2]));
        }
    }

    /// Makes it a part, whose copies pick from these materials.
    pub(super) fn finish(
        self,
        content: &mut Content,
        materials: Vec<u32>,
    ) -> Result<(u32, Vec<u32>)> {
        Ok((content.arrays.add(&self.vertices, self.indices)?, materials))
    }
}

pub(super) fn material(color: u32, metallic: f32, roughness: f32) -> Material {
    let mut material = Material::default();
    material.base_color = Vec4::from(Color::hex(color).to_linear());
    material.metallic = metallic;
    material.roughness = roughness;
    material.double_sided = false;
    material
}

/// Maps for a relief that repeats: brighter where it is high, with normals that lean by `depth`.
pub(super) fn relief(
    materials: &mut Materials,
    name: &str,
    depth: f32,
    height: impl Fn(Vec2) -> f32,
) -> Result<[Map; 7]> {
    const SIDE: u32 = 128;
    let texel = 1.0 / SIDE as f32;
    let mut map = |space, color: &dyn Fn(Vec2) -> Vec3| -> Result<Map> {
        let pixel = |index| color(vec2((index % SIDE) as f32, (index / SIDE) as f32) * texel);
        let bytes =
            |index| (pixel(index).extend(1.0) * 255.0).to_array().map(|it| it.round() as u8);
        let png = encode_png([SIDE; 2], &Vec::from_iter((0..SIDE * SIDE).flat_map(bytes)))?;
        let options = LoadOptions::texture().color_space(space);
        let texture = materials.textures.load(TextureSource::bytes(name, png), options);
        materials.map(&texture, SamplerDesc::LINEAR.repeat().anisotropy(4.0))
    };
    let color = map(ColorSpace::Srgb, &|at| Vec3::splat(0.62 + 0.38 * height(at)))?;
    let normal = map(ColorSpace::Linear, &|at| {
        let rise = |step: Vec2| height((at + step * texel).fract_gl()) - height(at);
        vec3(-rise(Vec2::X) * depth, rise(Vec2::Y) * depth, 1.0).normalize() * 0.5 + 0.5
    })?;
    let [_, none, ..] = Map::NO_MAPS;
    Ok([color, none, normal, none, none, none, none])
}
