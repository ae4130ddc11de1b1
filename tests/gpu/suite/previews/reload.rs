//! Hot reload.

use std::fs;
use std::path::Path;

use kelson_gfx::Gpu;
use kelson_gfx::pipelines::{HotReload, LivePipeline, ShaderSource};
use kelson_gfx::previews::{Figure, Icon, IconCache};
use kelson_rhi::{Binding, BufferDesc, GraphicsDesc, PassDesc, Queue, RayDesc, vk};
use kelson_tests::strict::Queues;
use kelson_tests::{Outcome, on_one_topology};

use super::{frames_until, is_alive, occupy, open, read, run, until};

const SHADER: &str = "#version 450
#include \"number.glsl\"
layout(binding = 0) buffer Result { uint result; };
void main() { result = NUMBER * 1; }
";

/// A pipeline whose shader and include are in `dir`, which is being watched.
fn watched(gpu: &Gpu, dir: &Path) -> Outcome<(LivePipeline, HotReload)> {
    // SAFETY: the tests write only shaders that stay within their buffer.
    let source = unsafe { ShaderSource::from_file(dir.join("main.comp")) };
    let pipeline = gpu.compute_pipeline("number", source, |desc| desc.push_set(0));
    // SAFETY: as above.
    Ok((pipeline, unsafe { gpu.hot_reload(dir) }?))
}

fn write_number(dir: &Path, number: &str) -> Outcome {
    Ok(fs::write(dir.join("number.glsl"), format!("const uint NUMBER = {number};\n"))?)
}

#[test]
fn a_changed_shader_or_include_rebuilds_and_nothing_else_does() {
    on_one_topology(|rig| {
        let gpu = open(rig)?;
        let dir = tempfile::tempdir()?;
        let main = dir.path().join("main.comp");
        fs::write(&main, SHADER)?;
        write_number(dir.path(), "3")?;
        let (pipeline, reload) = watched(&gpu, dir.path())?;
        assert_eq!(run(&gpu, &pipeline)?, 3);

        let first = pipeline.try_get().map(|it| it.id());
        fs::write(dir.path().join("other.glsl"), "not included")?;
        reload.check().wait()?;
        assert_eq!(pipeline.try_get().map(|it| it.id()), first);

        // Of the same length, and perhaps within one tick of the file system's clock.
        for number in 4..9 {
            write_number(dir.path(), &number.to_string())?;
            reload.check().wait()?;
            assert_eq!(run(&gpu, &pipeline)?, number);
        }

        // As editors save, and with nobody asking.
        fs::write(dir.path().join("main.tmp"), SHADER.replace("* 1", "* 2"))?;
        fs::rename(dir.path().join("main.tmp"), &main)?;
        until("the shader was reloaded", || (run(&gpu, &pipeline).unwrap() == 16).then_some(()));
        Ok(())
    });
}

#[test]
fn an_error_keeps_the_last_good_pipeline_until_it_is_mended() {
    on_one_topology(|rig| {
        let gpu = open(rig)?;
        let dir = tempfile::tempdir()?;
        fs::write(dir.path().join("main.comp"), SHADER)?;
        write_number(dir.path(), "3")?;
        let (pipeline, reload) = watched(&gpu, dir.path())?;
        assert_eq!(run(&gpu, &pipeline)?, 3);
        let check = || -> Outcome<(u32, String)> {
            reload.check().wait()?;
            let error = pipeline.error().map(|error| error.to_string());
            Ok((run(&gpu, &pipeline)?, error.unwrap_or_default()))
        };

        write_number(dir.path(), "three")?;
        let (number, error) = check()?;
        assert!(
            number == 3 && error.contains("number.glsl:1") && error.contains("three"),
            "{error}"
        );
        write_number(dir.path(), "3")?;
        assert_eq!(check()?, (3, String::new()));

        fs::remove_file(dir.path().join("number.glsl"))?;
        let (number, error) = check()?;
        assert!(number == 3 && error.contains("number.glsl"), "{error}");
        write_number(dir.path(), "5")?;
        assert_eq!(check()?, (5, String::new()));
        Ok(())
    });
}

