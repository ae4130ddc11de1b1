//! `--record`, for the commands that show debug drawing.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use kelson_gfx::Orbit;
use kelson_gfx::debug::{Drawer, Recorder};
use kelson_gfx::viewer::Viewer;

use crate::identity::FileId;
use crate::output::spell;
use crate::status::{CannotRun, Outcome};

/// It does nothing if none was asked for. A failure is logged by the recorder, and stops nothing else.
pub(crate) struct Recording {
    recorder: Option<Recorder>,
    outcome: Outcome,
}

impl Recording {
    /// From here on, the frames that a renderer of `debug` prepares are recorded.
    pub(crate) fn start(debug: &Drawer, path: Option<&Path>, out: Option<&Path>) -> Result<Self> {
        let Some(path) = path else {
            return Ok(Self { recorder: None, outcome: Outcome::Success });
        };
        let is_new = !path.exists();
        let recorder =
            debug.record(path).with_context(|| format!("cannot record to {}", spell(path)))?;
        // Only the file system knows which paths lead to one file, and only once that exists.
        if out.and_then(FileId::of).is_some_and(|out| Some(out) == FileId::of(path)) {
            drop(recorder);
            if is_new {
                _ = path.canonicalize().and_then(fs::remove_file);
            }
            bail!(CannotRun::new("--record and --out name one file; give each its own"));
        }
        Ok(Self { recorder: Some(recorder), outcome: Outcome::Success })
    }

    /// Records what `draw` draws as a frame of a viewer with this orbit, with no GPU. No frame is
    /// skipped, however slow the disk is.
    pub(crate) fn step(&mut self, orbit: &Orbit, elapsed: Duration, draw: impl FnOnce()) {
        let Some(recorder) = &mut self.recorder else { return };
        let [width, height] = Viewer::SIZE;
        recorder.set_view(&orbit.camera(width as f32 / height as f32), Viewer::SIZE);
        draw();
        recorder.end_frame(elapsed);
        if recorder.flush().is_err() {
            self.stop();
        }
    }

    pub(crate) fn stop(&mut self) {
        if self.recorder.take().is_some_and(|recorder| recorder.finish().is_err()) {
            self.outcome = Outcome::InputFailed;
        }
    }

    pub(crate) fn finish(mut self) -> Outcome {
        self.stop();
        self.outcome
    }
}
