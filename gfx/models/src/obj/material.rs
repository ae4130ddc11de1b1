//! One material of an MTL file.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use glam::{Affine2, Vec2, Vec3};

use super::statements::{number, words};
use crate::error::Parsed;
use crate::import::{Import, work};
use crate::material::{Mapping, Mappings};
use crate::{AlphaMode, ImageData, Material, TextureRef, Wrap};

/// The pictures that the libraries name, each once.
pub(super) struct Pictures<'a> {
    import: &'a Import<'a>,
    pub(super) all: Vec<ImageData>,
    indices: HashMap<PathBuf, usize>,
}

impl<'a> Pictures<'a> {
    pub(super) fn new(import: &'a Import<'a>) -> Self {
        Self { import, all: Vec::new(), indices: HashMap::new() }
    }

    /// The index of the picture that a library in `folder` means by `name`.
    pub(super) fn add(&mut self, folder: &Path, name: &str) -> Parsed<usize> {
        work::count(1);
        let finder = &self.import.finder;
        let model_folder = Some(self.import.folder()).filter(|it| *it != folder);
        let find = |name| finder.find(folder, name).or_else(|| finder.find(model_folder?, name));
        // What looks like a comment is as often part of the name, as in `Map #1.png`.
        let found = find(name).or_else(|| find(name.split_once(" #")?.0.trim_end()));
        let path = match found {
            Some(path) => path,
            None => {
                let path = crate::import::missing(folder, name)?;
                self.import.warnings.push(format!("the image {} is missing", path.display()));
                path
            }
        };
        Ok(*self.indices.entry(path).or_insert_with_key(|path| {
            self.all.push(ImageData::File(path.clone()));
            self.all.len() - 1
        }))
    }
}

/// A statement such as `map_Kd -s 2 2 1 -clamp on old wood.png`.
#[derive(Clone, Copy, PartialEq)]
struct Map {
    image: usize,
    scale: Vec2,
    offset: Vec2,
    wrap: Wrap,
    /// Of a bump map.
    strength: f32,
}

impl Map {
    /// Options may come before the name and after it.
    fn read(text: &str, picture: impl FnOnce(&str) -> Parsed<usize>) -> Parsed<Self> {
        let mut map = Self {
            image: 0,
            scale: Vec2::ONE,
            offset: Vec2::ZERO,
            wrap: Wrap::Repeat,
            strength: 1.0,
        };
        let place = |word: &str| word.as_ptr().addr() - text.as_ptr().addr();
        let mut name = None;
        let mut words = text.split_whitespace().peekable();
        while let Some(word) = words.next() {
            let option = word.to_ascii_lowercase();
            match &*option {
                "-s" | "-o" | "-t" | "-mm" | "-bm" | "-boost" | "-texres" => {
                    let mut next = || words.next_if(|it| finite(it).is_some()).and_then(finite);
                    let [u, v, _] = [next(), next(), next()];
                    match &*option {
                        "-s" => map.scale = Vec2::new(u.unwrap_or(1.0), v.unwrap_or(1.0)),
                        "-o" => map.offset = Vec2::new(u.unwrap_or(0.0), v.unwrap_or(0.0)),
                        "-bm" => map.strength = u.unwrap_or(1.0),
                        _ => {}
                    }
                }
                "-clamp" => {
                    if words.next().is_some_and(|it| it.eq_ignore_ascii_case("on")) {
                        map.wrap = Wrap::Clamp;
                    }
                }
                "-blendu" | "-blendv" | "-cc" | "-imfchan" | "-type" | "-colorspace" => {
                    words.next();
                }
                _ => name.get_or_insert(place(word)..0).end = place(word) + word.len(),
            }
        }
        let name = text[name.unwrap_or_default()].trim_matches('"');
        if name.is_empty() {
            return Err("it names no picture".into());
        }
        Ok(Self { image: picture(name)?, ..map })
    }

    fn texture(self, mappings: &mut Mappings) -> TextureRef {
        // A scale of zero would show one texel, which nobody means.
        let scale = Vec2::select(self.scale.cmpeq(Vec2::ZERO), Vec2::ONE, self.scale);
        let transform = Affine2::from_scale_angle_translation(scale, 0.0, self.offset);
        let uv_set = mappings.add(Mapping { set: 0, transform });
        TextureRef { image: self.image, wrap: [self.wrap; 2], nearest: false, uv_set }
    }
}

fn finite(word: &str) -> Option<f32> {
    number(word).map(|it| it as f32).filter(|it| it.is_finite())
}

