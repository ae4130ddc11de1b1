//! The editors of the scene's own components.

use egui::{ComboBox, Label, RichText, Ui};
use kelson_gfx::scene::{
    Animation, Clouds, Emitter, Lens, ModelInstance, Sky, Sun, Transform, hecs::EntityRef,
};

use super::{
    Kind,
    fields::{
        DISTANCE, POSITIVE, SHARE, SIGNED, Scale, color, color_with_alpha, number, numbers,
        optional, rotation, row, switch, vector,
    },
};
use crate::{
    engine::stage::Ragdoll,
    widgets::{counted, file_name},
};

/// In the order in which the tree shows them.
pub(super) fn all() -> Vec<Kind> {
    vec![
        Kind::plain("Transform", transform),
        Kind {
            suits: |entity| entity.has::<ModelInstance>() && !entity.has::<Ragdoll>(),
            add: |world, entity| _ = world.insert_one(entity, Animation::default()),
            ..Kind::new("Animation", animation)
        },
        Kind {
            suits: |entity| entity.has::<ModelInstance>(),
            add: |world, entity| {
                _ = world.remove_one::<Animation>(entity);
                _ = world.insert_one(entity, Ragdoll::new(false));
            },
            ..Kind::new("Ragdoll", ragdoll)
        },
        Kind::new("Model", |ui, instance, _| model(ui, instance)),
        Kind::plain("Emitter", emitter),
        Kind::plain("Clouds", clouds),
        Kind::plain("Sun", sun),
        Kind::plain("Sky", sky),
        Kind::new("Lens", |ui, it, _| lens(ui, it)),
    ]
}

fn transform(ui: &mut Ui, it: &mut Transform) {
    vector(ui, "Position", &mut it.translation, SIGNED);
    rotation(ui, "Rotation", &mut it.rotation);
    vector(ui, "Scale", &mut it.scale, Scale(SIGNED.0, 0.005));
}

fn model(ui: &mut Ui, it: &mut ModelInstance) {
    match it.model.try_result() {
        None => _ = ui.weak("Loading…"),
        Some(Err(error)) => {
            ui.add(
                Label::new(RichText::new(error.to_string()).color(ui.visuals().error_fg_color))
                    .wrap(),
            );
        }
        Some(Ok(model)) => {
            let primitives = model.parts().flat_map(|part| &model.meshes()[part.mesh].primitives);
            let triangles = counted(primitives.map(|it| it.indices.len() / 3).sum(), "triangle");
            let text = format!("{} · {triangles}", file_name(model.path()));
            ui.add(Label::new(text).truncate());
        }
    }
    color_with_alpha(ui, "Tint", &mut it.tint);
    optional(ui, "Metallic", &mut it.metallic);
    optional(ui, "Roughness", &mut it.roughness);
    switch(ui, "Shadow", &mut it.casts_shadow);
}

fn clip(ui: &mut Ui, clip: &mut usize, entity: EntityRef<'_>) {
    let instance = entity.get::<&ModelInstance>();
    let model = instance.as_ref().and_then(|instance| instance.model.try_get());
    let clips = model.map_or(&[][..], |model| model.clips());
    let name = |index: usize| match clips.get(index) {
        Some(clip) => clip.name().map_or_else(|| format!("clip {index}"), Into::into),
        None => "none".into(),
    };
    row(ui, "Clip", |ui| {
        let list = ComboBox::from_id_salt("clip").width(ui.available_width()).truncate();
        list.selected_text(name(*clip)).show_ui(ui, |ui| {
            (0..=clips.len()).for_each(|index| _ = ui.selectable_value(clip, index, name(index)));
        });
    });
}

fn animation(ui: &mut Ui, it: &mut Animation, entity: EntityRef<'_>) {
    clip(ui, &mut it.clip, entity);
    number(ui, "Time", &mut it.time, Scale(SIGNED.0, 0.005));
    number(ui, "Speed", &mut it.speed, Scale(-100.0..=100.0, 0.01));
}

fn ragdoll(ui: &mut Ui, it: &mut Ragdoll, entity: EntityRef<'_>) {
    row(ui, "Limp", |ui| {
        ui.checkbox(&mut it.limp, "");
        if ui.button("Drop it").clicked() {
            it.drop_again();
        }
        ui.weak(counted(it.bodies(), "collider"));
    });
    clip(ui, &mut it.clip, entity);
}

fn emitter(ui: &mut Ui, it: &mut Emitter) {
    let speed = (it.rate * 0.01).max(1.0);
    number(ui, "Rate", &mut it.rate, Scale(0.0..=1e7, speed));
    row(ui, "Burst", |ui| {
        for (text, count) in [("100", 100), ("1000", 1000), ("10,000", 10_000)] {
            if ui.button(text).clicked() {
                it.burst = it.burst.saturating_add(count);
            }
        }
    });
    numbers(ui, "Lifetime", &mut it.lifetime, POSITIVE);
    number(ui, "Radius", &mut it.radius, POSITIVE);
    vector(ui, "Velocity", &mut it.velocity, SIGNED);
    number(ui, "Spread", &mut it.spread, POSITIVE);
    vector(ui, "Acceleration", &mut it.acceleration, SIGNED);
    number(ui, "Drag", &mut it.drag, POSITIVE);
    vector(ui, "Wind", &mut it.wind, SIGNED);
    number(ui, "Turbulence", &mut it.turbulence, POSITIVE);
    for (label, color) in ["At birth", "In midlife", "At death"].into_iter().zip(&mut it.colors) {
        color_with_alpha(ui, label, color);
    }
    numbers(ui, "Sizes", &mut it.sizes, Scale(POSITIVE.0, 0.002));
    number(ui, "Glow", &mut it.glow, SHARE);
    number(ui, "Stretch", &mut it.stretch, Scale(0.0..=10.0, 0.001));
}

fn clouds(ui: &mut Ui, it: &mut Clouds) {
    number(ui, "Coverage", &mut it.coverage, SHARE);
    number(ui, "Density", &mut it.density, Scale(0.0..=100.0, 0.01));
    number(ui, "Altitude", &mut it.altitude, Scale(SIGNED.0, DISTANCE.1));
    number(ui, "Thickness", &mut it.thickness, DISTANCE);
    numbers(ui, "Wind", it.wind.as_mut(), Scale(SIGNED.0, 0.5));
    row(ui, "Downscale", |ui| {
        for factor in [1, 2, 4, 8] {
            ui.selectable_value(&mut it.downscale, factor, format!(" {factor} "));
        }
    });
}

fn sun(ui: &mut Ui, it: &mut Sun) {
    vector(ui, "Direction", &mut it.direction, Scale(SIGNED.0, 0.005));
    color(ui, "Colour", &mut it.color);
    number(ui, "Intensity", &mut it.intensity, POSITIVE);
    number(ui, "Shadows to", &mut it.shadow_distance, Scale(DISTANCE.0, 0.2));
}

fn sky(ui: &mut Ui, it: &mut Sky) {
    color(ui, "Zenith", &mut it.zenith);
    color(ui, "Horizon", &mut it.horizon);
    color(ui, "Ground", &mut it.ground);
    number(ui, "Visibility", &mut it.visibility, DISTANCE);
}

fn lens(ui: &mut Ui, it: &mut Lens) {
    let mut degrees = it.field_of_view.to_degrees();
    if number(ui, "Field of view", &mut degrees, Scale(1.0..=179.0, 0.2)) {
        it.field_of_view = degrees.to_radians();
    }
    number(ui, "Near", &mut it.near, Scale(1e-4..=1e6, 0.002));
}
