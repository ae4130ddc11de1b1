//! How a type of component is copied, compared, saved and read.
//!
//! Undo works on typed copies, which are exact and cheap. JSON is made from those copies only for
//! a file, and on a worker.

use std::{any::TypeId, marker::PhantomData, sync::Arc};

use anyhow::{Result, anyhow, ensure};
use kelson_gfx::{
    model::{Model, Pose},
    runtime::Handle,
    scene::{
        Animation, Entity, World,
        hecs::{Component, EntityBuilder, EntityRef},
    },
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use serde_value::Value as Typed;

use crate::engine::stage::{ModelSource, Models, Ragdoll};

/// Starts to load a model that a file names.
pub(crate) type Load<'a> = dyn FnMut(ModelSource) -> Handle<Arc<Model>> + 'a;

/// Exchanges an entity's component of one type with the one that is held. Either may lack it.
pub(crate) type Swap = fn(&mut World, Entity, &mut EntityBuilder);

pub(super) fn swap<T: Component>(world: &mut World, entity: Entity, held: &mut EntityBuilder) {
    let current = world.remove_one::<T>(entity);
    _ = world.insert(entity, held.build());
    if let Ok(current) = current {
        held.add(current);
    }
    // A pose that is left behind would hold the model where it is.
    if [TypeId::of::<Animation>(), TypeId::of::<Ragdoll>()].contains(&TypeId::of::<T>()) {
        _ = world.remove_one::<Pose>(entity);
    }
}

/// Between a component and the form that it has in a file.
pub(super) trait Codec: 'static {
    type Component: Component + Clone;
    type Form: Serialize + DeserializeOwned;

    /// Whether they would be saved alike.
    fn same(a: &Self::Component, b: &Self::Component) -> bool;

    /// `None` if this one is beyond what a file can hold.
    fn to_form(component: &Self::Component, models: &Models) -> Result<Option<Self::Form>>;

    fn from_form(form: Self::Form, load: &mut Load<'_>) -> Self::Component;
}

/// For a component that is its own form.
pub(super) struct Direct<T>(PhantomData<T>);

impl<T: Component + Clone + PartialEq + Serialize + DeserializeOwned> Codec for Direct<T> {
    type Component = T;
    type Form = T;

    fn same(a: &T, b: &T) -> bool {
        alike(a, b)
    }

    fn to_form(component: &T, _: &Models) -> Result<Option<T>> {
        Ok(Some(component.clone()))
    }

    fn from_form(form: T, _: &mut Load<'_>) -> T {
        form
    }
}

/// Equal, with NaN equal to itself, and fields that are not saved left out.
pub(super) fn alike<T: PartialEq + Serialize>(a: &T, b: &T) -> bool {
    let saved = |value| serde_value::to_value::<&T>(value).ok();
    a == b || saved(a).is_some_and(|a| Some(a) == saved(b))
}

/// One type's [`Codec`], with the type erased. `copy` is a bag of copied components.
pub(crate) trait Storage: Send + Sync {
    /// What a file calls it.
    fn name(&self) -> &str;
    fn id(&self) -> TypeId;
    fn swap(&self) -> Swap;
    fn copy(&self, entity: EntityRef<'_>, copy: &mut EntityBuilder);
    /// A bag of this type's component alone.
    fn pick(&self, copy: &EntityBuilder) -> EntityBuilder;
    fn same(&self, copy: &EntityBuilder, entity: EntityRef<'_>) -> bool;
    fn is_in(&self, copy: &EntityBuilder) -> bool;
    fn write(&self, copy: &EntityBuilder, models: &Models) -> Result<Option<Value>>;
    /// Returns what it has understood of `value`, as it would write that.
    fn read(&self, value: &Value, copy: &mut EntityBuilder, load: &mut Load<'_>) -> Result<Value>;
    /// Fails if `read` would.
    fn check(&self, value: &Value) -> Result<()>;
}

pub(super) fn storage<C: Codec>(name: &str) -> Arc<dyn Storage> {
    Arc::new(Named::<C>(name.into(), PhantomData))
}

struct Named<C>(String, PhantomData<fn() -> C>);

impl<C: Codec> Storage for Named<C> {
    fn name(&self) -> &str {
        &self.0
    }

    fn id(&self) -> TypeId {
        TypeId::of::<C::Component>()
    }

    fn swap(&self) -> Swap {
        swap::<C::Component>
    }

    fn copy(&self, entity: EntityRef<'_>, copy: &mut EntityBuilder) {
        if let Some(component) = entity.get::<&C::Component>() {
            copy.add(C::Component::clone(&component));
        }
    }

    fn pick(&self, copy: &EntityBuilder) -> EntityBuilder {
        let mut alone = EntityBuilder::new();
        if let Some(component) = copy.get::<&C::Component>() {
            alone.add(component.clone());
        }
        alone
    }

    fn same(&self, copy: &EntityBuilder, entity: EntityRef<'_>) -> bool {
        match (copy.get::<&C::Component>(), entity.get::<&C::Component>()) {
            (Some(copy), Some(current)) => C::same(copy, &current),
            (copy, current) => copy.is_none() && current.is_none(),
        }
    }

    fn is_in(&self, copy: &EntityBuilder) -> bool {
        copy.has::<C::Component>()
    }

    fn write(&self, copy: &EntityBuilder, models: &Models) -> Result<Option<Value>> {
        let Some(component) = copy.get::<&C::Component>() else { return Ok(None) };
        C::to_form(component, models)?.as_ref().map(to_json).transpose()
    }

    fn read(&self, value: &Value, copy: &mut EntityBuilder, load: &mut Load<'_>) -> Result<Value> {
        let form: C::Form = from_json(value)?;
        let understood = to_json(&form)?;
        copy.add(C::from_form(form, load));
        Ok(understood)
    }

    fn check(&self, value: &Value) -> Result<()> {
        from_json::<C::Form>(value).map(drop)
    }
}

/// An error names the field. A whole number may have a point, as many programs write it.
pub(crate) fn from_json<T: DeserializeOwned>(value: &Value) -> Result<T> {
    T::deserialize(value).or_else(|_| {
        let mut value = value.clone();
        make_integers(&mut value);
        serde_path_to_error::deserialize(value).map_err(|error| anyhow!("{error}"))
    })
}

fn make_integers(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(make_integers),
        Value::Object(fields) => fields.values_mut().for_each(make_integers),
        _ => {
            let is_whole = |number: &f64| number.fract() == 0.0 && number.abs() < 1e15;
            if let Some(number) = value.as_f64().filter(is_whole) {
                *value = (number as i64).into();
            }
        }
    }
}

/// Unlike `serde_json::to_value`, this refuses NaN and infinity, which that turns into `null`,
/// and it keeps an `f32` of 0.1 from becoming 0.10000000149011612.
pub(crate) fn to_json(value: &impl Serialize) -> Result<Value> {
    let mut typed = serde_value::to_value(value)?;
    mend_numbers(&mut typed)?;
    Ok(serde_json::to_value(typed)?)
}

fn mend_numbers(value: &mut Typed) -> Result<()> {
    match value {
        Typed::F32(number) => {
            *value = Typed::F64(number.to_string().parse()?);
            mend_numbers(value)?;
        }
        Typed::F64(number) => ensure!(number.is_finite(), "{number} is not a finite number"),
        Typed::Option(Some(inner)) | Typed::Newtype(inner) => mend_numbers(inner)?,
        Typed::Seq(items) => items.iter_mut().try_for_each(mend_numbers)?,
        Typed::Map(fields) => {
            for (name, field) in fields {
                mend_numbers(field).map_err(|error| match name {
                    Typed::String(name) => error.context(name.clone()),
                    _ => error,
                })?;
            }
        }
        _ => {}
    }
    Ok(())
}
