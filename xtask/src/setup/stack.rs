//! A Vulkan stack to test on: a loader, a software driver and a validation layer.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Need, Setup, VALIDATION_MANIFEST, conda, host};

pub(crate) struct Stack {
    pub(crate) name: &'static str,
    /// The driver's manifest.
    pub(crate) driver: Option<PathBuf>,
    /// The layer's manifest.
    pub(crate) validation: Option<PathBuf>,
    /// Where the loader and the layer are, unless the system finds them by itself.
    pub(crate) libraries: Option<PathBuf>,
}

impl Stack {
    /// The standard loader variables that select this stack.
    pub(crate) fn variables(&self) -> Vec<(&'static str, OsString)> {
        let driver = self.driver.as_deref();
        let layers = self.validation.as_deref().and_then(Path::parent);
        // Loaders before 1.3.207 know only the second name.
        [("VK_DRIVER_FILES", driver), ("VK_ICD_FILENAMES", driver), ("VK_LAYER_PATH", layers)]
            .into_iter()
            .filter_map(|(name, path)| Some((name, path?.into())))
            .collect()
    }
}

impl Setup {
    pub(crate) fn system_stack(&self) -> Stack {
        let driver = self.host.lavapipe();
        Stack { name: "system", driver, validation: self.host.validation_layer(), libraries: None }
    }

    /// SwiftShader, under the current loader and layer if conda gives them.
    pub(crate) fn swiftshader_stack(&self) -> Result<Stack> {
        self.ensure(&[Need::Loader, Need::Validation, Need::SwiftShader])?;
        let driver = self.host.swiftshader().context("cannot find SwiftShader's manifest")?;
        let layers = self.current_stack()?.unwrap_or_else(|| self.system_stack());
        Ok(Stack { name: "SwiftShader", driver: Some(driver), ..layers })
    }

    /// The pinned stack from conda-forge, or `None` on a machine without conda.
    pub(crate) fn current_stack(&self) -> Result<Option<Stack>> {
        let Some(prefix) = self.conda(conda::VULKAN)? else { return Ok(None) };
        let share = prefix.join("share/vulkan");
        let lavapipe = host::list(&share.join("icd.d")).into_iter().find(|m| host::is_lavapipe(m));
        let damaged = || format!("{} lacks lavapipe: delete it and try again", prefix.display());
        Ok(Some(Stack {
            name: "current",
            driver: Some(lavapipe.with_context(damaged)?),
            validation: Some(share.join("explicit_layer.d").join(VALIDATION_MANIFEST)),
            libraries: Some(prefix.join("lib")),
        }))
    }
}
