//! A capture as JSON. `docs/profiling.md` describes the format.

use std::io::{self, BufWriter, Write};

use kelson_gfx::rhi::inspect::{Barrier, Capture, Extent, Links, Place, Scope, Step, Submission};
use serde_json::{Value, json};

use super::{Captured, flags};

const VERSION: u32 = 1;

pub(super) fn write(captured: &Captured, out: &mut dyn Write) -> io::Result<()> {
    let capture = &captured.capture;
    let writer = Writer { capture, indices: capture.submissions.iter().map(indices).collect() };
    let submissions = (0..capture.submissions.len()).map(|index| writer.submission(index));
    let passes = capture.passes.iter().map(
        |pass| json!({ "name": pass.name, "start": writer.place(pass.start), "after": pass.after }),
    );
    let resources = capture.resources.iter().map(|resource| {
        let uses = resource.uses.iter().map(|(pass, writes)| json!({ "pass": pass, "writes": writes }));
        let lifetimes = resource.lifetimes.iter().map(|it| {
            let passes = [it.passes.start(), it.passes.end()];
            json!({ "heap": it.heap, "bytes": it.bytes, "first_pass": passes[0], "last_pass": passes[1] })
        });
        json!({
            "id": resource.id,
            "name": resource.name,
            "uses": Value::from_iter(uses),
            "lifetimes": Value::from_iter(lifetimes),
        })
    });
    let document = json!({
        "format": "kelson-capture",
        "version": VERSION,
        "device": captured.device,
        "first_submission": captured.first,
        "submissions": Value::from_iter(submissions),
        "passes": Value::from_iter(passes),
        "resources": Value::from_iter(resources),
    });
    let mut out = BufWriter::new(out);
    serde_json::to_writer_pretty(&mut out, &document)?;
    writeln!(out)?;
    out.flush()
}

struct Writer<'a> {
    capture: &'a Capture,
    /// For each step of each submission, its index in the file.
    indices: Vec<Vec<usize>>,
}

fn is_written(step: &Step) -> bool {
    matches!(step, Step::Command(_) | Step::Barriers(_) | Step::BeginScope(_) | Step::EndScope)
}

fn indices(submission: &Submission) -> Vec<usize> {
    let indices = submission
        .steps
        .iter()
        .scan(0, |next, step| Some(std::mem::replace(next, *next + usize::from(is_written(step)))));
    indices.collect()
}

impl Writer<'_> {
    fn place(&self, Place { submission, step }: Place) -> Value {
        json!({ "submission": submission, "step": self.indices[submission][step] })
    }

    fn submission(&self, index: usize) -> Value {
        let Submission { queue, value, waits, steps, .. } = &self.capture.submissions[index];
        let waits = waits
            .iter()
            .map(|(queue, value)| json!({ "queue": queue.to_string(), "value": value }));
        let steps = steps.iter().enumerate().filter(|(_, step)| is_written(step));
        let steps = steps.map(|(step, entry)| match entry {
            Step::Command(text) => json!({ "kind": "command", "text": text }),
            Step::BeginScope(name) => json!({ "kind": "begin_scope", "name": name }),
            Step::Barriers(barriers) => {
                let links = self.capture.links(Place { submission: index, step });
                let barriers =
                    barriers.iter().zip(links).map(|(it, links)| self.barrier(it, links));
                json!({ "kind": "barriers", "barriers": Value::from_iter(barriers) })
            }
            _ => json!({ "kind": "end_scope" }),
        });
        json!({
            "queue": queue.to_string(),
            "value": value,
            "waits": Value::from_iter(waits),
            "steps": Value::from_iter(steps),
        })
    }

    fn barrier(&self, barrier: &Barrier, links: &Links) -> Value {
        let scope =
            |scope: Scope| json!({ "stages": flags(scope.stages), "access": flags(scope.mask) });
        let part = match &barrier.extent {
            Extent::Bytes(bytes) => json!({ "bytes": bytes }),
            Extent::Subresources { aspects, mips, layers, .. } => {
                json!({ "aspects": flags(aspects), "mips": mips, "layers": layers })
            }
            _ => Value::Null,
        };
        let (old, new) = barrier.layouts;
        json!({
            "resource": barrier.id,
            "name": barrier.name,
            "part": part,
            "reason": format!("{:?}", barrier.reason),
            "src": scope(barrier.src),
            "dst": scope(barrier.dst),
            "layouts": [flags(old), flags(new)],
            "families": barrier.transfer,
            "waits_for": Value::from_iter(links.waits_for.iter().map(|it| self.place(*it))),
            "needed_by": links.needed_by.map(|it| self.place(it)),
            "other_half": links.other_half.map(|it| self.place(it)),
            "aliases": links.aliases,
        })
    }
}
