//! Who builds the pipelines, and who waits for them.

use std::sync::mpsc;

use kelson_gfx::Gpu;
use kelson_gfx::debug::{DebugRenderer, Drawer};
use kelson_gfx::glam::vec2;
use kelson_gfx::runtime::NonBlocking;
use kelson_tests::{Outcome, Rig, on_one_topology};

use super::Canvas;

fn line(debug: &Drawer) {
    debug.screen().line(vec2(0.0, 4.5), vec2(20.0, 4.5)).width(3.0);
}

fn with_gpu(rig: &Rig) -> Outcome<(Gpu, Canvas)> {
    let gpu = Gpu::builder().device(rig.builder()).workers(1).build()?;
    let mut canvas = Canvas::on(gpu.device().clone())?;
    canvas.renderer = DebugRenderer::with_gpu(&gpu, &canvas.debug);
    Ok((gpu, canvas))
}

#[test]
fn with_a_gpu_shapes_are_left_out_until_a_worker_has_built_their_pipeline() {
    on_one_topology(|rig| {
        let (gpu, mut canvas) = with_gpu(rig)?;
        let (release, released) = mpsc::channel::<()>();
        let (start, started) = mpsc::channel();
        let _busy = gpu.scheduler().spawn(move || (start.send(()), released.recv()));
        started.recv()?;
        assert_eq!(canvas.frame(line)?.area(), 0.0);
        assert!(!canvas.renderer.is_complete());

        drop(release);
        gpu.pipelines_ready().wait()?;
        assert_eq!(canvas.frame(line)?.at(10, 4), [1.0; 4]);
        assert!(canvas.renderer.is_complete());
        Ok(())
    });
}

#[test]
fn with_a_device_the_first_frame_is_complete_even_on_a_thread_that_must_not_block() {
    on_one_topology(|rig| {
        let mut canvas = Canvas::new(rig)?;
        let _render_thread = NonBlocking::with(|site| panic!("blocked at {site}"));
        assert_eq!(canvas.frame(line)?.at(10, 4), [1.0; 4]);
        Ok(())
    });
}

#[test]
#[cfg(feature = "compile")]
fn an_edited_shader_changes_the_lines() {
    use std::{fs, path::Path};
    on_one_topology(|rig| {
        let (gpu, mut canvas) = with_gpu(rig)?;
        let dir = tempfile::tempdir()?;
        fs::create_dir(dir.path().join("debug"))?;
        let own = ["line.vert", "stroke.glsl", "stroke.frag", "segment.glsl", "coverage.glsl"];
        for name in own.map(|name| format!("debug/{name}")).iter().chain([&"overlay.glsl".into()]) {
            fs::copy(Path::new(kelson_shaders::GLSL_DIR).join(name), dir.path().join(name))?;
        }
        // SAFETY: the edit below changes only a colour.
        let reload = unsafe { gpu.hot_reload(dir.path()) }?;
        canvas.frame(line)?;
        reload.check().wait()?;
        assert_eq!(canvas.frame(line)?.at(10, 4), [1.0; 4]);

        let shader = dir.path().join("debug/stroke.frag");
        let text = fs::read_to_string(&shader)?;
        fs::write(&shader, text.replace("= ink *", "= vec4(0, 1, 0, 1) *"))?;
        reload.check().wait()?;
        assert_eq!(canvas.frame(line)?.at(10, 4), [0.0, 1.0, 0.0, 1.0]);
        Ok(())
    });
}
