//! Models whose textures are streamed.

use kelson_gfx::decode::encode_png;
use kelson_gfx::model::ModelCache;
use kelson_gfx::streaming::Streamer;
use kelson_tests::on_one_topology;

use super::models::{TEXTURED, square};
use super::*;

#[test]
fn a_streamed_scene_looks_like_a_whole_one_with_the_mips_that_its_camera_needs() {
    on_one_topology(|rig| {
        let folder = tempfile::tempdir()?;
        let path = square(folder.path(), "checked", TEXTURED)?;
        // Each mip but the last few has squares of its own.
        let texel = |n: u32| {
            let mixed = (n % 512) ^ (n / 512);
            [mixed as u8, (mixed << 2) as u8, (mixed << 4) as u8, 255]
        };
        let texels = Vec::from_iter((0..512 * 512).flat_map(texel));
        std::fs::write(folder.path().join("checked.tga"), encode_png([512; 2], &texels)?)?;

        let mut whole = Stage::new(rig)?;
        let streamer = Streamer::new(&whole.textures, 1 << 20);
        let mut streamed = Stage {
            gpu: whole.gpu.clone(),
            textures: whole.textures.clone(),
            scene: Scene::streamed(&streamer, false)?,
            target: target(&whole.gpu, FORMAT, SIZE)?,
            camera: whole.camera,
        };
        let model = ModelCache::new(whole.gpu.scheduler()).load(&path);
        for stage in [&mut whole, &mut streamed] {
            stage.spawn(Vec3::ZERO, ModelInstance::new(model.clone()));
        }
        let resident = || streamer.textures()[0].residency().unwrap().resident.unwrap();
        assert!(streamed.picture()?.changed_from(&whole.picture()?) < 0.002);
        let far = resident();
        assert!((3..=4).contains(&far), "mip {far}");

        // From a quarter of the distance, in a frame loop.
        whole.camera = Orbit::new(Vec3::ZERO, 1.25).with_angles(0.0, 0.0).camera(1.5);
        streamed.camera = whole.camera;
        let sharp = whole.picture()?;
        let mut errors = Vec::new();
        while errors.last().is_none_or(|&error| error > 0.002) {
            assert!(errors.len() < 5000, "it never sharpens");
            streamer.update(TICK)?;
            streamed.scene.update(TICK)?;
            streamed.frame()?;
            errors.push(streamed.read()?.changed_from(&sharp));
        }
        errors.dedup();
        // With an anisotropic sampler, lavapipe 22.3 shows only one step between the two.
        assert!(errors.len() > 2 && errors[0] > 0.1, "it did not fade in: {errors:?}");
        assert_eq!(resident(), far - 2);

        streamed.camera = orbit(Vec3::X * 100.0, 0.0);
        streamed.picture()?;
        assert_eq!(streamer.textures()[0].residency().unwrap().wanted, None);
        Ok(())
    });
}
