//! The viewport: its camera, its clock, its overlays, and picking in it.

use std::time::Duration;

use egui::{Event, Key, Modifiers, Pos2, vec2};
use kelson_gfx::{
    Color, Orbit,
    glam::{Vec3, Vec4},
    scene::{Entity, ModelInstance, Name, Transform, WorldTransform, shapes},
};

use crate::driver::{Driver, SIZE, drive};

/// The middle of the picture, at which the camera's target shows.
pub(crate) fn middle(driver: &Driver) -> Pos2 {
    let top = driver.find("Camera");
    let bottom = driver.text_with(" EV").unwrap().1;
    let left = driver.text_with(" in view").unwrap().1.left();
    egui::pos2((left + top.right() + 7.0) / 2.0, (top.bottom() + bottom.top()) / 2.0)
}

/// Where a point of the world shows, while the camera is as it starts.
pub(crate) fn on_screen(driver: &mut Driver, point: Vec3) -> Pos2 {
    let viewport = driver.screen().sandbox.context().read_response(egui::Id::unique("viewport"));
    let rect = viewport.unwrap().rect;
    let camera = Orbit::new(Vec3::Y * 1.3, 7.0).with_angles(0.45, 0.1).camera(rect.aspect_ratio());
    let at = camera.project(point, [rect.width(), rect.height()].into()).unwrap();
    rect.min + vec2(at.x, at.y)
}

/// Puts the viewport behind another view, so that nothing is drawn.
pub(crate) fn hide_scene(driver: &mut Driver) {
    driver.engine().show("preview");
    driver.send([]);
}

pub(crate) fn named(driver: &mut Driver, name: &str) -> Entity {
    let mut all = driver.engine().scene.world.query::<(Entity, &Name)>();
    all.iter().find(|(_, it)| it.0 == name).unwrap_or_else(|| panic!("there is no {name}")).0
}

pub(crate) fn position(driver: &mut Driver, entity: Entity) -> Vec3 {
    driver.engine().scene.world.get::<&WorldTransform>(entity).unwrap().0.w_axis.truncate()
}

/// A red cube at the camera's target, unless it is moved `aside`.
pub(crate) fn cube(driver: &mut Driver, name: &str, aside: Vec3) -> Entity {
    let place = Transform { translation: Vec3::Y * 1.3 + aside, ..Transform::IDENTITY };
    let red = ModelInstance::from(shapes::cube()).with_tint(Vec4::new(1.0, 0.0, 0.0, 1.0));
    let entity = driver.engine().scene.world.spawn((Name::new(name), place, red));
    driver.settle();
    entity
}

/// How many pixels of the picture pass a test, and their mean place.
pub(crate) fn spot(driver: &mut Driver, test: fn([u8; 4]) -> bool) -> (usize, Pos2) {
    let middle = middle(driver);
    let pixels = driver.screenshot();
    let picture = egui::Rect::from_center_size(middle, vec2(620.0, 440.0));
    let places = (0..SIZE[1]).flat_map(|y| (0..SIZE[0]).map(move |x| vec2(x as f32, y as f32)));
    let found = places.zip(pixels).filter(|&(at, it)| picture.contains(at.to_pos2()) && test(it));
    let (count, sum) =
        found.fold((0, vec2(0.0, 0.0)), |(count, sum), (at, _)| (count + 1, sum + at));
    (count, (sum / count.max(1) as f32).to_pos2())
}

fn is_red([r, g, b, _]: [u8; 4]) -> bool {
    r > 80 && r / 2 > g.max(b)
}

#[test]
fn the_camera_turns_pans_zooms_and_comes_back() {
    drive(|driver| {
        driver.expect("The scene is empty");
        cube(driver, "box", Vec3::X * 2.0);
        let middle = middle(driver);
        let (size, start) = spot(driver, is_red);
        assert!(start.x > middle.x + 100.0);
        driver.drag(middle - vec2(230.0, 0.0), middle + vec2(230.0, 0.0));
        assert!(spot(driver, is_red).1.x < middle.x - 100.0, "it is seen from behind");
        driver.press(Key::Home);
        assert_eq!(spot(driver, is_red), (size, start));

        driver.send([Event::ModifiersChanged(Modifiers::SHIFT)]);
        driver.drag(middle, middle + vec2(-150.0, 60.0));
        driver.send([Event::ModifiersChanged(Modifiers::NONE)]);
        let (size, panned) = spot(driver, is_red);
        assert!((panned - start - vec2(-150.0, 60.0)).length() < 35.0, "{start} {panned}");
        driver.scroll(middle, -200.0);
        assert!(spot(driver, is_red).0 < size / 2);

        let last = spot(driver, is_red);
        driver.restart();
        cube(driver, "box", Vec3::X * 2.0);
        assert_eq!(spot(driver, is_red), last, "the camera is kept");
    });
}

