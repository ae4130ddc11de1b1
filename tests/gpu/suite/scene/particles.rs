use std::time::Duration;

use kelson_gfx::glam::{DVec3, Vec3, Vec4};
use kelson_gfx::scene::{Emitter, Entity, Particle, ParticleRenderer, Transform};
use kelson_rhi::Queue;
use kelson_tests::{Outcome, on_each_topology, on_one_topology};

use super::{FORMAT, Stage, TICK, cube, hue};

fn read(stage: &Stage, entity: Entity) -> Outcome<Vec<Particle>> {
    let renderer = stage.scene.renderer::<ParticleRenderer>().ok_or("it is built in")?;
    Ok(renderer.read(entity)?.wait()?.clone())
}

fn still() -> Emitter {
    let zero = Vec3::ZERO;
    Emitter::default()
        .with_rate(0.0)
        .with_radius(0.0)
        .with_spread(0.0)
        .with_velocity(zero)
        .with_acceleration(zero)
}

/// The position and the velocity after `t` seconds, from the origin.
fn closed_form(emitter: &Emitter, t: f64) -> [Vec3; 2] {
    let [v, g, wind] = [emitter.velocity, emitter.acceleration, emitter.wind].map(DVec3::from);
    let k = f64::from(emitter.drag);
    if k == 0.0 {
        return [v * t + g * t * t / 2.0, v + g * t].map(|it| it.as_vec3());
    }
    let terminal = wind + g / k;
    let left = (-k * t).exp();
    [terminal * t + (v - terminal) * (1.0 - left) / k, terminal + (v - terminal) * left]
        .map(|it| it.as_vec3())
}

#[test]
fn motion_and_births_match_the_closed_form_at_uneven_steps() {
    on_each_topology(|rig| {
        let mut stage = Stage::new(rig)?;
        let origin = Vec3::new(1.0, 2.0, 3.0);
        let emitters = [0.0, 0.001, 0.7, 30.0].map(|drag| {
            let emitter = still()
                .with_rate(1000.0)
                .with_lifetime([1.0; 2])
                .with_velocity(Vec3::new(2.0, 6.0, -1.0))
                .with_acceleration(Vec3::NEG_Y * 9.81)
                .with_wind(Vec3::X * 3.0)
                .with_drag(drag);
            let place = Transform { translation: origin, ..Transform::IDENTITY };
            (stage.scene.world.spawn((place, emitter)), emitter)
        });
        stage.scene.finish_loading(FORMAT)?;
        // Each step ends between two births, and together they last 1.7505 s.
        for micros in [500, 16_000, 300_000, 1000, 0, 33_000, 700_000, 7000, 450_000, 243_000] {
            stage.scene.update(Duration::from_micros(micros))?;
            stage.frame()?;
        }
        for (entity, emitter) in emitters {
            let particles = read(&stage, entity)?;
            assert_eq!(particles.len(), 1000);
            for (index, particle) in particles.iter().enumerate() {
                let age = 0.9995 - index as f64 / 1000.0;
                let [position, velocity] = closed_form(&emitter, age);
                let is_right = (particle.age - age as f32).abs() < 1e-5
                    && particle.position.abs_diff_eq(origin + position, 1e-4)
                    && particle.velocity.abs_diff_eq(velocity, 1e-3);
                assert!(
                    is_right,
                    "drag {}: {particle:?} for {age} {position} {velocity}",
                    emitter.drag
                );
            }
        }
        Ok(())
    });
}

#[test]
fn compaction_keeps_exactly_the_living_in_their_order() {
    on_one_topology(|rig| {
        let mut stage = Stage::new(rig)?;
        // More groups than the scan has threads.
        let emitter =
            still().with_burst(100_001).with_lifetime([0.1, 1.0]).with_spread(2.0).with_drag(0.0);
        let entity = stage.scene.world.spawn((emitter,));
        stage.scene.finish_loading(FORMAT)?;
        let born = read(&stage, entity)?;
        assert_eq!(born.len(), 100_001);
        assert!(
            born.iter()
                .all(|it| it.velocity.length() <= 2.001 && (0.1..=1.0).contains(&it.lifetime))
        );
        let slow = born.iter().filter(|it| it.velocity.length() < 1.0).count();
        assert!((12_000..13_000).contains(&slow), "an eighth of a ball is within half its radius");

        for quarter in 1..=5 {
            stage.scene.update(Duration::from_millis(250))?;
            let living = born.iter().filter(|it| it.lifetime > quarter as f32 / 4.0);
            let found = read(&stage, entity)?;
            assert!(found.iter().map(|it| it.velocity).eq(living.map(|it| it.velocity)));
        }
        assert!(!stage.resources()?.iter().any(|name| name.starts_with("particle")));
        Ok(())
    });
}

