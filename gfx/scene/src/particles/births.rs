//! When particles are born, and a bound on how many live, without asking the GPU.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

/// The births of one step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Births {
    pub(super) burst: u32,
    /// Those of the burst and those of the rate.
    pub(super) total: u32,
    /// The age, at the end of the step, of the first that the rate gives.
    pub(super) first_age: f32,
    pub(super) interval: f32,
}

#[derive(Default)]
pub(super) struct AliveBound {
    now: Duration,
    /// The part of the next birth that the rate has already given.
    owed: f64,
    /// When each step's births are sure to be dead, and how many they were.
    cohorts: BinaryHeap<Reverse<(Duration, u32)>>,
    limit: u32,
}

impl AliveBound {
    /// No more than this many were alive at the end of the last step.
    pub(super) fn limit(&self) -> u32 {
        self.limit
    }

    /// `rate` and `lifetime` are finite and not negative. Births beyond `most` alive are dropped.
    pub(super) fn step(
        &mut self,
        elapsed: Duration,
        (rate, burst): (f32, u32),
        lifetime: f32,
        most: u32,
    ) -> Births {
        self.now = self.now.saturating_add(elapsed);
        while let Some(&Reverse((_, count))) = self.cohorts.peek().filter(|it| it.0.0 <= self.now) {
            self.limit -= count;
            self.cohorts.pop();
        }
        let rate = f64::from(rate);
        let seconds = elapsed.as_secs_f64();
        // After a long step, those that would have died within it are not born at all.
        let window = seconds.min(lifetime.into());
        let owed = (self.owed + rate * (seconds - window)).fract();
        let due = owed + rate * window;
        self.owed = due.fract();

        let total = burst.saturating_add(due as u32).min(most - self.limit);
        if total > 0 {
            // The GPU adds up ages in single precision, so they may lag.
            let life = Duration::from_secs_f32(lifetime * 1.01 + 1e-3);
            self.cohorts.push(Reverse((self.now.saturating_add(life), total)));
            self.limit += total;
        }
        let interval = if due >= 1.0 { rate.recip() } else { 0.0 };
        let first_age = (window - (1.0 - owed) * interval) as f32;
        Births { burst: burst.min(total), total, first_age, interval: interval as f32 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_follows_the_living_and_never_passes_the_most() {
        let mut alive_bound = AliveBound::default();
        let tick = Duration::from_millis(125);
        let born: u32 = (0..80).map(|_| alive_bound.step(tick, (10.0, 0), 2.0, 100).total).sum();
        assert_eq!(born, 100);
        assert!((20..=23).contains(&alive_bound.limit()), "{}", alive_bound.limit());

        alive_bound.step(tick, (1e9, u32::MAX), 2.0, 100);
        assert_eq!(alive_bound.limit(), 100);
        assert_eq!(alive_bound.step(Duration::from_secs(3600), (10.0, 0), 2.0, 100).total, 20);
        alive_bound.step(Duration::from_secs(3), (0.0, 0), 2.0, 100);
        assert_eq!(alive_bound.limit(), 0);
    }
}