#[test]
fn a_click_selects_the_nearest() {
    drive(|driver| {
        let towards_camera = Vec3::new(0.45_f32.sin(), 0.1, 0.45_f32.cos());
        let [_, near] = [("far", -2.0), ("near", 0.0)]
            .map(|(name, by)| cube(driver, name, towards_camera * by));
        let middle = middle(driver);
        driver.click_at(middle, 1);
        assert_eq!(driver.engine().selected, Some(near));
        driver.expect("Position");

        driver.press(Key::F);
        assert!(
            spot(driver, is_red).1.distance(middle) < 120.0
                && is_red(driver.pixel(middle - vec2(20.0, -20.0)))
        );
        driver.press(Key::Delete);
        assert!(!driver.engine().scene.world.contains(near));
        driver.expect("Nothing is selected");
        driver.expect("of 1 part in view");
    });
}

#[test]
fn time_passes_only_while_it_plays_and_is_seen() {
    drive(|driver| {
        cube(driver, "box", Vec3::ZERO);
        let gained = |driver: &mut Driver, act: fn(&mut Driver)| {
            let before = driver.engine().scene.time();
            act(driver);
            (driver.engine().scene.time() - before).as_millis()
        };
        assert_eq!(gained(driver, |driver| driver.wait(0.05)), 50);
        driver.click("Pause");
        assert_eq!(gained(driver, |driver| driver.wait(0.05)), 0);
        assert_eq!(gained(driver, |driver| driver.click("Step")), 16);
        driver.click("Play");
        driver.menu("View", "Editor");
        assert_eq!(gained(driver, |driver| driver.wait(0.05)), 0);
    });
}

#[test]
fn each_overlay_has_a_switch_that_persists() {
    drive(|driver| {
        driver.click("Ragdoll");
        driver.settle();
        driver.engine().selected = None;
        driver.click("Forces");
        driver.wait(0.05);
        driver.click("Pause");
        for name in ["Forces", "Grid", "Names", "Bounds", "Skeletons", "Colliders", "Constraints"] {
            let rows = SIZE[0] as usize * 110..SIZE[0] as usize * 520;
            let [a, b, c] = [(); 3].map(|()| {
                let picture = driver.screenshot()[rows.clone()].to_vec();
                driver.click(name);
                driver.settle();
                picture
            });
            // A step taken with the switch off records no forces, but none is taken here.
            assert!(a != b && (a == c || name == "Forces"), "{name}");
        }

        driver.restart();
        driver.click("Discard");
        driver.click("Legend");
        driver.find("Play");
        cube(driver, "box", Vec3::ZERO);
        let outline = spot(driver, |[r, g, b, _]| g > 150 && b > 150 && r < 120).0;
        assert!(outline > 100, "the bounds are still on: {outline}");
    });
}

#[test]
fn the_legend_explains_the_overlays_that_are_on() {
    drive(|driver| {
        cube(driver, "box", Vec3::X * 30.0);
        driver.expect_no("Collider that");
        driver.click("Colliders");
        let swatch = driver.find("Collider that the physics moves").left_center() - vec2(15.0, 0.0);
        assert_eq!(driver.pixel(swatch), crate::driver::RED);
        driver.click("Forces");
        driver.expect("Force: gravity");
        driver.expect_no("Bone");
        driver.click("Legend");
        driver.expect_no("Collider that");
    });
}

#[test]
fn an_applications_debug_drawing_shows_and_its_channels_switch() {
    drive(|driver| {
        cube(driver, "box", Vec3::X * 30.0);
        let rays = driver.engine().debug.channel("rays");
        let draw =
            move || _ = rays.sphere(Vec3::Y * 1.3, 0.5).color(Color::RED).solid(1.0).seconds(60.0);
        std::thread::spawn(draw).join().unwrap();
        driver.settle();
        let (size, at) = spot(driver, is_red);
        assert!(size > 2000 && at.distance(middle(driver)) < 12.0, "{size} at {at}");
        driver.menu("Channels", "rays");
        driver.press(Key::Escape);
        assert_eq!(spot(driver, is_red).0, 0);
    });
}

#[test]
fn frames_go_on_while_nothing_can_load() {
    drive(|driver| {
        let held = driver.hold_workers();
        for preset in ["Daylight", "Clouds", "Fire", "Ragdoll"] {
            driver.click(preset);
        }
        driver.expect("Loading…");
        assert!(driver.screen().sandbox.is_busy() && driver.engine().scene.time() > Duration::ZERO);
        drop(held);
        driver.settle();
        driver.expect("16 colliders");
        assert!(spot(driver, |[r, _, b, _]| b > 150 && b - 40 > r).0 > 5000, "the sky is there");
    });
}
