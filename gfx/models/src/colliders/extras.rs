//! The `physics` object in a node's extras, in the forms that people really export.

use glam::Vec3;
use kelson_gfx_core::rig::ColliderShape;
use serde_json::{Map, Value};

use super::{BoneCollider, BoneConstraint};

const FIELDS: &[&str] = &[
    "collider",
    "radius",
    "half_height",
    "box_half_extents",
    "mass",
    "collision_group",
    "collision_mask",
    "offset",
    "joint",
    "hinge_axis",
    "hinge_limits",
    "swing_limit",
    "twist_limit",
];

pub(super) fn read(
    node: usize,
    extras: &str,
    is_joint: bool,
    problems: &mut Vec<String>,
) -> Option<BoneCollider> {
    // Other nodes may use their extras in any way they like.
    let mut complain = |problem| problems.push(format!("its extras {problem}"));
    let extras = serde_json::from_str(extras).map_err(|error| format!("cannot be read: {error}"));
    let extras =
        extras.and_then(|it| object(&it)).map_err(|it| is_joint.then(|| complain(it))).ok()?;
    let physics = find(&extras, "physics")?;
    let fields = object(physics).map_err(|it| problems.push(format!("physics {it}"))).ok()?;
    for key in fields.keys().filter(|key| !FIELDS.iter().any(|name| is_same(key, name))) {
        problems.push(format!("physics.{key} is unknown, and is ignored"));
    }
    Fields { fields: &fields, problems }.collider(node)
}

struct Fields<'a> {
    fields: &'a Map<String, Value>,
    problems: &'a mut Vec<String>,
}

impl Fields<'_> {
    fn collider(&mut self, node: usize) -> Option<BoneCollider> {
        let positive = |value: &Value| number(value).filter(|it| it.is_normal() && *it > 0.0);
        let is_known = |it: &String| ["capsule", "box", "none"].contains(&it.as_str());
        let kind = self.required("collider", "capsule or box", |it| word(it).filter(is_known))?;
        let shape = match kind.as_str() {
            "capsule" => {
                let radius = self.required("radius", "a number above 0", positive);
                let half_height = self.required("half_height", "a number of at least 0", length);
                ColliderShape::Capsule { radius: radius?, half_height: half_height? }
            }
            "box" => {
                let read = |it: &Value| vector(it).filter(|it| it.min_element() > 0.0);
                let half_extents =
                    self.required("box_half_extents", "three numbers above 0", read)?;
                ColliderShape::Box { half_extents }
            }
            _ => return None,
        };
        let mut collider = BoneCollider::new(node, shape);
        collider.local.position =
            self.optional("offset", "three numbers", vector).unwrap_or_default();
        collider.mass = self.optional("mass", "a number above 0", positive).unwrap_or(1.0);
        collider.group = self.optional("collision_group", "a name", word);
        collider.mask = self.optional("collision_mask", "a list of names", names).and_then(mask);
        collider.constraint = self.constraint();
        Some(collider)
    }

    fn constraint(&mut self) -> Option<BoneConstraint> {
        let is_known = |it: &String| it == "ball" || it == "hinge";
        let kind = self.optional("joint", "ball or hinge", |it| word(it).filter(is_known))?;
        if kind == "ball" {
            let angle = |it: &Value| length(it).filter(|&it| it <= 180.0).map(f32::to_radians);
            let mut limit = |name| self.optional(name, "degrees from 0 to 180", angle);
            return Some(BoneConstraint::Ball {
                swing: limit("swing_limit").unwrap_or(BoneConstraint::DEFAULT_SWING),
                twist: limit("twist_limit").unwrap_or(BoneConstraint::DEFAULT_TWIST),
            });
        }
        let axis = self.optional("hinge_axis", "x, y, z or three numbers", |value| {
            let named = ["x", "y", "z"].iter().position(|&it| word(value).as_deref() == Some(it));
            named.map(|index| Vec3::AXES[index]).or_else(|| vector(value)?.try_normalize())
        });
        let limits = self.optional("hinge_limits", "two rising angles in degrees", |value| {
            numbers(value).filter(|[min, max]| min <= max)
        });
        let limits = limits.unwrap_or([-90.0, 90.0]).map(f32::to_radians);
        Some(BoneConstraint::Hinge { axis: axis.unwrap_or(Vec3::X), limits })
    }

    fn required<T>(
        &mut self,
        name: &str,
        wanted: &str,
        read: impl Fn(&Value) -> Option<T>,
    ) -> Option<T> {
        let found = find(self.fields, name);
        found.and_then(read).or_else(|| {
            let found = found.map_or("missing".into(), Value::to_string);
            self.problems.push(format!(
                "physics.{name} should be {wanted} but is {found:.60}, so the bone has no collider"
            ));
            None
        })
    }

    fn optional<T>(
        &mut self,
        name: &str,
        wanted: &str,
        read: impl Fn(&Value) -> Option<T>,
    ) -> Option<T> {
        let found = find(self.fields, name)?;
        read(found).or_else(|| {
            let found = found.to_string();
            let problem = format!("physics.{name} should be {wanted} but is {found:.60}");
            self.problems.push(problem + ", and is ignored");
            None
        })
    }
}

