//! The scene's own components as a file holds them. A field that it lacks has its default.
//!
//! These names are the format, so they stay when a component's own change.

use std::sync::Arc;

use anyhow::Result;
use kelson_gfx::{
    glam::{Quat, Vec2, Vec3, Vec4},
    scene::{Animation, Clouds, Emitter, Lens, ModelInstance, Name, Sky, Sun, Transform},
};
use serde::{Deserialize, Serialize};

use super::storage::{Codec, Load, Storage, alike, storage};
use crate::engine::stage::{ModelSource, Models, Ragdoll};

pub(super) fn all() -> Vec<Arc<dyn Storage>> {
    vec![
        storage::<NameForm>("Name"),
        storage::<TransformForm>("Transform"),
        storage::<AnimationForm>("Animation"),
        storage::<RagdollForm>("Ragdoll"),
        storage::<ModelForm>("Model"),
        storage::<EmitterForm>("Emitter"),
        storage::<CloudsForm>("Clouds"),
        storage::<SunForm>("Sun"),
        storage::<SkyForm>("Sky"),
        storage::<LensForm>("Lens"),
    ]
}

/// As `Into`, which glam does not have for all of these.
trait Convert<T> {
    fn convert(self) -> T;
}

impl<T> Convert<T> for T {
    fn convert(self) -> T {
        self
    }
}

macro_rules! conversions {
    ($($from:ty => $to:ty: $convert:expr;)*) => {$(
        impl Convert<$to> for $from {
            fn convert(self) -> $to {
                $convert(self)
            }
        }
    )*};
}

conversions! {
    Vec2 => [f32; 2]: Into::into;
    [f32; 2] => Vec2: Into::into;
    Vec3 => [f32; 3]: Into::into;
    [f32; 3] => Vec3: Into::into;
    Quat => [f32; 4]: Into::into;
    [f32; 4] => Quat: unit_quaternion;
    [Vec4; 3] => [[f32; 4]; 3]: |colors: Self| colors.map(Into::into);
    [[f32; 4]; 3] => [Vec4; 3]: |colors: Self| colors.map(Into::into);
}

/// One that was typed with few digits is put right, and one that we wrote stays exact.
fn unit_quaternion(parts: [f32; 4]) -> Quat {
    let parts = Vec4::from(parts);
    Quat::from_vec4(if parts.is_normalized() { parts } else { parts.normalize_or(Vec4::W) })
}

/// Forms that have some fields of a component, under the same names.
macro_rules! forms {
    ($($form:ident: $component:ty = $default:expr, { $($field:ident: $type:ty),* $(,)? })*) => {$(
        #[derive(PartialEq, Serialize, Deserialize)]
        #[serde(default, expecting = "an object")]
        struct $form {
            $($field: $type),*
        }

        impl $form {
            fn of(component: &$component) -> Self {
                Self { $($field: component.$field.convert()),* }
            }
        }

        impl Default for $form {
            fn default() -> Self {
                Self::of(&$default)
            }
        }

        impl Codec for $form {
            type Component = $component;
            type Form = Self;

            fn same(a: &$component, b: &$component) -> bool {
                alike(&Self::of(a), &Self::of(b))
            }

            fn to_form(component: &$component, _: &Models) -> Result<Option<Self>> {
                Ok(Some(Self::of(component)))
            }

            fn from_form(form: Self, _: &mut Load<'_>) -> $component {
                let mut component = $default;
                $(component.$field = form.$field.convert();)*
                component
            }
        }
    )*};
}

forms! {
    TransformForm: Transform = Transform::IDENTITY, {
        translation: [f32; 3], rotation: [f32; 4], scale: [f32; 3],
    }
    AnimationForm: Animation = Animation::default(), { clip: usize, time: f32, speed: f32 }
    RagdollForm: Ragdoll = Ragdoll::new(false), { limp: bool, clip: usize }
    EmitterForm: Emitter = Emitter::default(), {
        rate: f32, lifetime: [f32; 2], radius: f32, velocity: [f32; 3], spread: f32,
        acceleration: [f32; 3], drag: f32, wind: [f32; 3], turbulence: f32, colors: [[f32; 4]; 3],
        sizes: [f32; 3], glow: f32, stretch: f32,
    }
    CloudsForm: Clouds = Clouds::default(), {
        coverage: f32, density: f32, altitude: f32, thickness: f32, wind: [f32; 2], downscale: u32,
    }
    SunForm: Sun = Sun::default(), {
        direction: [f32; 3], color: [f32; 3], intensity: f32, shadow_distance: f32,
    }
    SkyForm: Sky = Sky::default(), {
        zenith: [f32; 3], horizon: [f32; 3], ground: [f32; 3], visibility: f32,
    }
    LensForm: Lens = Lens::default(), { field_of_view: f32, near: f32 }
}

struct NameForm;

impl Codec for NameForm {
    type Component = Name;
    type Form = String;

    fn same(a: &Name, b: &Name) -> bool {
        a == b
    }

    fn to_form(name: &Name, _: &Models) -> Result<Option<String>> {
        Ok(Some(name.0.clone()))
    }

    fn from_form(name: String, _: &mut Load<'_>) -> Name {
        Name(name)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(expecting = "an object")]
struct ModelForm {
    source: ModelSource,
    #[serde(default = "white")]
    tint: [f32; 4],
    #[serde(skip_serializing_if = "Option::is_none")]
    metallic: Option<f32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    roughness: Option<f32>,
    #[serde(default = "yes")]
    casts_shadow: bool,
}

fn white() -> [f32; 4] {
    [1.0; 4]
}

fn yes() -> bool {
    true
}

impl Codec for ModelForm {
    type Component = ModelInstance;
    type Form = Self;

    fn same(a: &ModelInstance, b: &ModelInstance) -> bool {
        let look =
            |it: &ModelInstance| (it.tint.to_array(), it.metallic, it.roughness, it.casts_shadow);
        a.model == b.model && alike(&look(a), &look(b))
    }

    fn to_form(instance: &ModelInstance, models: &Models) -> Result<Option<Self>> {
        let &ModelInstance { tint, metallic, roughness, casts_shadow, .. } = instance;
        let source = models.source_of(&instance.model)?;
        Ok(source.map(|source| Self {
            source,
            tint: tint.into(),
            metallic,
            roughness,
            casts_shadow,
        }))
    }

    fn from_form(form: Self, load: &mut Load<'_>) -> ModelInstance {
        let mut instance = ModelInstance::new(load(form.source));
        instance.metallic = form.metallic;
        instance.roughness = form.roughness;
        instance.with_tint(form.tint.into()).with_casts_shadow(form.casts_shadow)
    }
}
