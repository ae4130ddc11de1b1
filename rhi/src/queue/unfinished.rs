//! A queue's part of the report of a lost device.
//!
//! A lost device cannot be asked how far it got, so a submission counts as unfinished unless a wait
//! for it had returned. Vulkan lets all of a queue's submissions run at once, up to the first that
//! waits for unfinished work of another queue. Only pass markers can say more than that.

use std::{
    fmt::{self, Write},
    sync::Arc,
};

use ash::vk;
use rustc_hash::FxHashSet;

use super::device_queue::InFlight;
use crate::{
    Memory, Result, context::Context, memory::RawBuffer, recording::Landmark, track::Point,
};

/// How many submissions of a queue are listed, and how many names of each. The rest are counted.
const MOST_SUBMISSIONS: usize = 4;
const MOST_NAMES: usize = 64;

/// The word in which a queue leaves the last marker that it passed.
pub(super) struct MarkerBuffer(pub RawBuffer);

impl MarkerBuffer {
    pub(super) fn new(context: &Arc<Context>) -> Result<Self> {
        let desc = (4, vk::BufferUsageFlags::TRANSFER_DST);
        let buffer = RawBuffer::new(context, "pass marker", desc, Memory::Readback.into(), false)?;
        // SAFETY: it is mapped, and nothing else knows it yet.
        unsafe { buffer.bytes(&(0..4)).cast::<[u8; 4]>().write([0; 4]) };
        buffer.flush(0..4)?;
        Ok(Self(buffer))
    }

    pub(super) fn read(&self) -> Result<u32> {
        self.0.invalidate(0..4)?;
        // SAFETY: mapped memory stays readable after a loss, and any value will do.
        let bytes = unsafe { self.0.bytes(&(0..4)).cast::<[u8; 4]>().read_volatile() };
        Ok(u32::from_ne_bytes(bytes))
    }
}

/// `work` is in order, and `marker` is the last that the queue passed, if there are markers.
pub(super) fn describe<'a>(
    report: &mut String,
    context: &Context,
    queue: usize,
    work: impl Iterator<Item = &'a InFlight>,
    marker: Option<u32>,
) -> fmt::Result {
    let role = context.role(queue);
    let work =
        Vec::from_iter(work.filter(|it| !context.has_reached(Point { queue, value: it.value })));
    let has_marker = |work: &&&InFlight| landmarks(work).any(|(.., own)| Some(own) == marker);
    if let Some(work) = work.iter().find(has_marker) {
        write!(report, "{role} {}: ", work.value)?;
        return position(report, work, marker);
    }

    let obstacle = |work: &InFlight| {
        let points = (0..).zip(work.after).take(context.queues.len());
        points.map(|(queue, value)| Point { queue, value }).find(|it| !context.has_reached(*it))
    };
    let (started, waiting) =
        work.split_at(work.iter().take_while(|it| obstacle(it).is_none()).count());
    for work in started.iter().take(MOST_SUBMISSIONS) {
        write!(report, "{role} {}: ", work.value)?;
        match marker {
            Some(_) => writeln!(report, "had not started any pass")?,
            None => contents(report, work)?,
        }
    }
    if let Some([first, .., last] | [first @ last]) = started.get(MOST_SUBMISSIONS..) {
        writeln!(report, "{role} {} to {}: unfinished too", first.value, last.value)?;
    }
    if let Some((work, Some(point))) = waiting.first().map(|work| (work, obstacle(work))) {
        let other = context.role(point.queue);
        writeln!(report, "{role} {} and later: waiting for {other} {}", work.value, point.value)?;
    }
    Ok(())
}

fn landmarks(work: &InFlight) -> impl Iterator<Item = (Landmark, &str, u32)> {
    work.recordings.iter().flat_map(|recording| recording.outline.iter())
}

/// All that a submission may have been doing.
fn contents(report: &mut String, work: &InFlight) -> fmt::Result {
    report.push_str("unfinished");
    for (kind, heading) in [(Landmark::Begin, "passes"), (Landmark::Pipeline, "dispatches of")] {
        let mut seen = FxHashSet::default();
        let names = landmarks(work).filter(|(own, name, _)| *own == kind && seen.insert(*name));
        let names = Vec::from_iter(names.map(|(_, name, _)| format!("{name:?}")));
        if !names.is_empty() {
            write!(report, "; {heading} {}", names[..names.len().min(MOST_NAMES)].join(", "))?;
        }
        if names.len() > MOST_NAMES {
            write!(report, " and {} more", names.len() - MOST_NAMES)?;
        }
    }
    writeln!(report)
}

/// Where a submission was, given that `marker` is one of its own.
fn position(report: &mut String, work: &InFlight, marker: Option<u32>) -> fmt::Result {
    let mut open = Vec::new();
    let mut finished = None;
    let mut pipeline = None;
    for (landmark, name, own) in landmarks(work) {
        pipeline = None;
        match landmark {
            Landmark::Begin => open.push(format!("{name:?}")),
            Landmark::End => finished = open.pop(),
            Landmark::Pipeline => pipeline = Some(name),
        }
        if Some(own) == marker {
            break;
        }
    }
    match open.as_slice() {
        [] => report.push_str("in no pass"),
        open => write!(report, "had started and not finished {}", open.join(" > "))?,
    }
    if let Some(pipeline) = pipeline {
        write!(report, ", at dispatches of {pipeline:?}")?;
    }
    if let Some(finished) = finished {
        write!(report, "; the last to finish was {finished}")?;
    }
    writeln!(report)
}
