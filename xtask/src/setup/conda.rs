//! Pinned packages from conda-forge, kept in the user's cache folder.

use std::path::PathBuf;
use std::{fs, io};

use anyhow::{Context, Result};

use super::Setup;
use crate::process;

// Two environments, so that shaderc can be on the library path beside the system's Vulkan stack.
pub(super) const SHADERC: &[&str] = &["shaderc=2026.3"];
pub(super) const VULKAN: &[&str] =
    &["mesa-lavapipe=26.2.3", "vulkan-validation-layers=1.4.341", "libvulkan-loader=1.4.357"];

impl Setup {
    /// The folder of an environment with `packages`. `None` if it is not there and cannot be made
    /// for want of conda or of permission to install.
    pub(super) fn conda(&self, packages: &[&str]) -> Result<Option<PathBuf>> {
        let Some(cache) = self.host.cache().filter(|_| self.host.linux) else { return Ok(None) };
        let name = packages.join("_").replace('=', "-");
        let prefix = cache.join(&name);
        let complete = prefix.join("kelson-complete-1");
        if complete.exists() {
            return Ok(Some(prefix));
        }
        let tools = ["micromamba", "mamba", "conda"];
        let tool = tools.into_iter().find(|tool| self.host.program(tool).is_some());
        let Some(tool) = tool.filter(|_| self.may_install) else { return Ok(None) };

        let context = || format!("cannot install into {}", cache.display());
        fs::create_dir_all(&cache).with_context(context)?;
        let lock = fs::File::create(cache.join("install.lock")).with_context(context)?;
        lock.lock().with_context(context)?;
        if !complete.exists() {
            eprintln!("Installing with {tool} into {}: {}", cache.display(), packages.join(" "));
            if prefix.exists() {
                // An earlier installation was interrupted.
                fs::remove_dir_all(&prefix).with_context(context)?;
            }
            let mut create = self.host.command(tool);
            create.args(["create", "--yes", "--quiet", "--override-channels", "-c", "conda-forge"]);
            process::run(create.arg("--prefix").arg(&prefix).args(packages).stdout(io::stderr()))?;
            fs::write(&complete, "").with_context(context)?;
        }
        Ok(Some(prefix))
    }
}