#[test]
fn a_shader_that_never_compiled_is_built_once_it_does() {
    on_one_topology(|rig| {
        let gpu = open(rig)?;
        let dir = tempfile::tempdir()?;
        let (pipeline, reload) = watched(&gpu, dir.path())?;
        assert!(run(&gpu, &pipeline).unwrap_err().to_string().contains("main.comp"));
        write_number(dir.path(), "7")?;
        fs::write(dir.path().join("main.comp"), SHADER)?;
        reload.check().wait()?;
        assert!(run(&gpu, &pipeline)? == 7 && pipeline.error().is_none());
        Ok(())
    });
}

#[test]
fn a_missing_include_is_awaited_in_its_own_folder() {
    on_one_topology(|rig| {
        let gpu = open(rig)?;
        let dir = tempfile::tempdir()?;
        fs::create_dir(dir.path().join("sub"))?;
        fs::write(dir.path().join("main.comp"), SHADER.replace("number.glsl", "sub/number.glsl"))?;
        let (pipeline, reload) = watched(&gpu, dir.path())?;
        // Long enough for the reloader to trust what it has read.
        std::thread::sleep(std::time::Duration::from_millis(50));
        reload.check().wait()?;
        assert!(pipeline.error().is_some_and(|error| error.to_string().contains("cannot find")));
        write_number(&dir.path().join("sub"), "7")?;
        until("the shader was built", || pipeline.try_get());
        assert_eq!(run(&gpu, &pipeline)?, 7);
        Ok(())
    });
}

#[test]
fn editing_the_icon_shader_renews_the_icons_and_frees_the_old_ones() {
    on_one_topology(|rig| {
        let gpu = open(rig)?;
        let dir = tempfile::tempdir()?;
        let shader = dir.path().join("previews/icon.comp");
        let source = include_str!("../../../../shaders/glsl/previews/icon.comp");
        fs::create_dir(dir.path().join("previews"))?;
        fs::write(&shader, source)?;
        let shapes = include_str!("../../../../shaders/glsl/previews/shapes.glsl");
        fs::write(dir.path().join("previews/shapes.glsl"), shapes)?;
        let icons = IconCache::new(&gpu);
        let icon = Icon::new("A", 0, Figure::Lines);
        // SAFETY: the edits below change only a colour, or do not compile.
        let reload = unsafe { gpu.hot_reload(dir.path()) }?;
        reload.check().wait()?;
        let old = frames_until(&gpu, &icons, &icon, |_| true);
        let [red, _, blue, _] = read(&gpu, &old)?.at(256, 384);
        let old_id = old.id();
        assert!(red > blue);

        fs::write(&shader, source.replace("void main", "avoid main"))?;
        reload.check().wait()?;
        gpu.device().host_frame().retire();
        assert_eq!((icons.get(&icon).map(|it| it.id()), icons.bakes()), (Some(old_id), 1));

        // The old picture serves while the new one is on its way.
        let gate = rig.layer().close_gate(Queues::All);
        fs::write(&shader, source.replace(": sheet(p)", ": sheet(p).bgra"))?;
        reload.check().wait()?;
        let mut frame = gpu.device().host_frame();
        frame.keep(old);
        assert_eq!((icons.get(&icon).map(|it| it.id()), icons.bakes()), (Some(old_id), 2));
        drop(gate);

        let new = frames_until(&gpu, &icons, &icon, |it| it.id() != old_id);
        let [new_red, _, new_blue, _] = read(&gpu, &new)?.at(256, 384);
        assert_eq!([new_red, new_blue], [blue, red]);
        assert!(new.id() > old_id && is_alive(&gpu, old_id));
        frame.retire();
        until("the old icon was freed", || (!is_alive(&gpu, old_id)).then_some(()));
        Ok(())
    });
}

const TASK: &str = "#version 450
#extension GL_EXT_mesh_shader : require
#include \"number.glsl\"
layout(local_size_x = 1) in;
void main() { EmitMeshTasksEXT(NUMBER, 1, 1); }
";
const MESH: &str = "#version 450
#extension GL_EXT_mesh_shader : require
layout(local_size_x = 1) in;
layout(triangles, max_vertices = 3, max_primitives = 1) out;
layout(binding = 0) buffer Result { uint result; };
void main() { atomicAdd(result, 1); SetMeshOutputsEXT(0, 0); }
";

