//! The entities and their components.

use egui::{Key, Pos2, vec2};
use kelson_gfx::{
    glam::{Quat, Vec3},
    scene::{Emitter, Entity, Name, Parent, Transform},
};

use crate::{
    driver::{Driver, drive},
    scene::{cube, position},
};

/// Where the first value of a row lies.
pub(crate) fn field(driver: &Driver, label: &str) -> Pos2 {
    driver.find(label).left_center() + vec2(98.0, 0.0)
}

/// Types into the first value of a row.
pub(crate) fn enter(driver: &mut Driver, label: &str, text: &str) {
    driver.click_at(field(driver, label), 1);
    driver.type_text(&format!("{text}\n"));
}

pub(crate) fn get<T: Clone + Send + Sync + 'static>(
    driver: &mut Driver,
    entity: Entity,
) -> Option<T> {
    driver.engine().scene.world.get::<&T>(entity).ok().map(|it| T::clone(&it))
}

#[test]
fn values_are_typed_dragged_and_live() {
    drive(|driver| {
        let entity = cube(driver, "box", Vec3::ZERO);
        driver.click("box");
        enter(driver, "Position", "2.5");
        assert_eq!(position(driver, entity), Vec3::new(2.5, 1.3, 0.0));
        enter(driver, "Rotation", "120");
        let rotation = get::<Transform>(driver, entity).unwrap().rotation;
        assert!(rotation.abs_diff_eq(Quat::from_rotation_x(120_f32.to_radians()), 1e-5));
        driver.find("120");
        let scale = field(driver, "Scale");
        driver.drag(scale, scale + vec2(100.0, 0.0));
        assert!(
            get::<Transform>(driver, entity)
                .unwrap()
                .scale
                .abs_diff_eq(Vec3::new(1.5, 1.0, 1.0), 0.05)
        );
        for nonsense in ["", "many", "nan"] {
            enter(driver, "Position", nonsense);
            assert!(position(driver, entity).is_finite());
        }

        driver.engine().scene.world.get::<&mut Transform>(entity).unwrap().translation.z = -7.25;
        driver.send([]);
        driver.find("-7.25");
        driver.click("box");
        driver.press(Key::End);
        driver.type_text(" of nails");
        assert_eq!(get(driver, entity), Some(Name::new("box of nails")));
    });
}

#[test]
fn components_are_added_and_removed_and_looking_changes_none() {
    drive(|driver| {
        let odd = Emitter::default().with_glow(7.0).with_radius(0.123_456_79).with_drag(-1.0);
        let entity = driver.engine().scene.world.spawn((Name::new("odd"), odd));
        driver.double_click("Tree");
        driver.click("odd");
        driver.expect("Stretch");
        assert_eq!(get(driver, entity), Some(odd));

        let remove = vec2(crate::driver::SIZE[0] as f32 - 18.0, driver.find("Emitter").center().y);
        driver.click_at(remove.to_pos2(), 1);
        assert_eq!(get::<Emitter>(driver, entity), None);
        driver.menu("Add", "Emitter");
        enter(driver, "Rate", "12");
        assert_eq!(get(driver, entity), Some(Emitter::default().with_rate(12.0)));
    });
}

#[test]
fn an_application_gives_its_own_component_an_editor() {
    #[derive(Clone)]
    struct Health(u32);

    drive(|driver| {
        let entity = driver.engine().scene.world.spawn((Name::new("guard"), Health(3)));
        driver.send([]);
        driver.click("guard");
        driver.expect("1 component with no editor");
        driver.engine().components.register("Health", |ui, health: &mut Health| {
            health.0 += u32::from(ui.button("Heal").clicked());
        });
        driver.send([]);
        driver.click("Heal");
        assert_eq!(get::<Health>(driver, entity).unwrap().0, 4);
        driver.expect_no("with no editor");
    });
}

#[test]
fn dragging_reparents_in_place_and_deleting_takes_the_children() {
    drive(|driver| {
        let [cart, wheel] =
            [("cart", 1.0), ("wheel", 3.0)].map(|(name, x)| cube(driver, name, Vec3::X * x));
        let before = position(driver, wheel);
        driver.drag(driver.find("wheel").center(), driver.find("cart").center());
        assert_eq!((get(driver, wheel), position(driver, wheel)), (Some(Parent(cart)), before));
        assert!(driver.find("wheel").left() > driver.find("cart").left());
        driver.drag(driver.find("cart").center(), driver.find("wheel").center());
        assert_eq!(get::<Parent>(driver, cart), None, "it would be its own ancestor");

        driver.click("wheel");
        (0..2).for_each(|_| driver.press(Key::ArrowLeft));
        driver.expect_no("wheel");
        driver.press(Key::ArrowRight);
        driver.press(Key::ArrowDown);
        assert_eq!(driver.engine().selected, Some(wheel));
        driver.press(Key::ArrowUp);
        driver.press(Key::Delete);
        assert!(driver.engine().scene.world.is_empty());
    });
}

#[test]
fn the_list_follows_a_new_entity_and_keeps_its_share() {
    drive(|driver| {
        crate::scene::hide_scene(driver);
        let rows = |driver: &Driver, name| driver.texts().iter().filter(|it| *it == name).count();
        (0..12).for_each(|_| driver.click("Cube"));
        assert_eq!((rows(driver, "cube"), rows(driver, "cube 12")), (0, 2), "a row and the name");

        let start = driver.find("Delete");
        let edge = start.center_top() - vec2(0.0, 4.0);
        driver.drag(edge, edge + vec2(0.0, 60.0));
        let moved = driver.find("Delete");
        assert!((moved.top() - start.top() - 60.0).abs() < 5.0, "{start} {moved}");
        driver.resize([400, 300]);
        driver.resize(crate::driver::SIZE);
        assert!((driver.find("Delete").top() - moved.top()).abs() < 1.5);
    });
}

#[test]
fn ten_thousand_entities_and_a_cycle_can_be_browsed() {
    drive(|driver| {
        driver.double_click("Tree");
        let world = &mut driver.engine().scene.world;
        let [hen, egg] = ["hen", "egg"].map(|name| world.spawn((Name::new(name),)));
        world.insert_one(hen, Parent(egg)).unwrap();
        world.insert_one(egg, Parent(hen)).unwrap();
        world.spawn_batch((0..10_000).map(|n| (Name::new(format!("ant {n}")),))).count();
        driver.send([]);
        let shown = driver.texts().iter().filter(|text| text.starts_with("ant ")).count();
        assert!((20..50).contains(&shown), "{shown}");

        driver.engine().selected = Some(egg);
        driver.send([]);
        driver.find("hen");
        driver.click("Filter entities");
        driver.type_text("T 987");
        driver.find("ant 9879");
        driver.expect_no("hen");
    });
}
