//! Submits, frames and GPU scopes for Tracy.
//!
//! Nothing is sent, and nothing is timed, unless a profiler is connected. A submission's GPU zones
//! are sent whole when it retires, on the host's clock, so no zone is ever left open.

use std::time::{Duration, Instant};

use tracy_client::{Client, GpuContext, GpuContextType, Span, frame_name};

use super::TimedSubmission;
use crate::Queue;

/// Tracy takes names of up to 64 KiB with their source location.
const LONGEST_NAME: usize = 1024;
/// Tracy's own clock is not the host's, and drifts from it.
const SYNC_EVERY: Duration = Duration::from_secs(1);

pub(crate) fn start_if_asked() {
    if std::env::var_os("KELSON_TRACY").is_some_and(|value| value == "1") {
        Client::start();
    }
}

pub(super) fn connected() -> Option<Client> {
    Client::running().filter(|_| Client::is_connected())
}

/// These are a set of their own, since the program may mark its frames too.
pub(crate) fn mark_frame() {
    if let Some(client) = connected() {
        client.secondary_frame_mark(frame_name!("Kelson"));
    }
}

pub(crate) fn submit_zone(queue: Queue) -> Option<Span> {
    let zone = connected()?.span(tracy_client::span_location!("submit"), 0);
    zone.emit_text(&queue.to_string());
    Some(zone)
}

/// One queue's track, which is made when there is first something to show.
#[derive(Default)]
pub(crate) struct GpuTrack(Option<Track>);

struct Track {
    context: GpuContext,
    origin: Instant,
    synced: Instant,
}

impl GpuTrack {
    pub(crate) fn send(&mut self, timed: &TimedSubmission) {
        let Some(client) = connected() else { return };
        if self.0.is_none() {
            let estimated = if timed.calibrated { "" } else { " (estimated)" };
            let name = format!("{} queue{estimated}", timed.queue);
            let origin = timed.run.start;
            let now = origin.elapsed().as_nanos() as i64;
            // A process can have only 255, and later queues go without.
            let context = client.new_gpu_context(Some(&name), GpuContextType::Vulkan, now, 1.0);
            self.0 = context.ok().map(|context| Track { context, origin, synced: Instant::now() });
        }
        if let Some(track) = &mut self.0 {
            track.send(timed);
        }
    }
}

impl Track {
    fn nanos(&self, time: Instant) -> i64 {
        time.saturating_duration_since(self.origin).as_nanos() as i64
    }

    fn send(&mut self, timed: &TimedSubmission) {
        if self.synced.elapsed() > SYNC_EVERY {
            self.synced = Instant::now();
            self.context.sync_gpu_time(self.nanos(self.synced));
        }
        // Each time follows its event at once, so one query id serves for all.
        let end = |time| {
            self.context.end_span(0);
            self.context.upload_gpu_timestamp(0, self.nanos(time));
        };
        let scopes = timed.scopes.iter().map(|(name, time)| (name.as_str(), time));
        let mut open = Vec::new();
        for (name, time) in [("submission", &timed.run)].into_iter().chain(scopes) {
            while let Some(ended) = open.pop_if(|ends| *ends <= time.start) {
                end(ended);
            }
            let name = &name[..name.floor_char_boundary(LONGEST_NAME)];
            self.context.begin_span_alloc(name, "", "", 0, 0);
            self.context.upload_gpu_timestamp(0, self.nanos(time.start));
            open.push(open.last().map_or(time.end, |outer| time.end.min(*outer)));
        }
        open.into_iter().rev().for_each(end);
    }
}
