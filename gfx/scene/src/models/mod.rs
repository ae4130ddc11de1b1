//! Models: animated and gathered in each update, then culled and batched for each picture.

mod asset;

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::Arc;

use glam::{Mat4, Vec4};
use hecs::{Entity, World};
use kelson_gfx_core::{LoadOptions, setters};
use kelson_gfx_models::pass::{DrawList, MeshPhase, MeshView, Overrides, Shading, Textures};
use kelson_gfx_models::{Model, Pose};
use kelson_rhi::{Encoder, Pass, Result};
use kelson_runtime::Handle;

use self::asset::{Asset, PHASES, Status};
use crate::shaders::{SCENE_MISSING_DETAIL_FRAG, SCENE_MODEL_FRAG};
use crate::{Phase, Renderer, Step, View, WorldTransform, shapes, within};

/// Shows a model. Entities that share one share its buffers and textures, and are drawn together.
///
/// It stands at rest where the entity is, unless the entity also has an [`Animation`] or a [`Pose`].
/// A pose of your own, such as a ragdoll's, is in the world's space and is drawn as it is.
///
/// A grey cube stands in while the model loads, and a magenta one if it fails.
///
/// ```
/// # use kelson_gfx::{glam::Vec4, scene::{ModelInstance, World, shapes}};
/// # let mut world = World::new();
/// let gold = Vec4::new(1.0, 0.71, 0.29, 1.0);
/// world.spawn((ModelInstance::from(shapes::sphere()).with_tint(gold).with_metallic(1.0),));
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ModelInstance {
    /// From a [`ModelCache`](kelson_gfx_models::ModelCache), or [`Handle::ready`].
    pub model: Handle<Arc<Model>>,
    /// Multiplies the base colour. Alpha below 1 makes the model see-through.
    pub tint: Vec4,
    /// Replaces the metalness of all its materials.
    pub metallic: Option<f32>,
    /// Replaces their roughness.
    pub roughness: Option<f32>,
    /// Whether it casts a shadow.
    pub casts_shadow: bool,
}

setters!(ModelInstance {
    with_tint(tint: Vec4),
    with_casts_shadow(casts_shadow: bool),
});

impl ModelInstance {
    /// The model as its file describes it.
    pub fn new(model: Handle<Arc<Model>>) -> Self {
        Self { model, tint: Vec4::ONE, metallic: None, roughness: None, casts_shadow: true }
    }

    /// The same with a [`metallic`](Self::metallic) of its own.
    #[must_use]
    pub fn with_metallic(self, metallic: f32) -> Self {
        Self { metallic: Some(metallic), ..self }
    }

    /// The same with a [`roughness`](Self::roughness) of its own.
    #[must_use]
    pub fn with_roughness(self, roughness: f32) -> Self {
        Self { roughness: Some(roughness), ..self }
    }

    fn overrides(&self) -> Overrides {
        let tint = self.tint.map(|value| within(value, 0.0, 1e4));
        Overrides {
            tint: tint.with_w(tint.w.min(1.0)),
            metallic: self.metallic.map(|it| within(it, 0.0, 1.0)),
            roughness: self.roughness.map(|it| within(it, 0.0, 1.0)),
            casts_shadow: self.casts_shadow && tint.w >= 0.5,
        }
    }
}

impl From<Arc<Model>> for ModelInstance {
    fn from(model: Arc<Model>) -> Self {
        Self::new(Handle::ready(model))
    }
}

/// Plays a clip of the entity's [`ModelInstance`] in a loop.
///
/// Each update writes the result into a [`Pose`] component, which it adds if need be. Remove the
/// animation to drive that pose yourself, or both to go back to rest.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Animation {
    /// An index into [`Model::clips`]. With no such clip, the model stands at rest.
    pub clip: usize,
    /// The seconds into the clip.
    pub time: f32,
    /// Seconds of the clip for each second of the scene.
    pub speed: f32,
}

