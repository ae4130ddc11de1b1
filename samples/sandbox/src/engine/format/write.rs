//! From entities to a file's text.

use std::{collections::BTreeSet, path::Path};

use anyhow::{Context, Result};
use serde_json::{Map, Value};

use super::{Contents, Format, Unknown, VERSION, check_hierarchy, describe, paths, text};
use crate::engine::{components::to_json, history::EntityCopy};

impl Format {
    /// Paths become relative to `folder`, which is canonical, and without one they stay absolute.
    /// It adds the components that no file can hold to `left_out`.
    pub(crate) fn write(
        &self,
        contents: &Contents,
        folder: Option<&Path>,
        left_out: &mut BTreeSet<String>,
    ) -> Result<String> {
        check_hierarchy(&contents.entities)?;
        let entities = contents
            .entities
            .iter()
            .map(|entity| self.write_entity(entity, left_out).with_context(|| describe(entity)));
        let mut file = contents.unknown.clone();
        file.insert("entities".into(), entities.collect::<Result<_>>()?);
        file.insert("version".into(), VERSION.into());
        file.insert("exposure".into(), to_json(&contents.exposure).context("exposure")?);
        file.insert("camera".into(), to_json(&contents.camera).context("camera")?);
        let mut file = Value::Object(file);
        if let Some(folder) = folder {
            paths::make_relative(&mut file, folder)?;
        }
        Ok(text::print(&file))
    }

    fn write_entity(&self, entity: &EntityCopy, left_out: &mut BTreeSet<String>) -> Result<Value> {
        let unknown = entity.parts.get::<&Unknown>();
        let mut fields = unknown.map_or_else(Map::new, |unknown| Map::clone(&unknown.components));
        for storage in self.stored.iter().filter(|storage| storage.is_in(&entity.parts)) {
            let name = storage.name();
            let value = storage.write(&entity.parts, &self.models).context(name.to_owned())?;
            let Some(value) = value else {
                left_out.insert(format!("the {name} of {}", describe(entity)));
                continue;
            };
            // A field under an alias looks unknown, and would be there twice.
            let whole = unknown.and_then(|unknown| unknown.restore(name, &value));
            let value = match whole.filter(|whole| storage.check(whole).is_ok()) {
                Some(whole) => whole,
                None => {
                    storage
                        .check(&value)
                        .with_context(|| format!("{name} could not be read back"))?;
                    value
                }
            };
            fields.insert(name.into(), value);
        }
        fields.insert("id".into(), entity.id.0.into());
        fields.extend(entity.parent.map(|parent| ("parent".into(), parent.0.into())));
        Ok(Value::Object(fields))
    }
}
