//! Names, parents and places.

use std::collections::HashMap;

use glam::Mat4;
use hecs::{Entity, World};
use kelson_gfx_core::setters;

use super::Transform;

/// What tools call an entity.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Name(pub String);

impl Name {
    /// A name from any string.
    pub fn new(name: impl Into<String>) -> Self {
        Self(name.into())
    }
}

/// Makes the entity's [`Transform`] relative to another entity.
///
/// A parent that is gone counts as none, and a cycle is cut at one of its members.
///
/// ```
/// # use kelson_gfx::{glam::Vec3, scene::{Emitter, Name, Parent, Transform, World}};
/// # let mut world = World::new();
/// let torch = world.spawn((Name::new("torch"), Transform::IDENTITY));
/// let tip = Transform { translation: Vec3::Y * 0.4, ..Transform::IDENTITY };
/// world.spawn((Parent(torch), tip, Emitter::default()));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parent(pub Entity);

/// What takes an entity's space into the world. [`Scene::update`](super::Scene::update) gives one
/// to every entity, from its [`Transform`] and those of its ancestors.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct WorldTransform(pub Mat4);

/// Makes an entity a camera that looks along its negative Z, with no far plane.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Lens {
    /// The vertical field of view, in radians.
    pub field_of_view: f32,
    /// The distance of the near plane.
    pub near: f32,
}

setters!(Lens {
    with_field_of_view(field_of_view: f32),
    with_near(near: f32),
});

impl Default for Lens {
    fn default() -> Self {
        Self { field_of_view: 0.8, near: 0.05 }
    }
}

/// Renews every [`WorldTransform`], visiting each entity once however deep the tree is.
pub(super) fn place(world: &mut World) {
    let new = Vec::from_iter(world.query_mut::<Entity>().without::<&WorldTransform>());
    for entity in new {
        world.insert_one(entity, WorldTransform::default()).expect("it was just seen");
    }
    for (place, local) in world.query_mut::<(&mut WorldTransform, Option<&Transform>)>() {
        place.0 = local.map_or(Mat4::IDENTITY, Transform::matrix);
    }

    let children = Vec::from_iter(world.query_mut::<(Entity, &Parent)>().into_iter().map(pair));
    let mut unplaced = HashMap::<_, _>::from_iter(children.iter().copied());
    let mut places = world.view_mut::<&mut WorldTransform>();
    let mut chain = Vec::new();
    for (mut entity, _) in children {
        while let Some(parent) = unplaced.remove(&entity) {
            chain.push(entity);
            entity = parent;
        }
        let top = places.get_mut(entity).filter(|_| !chain.contains(&entity));
        let mut above = top.map_or(Mat4::IDENTITY, |place| place.0);
        while let Some(place) = chain.pop().and_then(|entity| places.get_mut(entity)) {
            above *= place.0;
            place.0 = above;
        }
    }
}

pub(super) fn despawn(world: &mut World, entity: Entity) {
    let mut children = HashMap::<_, Vec<_>>::new();
    for (child, parent) in world.query_mut::<(Entity, &Parent)>().into_iter().map(pair) {
        children.entry(parent).or_default().push(child);
    }
    let mut doomed = vec![entity];
    while let Some(entity) = doomed.pop() {
        if world.despawn(entity).is_ok() {
            doomed.extend(children.remove(&entity).unwrap_or_default());
        }
    }
}

fn pair((child, parent): (Entity, &Parent)) -> (Entity, Entity) {
    (child, parent.0)
}

#[cfg(test)]
mod tests {
    use glam::{Quat, Vec3};

    use super::*;

    const STEP: Transform = Transform { translation: Vec3::X, ..Transform::IDENTITY };

    fn position(world: &World, entity: Entity) -> Vec3 {
        world.get::<&WorldTransform>(entity).unwrap().0.w_axis.truncate()
    }

    #[test]
    fn children_follow_their_ancestors_in_any_order_and_at_any_depth() {
        let mut world = World::new();
        let chain = Vec::from_iter((0..50_000).map(|_| world.spawn((STEP,))));
        let rotation = Quat::from_rotation_z(std::f32::consts::FRAC_PI_2);
        let root = world.spawn((Transform { rotation, scale: Vec3::splat(2.0), ..STEP },));
        let plain = world.spawn((Parent(root),));
        for (&child, &parent) in chain.iter().zip(chain[1..].iter().chain([&plain])) {
            world.insert_one(child, Parent(parent)).unwrap();
        }
        place(&mut world);
        assert!(position(&world, chain[49_999]).abs_diff_eq(Vec3::new(1.0, 2.0, 0.0), 1e-5));
        assert!((position(&world, chain[0]).y - 100_000.0).abs() < 1.0);

        despawn(&mut world, plain);
        assert_eq!(world.len(), 1);
    }

    #[test]
    fn a_lost_parent_counts_as_none_and_a_cycle_is_cut() {
        let mut world = World::new();
        let [gone, a] = [(); 2].map(|()| world.spawn((STEP,)));
        let [orphan, b] = [gone, a].map(|parent| world.spawn((STEP, Parent(parent))));
        world.insert_one(a, Parent(b)).unwrap();
        world.despawn(gone).unwrap();
        for _ in 0..3 {
            place(&mut world);
            assert_eq!(position(&world, orphan), Vec3::X);
            assert_eq!(position(&world, a).x + position(&world, b).x, 3.0);
        }
        despawn(&mut world, a);
        assert_eq!(world.len(), 1);
    }
}