setters!(Animation {
    with_clip(clip: usize),
    with_time(time: f32),
    with_speed(speed: f32),
});

impl Default for Animation {
    /// The first clip, from its start, at its own speed.
    fn default() -> Self {
        Self { clip: 0, time: 0.0, speed: 1.0 }
    }
}

/// What went into the last picture. A part is one mesh of one entity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct InstanceStats {
    /// The parts in the world.
    pub parts: usize,
    /// Those that the camera's frustum did not cull.
    pub visible: usize,
    /// The draw calls for them, without those for shadows.
    pub draws: usize,
}

/// The [`Renderer`] of [`ModelInstance`]s. Get it from [`Scene::renderer`](super::Scene::renderer).
pub struct InstanceRenderer {
    textures: Textures,
    options: LoadOptions,
    /// The next picture must be complete.
    is_still: bool,
    shows_missing_detail: bool,
    shading: Arc<Shading>,
    placeholder: Arc<Model>,
    /// By the model's address, which its asset keeps from being reused.
    assets: HashMap<usize, Asset>,
    /// The failed handles that are in the world, and have been logged.
    failures: HashSet<Handle<Arc<Model>>>,
    list: DrawList,
    stats: InstanceStats,
}

impl InstanceRenderer {
    const PENDING: Vec4 = Vec4::new(0.4, 0.4, 0.4, 1.0);
    const FAILED: Vec4 = Vec4::new(1.0, 0.0, 1.0, 1.0);

    pub(super) fn new(textures: Textures, options: LoadOptions) -> Self {
        let shading = Arc::new(Shading::new(textures.cache().gpu(), SCENE_MODEL_FRAG));
        Self {
            textures,
            options,
            is_still: false,
            shows_missing_detail: false,
            list: DrawList::new(&shading),
            shading,
            placeholder: shapes::cube(),
            assets: HashMap::new(),
            failures: HashSet::new(),
            stats: InstanceStats::default(),
        }
    }

    /// What went into the last picture.
    pub fn stats(&self) -> InstanceStats {
        InstanceStats { parts: self.list.part_count(), ..self.stats }
    }

    /// From the next update on, colours models by how many mips their
    /// [streamed](super::Scene::streamed) textures lack for each pixel: green for none, then yellow,
    /// orange, and red for three or more. A surface with no texture is grey.
    ///
    /// Each change starts to build pipelines, and models are left out until those are ready.
    pub fn show_missing_detail(&mut self, show: bool) {
        if std::mem::replace(&mut self.shows_missing_detail, show) == show {
            return;
        }
        let shader = if show { SCENE_MISSING_DETAIL_FRAG } else { SCENE_MODEL_FRAG };
        self.shading = Arc::new(Shading::new(self.textures.cache().gpu(), shader));
        self.list = DrawList::new(&self.shading);
        self.assets.values_mut().for_each(Asset::forget_pipelines);
    }

    /// Whether it [does](Self::show_missing_detail).
    pub fn shows_missing_detail(&self) -> bool {
        self.shows_missing_detail
    }

    /// Adds one entity to the list, if its model is ready.
    fn gather(
        &mut self,
        model: &Arc<Model>,
        (place, pose): (Mat4, Option<&Pose>),
        overrides: Overrides,
        step: &mut Step<'_>,
    ) -> Result<Status> {
        let asset = match self.assets.entry(Arc::as_ptr(model).addr()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                new.insert(Asset::new(model, &self.shading, (&self.textures, self.options))?)
            }
        };
        asset.request(&self.shading, overrides.tint.w < 1.0);
        let status = asset.poll(step);
        if status == Status::Ready {
            match pose.filter(|pose| pose.is_of(model)) {
                Some(pose) => self.list.add(&asset.shown, pose, Mat4::IDENTITY, overrides),
                None => self.list.add(&asset.shown, &asset.rest, place, overrides),
            }
        }
        Ok(status)
    }
}

