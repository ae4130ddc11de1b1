//! GLSL to SPIR-V through shaderc.

mod log;
mod non_ascii;
mod source;

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use shaderc::ShaderKind;

use self::source::Includes;
use super::{CompileError, Compiled, Compiler, Diagnostic, Severity, Stage};

impl Stage {
    fn kind(self) -> ShaderKind {
        match self {
            Self::Vertex => ShaderKind::Vertex,
            Self::TessellationControl => ShaderKind::TessControl,
            Self::TessellationEvaluation => ShaderKind::TessEvaluation,
            Self::Geometry => ShaderKind::Geometry,
            Self::Fragment => ShaderKind::Fragment,
            Self::Compute => ShaderKind::Compute,
            Self::Task => ShaderKind::Task,
            Self::Mesh => ShaderKind::Mesh,
            Self::RayGeneration => ShaderKind::RayGeneration,
            Self::Miss => ShaderKind::Miss,
            Self::ClosestHit => ShaderKind::ClosestHit,
            Self::AnyHit => ShaderKind::AnyHit,
            Self::Intersection => ShaderKind::Intersection,
            Self::Callable => ShaderKind::Callable,
        }
    }
}

impl Compiler {
    pub(super) fn compile_glsl(&self, path: &Path) -> Result<Compiled, CompileError> {
        let text = source::read(path).map_err(|error| CompileError::plain(path, error))?;
        let kind = Stage::from_path(path).map_or(ShaderKind::InferFromSource, Stage::kind);
        self.run(&text, kind, path, vec![path.to_owned()])
    }

    /// Compiles GLSL text, such as an editor's unsaved buffer. `path` need not exist: it names the text
    /// in diagnostics and is where includes are looked for.
    ///
    /// ```
    /// use kelson_shaders::compile::{Compiler, Stage};
    ///
    /// let compiler = Compiler::new().define("SIZE", "64");
    /// let text = "#version 450\nlayout(local_size_x = SIZE) in;\nvoid main() { oops; }";
    /// let error = compiler.compile(text, Stage::Compute, "sum.comp").unwrap_err();
    /// assert_eq!(error.diagnostics[0].line, Some(3));
    /// ```
    ///
    /// # Errors
    /// If an included file cannot be read, or the GLSL has errors.
    pub fn compile(
        &self,
        text: &str,
        stage: Stage,
        path: impl AsRef<Path>,
    ) -> Result<Compiled, CompileError> {
        let path = path.as_ref();
        let text = source::normalize(text).map_err(|error| CompileError::plain(path, error))?;
        self.run(&text, stage.kind(), path, Vec::new())
    }

    fn run(
        &self,
        text: &str,
        kind: ShaderKind,
        path: &Path,
        files: Vec<PathBuf>,
    ) -> Result<Compiled, CompileError> {
        // Given a compute shader with no version, glslang 16 prints megabytes to standard output.
        if !source::has_version(text) {
            let text = "the first line must give a version, such as `#version 450`";
            return Err(CompileError { files, ..CompileError::plain(path, text) });
        }
        // shaderc has statics, and constructs some of them on first use.
        static COMPILED: kelson_exit::Renewal = kelson_exit::Renewal::new();
        kelson_exit::install();
        let compiled = kelson_exit::guarded(|| self.run_shaderc(text, kind, path, files));
        COMPILED.renew();
        compiled
    }

    fn run_shaderc(
        &self,
        text: &str,
        kind: ShaderKind,
        path: &Path,
        files: Vec<PathBuf>,
    ) -> Result<Compiled, CompileError> {
        self.check_defines(path)?;
        let fail = |error: shaderc::Error| CompileError::plain(path, error);
        let compiler = shaderc::Compiler::new().map_err(fail)?;
        let includes = RefCell::new(Includes::new(&self.include_dirs, files));
        let name = includes.borrow_mut().name_of(path, text);

        let mut options = shaderc::CompileOptions::new().map_err(fail)?;
        options.set_target_env(shaderc::TargetEnv::Vulkan, shaderc::EnvVersion::Vulkan1_3 as u32);
        // With 1.6, every compute shader would need the `maintenance4` feature.
        options.set_target_spirv(shaderc::SpirvVersion::V1_5);
        // shaderc's optimiser strips the names that reflection needs, and drivers have their own.
        options.set_optimization_level(shaderc::OptimizationLevel::Zero);
        for (name, value) in &self.defines {
            options.add_macro_definition(name, Some(value));
        }
        options.set_include_callback(|wanted, kind, from, depth| {
            includes.borrow_mut().resolve(wanted, kind, from, depth)
        });

        let result = compiler.compile_into_spirv(text, kind, &name, "main", Some(&options));
        drop(options);
        let includes = includes.into_inner();
        let parse = |text: &str| log::parse(text, path, |name| includes.path_of(name));
        match result {
            Ok(artifact) => Ok(Compiled {
                spirv: artifact.as_binary().to_vec(),
                warnings: parse(&artifact.get_warning_messages()),
                files: includes.files,
            }),
            Err(error) => {
                let mut diagnostics = match &error {
                    shaderc::Error::CompilationError(_, log) => parse(log),
                    shaderc::Error::InvalidStage(_) => vec![Diagnostic::error(path, NO_STAGE)],
                    _ => Vec::new(),
                };
                non_ascii::explain(&mut diagnostics, &includes.named);
                if !diagnostics.iter().any(|d| d.severity == Severity::Error) {
                    diagnostics.push(Diagnostic::error(path, error));
                }
                Err(CompileError { diagnostics, files: includes.files, missing: includes.missing })
            }
        }
    }
}

const NO_STAGE: &str = "the stage is unknown: end the file's name in .vert, .frag or .comp, or \
    write `#pragma shader_stage(...)`";
