//! Pipelines from Slang files.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    thread,
    time::Duration,
};

use kelson_gfx::{
    Gpu,
    glam::{Mat4, Vec3},
    pipelines::{LivePipeline, ShaderSource},
    shaders::{
        GLSL_DIR,
        compile::{Compiler, Severity},
    },
};
use kelson_rhi::{Attachment, ImageDesc, PassDesc, Queue, vk};
use kelson_tests::{Outcome, on_one_topology, skip};

use super::{open, read, run, until};

/// A folder of shader files, whose name has all that make's rules and slangc's messages escape.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Outcome<Self> {
        let prefix = if cfg!(windows) { "a b$#(1) é" } else { "a b$#:(1): [é]'" };
        Ok(Self(tempfile::Builder::new().prefix(prefix).tempdir()?))
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) -> Outcome<PathBuf> {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().ok_or("no folder")?)?;
        fs::write(&path, text)?;
        Ok(path)
    }
}

/// Runs `test`, or reports it as skipped.
fn with_slangc(test: impl FnOnce(&Gpu, &Folder) -> Outcome) {
    on_one_topology(|rig| {
        let gpu = open(rig)?;
        if Command::new("slangc").arg("-v").output().is_err() {
            skip("there is no slangc on the PATH");
            return Ok(());
        }
        test(&gpu, &Folder::new()?)
    });
}

fn source(path: &Path) -> ShaderSource {
    // SAFETY: the tests write only shaders that stay within their bindings.
    unsafe { ShaderSource::from_file(path) }
}

fn kernel(gpu: &Gpu, source: ShaderSource) -> LivePipeline {
    gpu.compute_pipeline("kernel", source, |desc| desc.push_set(0))
}

/// A file that is younger than a tick of the clock is compiled again, which would hide a missing watch.
fn let_files_age() {
    thread::sleep(Duration::from_millis(50));
}

const STAGES: &str = r#"
#define DEBUG_DRAW_SET 0
#define DEBUG_DRAW_BINDING 1
#include "debug/draw.slang"

RWStructuredBuffer<uint> result;

[shader("vertex")]
float4 cover(uint index : SV_VulkanVertexID) : SV_Position {
    return float4(index == 1 ? 3 : -1, index == 2 ? 3 : -1, 0, 1);
}

[shader("fragment")]
float4 shade(uniform float4x4 shift) : SV_Target { return mul(shift, float4(0, 0, 0, 1)); }

[shader("compute")] [numthreads(1, 1, 1)]
void one() { result[0] = 1; }

[numthreads(1, 1, 1)]
void two() { result[0] = 2; }
"#;

#[test]
fn one_file_gives_each_stage_its_entry_point_by_attribute_or_by_name() {
    with_slangc(|gpu, folder| {
        // As Windows' editors save.
        let text = format!("\u{feff}{}", STAGES.replace('\n', "\r\n"));
        let stages = source(&folder.write("stages.SLANG", text)?);
        let_files_age();
        assert_eq!(run(gpu, &kernel(gpu, stages.clone().entry("one")))?, 1);
        assert_eq!(run(gpu, &kernel(gpu, stages.clone().entry("two")))?, 2);
        for unclear in [stages.clone(), stages.clone().entry("three")] {
            let error = run(gpu, &kernel(gpu, unclear)).unwrap_err().to_string();
            assert!(error.contains("\"one\" (compute)") && error.contains("\"two\""), "{error}");
        }

        let usage = vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::TRANSFER_SRC;
        let desc = ImageDesc::d2(vk::Format::R8G8B8A8_UNORM, [1, 1]).usage(usage);
        let image = gpu.device().create_image("image", &desc)?;
        let desc = PassDesc::new("pass").color(Attachment::clear(&image, [0.0; 4]));
        let both = (stages.clone(), stages);
        let pipeline = gpu.graphics_pipeline("both", both, desc.targets(), |desc| desc).handle();
        let pipeline = pipeline.wait()?;
        let mut cmd = gpu.device().encoder(Queue::Graphics)?;
        cmd.render(&desc, |pass| {
            pass.pipeline(pipeline)?;
            pass.constants(&Mat4::from_translation(Vec3::new(0.2, 0.4, 0.6)))?;
            pass.draw(0..3, 0..1)
        })?;
        cmd.submit()?;
        assert_eq!(read(gpu, &image)?.at(0, 0), [51, 102, 153, 255]);
        Ok(())
    });
}

const SUM: &str = r#"import parts.tens;
#include "hundreds.h"
RWStructuredBuffer<uint> result;
[numthreads(1, 1, 1)] void sum() { result[0] = HUNDREDS + TENS + ONES; }
"#;

fn tens(value: &str) -> String {
    format!("module tens;\n__include ones;\npublic static const uint TENS = {value};")
}

fn ones(name: &str, value: u32) -> String {
    format!("implementing tens;\npublic static const uint {name} = {value};")
}