#[test]
fn emitters_keep_their_particles_as_they_move_between_pools() {
    on_one_topology(|rig| {
        let mut stage = Stage::new(rig)?;
        // The first two do not fit into one pool, so the last two start in another.
        let bursts = [500_000, 550_000, 3, 200];
        let entities = bursts.map(|burst| {
            let velocity = Vec3::X * burst as f32;
            let emitter = still().with_burst(burst).with_velocity(velocity).with_drag(0.0);
            stage.scene.world.spawn((emitter.with_lifetime([9.0; 2]),))
        });
        stage.scene.finish_loading(FORMAT)?;
        stage.scene.despawn(entities[1]);
        (0..2).try_for_each(|_| stage.scene.update(TICK))?;
        for (entity, burst) in [0, 2, 3].map(|index| (entities[index], bursts[index])) {
            let particles = read(&stage, entity)?;
            assert_eq!(particles.len(), burst as usize);
            assert!(particles.iter().all(|it| it.velocity.x == burst as f32));
        }
        Ok(())
    });
}

#[test]
fn colour_and_size_follow_life_and_models_hide_particles() {
    on_one_topology(|rig| {
        let mut stage = Stage::new(rig)?;
        let colors = [Vec3::X, Vec3::Y, Vec3::Z].map(|color| color.extend(1.0));
        let dot = still()
            .with_burst(1)
            .with_lifetime([1.0; 2])
            .with_colors(colors)
            .with_sizes([0.6, 3.0, 0.6]);
        stage.scene.world.spawn((dot,));
        let mut seen = Vec::new();
        for millis in [0, 500, 490, 20] {
            stage.scene.update(Duration::from_millis(millis))?;
            let picture = stage.picture()?;
            seen.push([Vec3::ZERO, Vec3::X * 0.6].map(|point| hue(picture.at(point))));
        }
        assert_eq!(seen, [["red", "grey"], ["green", "green"], ["blue", "grey"], ["grey", "grey"]]);

        stage.scene.world.spawn((dot.with_sizes([3.0; 3]),));
        stage.spawn(Vec3::new(0.6, 0.0, 1.0), cube(Vec3::Z));
        let picture = stage.picture()?;
        assert_eq!([-0.5, 0.5].map(|x| hue(picture.at(Vec3::X * x))), ["red", "blue"]);
        Ok(())
    });
}

#[test]
fn steps_run_on_the_compute_queue_and_nothing_is_read_back() {
    on_one_topology(|rig| {
        let mut stage = Stage::new(rig)?;
        stage.scene.world.spawn((Emitter::default(),));
        stage.picture()?;
        rig.layer().take_submits();
        for _ in 0..3 {
            stage.scene.update(TICK)?;
            stage.frame()?;
        }
        let submits = rig.layer().take_submits();
        let families = |prefix: &str| -> Vec<u32> {
            let has = |it: &&kelson_tests::strict::Submit| {
                it.commands().any(|it| it.name.starts_with(prefix))
            };
            submits.iter().filter(has).map(|submit| submit.queue.family).collect()
        };
        let family = |role| stage.gpu.device().queue_info(role).family;
        assert_eq!(families("vkCmdDispatch"), [family(Queue::Compute); 3]);
        assert_eq!(families("vkCmdDrawIndirect"), [family(Queue::Graphics); 3]);
        assert!(families("vkCmdCopy").is_empty());
        Ok(())
    });
}

#[test]
fn absurd_values_spoil_nothing_else() {
    on_one_topology(|rig| {
        let mut stage = Stage::new(rig)?;
        stage.spawn(Vec3::X * 2.0, cube(Vec3::Y));
        for bad in [f32::NAN, f32::INFINITY, -1.0] {
            let all = Vec3::splat(bad);
            let colors = [Vec4::splat(bad); 3];
            let base = still().with_rate(200.0);
            stage.scene.world.spawn_batch([
                (base.with_velocity(all).with_acceleration(all).with_wind(all).with_drag(bad),),
                (base.with_colors(colors).with_glow(bad).with_stretch(bad),),
                (base
                    .with_lifetime([bad; 2])
                    .with_radius(bad)
                    .with_spread(bad)
                    .with_turbulence(bad),),
                (base.with_rate(bad.min(1e5)).with_sizes([bad; 3]),),
            ]);
        }
        stage.scene.finish_loading(FORMAT)?;
        (0..3).try_for_each(|_| stage.scene.update(TICK))?;
        assert_eq!(hue(stage.picture()?.at(Vec3::X * 2.0)), "green");
        Ok(())
    });
}
