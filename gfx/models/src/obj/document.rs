//! The statements of an OBJ file, as lists.

use std::collections::HashMap;
use std::ops::{Index, Range};
use std::rc::Rc;

use glam::{DVec3, Vec2, Vec3};
use smallvec::SmallVec;

use super::statements::{Statement, number, statements, words};
use crate::error::Parsed;
use crate::import::Import;
use crate::{Topology, text};

/// Indices from 0. That of the position is in range, and the others need not be.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Corner {
    pub(super) position: u32,
    pub(super) uv: u32,
    pub(super) normal: u32,
}

/// An index that is never in range.
const ABSENT: u32 = u32::MAX;

/// A face, a run of lines, or some points.
pub(super) struct Element {
    /// In [`Document::corners`].
    pub(super) corners: Range<u32>,
    /// Its smoothing group, or 0 for none.
    pub(super) smoothing: u32,
}

/// The elements of one kind in one object and one material.
pub(super) struct Group {
    pub(super) object: Option<usize>,
    pub(super) material: Option<usize>,
    pub(super) topology: Topology,
    pub(super) elements: Vec<Element>,
}

/// Distinct names, in the order of their first use.
#[derive(Default)]
pub(super) struct Names {
    pub(super) all: Vec<Rc<str>>,
    indices: HashMap<Rc<str>, usize>,
}

impl Names {
    /// `None` for an empty name.
    fn add(&mut self, name: &str) -> Option<usize> {
        (!name.is_empty()).then(|| {
            *self.indices.entry(name.into()).or_insert_with_key(|name| {
                self.all.push(name.clone());
                self.all.len() - 1
            })
        })
    }
}

impl Index<usize> for Names {
    type Output = str;

    fn index(&self, index: usize) -> &str {
        &self.all[index]
    }
}

#[derive(Default)]
pub(super) struct Document {
    /// They may not be finite.
    pub(super) positions: Vec<DVec3>,
    /// In sRGB, for the positions up to the last that has one. Those without have NaN.
    pub(super) colors: Vec<Vec3>,
    pub(super) uvs: Vec<Vec2>,
    /// Zero where the file has nothing usable.
    pub(super) normals: Vec<Vec3>,
    pub(super) corners: Vec<Corner>,
    pub(super) groups: Vec<Group>,
    pub(super) objects: Names,
    pub(super) materials: Names,
    /// What follows each `mtllib`.
    pub(super) libraries: Names,
}

/// What holds for the elements that follow.
#[derive(Default)]
struct State {
    object: Option<usize>,
    material: Option<usize>,
    smoothing: u32,
    groups: HashMap<(Option<usize>, Option<usize>, Topology), usize>,
    /// For positions, coordinates and normals: how many the elements need, and the line that needs
    /// the most.
    needed: [(usize, usize); 3],
}

impl Document {
    pub(super) fn parse(text: &str, import: &Import) -> Parsed<Self> {
        let mut document = Self::default();
        let mut state = State::default();
        for statement in statements(text) {
            document.read(&statement, &mut state, import).map_err(|problem| {
                let Statement { line, text } = &statement;
                let stray = text::has_stray_bytes(text);
                let cause = if stray { ", which has bytes that are not UTF-8" } else { "" };
                format!("line {line}: {problem}, in `{text:.80}`{cause}")
            })?;
        }
        let counts = [document.positions.len(), document.uvs.len(), document.normals.len()];
        let kinds = ["position", "texture coordinate", "normal"];
        for ((kind, count), (needed, line)) in kinds.into_iter().zip(counts).zip(state.needed) {
            if needed > count {
                let problem =
                    format!("line {line}: {kind} {needed} is out of bounds: there are {count}");
                match kind {
                    "position" => return Err(problem),
                    _ => import.warnings.push(problem),
                }
            }
        }
        if document.groups.is_empty() && !document.positions.is_empty() {
            import.warnings.push("it has no faces, so its vertices are shown as points".into());
            import.budget.make(document.positions.len(), size_of::<Corner>())?;
            let all = 0..document.positions.len() as u32;
            let corner = |position| Corner { position, uv: ABSENT, normal: position };
            document.corners = all.map(corner).collect();
            document.end_element(0, Topology::Points, &mut state);
        }
        Ok(document)
    }

