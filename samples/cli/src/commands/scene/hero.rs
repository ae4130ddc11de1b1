//! The animated model, and the debug drawing around it.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use kelson_gfx::debug::{Depth, Drawer};
use kelson_gfx::glam::{Quat, Vec3};
use kelson_gfx::model::{Model, ModelCache, Pose, ReadOptions};
use kelson_gfx::overlay::SkeletonOverlay;
use kelson_gfx::runtime::Handle;
use kelson_gfx::scene::{Animation, Entity, ModelInstance, Name, Parent, Transform, World};
use kelson_gfx::{Color, Gpu};

use super::camp::{FIRE, RING};

/// Metres a second, which its stride matches.
const SPEED: f32 = 1.15;

pub(super) struct Hero {
    model: Handle<Arc<Model>>,
    /// What brings the model to a person's size, with its feet at the origin.
    fit: Handle<Transform>,
    walks: bool,
    /// The turntable around the fire, and the model on it.
    pivot: Entity,
    body: Entity,
}

impl Hero {
    pub(super) fn spawn(
        gpu: &Gpu,
        world: &mut World,
        path: Option<&Path>,
        options: ReadOptions,
    ) -> Self {
        let model = match path {
            Some(path) => ModelCache::with_options(gpu.scheduler(), options).load(path),
            None => gpu.scheduler().spawn(|| Arc::new(Model::mannequin())),
        };
        let fit = model.map(|model| {
            let bounds = model.bounds(&model.rest_pose());
            let scale = 1.85 / (bounds.size() / Vec3::new(1.5, 1.0, 1.5)).max_element().max(1e-9);
            let feet = bounds.center() - Vec3::Y * bounds.size().y / 2.0;
            Transform {
                translation: -feet * scale,
                scale: Vec3::splat(scale),
                rotation: Quat::IDENTITY,
            }
        });
        let pivot = world.spawn((Name::new("walk"), Transform::IDENTITY));
        let name =
            path.and_then(Path::file_stem).map_or("walker".into(), |it| it.to_string_lossy());
        let on_the_ground = Transform { translation: Vec3::Y / 2.0, ..Transform::IDENTITY };
        let instance = ModelInstance::new(model.clone());
        let body = world.spawn((
            Name::new(name),
            Parent(pivot),
            on_the_ground,
            instance,
            Animation::default(),
        ));
        Self { model, fit, walks: path.is_none(), pivot, body }
    }

    /// Blocks until [`place`](Self::place) can fit the model, or never will.
    pub(super) fn finish_loading(&self) {
        // The scene reports a failure.
        let _ = self.fit.wait();
    }

    pub(super) fn has_failed(&self) -> bool {
        self.model.error().is_some()
    }

    /// A model from a file stays where it is, since its clip may not be a walk.
    pub(super) fn place(&self, world: &mut World, time: Duration) {
        let turned = if self.walks { time.as_secs_f32() * SPEED / RING } else { 0.0 };
        let rotation = Quat::from_rotation_y(turned + 0.75);
        let translation = FIRE + rotation * Vec3::NEG_X * RING;
        let mut places = world.view_mut::<&mut Transform>();
        let pivot = Transform { translation, rotation, scale: Vec3::ONE };
        for (entity, place) in [(self.pivot, Some(&pivot)), (self.body, self.fit.try_get())] {
            if let Some((old, new)) = places.get_mut(entity).zip(place) {
                *old = *new;
            }
        }
    }

    pub(super) fn annotate(&self, world: &World, debug: &Drawer) {
        let mut query = world.query_one::<(&Name, &Animation, &Pose)>(self.body);
        let (Ok((name, animation, pose)), Some(model)) = (query.get(), self.model.try_get()) else {
            return;
        };
        SkeletonOverlay::new().draw(debug, &model.skeleton(pose));
        let Some(bounds) =
            model.parts().map(|part| model.part_bounds(part, pose)).reduce(|a, b| a.union(b))
        else {
            return;
        };
        let faint = debug
            .with_depth(Depth::Tested)
            .with_color(Color::WHITE.with_alpha(0.55))
            .with_width(1.0);
        faint.aabb(bounds.min, bounds.max);
        if self.walks {
            faint.circle(FIRE + Vec3::Y * 0.03, Vec3::Y, RING).width(1.5).dashed(8.0, 6.0);
        }
        let above = bounds.center().with_y(bounds.max.y + 0.15);
        debug.text(above, format_args!("{}  {:.2} s", name.0, animation.time));
    }
}
