//! The handles that move, rotate and scale the selection.

use egui::{Event, Key, Modifiers, PointerButton, Pos2, Vec2, vec2};
use kelson_gfx::{
    glam::{Quat, Vec3},
    scene::{Entity, Parent, Transform},
};

use crate::{
    driver::{Driver, drive},
    scene::{cube, on_screen, position},
    tree::get,
};

const TARGET: Vec3 = Vec3::new(0.0, 1.3, 0.0);

/// A selected cube, and where its handles meet.
fn selected(driver: &mut Driver) -> (Entity, Pos2) {
    let entity = cube(driver, "box", Vec3::ZERO);
    driver.click("Pause");
    let center = on_screen(driver, TARGET);
    driver.click_at(center, 1);
    (entity, center)
}

fn transform(driver: &mut Driver, entity: Entity) -> Transform {
    get(driver, entity).unwrap()
}

#[test]
fn each_drag_follows_the_pointer_snaps_and_is_one_step() {
    drive(|driver| {
        let (entity, center) = selected(driver);
        let start = transform(driver, entity);
        let arrow = center - vec2(0.0, 70.0);
        driver.drag(arrow, arrow + vec2(40.0, -50.0));
        let moved = position(driver, entity);
        assert_eq!(moved.with_y(0.0), Vec3::ZERO);
        assert!((center.y - on_screen(driver, moved).y - 50.0).abs() < 3.0, "{moved}");
        driver.control(Key::Z);
        assert_eq!(transform(driver, entity), start);

        driver.click("Snap");
        driver.drag(arrow, arrow - vec2(0.0, 50.0));
        assert!((position(driver, entity).y - 1.8).abs() < 1e-6);
        driver.menu("Edit", "Undo move box");

        driver.click("Rotate");
        let on_ring = |degrees: f32| center + Vec2::angled(degrees.to_radians()) * 101.0;
        driver.drag(on_ring(30.0), on_ring(80.0));
        let turned = transform(driver, entity);
        assert!((turned.rotation.angle_between(Quat::IDENTITY).to_degrees() - 45.0).abs() < 0.01);
        assert_eq!(Transform { rotation: Quat::IDENTITY, ..turned }, start);

        driver.press(Key::R);
        driver.send([Event::ModifiersChanged(Modifiers::COMMAND)]);
        driver.drag(center, center + vec2(42.0, 0.0));
        driver.send([Event::ModifiersChanged(Modifiers::NONE)]);
        let scale = transform(driver, entity).scale;
        assert!(scale.abs_diff_eq(Vec3::splat(2_f32.sqrt()), 0.01), "Ctrl frees it: {scale}");
        (0..2).for_each(|_| driver.control(Key::Z));
        assert_eq!(transform(driver, entity), start);
        driver.expect_no("•");
    });
}

#[test]
fn a_child_moves_along_the_worlds_axes_and_escape_puts_it_back() {
    drive(|driver| {
        let (entity, center) = selected(driver);
        let rotation = Quat::from_rotation_z(1.0);
        let above = Transform { translation: TARGET, rotation, scale: Vec3::new(2.0, 0.5, 1.0) };
        let world = &mut driver.engine().scene.world;
        let parent = world.spawn((above,));
        world.insert(entity, (Parent(parent), Transform::IDENTITY)).unwrap();
        driver.send([]);

        let arrow = center - vec2(0.0, 70.0);
        let button = |pos, pressed| {
            let modifiers = Modifiers::NONE;
            Event::PointerButton { pos, button: PointerButton::Primary, pressed, modifiers }
        };
        let [near, far] = [40.0, 90.0].map(|by| arrow - vec2(0.0, by));
        driver.hover(arrow);
        driver.send([button(arrow, true), Event::PointerMoved(near)]);
        let moved = position(driver, entity) - TARGET;
        assert!(moved.y > 0.3 && moved.with_y(0.0).length() < 1e-5, "{moved}");
        driver.press(Key::Escape);
        driver.hover(far);
        driver.send([button(far, false)]);
        assert_eq!(transform(driver, entity), Transform::IDENTITY);
        driver.expect_no("•");

        driver.click("Local");
        let along = (on_screen(driver, TARGET + rotation * Vec3::Y * 0.5) - center).normalized();
        driver.drag(center + along * 65.0, center + along * 120.0);
        let local = transform(driver, entity).translation;
        assert!(
            local.y > 0.5 && local.with_y(0.0).length() < 1e-4,
            "the camera has stayed: {local}"
        );
    });
}

#[test]
fn a_child_of_a_mirrored_parent_turns_with_the_pointer() {
    drive(|driver| {
        let (entity, center) = selected(driver);
        let above = Transform {
            translation: TARGET,
            scale: Vec3::new(1.0, 1.0, -1.0),
            ..Transform::IDENTITY
        };
        let world = &mut driver.engine().scene.world;
        let parent = world.spawn((above,));
        world.insert(entity, (Parent(parent), Transform::IDENTITY)).unwrap();
        let top = Transform { translation: Vec3::Y, ..Transform::IDENTITY };
        let tip = world.spawn((Parent(entity), top));
        driver.press(Key::E);
        driver.drag(center + Vec2::X * 101.0, center + Vec2::Y * 101.0);
        let tip = position(driver, tip);
        let way = (on_screen(driver, tip) - center).normalized();
        assert!((way - Vec2::X).length() < 0.05, "what was up points right: {way}");
    });
}
