//! What the command prints: rows, failures, a progress bar and a summary.

use std::borrow::Cow;
use std::time::Instant;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use kelson_gfx::Gpu;
use kelson_gfx::rhi::Queue;

use super::{Done, Made};
use crate::output;
use crate::status::Outcome;

pub(super) struct Report {
    json: bool,
    /// Drawn only if standard error is a terminal.
    bar: ProgressBar,
    device: String,
    start: Instant,
    tally: Tally,
    /// The first failure to print.
    printed: Result<()>,
}

#[derive(serde::Serialize)]
struct Row<'a> {
    path: Cow<'a, str>,
    out: Option<Cow<'a, str>>,
    width: Option<u32>,
    height: Option<u32>,
    error: Option<&'a str>,
}

/// How many inputs ended in each way.
#[derive(Default)]
pub(super) struct Tally {
    thumbnails: usize,
    others: usize,
    failures: usize,
}

impl Tally {
    pub(super) fn add(&mut self, made: &Made) {
        *match made {
            Made::Thumbnail { .. } => &mut self.thumbnails,
            Made::Nothing => &mut self.others,
            Made::Failure(_) => &mut self.failures,
        } += 1;
    }

    pub(super) fn describe(&self) -> String {
        let mut parts = vec![counted(self.thumbnails, "thumbnail")];
        parts.extend((self.others > 0).then(|| counted(self.others, "other file")));
        parts.extend((self.failures > 0).then(|| counted(self.failures, "failure")));
        parts.join(", ")
    }
}

pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Report {
    pub(super) fn new(gpu: &Gpu, count: usize, json: bool) -> Self {
        let style = ProgressStyle::with_template("[{wide_bar}] {pos}/{len}, {eta} left");
        let style = style.expect("the template is valid").progress_chars("=> ");
        let [upload, graphics] =
            [Queue::Upload, Queue::Graphics].map(|role| gpu.device().queue_info(role).family);
        let name = &gpu.device().adapter().name;
        Self {
            json,
            bar: ProgressBar::new(count as u64).with_style(style),
            device: format!("{name}, uploads on queue family {upload}, graphics on {graphics}"),
            start: Instant::now(),
            tally: Tally::default(),
            printed: Ok(()),
        }
    }

    pub(super) fn add(&mut self, done: &Done) {
        self.tally.add(&done.result);
        self.bar.inc(1);
        let (size, out, error) = match &done.result {
            Made::Thumbnail { texture, out } => (Some(texture.size()), out.as_deref(), None),
            Made::Failure(message) => (None, None, Some(message.as_str())),
            Made::Nothing => return,
        };
        if let Some(error) = error {
            self.bar.suspend(|| output::note(format_args!("error: {error}")));
        }
        if self.json && self.printed.is_ok() {
            let row = Row {
                path: done.input.path.to_string_lossy(),
                out: out.map(|out| out.to_string_lossy()),
                width: size.map(|[width, _]| width),
                height: size.map(|[_, height]| height),
                error,
            };
            self.printed = self.bar.suspend(|| output::json(&row));
        }
    }

    pub(super) fn finish(self) -> Result<Outcome> {
        self.bar.finish_and_clear();
        self.printed?;
        if !self.json {
            let tally = self.tally.describe();
            let seconds = self.start.elapsed().as_secs_f32();
            output::line(format_args!("{tally} in {seconds:.2} s on {}", self.device))?;
        }
        Ok(if self.tally.failures == 0 { Outcome::Success } else { Outcome::InputFailed })
    }
}
