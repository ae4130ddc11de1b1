//! Compiles a shader's unsaved text on a worker, for its messages alone.

use std::{path::Path, time::Duration};

use kelson_gfx::{
    runtime::{Handle, Priority},
    shaders::compile::{Compiler, Diagnostic, Stage},
};

use super::document::Document;
use crate::Engine;

/// Seconds without typing before a check.
const PAUSE: f64 = 0.6;

pub(super) struct Check {
    stage: Stage,
    /// `None` before the first result.
    pub(super) messages: Option<Vec<Diagnostic>>,
    /// Always for the text as it is now. An edit drops it, so no stale result can arrive.
    running: Option<Handle<Vec<Diagnostic>>>,
    /// When the text changed, if it has since the last check began.
    edited: Option<f64>,
}

impl Check {
    /// `None` if the file's name gives no shader stage.
    pub(super) fn new(path: &Path) -> Option<Self> {
        let stage = Stage::from_path(path)?;
        Some(Self { stage, messages: None, running: None, edited: Some(f64::NEG_INFINITY) })
    }

    /// Whether the messages are about the text as it is now.
    pub(super) fn is_current(&self) -> bool {
        self.edited.is_none() && self.running.is_none()
    }

    pub(super) fn edited(&mut self, now: f64) {
        (self.edited, self.running) = (Some(now), None);
    }

    pub(super) fn start(&mut self, document: &Document, engine: &mut Engine) {
        let text = document.text.clone();
        let path = document.path.clone();
        let stage = self.stage;
        let compiler = Compiler::new().include_dir(&engine.shaders);
        let task = engine.gpu.scheduler().task().name("check shader").priority(Priority::High);
        self.edited = None;
        self.running = Some(task.spawn(move || match compiler.compile(&text, stage, &path) {
            Ok(compiled) => compiled.warnings,
            Err(error) => error.diagnostics,
        }));
        engine.mark_busy();
    }

    pub(super) fn update(&mut self, document: &Document, engine: &mut Engine) {
        if let Some(finished) = engine.take_finished(&mut self.running) {
            self.messages = finished.try_get().cloned();
        }
        if let Some(edited) = self.edited.filter(|_| engine.settings.check_while_typing) {
            match edited + PAUSE - engine.now() {
                ..=0.0 => self.start(document, engine),
                left => engine.ctx.request_repaint_after(Duration::from_secs_f64(left)),
            }
        }
    }
}
