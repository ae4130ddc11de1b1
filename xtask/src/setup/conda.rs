//! Pinned packages from conda-forge, kept in the user's cache folder.

use std::path::PathBuf;

use anyhow::Result;

use super::Setup;

// Two environments, so that shaderc can be on the library path beside the system's Vulkan stack.
pub(super) const SHADERC: &[&str] = &["shaderc=2026.3"];
pub(super) const VULKAN: &[&str] =
    &["mesa-lavapipe=26.2.3", "vulkan-validation-layers=1.4.341", "libvulkan-loader=1.4.357"];

impl Setup {
    /// The folder of an environment with `packages`. `None` if it is not there and cannot be made
    /// for want of conda or of permission to install.
    pub(crate) fn conda(&self, packages: &[&str]) -> Result<Option<PathBuf>> {
        let tools = ["micromamba", "mamba", "conda"];
        self.cached(packages, &tools, |create, prefix| {
            create.args(["create", "--yes", "--quiet", "--override-channels", "-c", "conda-forge"]);
            // Rust's standard library for Windows asks for that system, though it is only data.
            create.env("CONDA_OVERRIDE_WIN", "10").arg("--prefix").arg(prefix).args(packages);
        })
    }
}
