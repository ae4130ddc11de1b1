//! Pinned packages, installed once into the user's cache folder.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use anyhow::{Context, Result};

use super::Setup;
use crate::process;

impl Setup {
    /// The folder with `packages`. If it is new, the first of `tools` on the path installs them,
    /// with the arguments that `describe` adds. `None` for want of a tool or of permission.
    pub(super) fn cached(
        &self,
        packages: &[&str],
        tools: &[&str],
        describe: impl FnOnce(&mut Command, &Path),
    ) -> Result<Option<PathBuf>> {
        let Some(cache) = self.host.cache().filter(|_| self.host.linux) else { return Ok(None) };
        let prefix = cache.join(packages.join("_").replace("==", "-").replace('=', "-"));
        let complete = prefix.join("kelson-complete-1");
        if complete.exists() {
            return Ok(Some(prefix));
        }
        let tool = tools.iter().find(|tool| self.host.program(tool).is_some());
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
            let mut install = self.host.command(tool);
            describe(&mut install, &prefix);
            process::run(install.stdout(io::stderr()))?;
            fs::write(&complete, "").with_context(context)?;
        }
        Ok(Some(prefix))
    }
}