/// An object, or a string that holds one.
fn object(value: &Value) -> Result<Map<String, Value>, String> {
    match value {
        Value::Object(fields) => Ok(fields.clone()),
        // Blender shows a property group in Python's notation, and people paste that.
        Value::String(text) => serde_json::from_str(trim(text))
            .or_else(|error| {
                serde_json::from_str(&trim(text).replace('\'', "\"")).map_err(|_| error)
            })
            .map_err(|error| {
                format!("should be an object, or a string of JSON that holds one: {error}")
            }),
        other => Err(format!("should be an object, not {:.60}", other.to_string())),
    }
}

/// Null and the empty string, which is a new property's value in Blender, count as absent.
fn find<'a>(fields: &'a Map<String, Value>, name: &str) -> Option<&'a Value> {
    let is_set = |it: &Value| !it.is_null() && it.as_str().is_none_or(|it| !trim(it).is_empty());
    fields.iter().find(|(key, value)| is_same(key, name) && is_set(value)).map(|(_, value)| value)
}

/// Takes `Half Height` and `halfHeight` for `half_height`.
fn is_same(key: &str, name: &str) -> bool {
    let letters = |text: &str| text.to_lowercase().replace(|it: char| !it.is_alphanumeric(), "");
    letters(key) == letters(name)
}

fn trim(text: &str) -> &str {
    text.trim_matches(|it: char| it.is_whitespace() || it == '\u{feff}')
}

fn word(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(trim(text).to_lowercase()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

fn number(value: &Value) -> Option<f32> {
    word(value)?.parse().ok().filter(|it: &f32| it.is_finite())
}

fn length(value: &Value) -> Option<f32> {
    number(value).filter(|&it| it >= 0.0)
}

fn numbers<const N: usize>(value: &Value) -> Option<[f32; N]> {
    let items = match value {
        Value::Array(items) => items.clone(),
        Value::Object(fields) => {
            ["x", "y", "z"].iter().filter_map(|it| find(fields, it)).cloned().collect()
        }
        other => {
            let items = names(other)?;
            items.iter().flat_map(|it| it.split_whitespace()).map(Value::from).collect()
        }
    };
    items.iter().map(number).collect::<Option<Vec<_>>>()?.try_into().ok()
}

fn vector(value: &Value) -> Option<Vec3> {
    numbers(value).map(Vec3::from_array)
}

/// The items of a list, or of a string such as `a, b` or `["a", "b"]`.
fn names(value: &Value) -> Option<Vec<String>> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let text = items.iter().map(word).collect::<Option<Vec<_>>>()?.join(",");
    let is_padding = |it: char| it.is_whitespace() || "[]()\"'".contains(it);
    let names = text.split([',', ';', '|']).map(|it| it.trim_matches(is_padding));
    Some(names.filter(|it| !it.is_empty()).map(String::from).collect())
}

fn mask(mut names: Vec<String>) -> Option<Vec<String>> {
    names.retain(|it| it != "none");
    (!names.iter().any(|it| it == "all" || it == "*")).then_some(names)
}

/// Splits names such as `arms legs` in the masks, unless a group has that very name.
pub(super) fn split_spaced_names(colliders: &mut [BoneCollider]) {
    let groups: std::collections::HashSet<_> =
        colliders.iter().filter_map(|it| it.group.clone()).collect();
    for mask in colliders.iter_mut().filter_map(|it| it.mask.as_mut()) {
        let parts = |name: &String| {
            let splits = !groups.contains(name);
            let parts = name.split(move |it: char| splits && it.is_whitespace());
            parts.filter(|it| !it.is_empty()).map(String::from).collect::<Vec<_>>()
        };
        *mask = mask.iter().flat_map(parts).collect();
    }
}
