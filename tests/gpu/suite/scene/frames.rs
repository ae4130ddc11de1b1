use std::thread;
use std::time::{Duration, Instant};

use kelson_gfx::debug::{DebugRenderer, Depth, Drawer};
use kelson_gfx::glam::Vec3;
use kelson_gfx::glam::camera::rh::proj::vulkan;
use kelson_gfx::model::ModelCache;
use kelson_gfx::pipelines::LivePipeline;
use kelson_gfx::scene::{
    Clouds, Emitter, Entity, Lens, ModelInstance, Parent, Phase, Renderer, Sky, Sun, Transform,
    View,
};
use kelson_gfx::{Camera, Color, DepthOrder};
use kelson_rhi::{Pass, Queue, vk};
use kelson_tests::{Outcome, on_each_topology, on_one_topology, strict::Queues};

use super::models::{TEXTURED, square, write_picture};
use super::{FORMAT, SIZE, Stage, TICK, cube, hue, target};

/// A textured model with an emitter and clouds as its children.
fn spawn_one_of_each(stage: &mut Stage, folder: &std::path::Path, name: &str) -> Outcome<Entity> {
    write_picture(&folder.join(format!("{name}.tga")), &[[0, 255, 0, 255]; 8])?;
    let model = ModelCache::new(stage.gpu.scheduler()).load(square(folder, name, TEXTURED)?);
    let root = stage.spawn(Vec3::ZERO, ModelInstance::new(model));
    stage.scene.world.spawn((Parent(root), Emitter::default().with_burst(500)));
    stage.scene.world.spawn((Parent(root), Clouds::default()));
    Ok(root)
}

#[test]
fn frames_never_wait_and_removed_entities_leak_nothing() {
    on_each_topology(|rig| {
        let mut stage = Stage::new(rig)?;
        let folder = tempfile::tempdir()?;
        stage.scene.world.spawn((Sun::default(), Sky::default()));
        let first = spawn_one_of_each(&mut stage, folder.path(), "first")?;
        assert_eq!(hue(stage.picture()?.at(Vec3::new(0.7, -0.7, 0.0))), "green");
        let full = stage.resources()?;
        stage.scene.despawn(first);
        stage.picture()?;
        let bare = stage.resources()?;
        assert!(bare.len() + 8 < full.len(), "{bare:?} {full:?}");

        // No work finishes behind the gate, so a frame that waited for any would hang.
        let idle_waits = rig.layer().wait_idle_calls();
        for gated in [true, false] {
            let gate = gated.then(|| rig.layer().close_gate(Queues::All));
            for frames in 0..4 {
                let root =
                    spawn_one_of_each(&mut stage, folder.path(), &format!("{gated}{frames}"))?;
                for _ in 0..frames {
                    stage.scene.update(TICK)?;
                    stage.frame()?;
                }
                stage.scene.despawn(root);
            }
            stage.scene.update(TICK)?;
            assert!(!gated || rig.layer().held_batches() > 0);
            drop(gate);
        }
        assert_eq!(rig.layer().wait_idle_calls(), idle_waits);

        // Cancelled loads let go on workers.
        let deadline = Instant::now() + Duration::from_secs(30);
        while stage.resources()? != bare && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(5));
        }
        assert_eq!(stage.resources()?, bare);
        Ok(())
    });
}

#[test]
fn any_size_format_and_camera_gives_the_same_scene() {
    on_one_topology(|rig| {
        let mut stage = Stage::new(rig)?;
        stage.scene.world.spawn((Sun::default(), Sky::default(), Clouds::default()));
        stage.spawn(Vec3::ZERO, cube(Vec3::X));
        stage.spawn(Vec3::new(0.7, 0.0, -2.0), cube(Vec3::Y));
        let usual = stage.picture()?;
        for size in [[1, 1], [3, 131], [257, 3]] {
            stage.target = target(&stage.gpu, FORMAT, size)?;
            let middle = stage.picture()?.pixels[(size[1] / 2 * size[0] + size[0] / 2) as usize];
            assert_eq!(hue([middle[0], middle[1], middle[2]]), "red");
            assert_eq!(stage.scene.depth().map(|depth| depth.size()), Some(size));
        }
        stage.target = target(&stage.gpu, vk::Format::R8G8B8A8_UNORM, SIZE)?;
        assert_eq!(stage.picture()?.changed_from(&usual), 0.0);

        let view = stage.camera.view;
        stage.camera =
            Camera::new(view, vulkan::perspective(0.7, 1.5, 0.1, 100.0), DepthOrder::Normal);
        assert!(stage.picture()?.changed_from(&usual) < 0.01);

        let rig = stage
            .scene
            .world
            .spawn((Transform { scale: Vec3::splat(5.0), ..Transform::IDENTITY },));
        let place = Transform { translation: Vec3::Z, ..Transform::IDENTITY };
        let eye =
            stage.scene.world.spawn((Parent(rig), place, Lens::default().with_field_of_view(0.7)));
        stage.scene.update(Duration::ZERO)?;
        stage.camera = stage.scene.camera(eye, 1.5).ok_or("it has a lens")?;
        assert!(stage.picture()?.changed_from(&usual) < 0.01);

        stage.camera = Camera::new(
            view,
            vulkan::orthographic(-3.0, 3.0, -2.0, 2.0, 0.1, 100.0),
            DepthOrder::Normal,
        );
        let flat = stage.picture()?;
        assert_eq!([0.3, 0.9].map(|x| hue(flat.at(Vec3::X * x))), ["red", "green"]);
        Ok(())
    });
}

