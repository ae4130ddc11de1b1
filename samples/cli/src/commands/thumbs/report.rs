//! What the command prints: rows, failures, a progress bar and a summary.

use std::time::Instant;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use kelson_gfx::Gpu;
use kelson_gfx::rhi::Queue;

use super::{Done, Made};
use crate::output::{self, counted, raw_bytes};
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
    path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    path_bytes: Option<&'a [u8]>,
    out: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    out_bytes: Option<&'a [u8]>,
    width: Option<u32>,
    height: Option<u32>,
    error: Option<String>,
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
        let path = &done.input.path;
        let (size, out, error) = match &done.result {
            Made::Thumbnail { texture, out } => (Some(texture.size()), out.as_deref(), None),
            // The library's messages show all bytes that are not UTF-8 alike.
            Made::Failure(message) => {
                (None, None, Some(message.replace(&*path.to_string_lossy(), &output::spell(path))))
            }
            Made::Nothing => return,
        };
        if let Some(error) = &error {
            self.bar.suspend(|| output::note(format_args!("error: {error}")));
        }
        if self.json && self.printed.is_ok() {
            let row = Row {
                path: output::spell(path),
                path_bytes: raw_bytes(path),
                out: out.map(output::spell),
                out_bytes: out.and_then(raw_bytes),
                width: size.map(|[width, _]| width),
                height: size.map(|[_, height]| height),
                error,
            };
            self.printed = self.bar.suspend(|| output::json(&row));
        }
    }

    /// How many inputs have been added.
    pub(super) fn count(&self) -> usize {
        self.tally.thumbnails + self.tally.others + self.tally.failures
    }

    /// Whether nothing that is printed from now on can arrive.
    pub(super) fn is_unread(&self) -> bool {
        self.printed.is_err() || output::is_closed()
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