impl Renderer for InstanceRenderer {
    fn update(&mut self, world: &mut World, step: &mut Step<'_>) -> Result<()> {
        animate(world, step.elapsed.as_secs_f32());
        self.is_still |= step.overlay_targets.is_some();
        self.list.clear();
        let logged = std::mem::take(&mut self.failures);
        let cube = self.placeholder.clone();
        let query = world.query_mut::<(&ModelInstance, &WorldTransform, Option<&Pose>)>();
        for (instance, &WorldTransform(place), pose) in query {
            let status = match step.poll(&instance.model) {
                Some(Ok(model)) => self.gather(model, (place, pose), instance.overrides(), step)?,
                Some(Err(error)) => {
                    let is_first = self.failures.insert(instance.model.clone());
                    if is_first && !logged.contains(&instance.model) {
                        log::error!("a model is not shown: {error}");
                    }
                    Status::Failed
                }
                None => Status::Pending,
            };
            let tint = match status {
                Status::Ready => continue,
                Status::Pending => Self::PENDING,
                Status::Failed => Self::FAILED,
            };
            self.gather(&cube, (place, None), Overrides { tint, ..Overrides::NONE }, step)?;
        }
        self.assets.retain(|_, asset| asset.end_update());
        Ok(())
    }

    fn prepare(&mut self, encoder: &mut Encoder, view: &View<'_>) -> Result<()> {
        self.stats = InstanceStats::default();
        if let Textures::Streamed(streamer) = &self.textures {
            let sees = |bounds| view.sees(Phase::Opaque, bounds);
            self.list.want_textures(&view.camera, view.size()[1], &sees);
            // A need is known better once the shape of its texture is.
            if std::mem::take(&mut self.is_still) && streamer.settle()? {
                self.list.want_textures(&view.camera, view.size()[1], &sees);
                streamer.settle()?;
            }
        }
        self.list.prepare(encoder)
    }

    fn draw(&mut self, phase: Phase, pass: &mut Pass<'_>, view: &View<'_>) -> Result<()> {
        let Some(&(_, drawn)) = PHASES.iter().find(|(ours, _)| *ours == phase) else {
            return Ok(());
        };
        let is_shadow = drawn == MeshPhase::Shadow;
        let view = MeshView {
            camera: if is_shadow { &view.sun_camera() } else { &view.camera },
            lighting: &[view.uniforms(), view.shadow_map()],
            sees: &|bounds| view.sees(phase, bounds),
            line_width: 1,
        };
        let stats = self.list.draw(pass, drawn, view)?;
        if !is_shadow {
            self.stats.visible = stats.visible;
            self.stats.draws += stats.draws;
        }
        Ok(())
    }
}

impl fmt::Debug for InstanceRenderer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("InstanceRenderer").field(&self.stats()).finish()
    }
}

fn animate(world: &mut World, elapsed: f32) {
    type Animated<'a> = (&'a ModelInstance, &'a WorldTransform, &'a mut Animation);
    let mut new_poses = Vec::new();
    for (entity, animated, old) in world.query_mut::<(Entity, Animated<'_>, Option<&mut Pose>)>() {
        let (instance, place, animation) = animated;
        let Some(model) = instance.model.try_get() else { continue };
        let pose = match old.filter(|pose| pose.is_of(model)) {
            Some(pose) => pose,
            None => &mut new_poses.push_mut((entity, model.rest_pose())).1,
        };
        if pose.root() != place.0 {
            pose.set_root(place.0);
        }
        match model.clips().get(animation.clip) {
            Some(clip) => {
                animation.time = clip.looped(animation.time + elapsed * animation.speed);
                pose.animate(clip, animation.time);
            }
            None => pose.reset(),
        }
    }
    for (entity, pose) in new_poses {
        world.insert_one(entity, pose).expect("it was just seen");
    }
}