#[test]
fn modules_and_includes_reload_and_an_error_keeps_the_last_good_pipeline() {
    with_slangc(|gpu, folder| {
        folder.write("hundreds.h", "#define HUNDREDS 100")?;
        let module = folder.write("parts/tens.slang", tens("20"))?;
        folder.write("parts/ones.slang", ones("ONES", 3))?;
        let main = folder.write("sum.slang", SUM)?;
        let_files_age();
        let pipeline = kernel(gpu, source(&main));
        // SAFETY: as in `source`.
        let reload = unsafe { gpu.hot_reload(GLSL_DIR) }?;
        let check = || -> Outcome<(u32, String)> {
            let_files_age();
            reload.check().wait()?;
            let error = pipeline.error().map(|error| error.to_string());
            Ok((run(gpu, &pipeline)?, error.unwrap_or_default()))
        };
        assert_eq!(check()?, (123, String::new()));
        folder.write("hundreds.h", "#define HUNDREDS 400")?;
        until("the include was reloaded", || (run(gpu, &pipeline).unwrap() == 423).then_some(()));

        folder.write("parts/tens.slang", tens("fifty"))?;
        let (sum, error) = check()?;
        assert!(
            sum == 423 && error.contains("tens.slang:3: error: undefined identifier 'fifty'"),
            "{error}"
        );
        folder.write("parts/tens.slang", tens("50"))?;
        assert_eq!(check()?, (453, String::new()));

        // The error is in another file than its cause, which slangc then does not name.
        folder.write("parts/ones.slang", ones("UNITS", 3))?;
        assert!(check()?.1.contains("sum.slang:4: error"));
        folder.write("parts/ones.slang", ones("ONES", 6))?;
        assert_eq!(check()?, (456, String::new()));

        fs::remove_file(module)?;
        assert!(check()?.1.contains("parts/tens.slang"));
        folder.write("parts/tens.slang", tens("70"))?;
        assert_eq!(check()?, (476, String::new()));
        Ok(())
    });
}

#[test]
fn a_file_that_never_compiled_is_built_once_what_it_lacks_appears() {
    with_slangc(|gpu, folder| {
        folder.write("parts/ones.slang", ones("ONES", 3))?;
        folder.write("more/other.h", "")?;
        let main = folder.write("sum.slang", SUM.replace("hundreds.h", "more/hundreds.h"))?;
        let_files_age();
        let pipeline = kernel(gpu, source(&main));
        // SAFETY: as in `source`.
        let reload = unsafe { gpu.hot_reload(GLSL_DIR) }?;
        let lacks = |name: &str| {
            let_files_age();
            reload.check().wait()?;
            Outcome::Ok(pipeline.error().is_some_and(|error| error.to_string().contains(name)))
        };
        assert!(lacks("more/hundreds.h")?);
        folder.write("more/hundreds.h", "#define HUNDREDS 100")?;
        assert!(lacks("parts/tens.slang")?);
        folder.write("parts/tens.slang", tens("20"))?;
        until("the pipeline was built", || pipeline.try_get());
        assert_eq!(run(gpu, &pipeline)?, 123);
        Ok(())
    });
}

#[test]
fn the_compiler_takes_macros_and_gives_each_message_its_place() {
    with_slangc(|_, folder| {
        let text = "RWStructuredBuffer<uint> result;\n\
            [numthreads(1, 1, 1)] void main() {\nresult[0] = VALUE;\n}";
        let main = folder.write("-main.slang", text)?;
        let compiled = Compiler::new().define("VALUE", "1.5 + 1").compile_file(&main)?;
        let warnings = Vec::from_iter(compiled.warnings.iter().map(|warning| warning.severity));
        assert_eq!(warnings, [Severity::Warning]);
        assert_eq!(compiled.files, [main.canonicalize()?]);

        let first_error =
            |path: &Path| Compiler::new().compile_file(path).unwrap_err().diagnostics.remove(0);
        let error = first_error(&main);
        assert_eq!((&error.file, error.line, error.severity), (&main, Some(3), Severity::Error));
        assert!(error.text.contains("'VALUE'"), "{error}");
        let latin1 = folder.write("latin1.slang", b"\n// caf\xe9\n")?;
        let error = first_error(&latin1);
        assert!(error.line == Some(2) && error.text.contains("UTF-8"), "{error}");
        let unmarked = folder.write("unmarked.slang", "float4 main() : SV_Target { return 1; }")?;
        assert!(first_error(&unmarked).text.contains("[shader("));
        assert!(first_error(&main.with_file_name("gone.slang")).text.contains("cannot read"));
        Ok(())
    });
}

#[cfg(unix)]
#[test]
fn a_missing_slangc_is_named_and_a_file_compiles_once_for_all_its_pipelines() -> Outcome {
    use std::env;
    kelson_tests::in_own_process(|| {
        let bin = Folder(tempfile::tempdir()?);
        let path = env::var_os("PATH").unwrap_or_default();
        let real =
            env::split_paths(&path).map(|dir| dir.join("slangc")).find(|file| file.is_file());
        // SAFETY: no other thread of this process is at work yet.
        unsafe { env::set_var("PATH", bin.0.path()) };
        on_one_topology(|rig| {
            let gpu = open(rig)?;
            let folder = Folder::new()?;
            let stages = source(&folder.write("stages.slang", STAGES)?);
            let_files_age();
            let error = run(&gpu, &kernel(&gpu, stages.clone())).unwrap_err().to_string();
            assert!(
                error.contains("stages.slang: error: Slang files need the program slangc"),
                "{error}"
            );

            let Some(real) = real else {
                skip("there is no slangc on the PATH, so only that error is checked");
                return Ok(());
            };
            let script = format!("#!/bin/sh\necho >>\"$0.runs\"\nexec '{}' \"$@\"", real.display());
            let counting = bin.write("slangc", script)?;
            fs::set_permissions(&counting, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
            for (entry, result) in [("one", 1), ("two", 2), ("one", 1)] {
                assert_eq!(run(&gpu, &kernel(&gpu, stages.clone().entry(entry)))?, result);
            }
            assert_eq!(fs::read(counting.with_extension("runs"))?, b"\n");
            Ok(())
        });
        Ok(())
    })
}
