//! Shader files to SPIR-V: Slang through the program `slangc`, and GLSL through the library shaderc.
//!
//! ```no_run
//! use kelson_shaders::compile::Compiler;
//!
//! match Compiler::new().define("WAVES", "4").compile_file("water.slang") {
//!     Ok(compiled) => println!("{} words, from {:?}", compiled.spirv.len(), compiled.files),
//!     Err(error) => eprintln!("{error}"), // water.slang:3: error: undefined identifier 'tide'.
//! }
//! ```

mod diagnostic;
#[cfg(feature = "compile")]
mod glsl;
mod slang;

use std::fmt;
use std::path::{Path, PathBuf};

pub use diagnostic::{Diagnostic, Severity};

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
}

/// A shader that compiled.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compiled {
    /// SPIR-V for Vulkan 1.3, with names kept for reflection. The entry point of GLSL is `main`.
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
    /// Where a missing include or module was looked for. A new file at one of these paths may mend it.
    pub missing: Vec<PathBuf>,
}

impl CompileError {
    fn plain(file: &Path, text: impl fmt::Display) -> Self {
        Self {
            diagnostics: vec![Diagnostic::error(file, text)],
            files: Vec::new(),
            missing: Vec::new(),
        }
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
    /// these folders in order; `#include <x>` looks only in these. Slang's `import` is like the first.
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

    /// Compiles a file.
    ///
    /// - One that ends in `.slang` goes to the `slangc` on the path. The module has each function
    ///   with a `[shader("…")]` or `[numthreads]` attribute as an entry point, under its own name.
    /// - Any other is GLSL, which needs the feature `compile`. Its stage is given by its extension
    ///   or by `#pragma shader_stage(...)`.
    ///
    /// # Errors
    /// If a file cannot be read, the compiler is missing, the stage is unknown, or the code has errors.
    pub fn compile_file(&self, path: impl AsRef<Path>) -> Result<Compiled, CompileError> {
        let path = path.as_ref();
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("slang")) {
            return self.compile_slang(path);
        }
        cfg_select! {
            feature = "compile" => { self.compile_glsl(path) }
            _ => { Err(CompileError::plain(path, "GLSL files need Kelson's cargo feature `compile`")) }
        }
    }

    fn check_defines(&self, path: &Path) -> Result<(), CompileError> {
        for (name, value) in &self.defines {
            if name.is_empty() || [name, value].iter().any(|s| s.contains(['\0', '\n', '\r'])) {
                let text = format!("the macro {name:?} needs a name, and a value of one line");
                return Err(CompileError::plain(path, text));
            }
        }
        Ok(())
    }
}
