//! GLSL to SPIR-V through shaderc.
//!
//! ```
//! use kelson_shaders::compile::{Compiler, Stage};
//!
//! let compiler = Compiler::new().define("SIZE", "64");
//! let text = "#version 450\nlayout(local_size_x = SIZE) in;\nvoid main() { oops; }";
//! let error = compiler.compile(text, Stage::Compute, "sum.comp").unwrap_err();
//! assert_eq!(error.diagnostics[0].line, Some(3));
//! ```

mod diagnostic;
mod non_ascii;
mod source;

use std::cell::RefCell;
use std::fmt;
use std::path::{Path, PathBuf};

pub use diagnostic::{Diagnostic, Severity};
use shaderc::ShaderKind;
use source::Includes;

/// The pipeline stage that a shader is written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Stage {
    /// `.vert`
    Vertex,
    /// `.tesc`
    TessellationControl,
    /// `.tese`
    TessellationEvaluation,
    /// `.geom`
    Geometry,
    /// `.frag`
    Fragment,
    /// `.comp`
    Compute,
    /// `.task`
    Task,
    /// `.mesh`
    Mesh,
    /// `.rgen`
    RayGeneration,
    /// `.rmiss`
    Miss,
    /// `.rchit`
    ClosestHit,
    /// `.rahit`
    AnyHit,
    /// `.rint`
    Intersection,
    /// `.rcall`
    Callable,
}

impl Stage {
    /// The stage that a file's extension stands for. A final `.glsl` is passed over.
    pub fn from_path(path: impl AsRef<Path>) -> Option<Self> {
        let name = path.as_ref().file_name()?.to_string_lossy().to_ascii_lowercase();
        Some(match name.strip_suffix(".glsl").unwrap_or(&name).rsplit_once('.')?.1 {
            "vert" => Self::Vertex,
            "tesc" => Self::TessellationControl,
            "tese" => Self::TessellationEvaluation,
            "geom" => Self::Geometry,
            "frag" => Self::Fragment,
            "comp" => Self::Compute,
            "task" => Self::Task,
            "mesh" => Self::Mesh,
            "rgen" => Self::RayGeneration,
            "rmiss" => Self::Miss,
            "rchit" => Self::ClosestHit,
            "rahit" => Self::AnyHit,
            "rint" => Self::Intersection,
            "rcall" => Self::Callable,
            _ => return None,
        })
    }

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

/// A shader that compiled.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compiled {
    /// SPIR-V for Vulkan 1.3, with names kept for reflection. Its entry point is `main`.
    pub spirv: Vec<u32>,
    /// What the compiler remarked on.
    pub warnings: Vec<Diagnostic>,
    /// Each file that was read, once, in the order of reading: what hot reload should watch.
    pub files: Vec<PathBuf>,
}

/// A shader that did not compile.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CompileError {
    /// Errors and warnings in the compiler's order. At least one is an error.
    pub diagnostics: Vec<Diagnostic>,
    /// The files that were read before the failure. A change to one of them may mend it.
    pub files: Vec<PathBuf>,
}

impl CompileError {
    fn plain(file: &Path, text: impl fmt::Display) -> Self {
        Self { diagnostics: vec![Diagnostic::error(file, text)], files: Vec::new() }
    }
}

impl fmt::Display for CompileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> = self.diagnostics.iter().map(Diagnostic::to_string).collect();
        f.write_str(&lines.join("\n"))
    }
}

impl std::error::Error for CompileError {}

/// Include folders and macros to compile with. Any number of threads may use one at once.
///
/// Sources may have a byte order mark (UTF-8 or UTF-16) and any kind of line ending.
#[derive(Clone, Debug, Default)]
pub struct Compiler {
    include_dirs: Vec<PathBuf>,
    defines: Vec<(String, String)>,
}

impl Compiler {
    /// A compiler with no include folders and no macros.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a folder to search. `#include "x"` looks beside the including file first, and then in
    /// these folders in order; `#include <x>` looks only in these.
    #[must_use]
    pub fn include_dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.include_dirs.push(dir.into());
        self
    }

    /// Acts as `#define name value` ahead of each source. Replaces an earlier value.
    #[must_use]
    pub fn define(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        let name = name.into();
        self.defines.retain(|(earlier, _)| *earlier != name);
        self.defines.push((name, value.into()));
        self
    }

    /// Compiles a file, whose stage is given by its extension or by `#pragma shader_stage(...)`.
    ///
    /// # Errors
    /// If a file cannot be read, the stage is unknown, or the GLSL has errors.
    pub fn compile_file(&self, path: impl AsRef<Path>) -> Result<Compiled, CompileError> {
        let path = path.as_ref();
        let text = source::read(path).map_err(|error| CompileError::plain(path, error))?;
        let kind = Stage::from_path(path).map_or(ShaderKind::InferFromSource, Stage::kind);
        self.run(&text, kind, path, vec![path.to_owned()])
    }

    /// Compiles text, such as an editor's unsaved buffer. `path` need not exist: it names the text
    /// in diagnostics and is where includes are looked for.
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
            if name.is_empty() || [name, value].iter().any(|s| s.contains(['\0', '\n', '\r'])) {
                let text = format!("the macro {name:?} needs a name, and a value of one line");
                return Err(CompileError::plain(path, text));
            }
            options.add_macro_definition(name, Some(value));
        }
        options.set_include_callback(|wanted, kind, from, depth| {
            includes.borrow_mut().resolve(wanted, kind, from, depth)
        });

        let result = compiler.compile_into_spirv(text, kind, &name, "main", Some(&options));
        drop(options);
        let includes = includes.into_inner();
        let parse = |log: &str| diagnostic::parse(log, path, |name| includes.path_of(name));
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
                Err(CompileError { diagnostics, files: includes.files })
            }
        }
    }
}

const NO_STAGE: &str = "the stage is unknown: end the file's name in .vert, .frag or .comp, or \
    write `#pragma shader_stage(...)`";
