//! Meshes, in two steps. First every primitive gets a [`Plan`], whose cost is known from its counts,
//! so that a file which asks for too much is refused before any of it is made. Then each distinct
//! plan is built once.

use std::collections::HashMap;
use std::sync::Arc;

use gltf::json::mesh::{self, Mode, Semantic};
use gltf::json::validation::Checked::Valid;
use gltf::json::{self, Index};

use super::accessor::Accessor;
use super::data::Data;
use super::geometry::{Plan, Target, UvSet};
use crate::error::Parsed;
use crate::material::Mappings;
use crate::mesh::Reach;
use crate::{Geometry, Mesh, Primitive};

/// `mappings` has an entry for each material, and a last one for the default material.
pub(super) fn read(data: &Data, mappings: &[Mappings]) -> Parsed<Vec<Mesh>> {
    let budget = &data.import.budget;
    let mut planner = Planner {
        data,
        #[cfg(feature = "draco")]
        draco: super::draco::Decoder::default(),
    };
    let mut distinct = HashMap::new();
    let planned = super::each("mesh", &data.root.meshes, |_, mesh| {
        let weights = default_weights(mesh);
        let primitives = super::each("primitive", &mesh.primitives, |_, from| {
            let material = from.material.map_or(mappings.len() - 1, |it| it.value());
            let Some(plan) = planner.plan(from, &mappings[material], &weights)? else {
                return Ok(None);
            };
            let next = distinct.len();
            if !distinct.contains_key(&plan) {
                plan.charge(budget)?;
            }
            Ok(Some((*distinct.entry(plan).or_insert(next), material)))
        })?;
        Ok((weights, primitives))
    })?;

    let mut plans = Vec::from_iter(distinct);
    plans.sort_unstable_by_key(|(_, index)| *index);
    let mut built: Vec<(Arc<Geometry>, Reach)> = Vec::new();
    super::each("mesh", &planned, |index, (weights, primitives)| {
        let name = data.root.meshes[index].name.clone();
        let mut mesh = Mesh { name, weights: weights.clone(), ..Mesh::default() };
        super::each("primitive", primitives, |_, primitive| {
            let Some((plan, material)) = *primitive else {
                let warning = format!("mesh {index}: a primitive with nothing to draw is left out");
                data.import.warnings.push(warning);
                return Ok(());
            };
            // Plans are numbered in the order of their first use.
            if plan == built.len() {
                let geometry = plans[plan].0.build(budget)?;
                let reach = Reach::of(&geometry);
                built.push((Arc::new(geometry), reach));
            }
            let (geometry, reach) = &built[plan];
            budget.make(1, reach.bytes())?;
            mesh.push(Primitive { geometry: geometry.clone(), material }, reach);
            Ok(())
        })?;
        Ok(mesh)
    })
}

/// One for each morph target, however many the file gives.
fn default_weights(mesh: &json::Mesh) -> Vec<f32> {
    let targets = mesh.primitives.iter().filter_map(|it| it.targets.as_ref()).map(Vec::len);
    let given = mesh.weights.iter().flatten().map(|&it| if it.is_finite() { it } else { 0.0 });
    given.chain(std::iter::repeat(0.0)).take(targets.max().unwrap_or(0)).collect()
}

struct Planner<'a> {
    data: &'a Data<'a>,
    #[cfg(feature = "draco")]
    draco: super::draco::Decoder,
}

impl Planner<'_> {
    /// `None` if the primitive has nothing to draw.
    fn plan(
        &mut self,
        from: &mesh::Primitive,
        mappings: &Mappings,
        weights: &[f32],
    ) -> Parsed<Option<Plan>> {
        let data = self.data;
        let accessor = |index: Index<json::Accessor>| data.accessor(index.value());
        let Valid(mode) = from.mode else { return Err("its mode is unknown".into()) };
        let indices = from.indices.map(accessor).transpose()?;
        let attribute = |semantic: &Semantic| {
            from.attributes.get(&Valid(semantic.clone())).copied().map(accessor).transpose()
        };
        #[cfg(feature = "draco")]
        let packed = match from.extensions.as_ref().and_then(|it| it.others.get(super::DRACO)) {
            Some(extension) => {
                Some((&extension["attributes"], self.draco.unpack(extension, data)?))
            }
            None => None,
        };
        #[cfg(feature = "draco")]
        let (mode, indices) = match packed {
            // Draco gives a list of triangles, even for a strip.
            Some((_, it)) if it.indices.is_some() => (Mode::Triangles, it.indices.clone()),
            Some(_) => (Mode::Points, None),
            None => (mode, indices),
        };
        #[cfg(feature = "draco")]
        let attribute = |semantic: &Semantic| {
            let id = packed.and_then(|(ids, _)| super::document::whole(&ids[semantic.to_string()]));
            match (attribute(semantic)?, packed.zip(id)) {
                (Some(described), Some(((_, it), id))) => it.attribute(id, &described).map(Some),
                (plain, _) => Ok(plain),
            }
        };

        let Some(positions) = attribute(&Semantic::Positions)? else { return Ok(None) };
        let count = positions.count;
        let sized = |name: &dyn Fn() -> String, found: Option<Accessor>| match found {
            Some(it) if it.count != count => {
                Err(format!("{} has {} values for {count} positions", name(), it.count))
            }
            found => Ok(found),
        };
        let attribute = |it: Semantic| sized(&|| it.to_string(), attribute(&it)?);
        let normals = attribute(Semantic::Normals)?;
        let tangents = if normals.is_some() { attribute(Semantic::Tangents)? } else { None };
        let mut uvs = Vec::new();
        for mapping in mappings.iter() {
            // Exporters drop the sets that they take to be unused, and keep the first.
            let set = match attribute(Semantic::TexCoords(mapping.set))? {
                None => attribute(Semantic::TexCoords(0))?,
                found => found,
            };
            let transform = mapping.transform.to_cols_array().map(f32::to_bits);
            uvs.push(set.map(|values| UvSet { values, transform }));
        }
        let mut influences = Vec::new();
        while let set = influences.len() as u32
            && let Some(joints) = attribute(Semantic::Joints(set))?
            && let Some(weights) = attribute(Semantic::Weights(set))?
        {
            influences.push((joints, weights.fractions()));
        }
        let mut targets = Vec::new();
        for (target, weight) in from.targets.iter().flatten().zip(weights) {
            let read = |index: Option<_>| {
                sized(&|| "a morph target".into(), index.map(accessor).transpose()?)
            };
            let changes = [read(target.positions)?, read(target.normals)?, read(target.tangents)?];
            targets.push(Target { changes, default_weight: weight.to_bits() });
        }
        let colors = attribute(Semantic::Colors(0))?.map(|it| it.fractions());
        let mode = Mode::as_gl_enum(mode);
        let plan =
            Plan { mode, indices, positions, normals, tangents, uvs, colors, influences, targets };
        Ok((plan.index_count() > 0).then_some(plan))
    }
}
