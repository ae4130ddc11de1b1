//! Where the shaderc library comes from.
//!
//! The system's own is never used: Debian 12's does not link, and shaderc-sys would pick it.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Missing, Need, Setup, conda};

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Shaderc {
    /// `link` is what rustc's `-l` takes.
    Library { dir: PathBuf, link: &'static str },
    /// shaderc-sys builds the copy that it carries.
    Source,
}

impl Shaderc {
    fn inside(dir: &Path) -> Option<Self> {
        let kinds = [
            ("libshaderc.so", "shaderc"),
            ("libshaderc_shared.so", "shaderc_shared"),
            ("libshaderc_shared.dylib", "shaderc_shared"),
            ("shaderc_shared.lib", "shaderc_shared"),
            ("libshaderc_combined.a", "static=shaderc_combined"),
        ];
        let (_, link) = kinds.into_iter().find(|(file, _)| dir.join(file).is_file())?;
        Some(Self::Library { dir: std::path::absolute(dir).ok()?, link })
    }
}

impl Setup {
    /// The first of: `SHADERC_LIB_DIR`, conda-forge's, the Vulkan SDK's, a build from source.
    pub(crate) fn shaderc(&self) -> Result<Shaderc> {
        if let Some(dir) = self.host.variable("SHADERC_LIB_DIR").map(Path::new) {
            let text =
                format!("SHADERC_LIB_DIR is {}, which has no shaderc library", dir.display());
            return Ok(Shaderc::inside(dir).ok_or(Missing(text))?);
        }
        let conda = self.conda(conda::SHADERC).unwrap_or_else(|error| {
            eprintln!("warning: no shaderc from conda-forge: {error:#}");
            None
        });
        let mut prefixes = conda.into_iter().chain(self.host.paths("VULKAN_SDK"));
        if let Some(library) = prefixes.find_map(|prefix| Shaderc::inside(&prefix.join("lib"))) {
            return Ok(library);
        }
        self.ensure(&[Need::Cmake, Need::Make, Need::Git, Need::Python])?;
        eprintln!(
            "shaderc is built from source, which the first time takes about 12 minutes on two \
             cores.\nWith micromamba, mamba or conda on PATH it is installed in seconds."
        );
        Ok(Shaderc::Source)
    }
}
