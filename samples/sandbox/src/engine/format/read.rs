//! From a file to entities.

use std::{path::Path, sync::Arc};

use anyhow::{Context, Result, bail, ensure};
use kelson_gfx::scene::hecs::EntityBuilder;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::{
    Contents, Format, VERSION, check_hierarchy, describe, paths, syntax::parse, unknown::Fields,
};
use crate::engine::{
    components::{from_json, to_json},
    history::{EntityCopy, Id},
};

/// JSON's largest exact integer. It leaves room for the ids of new entities.
const LARGEST_ID: u64 = 1 << 53;

impl Format {
    /// Relative paths start at `folder`, which is canonical. The models begin to load.
    pub(crate) fn read(&mut self, bytes: &[u8], folder: &Path) -> Result<Contents> {
        let mut file = parse(bytes)?;
        paths::resolve(&mut file, folder);
        let Value::Object(mut file) = file else { bail!("it is not a JSON object") };
        let version: u64 = take(&mut file, "version")?.context("it has no version")?;
        ensure!(version > 0, "there is no version 0");
        ensure!(
            version <= VERSION,
            "it is of version {version}, from a newer sandbox; this one reads up to {VERSION}"
        );
        let Some(Value::Array(listed)) = file.remove("entities") else {
            bail!("it has no list of entities");
        };

        // An entity that was added by hand needs no id.
        let ids = listed.iter().filter_map(|entity| from_json::<u64>(entity.get("id")?).ok());
        let mut last_id = ids.max().unwrap_or(0).min(LARGEST_ID);
        let mut entities = Vec::with_capacity(listed.len());
        for (place, entity) in listed.into_iter().enumerate() {
            let (mut entity, components) = identify(entity, &mut last_id)
                .with_context(|| format!("item {} of the entities", place + 1))?;
            self.read_components(components, &mut entity).with_context(|| describe(&entity))?;
            entities.push(entity);
        }
        check_hierarchy(&entities)?;

        let exposure = take(&mut file, "exposure")?.unwrap_or(1.0);
        to_json(&exposure).context("exposure")?;
        let camera = take(&mut file, "camera")?.unwrap_or_default();
        to_json(&camera).context("camera")?;
        Ok(Contents { entities, exposure, camera, unknown: file })
    }

    fn read_components(&mut self, mut all: Map<String, Value>, to: &mut EntityCopy) -> Result<()> {
        let mut fields = Fields::default();
        for storage in &self.stored {
            let name = storage.name();
            let Some(value) = all.remove(name) else { continue };
            let mut load = |source| self.models.load(&self.cache, source);
            let understood =
                storage.read(&value, &mut to.parts, &mut load).context(name.to_owned())?;
            if understood != value {
                fields.insert(name.into(), [value, understood]);
            }
        }
        if !all.is_empty() || !fields.is_empty() {
            to.parts.add(super::Unknown { components: Arc::new(all), fields: Arc::new(fields) });
        }
        Ok(())
    }
}

fn take<T: DeserializeOwned>(object: &mut Map<String, Value>, name: &str) -> Result<Option<T>> {
    from_json(&object.remove(name).unwrap_or_default()).context(name.to_owned())
}

/// An entity with no components yet, and those that it is to get.
fn identify(entity: Value, last_id: &mut u64) -> Result<(EntityCopy, Map<String, Value>)> {
    let Value::Object(mut fields) = entity else { bail!("it is not an object") };
    let id = match take::<u64>(&mut fields, "id")? {
        Some(id) => {
            ensure!(id <= LARGEST_ID, "its id is over {LARGEST_ID}");
            id
        }
        None => {
            *last_id += 1;
            *last_id
        }
    };
    let parent = take(&mut fields, "parent")?.map(Id);
    Ok((EntityCopy { id: Id(id), parent, parts: EntityBuilder::new() }, fields))
}
