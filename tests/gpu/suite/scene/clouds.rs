use std::time::Duration;

use kelson_gfx::glam::{Vec2, Vec3};
use kelson_gfx::scene::{Clouds, Sky, Sun, Transform};
use kelson_tests::on_one_topology;

use super::{Stage, TICK, cube, hue, orbit};

#[test]
fn coverage_fills_the_sky_the_sun_lights_it_and_the_wind_carries_it() {
    on_one_topology(|rig| {
        let mut stage = Stage::new(rig)?;
        stage.camera = orbit(Vec3::ZERO, -0.6);
        let sky = stage.scene.world.spawn((Sun::default(), Sky::default()));
        let clear = stage.picture()?;
        let layer = stage.scene.world.spawn(());
        let mut shares = Vec::new();
        for coverage in [0.0, 0.4, 0.6, 1.0] {
            stage.scene.world.insert_one(layer, Clouds::default().with_coverage(coverage))?;
            shares.push(stage.picture()?.changed_from(&clear));
        }
        assert!(
            shares.is_sorted_by(|a, b| a < b) && shares[0] == 0.0 && shares[3] > 0.9,
            "{shares:?}"
        );

        let wind = Vec2::new(30.0, -10.0);
        stage.scene.world.insert_one(layer, Clouds::default().with_wind(wind))?;
        let before = stage.picture()?;
        stage.scene.update(Duration::from_secs(20))?;
        let after = stage.picture()?;
        assert!(after.changed_from(&before) > 0.1);
        stage.camera = orbit(Vec3::new(wind.x, 0.0, wind.y) * 20.0, -0.6);
        assert!(
            stage.picture()?.changed_from(&before) < 0.01,
            "a camera that keeps pace sees no change"
        );

        stage.camera = orbit(Vec3::Y * 4000.0, 0.9);
        stage.scene.world.insert_one(layer, Clouds::default().with_coverage(1.0))?;
        let lit = stage.picture()?.at(Vec3::Y * 4000.0);
        stage.scene.world.get::<&mut Sun>(sky)?.intensity = 0.0;
        let unlit = stage.picture()?.at(Vec3::Y * 4000.0);
        assert!(lit[0] > unlit[0].saturating_add(30), "{lit:?} {unlit:?}");
        Ok(())
    });
}

#[test]
fn clouds_hide_what_is_beyond_them_and_not_what_is_before_them() {
    on_one_topology(|rig| {
        let mut stage = Stage::new(rig)?;
        stage.camera = orbit(Vec3::ZERO, -1.5);
        let near = Vec3::X;
        let far = Vec3::new(-1500.0, 5000.0, 0.0);
        stage.spawn(near, cube(Vec3::X));
        let place =
            Transform { translation: far, scale: Vec3::splat(1000.0), ..Transform::IDENTITY };
        stage.scene.world.spawn((place, cube(Vec3::Y)));
        let clear = stage.picture()?;
        assert_eq!([near, far].map(|at| hue(clear.at(at))), ["red", "green"]);

        stage.scene.world.spawn((Clouds::default().with_coverage(1.0).with_downscale(8),));
        let cloudy = stage.picture()?;
        assert_eq!(hue(cloudy.at(far)), "grey");
        let red = |pixel: &[u8; 4]| hue([pixel[0], pixel[1], pixel[2]]) == "red";
        let counts = [&clear, &cloudy].map(|it| it.pixels.iter().filter(|it| red(it)).count());
        assert!(
            counts[0].abs_diff(counts[1]) < counts[0] / 10,
            "coarse clouds ate the edge: {counts:?}"
        );
        assert_eq!(cloudy.at(near), clear.at(near));
        Ok(())
    });
}

#[test]
fn a_picture_renewed_in_bands_keeps_up_with_the_wind() {
    on_one_topology(|rig| {
        let mut stage = Stage::new(rig)?;
        stage.camera = orbit(Vec3::ZERO, -0.6);
        let clouds = Clouds::default().with_wind(Vec2::X * 30.0).with_downscale(1);
        stage.scene.world.spawn((Sun::default().with_shadow_distance(0.0), Sky::default(), clouds));
        let first = stage.picture()?;
        for _ in 0..100 {
            stage.scene.update(TICK)?;
            stage.frame()?;
        }
        let banded = stage.read()?;
        // Another exposure and back makes the next march a whole one.
        for exposure in [2.0, 1.0] {
            stage.scene.exposure = exposure;
            stage.frame()?;
        }
        let changes = [&first, &stage.read()?].map(|other| banded.changed_from(other));
        assert!(changes[0] > 0.03 && changes[1] < changes[0] / 8.0, "{changes:?}");
        Ok(())
    });
}