#[test]
fn a_mesh_pipeline_is_built_on_a_worker_and_follows_both_its_shaders() {
    on_one_topology(|rig| {
        let gpu = open(rig)?;
        if !gpu.device().features().task_shader {
            kelson_tests::skip("this device lacks task_shader");
            return Ok(());
        }
        let dir = tempfile::tempdir()?;
        let files = ["main.task", "main.mesh"].map(|name| dir.path().join(name));
        fs::write(&files[0], TASK)?;
        fs::write(&files[1], MESH)?;
        write_number(dir.path(), "3")?;
        let desc = PassDesc::new("count").area([0; 2], [1; 2]);
        let targets = desc.targets();
        // SAFETY: the test writes only shaders that stay within their buffer.
        let sources = files.each_ref().map(|file| unsafe { ShaderSource::from_file(file) });
        let busy = occupy(&gpu);
        let pipeline = gpu.graphics_pipeline_with("count", sources, move |[task, mesh]| {
            GraphicsDesc::mesh(mesh, None, targets).task(task)
        });
        assert!(pipeline.try_get().is_none());
        drop(busy);
        // SAFETY: as above.
        let reload = unsafe { gpu.hot_reload(dir.path()) }?;
        let count = || -> Outcome<u32> {
            reload.check().wait()?;
            let pipeline = pipeline.handle().wait()?.clone();
            let usage = vk::BufferUsageFlags::STORAGE_BUFFER;
            let result = gpu.device().create_buffer("result", &BufferDesc::new(4, usage))?;
            let mut cmd = gpu.device().encoder(Queue::Graphics)?;
            cmd.fill_buffer(&result, 0)?;
            cmd.render(&desc, |pass| {
                pass.pipeline(&pipeline)?;
                pass.push(0, &[Binding::buffer(&result)])?;
                pass.draw_mesh_tasks([1; 3])
            })?;
            let read = cmd.read_buffer(&result)?;
            cmd.submit()?;
            Ok(read.wait::<u32>()?[0])
        };
        assert_eq!(count()?, 3);
        write_number(dir.path(), "5")?;
        assert_eq!(count()?, 5);
        fs::write(&files[1], MESH.replace("result, 1", "result, 2"))?;
        assert_eq!(count()?, 10);
        Ok(())
    });
}

const GENERATION: &str = "#version 460
#extension GL_EXT_ray_tracing : require
layout(binding = 0) buffer Result { uint result; };
layout(location = 0) callableDataEXT uint number;
void main() { executeCallableEXT(0, 0); result = number + 100; }
";

const CALLABLE: &str = "#version 460
#extension GL_EXT_ray_tracing : require
#include \"number.glsl\"
layout(location = 0) callableDataInEXT uint number;
void main() { number = NUMBER; }
";

#[test]
fn a_ray_pipeline_is_built_on_a_worker_and_follows_all_its_shaders() {
    on_one_topology(|rig| {
        let gpu = open(rig)?;
        if !gpu.device().features().ray_pipelines {
            kelson_tests::skip("this device has no ray pipelines");
            return Ok(());
        }
        let dir = tempfile::tempdir()?;
        let files = ["main.rgen", "number.rcall"].map(|name| dir.path().join(name));
        fs::write(&files[0], GENERATION)?;
        fs::write(&files[1], CALLABLE)?;
        write_number(dir.path(), "3")?;
        // SAFETY: the test writes only shaders that stay within their buffer and their groups.
        let sources = files.each_ref().map(|file| unsafe { ShaderSource::from_file(file) });
        let busy = occupy(&gpu);
        let pipeline = gpu.ray_pipeline("number", sources, |[generation, callable]| {
            RayDesc::new(generation).callable(callable)
        });
        assert!(pipeline.try_get().is_none());
        drop(busy);
        // SAFETY: as above.
        let reload = unsafe { gpu.hot_reload(dir.path()) }?;
        let number = || -> Outcome<u32> {
            reload.check().wait()?;
            let pipeline = pipeline.handle().wait()?.clone();
            let job = gpu.job(Queue::Compute, move |cmd| {
                let desc = BufferDesc::new(4, vk::BufferUsageFlags::STORAGE_BUFFER);
                let result = cmd.device().create_buffer("result", &desc)?;
                cmd.trace(&pipeline).push(0, &[Binding::buffer(&result)]).rays([1; 3])?;
                cmd.read_buffer(&result)
            });
            Ok(job.wait()?.wait::<u32>()?[0])
        };
        assert_eq!(number()?, 103);
        write_number(dir.path(), "5")?;
        assert_eq!(number()?, 105);
        fs::write(&files[0], GENERATION.replace("100", "200"))?;
        assert_eq!(number()?, 205);
        Ok(())
    });
}
