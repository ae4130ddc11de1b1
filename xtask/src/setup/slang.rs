//! Where the tests' `slangc` comes from.

use std::path::PathBuf;

use anyhow::Result;

use super::Setup;

/// Slang's makers pack slangc 2026.14.1 in this. Neither Debian nor conda-forge has it.
const PACKAGE: &str = "slangtorch==1.3.22";

impl Setup {
    /// The folder of the slangc on the path, or else of one from PyPI. `None` for want of pip or of
    /// permission to install.
    pub(crate) fn slangc(&self) -> Result<Option<PathBuf>> {
        if let Some(program) = self.host.program("slangc") {
            return Ok(program.parent().map(PathBuf::from));
        }
        let prefix = self.cached(&[PACKAGE], &["pip3", "pip"], |pip, prefix| {
            // It depends on PyTorch, which the compiler does not need.
            pip.args(["install", "--quiet", "--no-deps", "--only-binary=:all:", "--target"]);
            pip.arg(prefix).arg(PACKAGE);
        })?;
        Ok(prefix.map(|prefix| prefix.join("slangtorch/bin")))
    }
}
