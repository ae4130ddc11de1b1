//! The types of component that the tree shows and a scene file holds.

mod builtin;
mod fields;
mod forms;
mod storage;

use std::{any::TypeId, collections::BTreeSet, fmt, sync::Arc};

use egui::Ui;
use kelson_gfx::{
    model::Pose,
    scene::{
        Entity, Parent, World, WorldTransform,
        hecs::{Component, EntityRef},
    },
};
use serde::{Serialize, de::DeserializeOwned};

use super::{
    format::{RESERVED, Unknown},
    history::Id,
    stage::Fitting,
};
use storage::Direct;
pub(crate) use storage::{Storage, Swap, from_json, to_json};

/// The types of component that the tree can edit, and a scene file can hold. Others are only counted.
///
/// ```
/// #[derive(Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
/// struct Health(u32);
///
/// # fn f(engine: &mut kelson_sandbox::Engine) {
/// engine.components.register_saved("Health", |ui, health: &mut Health| {
///     ui.add(kelson_sandbox::egui::Slider::new(&mut health.0, 0..=100));
/// });
/// # }
/// ```
pub struct Components {
    kinds: Vec<Kind>,
    stored: Vec<Arc<dyn Storage>>,
}

type Edit = dyn Fn(&mut Ui, EntityRef<'_>);

pub(crate) struct Kind {
    pub(crate) name: String,
    pub(crate) id: TypeId,
    pub(crate) is_on: fn(EntityRef<'_>) -> bool,
    pub(crate) edit: Box<Edit>,
    pub(crate) swap: Swap,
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
            swap: storage::swap::<T>,
            suits: |_| false,
            add: |_, _| {},
        }
    }

    /// One that any entity can be given.
    fn plain<T: Component + Default>(name: &str, edit: impl Fn(&mut Ui, &mut T) + 'static) -> Self {
        Self {
            suits: |_| true,
            add: |world, entity| _ = world.insert_one(entity, T::default()),
            ..Self::new(name, move |ui, component, _| edit(ui, component))
        }
    }
}

impl Components {
    pub(crate) fn standard() -> Self {
        Self { kinds: builtin::all(), stored: forms::all() }
    }

    /// Shows components of type `T` under this heading, in place of any editor that the type has.
    /// `edit` runs on the render thread, and must not block.
    ///
    /// That alone does not make a type of yours part of a scene file, nor let Undo take back what
    /// `edit` does: [`register_saved`](Self::register_saved) does.
    pub fn register<T: Component>(&mut self, name: &str, edit: impl Fn(&mut Ui, &mut T) + 'static) {
        self.set_kind(Kind::new(name, move |ui, component, _| edit(ui, component)));
    }

    /// As [`register`](Self::register), and scene files hold the type under this name, its edits can
    /// be undone, and the tree can add it. For a field that names a file, use
    /// [`AssetPath`](crate::AssetPath).
    ///
    /// # Panics
    /// If the name is `id`, `parent` or that of another saved type.
    pub fn register_saved<T>(&mut self, name: &str, edit: impl Fn(&mut Ui, &mut T) + 'static)
    where
        T: Component + Clone + Default + PartialEq + Serialize + DeserializeOwned,
    {
        self.stored.retain(|storage| storage.id() != TypeId::of::<T>());
        let is_taken = RESERVED.contains(&name) || self.stored.iter().any(|it| it.name() == name);
        assert!(!is_taken, "scene files use the name {name:?} already; choose another");
        self.stored.push(storage::storage::<Direct<T>>(name));
        self.set_kind(Kind::plain(name, edit));
    }

    fn set_kind(&mut self, kind: Kind) {
        self.kinds.retain(|old| old.id != kind.id);
        self.kinds.push(kind);
    }

    pub(crate) fn all(&self) -> &[Kind] {
        &self.kinds
    }

    pub(crate) fn stored(&self) -> &[Arc<dyn Storage>] {
        &self.stored
    }

    /// Whether a scene that is saved and opened has components of this type again.
    pub(crate) fn is_kept(&self, id: TypeId) -> bool {
        let implied = [
            TypeId::of::<Id>(),
            TypeId::of::<Parent>(),
            TypeId::of::<WorldTransform>(),
            TypeId::of::<Pose>(),
            TypeId::of::<Fitting>(),
            TypeId::of::<Unknown>(),
        ];
        implied.contains(&id) || self.stored.iter().any(|storage| storage.id() == id)
    }

    /// What a save of this world leaves out.
    pub(crate) fn not_kept(&self, world: &World) -> BTreeSet<String> {
        let used = world.archetypes().filter(|archetype| !archetype.is_empty());
        let lost = used.flat_map(|it| it.component_types()).filter(|&id| !self.is_kept(id));
        let name = |id| match self.kinds.iter().find(|kind| kind.id == id) {
            Some(kind) => format!("{} (it needs `register_saved`)", kind.name),
            None => "components that are not registered".into(),
        };
        lost.map(name).collect()
    }
}

impl fmt::Debug for Components {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.kinds.iter().map(|kind| &kind.name)).finish()
    }
}