/// What the statements after a `newmtl` have said so far.
#[derive(Default)]
pub(super) struct Draft {
    name: String,
    diffuse: Option<Vec3>,
    emissive: Option<Vec3>,
    dissolve: Option<f32>,
    transparency: Option<f32>,
    exponent: Option<f32>,
    roughness: Option<f32>,
    metallic: Option<f32>,
    diffuse_map: Option<Map>,
    emissive_map: Option<Map>,
    alpha_map: Option<Map>,
    normal_map: Option<Map>,
    bump_map: Option<Map>,
}

impl Draft {
    pub(super) fn new(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// Takes in one statement, whose keyword is in lower case. A bad one changes nothing.
    pub(super) fn read(
        &mut self,
        keyword: &str,
        rest: &str,
        picture: impl FnOnce(&str) -> Parsed<usize>,
    ) -> Parsed<()> {
        let unread = || format!("the numbers of `{keyword}` cannot be read");
        let mut numbers = words(rest).filter(|it| !matches!(*it, "-halo" | "xyz")).map(finite);
        let mut scalar = || numbers.next().flatten().ok_or_else(unread).map(Some);
        // Green and blue are optional.
        let color = || match words(rest).filter(|it| *it != "xyz").map(finite).collect::<Vec<_>>()[..]
        {
            [Some(red), Some(green), Some(blue), ..] => Ok(Some(Vec3::new(red, green, blue))),
            [Some(grey)] => Ok(Some(Vec3::splat(grey))),
            _ => Err(unread()),
        };
        let map = || Map::read(rest, picture).map(Some);
        match keyword {
            "kd" => self.diffuse = color()?,
            "ke" => self.emissive = color()?,
            "d" => self.dissolve = scalar()?,
            "tr" => self.transparency = scalar()?,
            "ns" => self.exponent = scalar()?,
            "pr" => self.roughness = scalar()?,
            "pm" => self.metallic = scalar()?,
            "map_kd" => self.diffuse_map = map()?,
            "map_ke" => self.emissive_map = map()?,
            "map_d" | "map_opacity" => self.alpha_map = map()?,
            "norm" | "map_norm" | "map_kn" => self.normal_map = map()?,
            "bump" | "map_bump" => self.bump_map = map()?,
            _ => {}
        }
        Ok(())
    }

    pub(super) fn finish(self) -> (Material, Mappings) {
        let default = Material::default();
        let factor = |color: Option<Vec3>, map: Option<Map>| match (color, map) {
            // Exporters write black beside a texture when they mean "the texture alone".
            (None | Some(Vec3::ZERO), Some(_)) => Some(Vec3::ONE),
            _ => color,
        };
        let color = factor(self.diffuse, self.diffuse_map).unwrap_or(default.base_color.truncate());
        // Exporters disagree on which end is opaque, and none means a surface to be invisible.
        let alpha = self.dissolve.or(self.transparency.map(|it| 1.0 - it)).filter(|&it| it > 0.0);
        let alpha = alpha.unwrap_or(1.0).min(1.0);
        // The GGX roughness whose highlight is as wide as that of this Blinn-Phong exponent.
        let from_exponent = self.exponent.map(|it| (2.0 / (it.max(0.0) + 2.0)).powf(0.25));
        let normals = self.normal_map.or(self.bump_map);
        // The colour picture brings its own alpha.
        let own_alpha = |it: &Map| Some(it.image) != self.diffuse_map.map(|it| it.image);
        let mut mappings = Mappings::default();
        let mut texture = |map: Option<Map>| map.map(|it| it.texture(&mut mappings));
        let material = Material {
            name: Some(self.name),
            base_color: color.extend(alpha),
            base_color_texture: texture(self.diffuse_map),
            metallic: self.metallic.unwrap_or(0.0),
            roughness: self.roughness.or(from_exponent).unwrap_or(default.roughness),
            normal_texture: texture(normals),
            normal_may_be_height: self.normal_map.is_none() && normals.is_some(),
            normal_scale: normals.map_or(1.0, |it| it.strength),
            emissive: factor(self.emissive, self.emissive_map).unwrap_or_default(),
            emissive_texture: texture(self.emissive_map),
            alpha_texture: texture(self.alpha_map.filter(own_alpha)),
            alpha_mode: match self.alpha_map {
                _ if alpha < 1.0 => AlphaMode::Blend,
                Some(_) => AlphaMode::Mask(0.5),
                None => AlphaMode::Opaque,
            },
            ..default
        };
        (material, mappings)
    }
}
