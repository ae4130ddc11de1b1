//! Where the scene's models came from.
//!
//! A handle that has failed no longer says what was asked for, and a scene must still be saved with
//! the name of a file that is missing.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use anyhow::{Result, bail};
use kelson_gfx::{
    model::{Model, ModelCache},
    runtime::{Handle, Scheduler},
    scene::{ModelInstance, World, shapes},
};
use serde::{Deserialize, Serialize};

use crate::AssetPath;

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(
    untagged,
    expecting = r#"expected "cube", "plane", "sphere", "mannequin" or {"$file": PATH}"#
)]
pub(crate) enum ModelSource {
    Builtin(Builtin),
    File(AssetPath),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Builtin {
    Cube,
    Plane,
    Sphere,
    Mannequin,
}

#[derive(Clone)]
pub(crate) struct Models {
    scheduler: Scheduler,
    shapes: [(Builtin, Arc<Model>); 3],
    /// What the next load of a source gets.
    handles: HashMap<ModelSource, Handle<Arc<Model>>>,
    /// All that were handed out, since Undo can bring any of them back.
    sources: HashMap<Handle<Arc<Model>>, ModelSource>,
}

impl Models {
    pub(crate) fn new(scheduler: &Scheduler) -> Self {
        let shapes = [
            (Builtin::Cube, shapes::cube()),
            (Builtin::Plane, shapes::plane()),
            (Builtin::Sphere, shapes::sphere()),
        ];
        Self { scheduler: scheduler.clone(), shapes, handles: [].into(), sources: [].into() }
    }

    pub(crate) fn load(&mut self, cache: &ModelCache, source: ModelSource) -> Handle<Arc<Model>> {
        if let Some(handle) = self.handles.get(&source) {
            return handle.clone();
        }
        let handle = match &source {
            ModelSource::File(path) => cache.load(&path.0),
            ModelSource::Builtin(name) => match self.shapes.iter().find(|(it, _)| it == name) {
                Some((_, shape)) => Handle::ready(shape.clone()),
                None => {
                    let task = self.scheduler.task().name("build mannequin");
                    task.spawn(|| Arc::new(Model::mannequin()))
                }
            },
        };
        self.handles.insert(source.clone(), handle.clone());
        self.sources.insert(handle.clone(), source);
        handle
    }

    /// Makes the next load read a file again if it failed, or if only the history holds its model.
    pub(crate) fn forget_unused(&mut self, cache: &ModelCache, world: &World) {
        let mut instances = world.query::<&ModelInstance>();
        let shown = HashSet::<_>::from_iter(instances.iter().map(|instance| &instance.model));
        self.handles.retain(|source, handle| {
            let ModelSource::File(path) = source else { return true };
            let stays = shown.contains(&*handle) && handle.error().is_none();
            if !stays {
                cache.invalidate(&path.0);
            }
            stays
        });
    }

    /// Lets go of the models that the world does not show. The history must be empty.
    pub(crate) fn free_unused(&mut self, world: &World) {
        let mut instances = world.query::<&ModelInstance>();
        let shown = HashSet::<_>::from_iter(instances.iter().map(|instance| &instance.model));
        self.handles.retain(|_, handle| shown.contains(&*handle));
        self.sources.retain(|handle, _| shown.contains(handle));
    }

    /// Takes on the models that a copy of this has loaded.
    pub(crate) fn extend(&mut self, other: Self) {
        self.handles.extend(other.handles);
        self.sources.extend(other.sources);
    }

    /// `None` for a model that the application made, or failed to load.
    pub(crate) fn source_of(&self, handle: &Handle<Arc<Model>>) -> Result<Option<ModelSource>> {
        if let Some(source) = self.sources.get(handle) {
            return Ok(Some(source.clone()));
        }
        let model = match handle.try_result() {
            Some(Ok(model)) => model,
            Some(Err(_)) => return Ok(None),
            None => bail!("it is still loading"),
        };
        if model.path().is_absolute() {
            return Ok(Some(ModelSource::File(AssetPath(model.path().into()))));
        }
        let shape = self.shapes.iter().find(|(_, shape)| is_same_shape(shape, model));
        Ok(shape.map(|&(name, _)| ModelSource::Builtin(name)))
    }
}

fn is_same_shape(a: &Model, b: &Model) -> bool {
    fn positions(model: &Model) -> impl Iterator<Item = &[kelson_gfx::glam::Vec3]> {
        model.meshes().iter().flat_map(|mesh| &mesh.primitives).map(|it| &it.positions[..])
    }
    a.path() == b.path() && a.materials() == b.materials() && positions(a).eq(positions(b))
}
