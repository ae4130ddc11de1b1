//! A Wayland compositor with no display, for the window tests.

use std::fs::{self, File};
use std::process::{Child, Command};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use tempfile::TempDir;

const SOCKET: &str = "wayland-kelson";
const PATIENCE: Duration = Duration::from_secs(60);

/// Weston runs for as long as this lives.
pub(crate) struct Weston {
    process: Child,
    /// Its `XDG_RUNTIME_DIR`.
    dir: TempDir,
}

impl Weston {
    /// Returns once clients can connect.
    pub(crate) fn start() -> Result<Self> {
        let dir = tempfile::tempdir().context("cannot make a folder for Weston")?;
        let log = dir.path().join("log");
        let output = File::create(&log)?;
        let process = Command::new("weston")
            .args(["--backend=headless-backend.so", "--no-config", "--idle-time=0"])
            .args(["--width=1920", "--height=1200", &format!("--socket={SOCKET}")])
            .env("XDG_RUNTIME_DIR", dir.path())
            .stdout(output.try_clone()?)
            .stderr(output)
            .spawn();
        let mut weston = Self { process: process.context("cannot start weston")?, dir };
        let deadline = Instant::now() + PATIENCE;
        while !weston.dir.path().join(SOCKET).exists() {
            if weston.process.try_wait()?.is_some() || Instant::now() > deadline {
                bail!("Weston did not start:\n{}", fs::read_to_string(&log)?);
            }
            thread::sleep(Duration::from_millis(20));
        }
        Ok(weston)
    }

    /// Makes this the only display that `command` finds.
    pub(crate) fn connect(&self, command: &mut Command) {
        command.env("XDG_RUNTIME_DIR", self.dir.path()).env("WAYLAND_DISPLAY", SOCKET);
        command.env_remove("DISPLAY").env_remove("WAYLAND_SOCKET");
    }
}

impl Drop for Weston {
    fn drop(&mut self) {
        // Its helpers end when their sockets close.
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
