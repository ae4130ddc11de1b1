//! Where a pipeline's shaders come from.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use kelson_runtime::BoxError;
use kelson_shaders::{Builtin, GLSL_DIR};

use super::ShaderFiles;

/// A shader for a [`LivePipeline`](super::LivePipeline): a [`Builtin`], SPIR-V of your own, or
/// a file of Slang or GLSL.
#[derive(Clone, Debug)]
pub struct ShaderSource {
    name: Cow<'static, str>,
    origin: Origin,
    pub(super) entry: Option<String>,
}

#[derive(Clone, Debug)]
enum Origin {
    Builtin(&'static [u32]),
    Spirv(Cow<'static, [u32]>),
    File(PathBuf),
}

impl From<Builtin> for ShaderSource {
    fn from(builtin: Builtin) -> Self {
        Self { name: builtin.path().into(), origin: Origin::Builtin(builtin.spirv()), entry: None }
    }
}

impl ShaderSource {
    /// Compiled code, such as that of [`include_spirv!`](kelson_shaders::include_spirv).
    ///
    /// # Safety
    /// As for [`Shader::new`](kelson_rhi::Shader::new).
    pub unsafe fn from_spirv(name: &str, spirv: impl Into<Cow<'static, [u32]>>) -> Self {
        Self { name: name.to_owned().into(), origin: Origin::Spirv(spirv.into()), entry: None }
    }

    /// A file, which may include Kelson's own.
    ///
    /// - One that ends in `.slang` needs `slangc` on the path. It may hold several stages: give it
    ///   for each, and the function with that `[shader("…")]` attribute is taken.
    /// - Any other is GLSL, and needs the feature `compile`. Its extension gives its stage.
    ///
    /// # Safety
    /// As for [`Shader::new`](kelson_rhi::Shader::new), whatever the file and its includes hold
    /// when they are read.
    pub unsafe fn from_file(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        Self { name: path.display().to_string().into(), origin: Origin::File(path), entry: None }
    }

    /// Names the entry point, where the module has several of the stage that it is used for.
    #[must_use]
    pub fn entry(self, name: &str) -> Self {
        Self { entry: Some(name.into()), ..self }
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    /// The code to start with.
    pub(super) fn spirv(&self, files: &ShaderFiles) -> Result<Vec<u32>, BoxError> {
        match &self.origin {
            Origin::Builtin(words) => Ok(words.to_vec()),
            Origin::Spirv(words) => Ok(words.to_vec()),
            Origin::File(path) => Ok(files.compile(path, Path::new(GLSL_DIR)).result.clone()?),
        }
    }

    /// The file that it is reloaded from, given the folder of the built-in sources.
    pub(super) fn file(&self, builtins: &Path) -> Option<PathBuf> {
        match &self.origin {
            Origin::Builtin(_) => {
                (cfg!(feature = "compile") && builtins.is_dir()).then(|| builtins.join(&*self.name))
            }
            Origin::Spirv(_) => None,
            Origin::File(path) => Some(path.clone()),
        }
    }
}
