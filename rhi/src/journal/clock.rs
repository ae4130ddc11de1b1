//! A queue's timestamps on the host's clock.
//!
//! All that is ever known is that the queue's clock showed some count between two of the host's
//! instants. Work gives such a [`Reading`], since it starts after its submit and ends before it is
//! seen to. A calibration gives a much narrower one. The [`Clock`] keeps what they all allow, and
//! widens that as time passes, because the two clocks drift apart.

use std::time::{Duration, Instant};

/// The most by which the rates of the two clocks are taken to differ.
const DRIFT: f64 = 200e-6;

#[derive(Clone, Copy)]
pub(crate) struct Reading {
    pub ticks: u64,
    pub earliest: Instant,
    pub latest: Instant,
}

/// How a queue counts time.
#[derive(Clone, Copy)]
pub(crate) struct Ticks {
    /// Nanoseconds for each.
    pub period: f64,
    /// The count wraps around at this many, from 1 to 64.
    pub bits: u32,
}

impl Ticks {
    /// The nanoseconds from one count to another, by the shorter way round.
    fn between(self, from: u64, to: u64) -> f64 {
        let unused = 64 - self.bits;
        ((to.wrapping_sub(from) << unused).cast_signed() >> unused) as f64 * self.period
    }

    /// The time of a count, or of the difference of two.
    pub(crate) fn duration(self, ticks: u64) -> Duration {
        let valid = u64::MAX >> (64 - self.bits);
        Duration::from_nanos(((ticks & valid) as f64 * self.period) as u64)
    }
}

pub(crate) struct Clock {
    ticks: Ticks,
    reading: Reading,
}

fn shifted(time: Instant, nanos: f64) -> Instant {
    let step = Duration::from_nanos(nanos.abs() as u64);
    if nanos < 0.0 { time.checked_sub(step) } else { time.checked_add(step) }.unwrap_or(time)
}

impl Clock {
    pub(crate) fn new(ticks: Ticks, reading: Reading) -> Self {
        Self { ticks, reading }
    }

    /// Takes in a reading. If that contradicts the earlier ones, as after a reset, it replaces them.
    pub(crate) fn narrow(&mut self, new: Reading) {
        let passed = self.ticks.between(self.reading.ticks, new.ticks);
        let drift = passed.abs() * DRIFT;
        let earliest = shifted(self.reading.earliest, passed - drift).max(new.earliest);
        let latest = shifted(self.reading.latest, passed + drift).min(new.latest);
        self.reading = if earliest <= latest { Reading { earliest, latest, ..new } } else { new };
    }

    /// The earliest time at which the queue can have shown this count.
    pub(crate) fn instant(&self, ticks: u64) -> Instant {
        shifted(self.reading.earliest, self.ticks.between(self.reading.ticks, ticks))
    }

    /// How much later it can have been.
    pub(crate) fn uncertainty(&self) -> Duration {
        self.reading.latest - self.reading.earliest
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The clock counts in steps of 10 ns, runs 100 ppm fast, and wraps around during the test.
    #[test]
    fn the_truth_stays_within_bounds_that_narrow_despite_drift_and_wrapping() {
        let zero = Instant::now();
        let host = |micros: u64| zero + Duration::from_micros(micros);
        let count = |micros: u64| ((1 << 36) - 5_000_000 + micros * 100 + micros / 100) % (1 << 36);
        let reading = |micros, before, after| Reading {
            ticks: count(micros),
            earliest: host(micros - before),
            latest: host(micros + after),
        };
        let mut clock = Clock::new(Ticks { period: 10.0, bits: 36 }, reading(5000, 4000, 4000));
        let mut rng = fastrand::Rng::with_seed(1);
        for micros in (6000..500_000).step_by(1000) {
            clock.narrow(reading(micros, rng.u64(20..900), rng.u64(20..900)));
            let earliest = clock.instant(count(micros));
            assert!((earliest..=earliest + clock.uncertainty()).contains(&host(micros)));
        }
        assert!(clock.uncertainty() < Duration::from_micros(120), "{:?}", clock.uncertainty());

        clock.narrow(Reading { ticks: 0, earliest: host(900_000), latest: host(900_001) });
        assert_eq!(clock.instant(100), host(900_001));
    }
}
