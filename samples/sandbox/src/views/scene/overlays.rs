//! What is drawn over the scene, and its switches.

use egui::Ui;
use kelson_gfx::{
    Color,
    debug::Depth,
    glam::Vec3,
    model::Pose,
    overlay::{ForceOverlay, PhysicsOverlay, SkeletonOverlay},
    scene::{ModelInstance, Name, WorldTransform},
};

use crate::{Engine, engine::stage::places};

const SELECTED: Color = Color::hex(0xffb02e);
pub(super) const BOUNDS: Color = Color::CYAN;

pub(super) fn switches(ui: &mut Ui, engine: &mut Engine) {
    let on = &mut engine.settings.scene;
    ui.spacing_mut().item_spacing.x = 3.0;
    ui.spacing_mut().button_padding.x = 6.0;
    for (switch, name, help) in [
        (&mut on.grid, "Grid", "Squares of a metre on the ground"),
        (&mut on.names, "Names", "The name of each model and emitter"),
        (&mut on.bounds, "Bounds", "The box around each"),
        (&mut on.skeletons, "Skeletons", "Joints, and lines to their parents"),
        (&mut on.colliders, "Colliders", "Green follows a clip, and red the physics"),
        (&mut on.constraints, "Constraints", "The joints of ragdolls, with their limits"),
        (&mut on.forces, "Forces", "What acted on each body in the last step"),
    ] {
        ui.toggle_value(switch, name).on_hover_text(help);
    }
    let channels = engine.debug.channels();
    if !channels.is_empty() {
        ui.menu_button("Channels", |ui| {
            for (name, mut on) in channels {
                if ui.checkbox(&mut on, &name).changed() {
                    engine.debug.set_channel(&name, on);
                }
            }
        });
    }
}

pub(super) fn draw(engine: &Engine) {
    let Engine { debug, physics, .. } = engine;
    let on = &engine.settings.scene;
    let world = &engine.scene.world;
    let faint = debug.with_depth(Depth::Tested).with_width(1.0);
    if on.grid {
        let middle = engine.stage.orbit.target.round().with_y(0.002);
        faint.grid(middle, Vec3::Y, 20, 1.0).color(Color::WHITE.with_alpha(0.16));
    }
    let outlined = world.iter().map(|it| it.entity()).take_while(|_| on.bounds || on.names);
    for entity in outlined.filter(|&entity| places::is_local(world, entity)) {
        let bounds = places::bounds(world, entity);
        if on.bounds {
            faint.aabb(bounds.min, bounds.max).color(BOUNDS.with_alpha(0.7));
        }
        // The name of a floor would stand on whatever is in the middle of it.
        let is_floor = bounds.radius() > engine.stage.orbit.distance * 10.0;
        if let Some(name) = world.get::<&Name>(entity).ok().filter(|_| on.names && !is_floor) {
            debug.text(bounds.center().with_y(bounds.max.y), &name.0).offset([0.0, -12.0].into());
        }
    }
    if on.skeletons {
        let mut models = world.query::<(&ModelInstance, &WorldTransform, Option<&Pose>)>();
        for (instance, place, pose) in models.iter() {
            let Some(model) = instance.model.try_get().filter(|it| !it.skins().is_empty()) else {
                continue;
            };
            let pose = pose.filter(|pose| pose.is_of(model)).cloned().unwrap_or_else(|| {
                let mut rest = model.rest_pose();
                rest.set_root(place.0);
                rest
            });
            SkeletonOverlay::new().draw(debug, &model.skeleton(&pose));
        }
    }
    if on.colliders || on.constraints {
        let overlay = PhysicsOverlay::new().colliders(on.colliders).constraints(on.constraints);
        overlay.marker_size(0.07).world(debug, &physics.world);
    }
    if on.forces {
        let report = physics.forces.report();
        let overlay = ForceOverlay::new().torques(false).labels(on.names).length(0.6);
        overlay.threshold(report.peak_force * 0.02).draw(debug, &report);
    }
    if let Some(entity) = engine.selection().filter(|&entity| places::is_local(world, entity)) {
        let bounds = places::bounds(world, entity);
        debug.aabb(bounds.min, bounds.max).color(SELECTED).width(1.5).depth(Depth::Dimmed);
    }
}
