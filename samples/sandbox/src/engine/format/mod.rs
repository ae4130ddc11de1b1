//! A scene as text. All of this blocks, and belongs on a worker.
//!
//! It is JSON, with an object for each entity, whose fields are its components. Reading is all or
//! nothing. What this program does not understand is carried along, and written back as it was.
//! `docs/scene-files.md` describes the format.

mod paths;
mod read;
mod syntax;
mod text;
mod unknown;
mod write;

use std::{collections::HashMap, path::Path, sync::Arc};

use anyhow::{Result, bail};
use kelson_gfx::{Orbit, model::ModelCache, scene::Name};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{
    Engine,
    engine::{
        components::Storage,
        history::{EntityCopy, Id},
        stage::{self, Models},
    },
};
pub use paths::AssetPath;
pub(crate) use unknown::Unknown;

const VERSION: u64 = 1;
pub(crate) const SUFFIX: &str = ".kscene";
/// The fields of an entity that are not components.
pub(crate) const RESERVED: [&str; 2] = ["id", "parent"];

pub(crate) fn is_scene(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(&SUFFIX[1..]))
}

/// All that a file holds.
pub(crate) struct Contents {
    pub(crate) entities: Vec<EntityCopy>,
    pub(crate) exposure: f32,
    pub(crate) camera: Viewpoint,
    /// The file's own fields that this program does not know.
    pub(crate) unknown: Map<String, Value>,
}

impl Default for Contents {
    fn default() -> Self {
        Self {
            entities: Vec::new(),
            exposure: 1.0,
            camera: Viewpoint::default(),
            unknown: Map::new(),
        }
    }
}

/// What a worker needs of the engine to read or write a scene.
pub(crate) struct Format {
    stored: Vec<Arc<dyn Storage>>,
    cache: ModelCache,
    /// Reading adds to it.
    pub(crate) models: Models,
}

impl Format {
    pub(crate) fn new(engine: &Engine) -> Self {
        Self {
            stored: engine.components.stored().to_vec(),
            cache: engine.models.clone(),
            models: engine.stage.models.clone(),
        }
    }
}

/// The camera as it is saved, in a scene and in the settings.
#[derive(Clone, Serialize, Deserialize)]
#[serde(default, expecting = "an object")]
pub(crate) struct Viewpoint {
    target: [f32; 3],
    distance: f32,
    yaw: f32,
    pitch: f32,
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

impl Viewpoint {
    pub(crate) fn set(&mut self, orbit: Orbit) {
        self.target = orbit.target.into();
        self.distance = orbit.distance;
        self.yaw = orbit.yaw;
        self.pitch = orbit.pitch;
    }

    /// The camera of the start, if this one could show nothing.
    pub(crate) fn orbit(&self) -> Orbit {
        let mut numbers = self.target.into_iter().chain([self.distance, self.yaw, self.pitch]);
        if numbers.all(f32::is_finite) && self.distance > 0.0 {
            Orbit::new(self.target.into(), self.distance).with_angles(self.yaw, self.pitch)
        } else {
            stage::home()
        }
    }
}

impl Default for Viewpoint {
    fn default() -> Self {
        let Orbit { target, distance, yaw, pitch, .. } = stage::home();
        Self { target: target.into(), distance, yaw, pitch, unknown: Map::new() }
    }
}

/// What a message calls an entity.
fn describe(entity: &EntityCopy) -> String {
    match entity.parts.get::<&Name>() {
        Some(name) => format!("entity {} ({:?})", entity.id.0, name.0),
        None => format!("entity {}", entity.id.0),
    }
}

/// Fails unless the ids differ and the parents form a tree. It visits each entity once.
fn check_hierarchy(entities: &[EntityCopy]) -> Result<()> {
    let mut places = HashMap::<Id, usize>::with_capacity(entities.len());
    for (place, entity) in entities.iter().enumerate() {
        if let Some(first) = places.insert(entity.id, place) {
            bail!("{} and {} have the same id", describe(&entities[first]), describe(entity));
        }
    }
    // For each entity, the first one from which the way up has led through it.
    let mut reached_from = vec![None; entities.len()];
    for start in 0..entities.len() {
        let mut place = start;
        while reached_from[place].is_none() {
            reached_from[place] = Some(start);
            let Some(parent) = entities[place].parent else { break };
            let Some(&above) = places.get(&parent) else {
                bail!(
                    "{}: no entity has the id of its parent, {}",
                    describe(&entities[place]),
                    parent.0
                );
            };
            if reached_from[above] == Some(start) {
                bail!("{} is its own ancestor", describe(&entities[above]));
            }
            place = above;
        }
    }
    Ok(())
}
