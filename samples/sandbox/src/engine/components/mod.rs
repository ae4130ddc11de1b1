//! The types of component that the tree shows, and their editors.

mod builtin;
mod fields;

use std::{any::TypeId, fmt};

use egui::Ui;
use kelson_gfx::scene::{
    Entity, World,
    hecs::{Component, EntityRef},
};

/// The types of component that the tree can show and edit. Others are only counted.
///
/// ```
/// struct Health(u32);
///
/// # fn f(engine: &mut kelson_sandbox::Engine) {
/// engine.components.register("Health", |ui, health: &mut Health| {
///     ui.add(kelson_sandbox::egui::Slider::new(&mut health.0, 0..=100));
/// });
/// # }
/// ```
pub struct Components(Vec<Kind>);

type Edit = dyn Fn(&mut Ui, EntityRef<'_>);

pub(crate) struct Kind {
    pub(crate) name: String,
    pub(crate) id: TypeId,
    pub(crate) is_on: fn(EntityRef<'_>) -> bool,
    pub(crate) edit: Box<Edit>,
    pub(crate) remove: fn(&mut World, Entity),
    /// Whether "Add a component" offers it for an entity that lacks it, and what that does.
    pub(crate) suits: fn(EntityRef<'_>) -> bool,
    pub(crate) add: fn(&mut World, Entity),
}

impl Kind {
    /// `edit` gets the entity too, but must not borrow its `T` again.
    fn new<T: Component>(
        name: &str,
        edit: impl Fn(&mut Ui, &mut T, EntityRef<'_>) + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            id: TypeId::of::<T>(),
            is_on: |entity| entity.has::<T>(),
            edit: Box::new(move |ui, entity| {
                if let Some(mut component) = entity.get::<&mut T>() {
                    edit(ui, &mut component, entity);
                }
            }),
            remove: |world, entity| _ = world.remove_one::<T>(entity),
            suits: |_| false,
            add: |_, _| {},
        }
    }

    /// One that any entity can be given.
    fn plain<T: Component + Default>(name: &str, edit: fn(&mut Ui, &mut T)) -> Self {
        Self {
            suits: |_| true,
            add: |world, entity| _ = world.insert_one(entity, T::default()),
            ..Self::new(name, move |ui, component, _| edit(ui, component))
        }
    }
}

impl Components {
    pub(crate) fn standard() -> Self {
        Self(builtin::all())
    }

    /// Shows components of type `T` under this heading, in place of any editor that the type has.
    /// `edit` runs on the render thread, and must not block.
    pub fn register<T: Component>(&mut self, name: &str, edit: impl Fn(&mut Ui, &mut T) + 'static) {
        self.0.retain(|kind| kind.id != TypeId::of::<T>());
        self.0.push(Kind::new(name, move |ui, component, _| edit(ui, component)));
    }

    pub(crate) fn all(&self) -> &[Kind] {
        &self.0
    }
}

impl fmt::Debug for Components {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.iter().map(|kind| &kind.name)).finish()
    }
}