    fn read(&mut self, statement: &Statement, state: &mut State, import: &Import) -> Parsed<()> {
        let (keyword, rest) = statement.split();
        let numbers = || SmallVec::<[f64; 8]>::from_iter(words(rest).map_while(number).take(6));
        let vector = |values: &[f64]| DVec3::from_slice(values).as_vec3();
        // Every `vt` and `vn` takes an index, so one that cannot be read must still be counted.
        let unread = || {
            let line = statement.line;
            import.warnings.push(format!("line {line}: the numbers of `{keyword}` cannot be read"));
        };
        let topology = match &*keyword {
            "f" | "fo" => Topology::Triangles,
            "l" => Topology::Lines,
            "p" => Topology::Points,
            "v" => {
                let numbers = numbers();
                if numbers.len() < 3 {
                    return Err("a position needs three numbers, with a point for decimals".into());
                }
                import.budget.make(1, size_of::<DVec3>() + size_of::<Vec3>())?;
                // A fourth number alone is a weight.
                if numbers.len() == 6 {
                    self.colors.resize(self.positions.len(), Vec3::NAN);
                    self.colors.push(vector(&numbers[3..]));
                }
                self.positions.push(DVec3::from_slice(&numbers));
                return Ok(());
            }
            "vt" => {
                let uv = match numbers()[..] {
                    [] => None,
                    [u] => (words(rest).count() == 1).then(|| Vec2::new(u as f32, 0.0)),
                    [u, v, ..] => Some(Vec2::new(u as f32, v as f32)),
                };
                uv.is_none().then(unread);
                self.uvs.push(uv.filter(|it| it.is_finite()).unwrap_or_default());
                return import.budget.make(1, size_of::<Vec2>());
            }
            "vn" => {
                let normal = numbers().get(..3).map(vector);
                normal.is_none().then(unread);
                self.normals.push(normal.unwrap_or_default().normalize_or_zero());
                return import.budget.make(1, size_of::<Vec3>());
            }
            other => {
                match other {
                    "o" | "g" => state.object = self.objects.add(rest),
                    "usemtl" => state.material = self.materials.add(rest).or(state.material),
                    "mtllib" => drop(self.libraries.add(rest)),
                    "s" => state.smoothing = smoothing_group(rest),
                    _ => {}
                }
                return Ok(());
            }
        };
        let first = self.corners.len();
        for word in words(rest) {
            import.budget.make(1, size_of::<Corner>())?;
            let corner = self.corner(word, statement.line, state)?;
            self.corners.push(corner);
        }
        if self.corners.len() >= ABSENT as usize {
            return Err(format!("the file has more than {ABSENT} corners"));
        }
        if topology == Topology::Triangles && self.corners.len() - first < 3 {
            let line = statement.line;
            import.warnings.push(format!("line {line}: a face without three corners is left out"));
            return Ok(());
        }
        self.end_element(first as u32, topology, state);
        import.budget.make(1, size_of::<Element>())
    }

    /// `word` is as `1`, `1/2`, `1//3` or `1/2/3`. Negative indices count back from this line.
    fn corner(&self, word: &str, line: usize, state: &mut State) -> Parsed<Corner> {
        let counts = [self.positions.len(), self.uvs.len(), self.normals.len()];
        let mut indices = [ABSENT; 3];
        for (kind, part) in word.split('/').take(3).enumerate() {
            // Some exporters write 0 for "none".
            if kind > 0 && matches!(part, "" | "0") {
                continue;
            }
            let index: i64 = part.parse().map_err(|_| "an index is no whole number")?;
            let index = if index < 0 { index + counts[kind] as i64 } else { index - 1 };
            let index = u32::try_from(index).map_err(|_| "an index is out of bounds")?;
            if index as usize >= state.needed[kind].0 {
                state.needed[kind] = (index as usize + 1, line);
            }
            indices[kind] = index;
        }
        let [position, uv, normal] = indices;
        Ok(Corner { position, uv, normal })
    }

    /// Makes an element of the corners from `first` on.
    fn end_element(&mut self, first: u32, topology: Topology, state: &mut State) {
        let State { object, material, smoothing, .. } = *state;
        let is_it =
            |it: &Group| (it.object, it.material, it.topology) == (object, material, topology);
        let group = match self.groups.last().is_some_and(is_it) {
            true => self.groups.len() - 1,
            false => *state.groups.entry((object, material, topology)).or_insert_with(|| {
                self.groups.push(Group { object, material, topology, elements: Vec::new() });
                self.groups.len() - 1
            }),
        };
        let corners = first..self.corners.len() as u32;
        self.groups[group].elements.push(Element { corners, smoothing });
    }

    pub(super) fn corners_of(&self, element: &Element) -> &[Corner] {
        &self.corners[element.corners.start as usize..element.corners.end as usize]
    }
}

/// Groups that are written as sets of 32 bits may come out negative.
fn smoothing_group(rest: &str) -> u32 {
    match words(rest).next() {
        Some(word) if word.eq_ignore_ascii_case("on") => 1,
        word => word.and_then(|it| it.parse::<i64>().ok()).map_or(0, |it| it as u32),
    }
}
