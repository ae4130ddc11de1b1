//! Finds what a task lacks and installs it: system packages from apt, pinned ones from
//! conda-forge and PyPI.
//!
//! Only package managers that are already on the machine are used. Nothing downloads an installer.

mod cache;
mod conda;
mod host;
mod need;
mod shaderc;
mod slang;
mod stack;
#[cfg(all(test, target_os = "linux"))]
mod tests;

use std::{fmt, io};

use anyhow::{Result, ensure};

pub(crate) use self::host::{Host, VALIDATION_MANIFEST};
use self::need::MANAGERS;
pub(crate) use self::need::Need;
pub(crate) use self::shaderc::Shaderc;
pub(crate) use self::stack::Stack;
use crate::process;

/// Something is missing that the user has to install. The message says how.
#[derive(Debug)]
pub(crate) struct Missing(pub(crate) String);

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Missing {}

pub(crate) struct Setup {
    pub(crate) host: Host,
    may_install: bool,
}

impl Setup {
    pub(crate) fn new(host: Host, may_install: bool) -> Self {
        Self { host, may_install }
    }

    /// Installs those of `needs` that are missing, or fails with the command that would.
    pub(crate) fn ensure(&self, needs: &[Need]) -> Result<()> {
        let missing = self.missing(needs);
        if missing.is_empty() {
            return Ok(());
        }
        let Some(apt) = self.apt() else {
            return Err(self.advice(&missing).into());
        };
        let packages = packages(&missing, 0);
        eprintln!("Missing: {}.\nInstalling with apt: {packages}", names(&missing));
        let run = |arguments: &str| {
            let mut command = self.host.command(apt[0]);
            command.args(&apt[1..]).args(arguments.split(' '));
            process::run(command.stdout(io::stderr()))
        };
        // One unreachable source fails the update, though the packages may come from another.
        if let Err(error) = run("update -qq") {
            eprintln!("warning: {error}");
        }
        if let Err(error) = run(&format!("install -y -qq --no-install-recommends {packages}")) {
            return Err(error.context(self.advice(&missing)));
        }
        let left = self.missing(needs);
        ensure!(left.is_empty(), Missing(format!("still missing after apt: {}", names(&left))));
        Ok(())
    }

    fn missing(&self, needs: &[Need]) -> Vec<Need> {
        needs.iter().copied().filter(|need| !need.is_met(&self.host)).collect()
    }

    /// The words that start apt with the right to install, if there is a way.
    fn apt(&self) -> Option<&'static [&'static str]> {
        const SUDO_APT: &[&str] = &["sudo", "env", "DEBIAN_FRONTEND=noninteractive", "apt-get"];
        let host = &self.host;
        if !self.may_install || !host.linux || host.program("apt-get").is_none() {
            return None;
        }
        if process::output(host.command("id").arg("-u")).is_ok_and(|id| id.trim() == "0") {
            return Some(&SUDO_APT[1..]);
        }
        host.program("sudo")?;
        (host.interactive || process::succeeds(host.command("sudo").args(["-n", "true"])))
            .then_some(SUDO_APT)
    }

    fn advice(&self, missing: &[Need]) -> Missing {
        let manager = MANAGERS.iter().position(|(program, _)| self.host.program(program).is_some());
        let how = match manager {
            Some(i) => {
                format!("Run this, then try again:\n    {} {}", MANAGERS[i].1, packages(missing, i))
            }
            None => "Install that with this system's package manager, then try again.".to_owned(),
        };
        Missing(format!("missing {}.\n{how}", names(missing)))
    }
}

fn names(needs: &[Need]) -> String {
    needs.iter().map(|need| need.name()).collect::<Vec<_>>().join(", ")
}

fn packages(needs: &[Need], manager: usize) -> String {
    needs.iter().map(|need| need.packages()[manager]).collect::<Vec<_>>().join(" ")
}