#[test]
fn overlays_are_tested_against_the_scenes_depth() {
    on_one_topology(|rig| {
        let mut stage = Stage::new(rig)?;
        stage.spawn(Vec3::ZERO, cube(Vec3::X));
        stage.scene.finish_loading(FORMAT)?;
        let debug = Drawer::new();
        let mut overlay = DebugRenderer::new(stage.gpu.device(), &debug);
        let ends = [-2.0, 2.0].map(|x| Vec3::new(x, 0.0, -1.0));
        debug.line(ends[0], ends[1]).color(Color::GREEN).width(4.0).depth(Depth::Tested);
        overlay.prepare(TICK)?;
        let mut encoder = stage.gpu.device().encoder(Queue::Graphics)?;
        stage.scene.render_with(&mut encoder, &stage.target, &stage.camera, |pass, camera| {
            overlay.draw(pass, camera)
        })?;
        encoder.submit()?;
        let picture = stage.read()?;
        assert_eq!([picture.at(Vec3::ZERO), picture.at(Vec3::X * 1.2)].map(hue), ["red", "green"]);
        Ok(())
    });
}

struct Flag;

/// Draws a triangle in a colour that HDR alone can hold, for each [`Flag`].
struct Flags {
    pipeline: LivePipeline,
    hidden: bool,
}

impl Renderer for Flags {
    fn draw(
        &mut self,
        phase: Phase,
        pass: &mut Pass<'_>,
        view: &View<'_>,
    ) -> kelson_rhi::Result<()> {
        let pipeline = self.pipeline.try_get().filter(|_| !self.hidden);
        let (Phase::Opaque, Some(pipeline)) = (phase, pipeline) else { return Ok(()) };
        pass.pipeline(&pipeline)?;
        pass.push(0, &[view.uniforms()])?;
        for place in view.world.query::<&kelson_gfx::scene::WorldTransform>().with::<&Flag>().iter()
        {
            pass.constants(&place.0)?;
            pass.draw(0..3, 0..1)?;
        }
        Ok(())
    }
}

#[test]
fn a_component_of_ones_own_shares_the_depth_and_the_tone_mapping() {
    on_one_topology(|rig| {
        let mut stage = Stage::new(rig)?;
        // SAFETY: both are valid, and have only the view's uniforms.
        let source = |spirv: &'static [u32]| unsafe {
            kelson_gfx::pipelines::ShaderSource::from_spirv("flag", spirv)
        };
        let vertex = source(kelson_shaders::include_spirv!("../../shaders/flag.vert.spv"));
        let fragment = source(kelson_shaders::include_spirv!("../../shaders/flag.frag.spv"));
        let targets = Phase::Opaque.targets().ok_or("they are fixed")?;
        let pipeline = stage.gpu.graphics_pipeline("flags", (vertex, fragment), targets, |desc| {
            desc.depth(vk::CompareOp::GREATER_OR_EQUAL)
        });
        stage.scene.add_renderer(Flags { pipeline, hidden: false });
        let holder = stage.spawn(Vec3::X, cube(Vec3::X));
        let behind = Transform { translation: Vec3::new(-0.8, 0.0, -1.0), ..Transform::IDENTITY };
        stage.scene.world.spawn((Flag, Parent(holder), behind));

        let picture = stage.picture()?;
        assert_eq!((picture.at(-Vec3::X * 0.3), hue(picture.at(Vec3::X * 0.8))), ([255; 3], "red"));
        stage.scene.exposure = 0.001;
        assert_eq!(hue(stage.picture()?.at(-Vec3::X * 0.3)), "blue");

        // A scene may move to another thread.
        stage.scene.renderer_mut::<Flags>().ok_or("it was added")?.hidden = true;
        let picture = thread::spawn(move || stage.picture()).join().unwrap()?;
        assert_eq!(hue(picture.at(-Vec3::X * 0.3)), "grey");
        Ok(())
    });
}
