//! Where entities are: their boxes, picking, and moving them.

use kelson_gfx::{
    Camera,
    glam::{Mat4, Vec2, Vec3},
    model::{Bounds, Pose},
    scene::{Emitter, Entity, Lens, ModelInstance, Parent, Transform, World, WorldTransform},
};

/// Half the side of the box that stands for an entity with no model.
const MARKER: f32 = 0.2;

/// As of the scene's last update.
pub(crate) fn place(world: &World, entity: Entity) -> Mat4 {
    world.get::<&WorldTransform>(entity).map_or(Mat4::IDENTITY, |place| place.0)
}

pub(crate) fn parent(world: &World, entity: Entity) -> Option<Entity> {
    let parent = world.get::<&Parent>(entity).ok()?.0;
    world.contains(parent).then_some(parent)
}

/// From the parent upwards. It ends even in a cycle.
pub(crate) fn ancestors(world: &World, entity: Entity) -> impl Iterator<Item = Entity> {
    std::iter::successors(parent(world, entity), |&child| parent(world, child))
        .take(world.len() as usize)
}

pub(crate) fn is_solid(world: &World, entity: Entity) -> bool {
    world.satisfies::<&ModelInstance>(entity)
}

/// Whether it is at some place in the picture, unlike a sky or a mere parent.
pub(crate) fn is_local(world: &World, entity: Entity) -> bool {
    is_solid(world, entity)
        || world.satisfies::<&Emitter>(entity)
        || world.satisfies::<&Lens>(entity)
}

/// The box around what the entity shows, in the world.
pub(crate) fn bounds(world: &World, entity: Entity) -> Bounds {
    let cube = |half: f32| Bounds::from_iter([Vec3::splat(-half), Vec3::splat(half)]);
    let place = place(world, entity);
    let Ok(instance) = world.get::<&ModelInstance>(entity) else {
        return cube(MARKER).transformed(Mat4::from_translation(place.w_axis.truncate()));
    };
    let Some(model) = instance.model.try_get() else { return cube(0.5).transformed(place) };
    let around = |pose: &Pose| {
        model.parts().map(|part| model.part_bounds(part, pose)).fold(Bounds::EMPTY, Bounds::union)
    };
    match world.get::<&Pose>(entity).ok().filter(|pose| pose.is_of(model)) {
        Some(pose) => around(&pose),
        None => around(&model.rest_pose()).transformed(place),
    }
}

/// Gives an entity another parent or none, and leaves it where it is. False, and no change, if it
/// would become its own ancestor.
pub(crate) fn reparent(world: &mut World, entity: Entity, parent: Option<Entity>) -> bool {
    if parent.is_some_and(|new| new == entity || ancestors(world, new).any(|it| it == entity)) {
        return false;
    }
    let above = parent.map_or(Mat4::IDENTITY, |parent| place(world, parent));
    let local = above.inverse() * place(world, entity);
    if local.is_finite() {
        _ = world.insert_one(entity, Transform::from_matrix(local));
    }
    match parent {
        Some(parent) => world.insert_one(entity, Parent(parent)).is_ok(),
        None => world.remove_one::<Parent>(entity).is_ok(),
    }
}

/// What takes the space of the entity's [`Transform`] into the world.
pub(crate) fn parent_place(world: &World, entity: Entity) -> Mat4 {
    parent(world, entity).map_or(Mat4::IDENTITY, |parent| place(world, parent))
}

pub(crate) struct Ray {
    origin: Vec3,
    direction: Vec3,
}

impl Ray {
    /// Through a point of the picture, which runs from 0 at the top left to 1.
    pub(crate) fn through(camera: &Camera, point: Vec2) -> Self {
        let near = camera.projection.inverse().project_point3((point * 2.0 - 1.0).extend(1.0));
        let direction = camera.view.inverse().transform_vector3(near).normalize_or(Vec3::NEG_Z);
        Self { origin: camera.position(), direction }
    }

    /// Where it meets the ground. One that does not within `reach` ends above or below there.
    pub(crate) fn on_ground(&self, reach: f32) -> Vec3 {
        let distance = -self.origin.y / self.direction.y;
        let distance = if distance > 0.0 { distance.min(reach) } else { reach };
        (self.origin + self.direction * distance).with_y(0.0)
    }

    /// The entity whose box it enters first.
    pub(crate) fn pick(&self, world: &World) -> Option<Entity> {
        let entities = world.iter().map(|it| it.entity()).filter(|&it| is_local(world, it));
        let hits = entities.filter_map(|it| Some((self.enters(bounds(world, it))?, it)));
        hits.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, entity)| entity)
    }

    fn enters(&self, bounds: Bounds) -> Option<f32> {
        let [a, b] = [bounds.min, bounds.max].map(|side| (side - self.origin) / self.direction);
        let near = a.min(b).max_element();
        let far = a.max(b).min_element();
        (!bounds.is_empty() && near > 0.0 && near <= far).then_some(near)
    }
}
