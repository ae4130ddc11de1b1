//! Reporting the timestamps of retired work, on a queue's completion thread.

use std::{
    cmp::Reverse,
    ops::Range,
    thread::{self, Thread},
    time::{Duration, Instant},
};

use ash::{ext::calibrated_timestamps, vk};
use kelson_exit::guarded;

use super::device_queue::InFlight;
use crate::{
    context::Context,
    journal::{Clock, Reading, Ticks, TimedSubmission, Timing},
    recording::Measured,
};

const CALIBRATE_EVERY: Duration = Duration::from_millis(50);

/// A submit, as its thread saw it.
pub(super) struct Call {
    thread: Thread,
    time: Range<Instant>,
}

impl Call {
    #[cold]
    pub(super) fn ending_now(start: Instant) -> Box<Self> {
        Box::new(Self { thread: thread::current(), time: start..Instant::now() })
    }
}

pub(super) struct Reporter<'a> {
    context: &'a Context,
    queue: usize,
    ticks: Ticks,
    /// When the last submission was said to end. Its successor is never shown before that.
    last_end: Option<Instant>,
    /// This and the next are made for the first listener.
    clock: Option<Clock>,
    calibration: Option<Calibration>,
    #[cfg(feature = "tracy")]
    tracy: crate::journal::tracy::GpuTrack,
}

impl<'a> Reporter<'a> {
    pub(super) fn new(context: &'a Context, queue: usize) -> Self {
        let period = f64::from(context.limits().timestamp_period);
        Self {
            context,
            queue,
            ticks: Ticks { period, bits: context.queues[queue].timestamp_bits },
            last_end: None,
            clock: None,
            calibration: None,
            #[cfg(feature = "tracy")]
            tracy: <_>::default(),
        }
    }

    /// To be called as soon as the work has finished.
    pub(super) fn report(&mut self, work: &InFlight) {
        let seen = work.call.as_deref().map(|call| (call, Instant::now()));
        let mut scopes = Vec::new();
        work.recordings.iter().for_each(|recording| recording.measure(&mut scopes));
        for scope in scopes.iter().filter(|scope| scope.is_kept) {
            self.context.journal.time(Timing {
                name: scope.name.unwrap_or_default().into(),
                queue: scope.role,
                depth: scope.depth,
                start: self.ticks.duration(scope.begun),
                duration: self.ticks.duration(scope.ended.wrapping_sub(scope.begun)),
            });
        }
        if let Some(timed) = seen.and_then(|seen| self.place(work.value, &scopes, seen)) {
            #[cfg(feature = "tracy")]
            self.tracy.send(&timed);
            self.context.journal.announce(&timed);
        }
    }

    /// Puts a submission on the host's clock, if any of it was timed.
    fn place(
        &mut self,
        value: u64,
        scopes: &[Measured<'_>],
        (call, seen): (&Call, Instant),
    ) -> Option<TimedSubmission> {
        let first = scopes.first()?;
        let length = self.ticks.duration(first.ended.wrapping_sub(first.begun));
        let earliest = self.last_end.map_or(call.time.start, |end| end.max(call.time.start));
        let latest = seen.checked_sub(length).unwrap_or(earliest).max(earliest);
        let reading = Reading { ticks: first.begun, earliest, latest };
        let clock = self.clock.get_or_insert_with(|| {
            self.calibration = Calibration::new(self.context);
            Clock::new(self.ticks, reading)
        });
        if let Some(calibration) = &mut self.calibration {
            calibration.apply(clock);
        }
        clock.narrow(reading);

        let time = |scope: &Measured<'_>| {
            let start = clock.instant(scope.begun);
            start..clock.instant(scope.ended).max(start)
        };
        let run = scopes.iter().map(time).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))?;
        self.last_end = Some(run.end);
        let named =
            scopes.iter().filter_map(|scope| Some((String::from(scope.name?), time(scope))));
        let mut named = Vec::from_iter(named);
        named.sort_by_key(|(_, time)| (time.start, Reverse(time.end)));
        Some(TimedSubmission {
            queue: self.context.role(self.queue),
            value,
            thread: call.thread.clone(),
            submit: call.time.clone(),
            run,
            scopes: named,
            calibrated: self.calibration.is_some(),
            uncertainty: clock.uncertainty(),
        })
    }
}

/// Reads the device's clock between two readings of the host's. Vulkan could read both at once, but
/// its clocks cannot be turned into an `Instant`.
struct Calibration {
    functions: calibrated_timestamps::Device,
    due: Instant,
}

impl Calibration {
    fn new(context: &Context) -> Option<Self> {
        let instance = &context.instance;
        context.features.calibrated_timestamps.then_some(())?;
        guarded(|| {
            let functions = calibrated_timestamps::Instance::new(&instance.entry, &instance.raw);
            // SAFETY: a query of an extension that the device has.
            let domains = unsafe {
                functions.get_physical_device_calibrateable_time_domains(context.adapter.raw)
            };
            domains.ok()?.contains(&vk::TimeDomainKHR::DEVICE).then(|| Self {
                functions: calibrated_timestamps::Device::new(
                    &instance.raw,
                    context.raw.unguarded(),
                ),
                due: Instant::now(),
            })
        })
    }

    fn apply(&mut self, clock: &mut Clock) {
        let earliest = Instant::now();
        if earliest < self.due {
            return;
        }
        self.due = earliest + CALIBRATE_EVERY;
        let info = vk::CalibratedTimestampInfoKHR::default().time_domain(vk::TimeDomainKHR::DEVICE);
        // SAFETY: the device can calibrate this domain.
        let read = guarded(|| unsafe { self.functions.get_calibrated_timestamps(&[info]) });
        if let Ok((ticks, _)) = read {
            clock.narrow(Reading { ticks: ticks[0], earliest, latest: Instant::now() });
        }
    }
}
