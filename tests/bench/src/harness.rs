//! Interleaved runs, medians and rows.
//!
//! ```no_run
//! # use kelson_bench::harness::{Bench, time};
//! # fn suite(bench: &mut Bench, ours: fn(), theirs: fn()) -> anyhow::Result<()> {
//! bench.case("spawn", "rayon").per(1_000_000).at_most(1.0).run(|| Ok(time(ours)), || Ok(time(theirs)))
//! # }
//! ```

use std::hint::black_box;
use std::io::{self, Write};
use std::num::NonZero;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

/// What every suite takes on the command line.
#[derive(clap::Args)]
pub struct Options {
    /// Print one JSON object a row
    #[arg(long)]
    pub json: bool,
    /// Measure only the rows whose name contains this, or one of several with commas between
    #[arg(long, value_name = "TEXT")]
    pub only: Option<String>,
    /// Timed runs of each side [default: each row's own]
    #[arg(long)]
    pub runs: Option<NonZero<usize>>,
    /// Files or folders to measure on, for a suite that reads some
    pub inputs: Vec<PathBuf>,
}

/// Measures and prints the rows of one suite.
pub struct Bench {
    /// The command line.
    pub options: Options,
    rows: usize,
    notes: usize,
}

/// One row, before it is measured.
#[must_use = "nothing is measured until `run`"]
pub struct Case<'a> {
    bench: &'a mut Bench,
    name: &'a str,
    peer: &'a str,
    operations: u64,
    runs: usize,
    target: Option<f64>,
}

#[derive(serde::Serialize)]
struct Row<'a> {
    name: &'a str,
    peer: &'a str,
    ours_ns: f64,
    peer_ns: f64,
}

/// How long `work` takes. Its result is dropped after the clock has stopped.
pub fn time<R>(work: impl FnOnce() -> R) -> Duration {
    let start = Instant::now();
    let _result = black_box(work());
    start.elapsed()
}

/// The time that `percent` of `times` do not pass. There must be at least one.
pub fn percentile(times: &[Duration], percent: usize) -> Duration {
    let mut times = times.to_vec();
    times.sort();
    times[(times.len() - 1) * percent / 100]
}

impl Bench {
    /// A suite that has measured nothing yet.
    pub fn new(options: Options) -> Self {
        Self { options, rows: 0, notes: 0 }
    }

    /// Whether `--only` lets this row through. Ask before costly set-up.
    pub fn wants(&self, name: &str) -> bool {
        self.options
            .only
            .as_ref()
            .is_none_or(|only| only.split(',').any(|part| name.contains(part)))
    }

    /// Starts a row.
    pub fn case<'a>(&'a mut self, name: &'a str, peer: &'a str) -> Case<'a> {
        Case { bench: self, name, peer, operations: 1, runs: 11, target: None }
    }

    /// Prints a measurement that is no time, on standard error.
    pub fn note(&mut self, text: &str) {
        self.notes += 1;
        eprintln!("{text}");
    }

    /// Fails if no row was measured.
    pub fn finish(self) -> Result<()> {
        ensure!(self.rows + self.notes > 0, "no row was measured; does --only match any?");
        Ok(())
    }

    fn print(&mut self, row: &Row<'_>, target: Option<f64>) -> Result<()> {
        let mut out = io::stdout().lock();
        self.rows += 1;
        if self.options.json {
            return Ok(writeln!(out, "{}", serde_json::to_string(row)?)?);
        }
        if self.rows == 1 {
            let header = "name                     peer                   ours        peer   ratio";
            writeln!(out, "{header}")?;
        }
        let ratio = row.ours_ns / row.peer_ns;
        let verdict = target.map_or(String::new(), |target| {
            format!("  {} {target}", if ratio <= target { "within" } else { "MISSES" })
        });
        let (ours, theirs) = (readable(row.ours_ns), readable(row.peer_ns));
        let Row { name, peer, .. } = row;
        Ok(writeln!(out, "{name:<24} {peer:<15} {ours:>11} {theirs:>11} {ratio:>7.2}{verdict}")?)
    }
}

impl Case<'_> {
    /// The operations in one run. The row gives the time of one.
    pub fn per(mut self, operations: u64) -> Self {
        self.operations = operations;
        self
    }

    /// The timed runs of each side, unless `--runs` says otherwise. The default is 11.
    pub fn runs(mut self, runs: usize) -> Self {
        self.runs = runs;
        self
    }

    /// The target for our time over the peer's. A miss is shown, and is no error.
    pub fn at_most(mut self, ratio: f64) -> Self {
        self.target = Some(ratio);
        self
    }

    /// Measures and prints the row. Each side does one run a call, and returns the time that counts.
    ///
    /// After one untimed run each, the sides take turns, and also turns at going first, so that
    /// neither drift nor what the other left in the caches favours one.
    pub fn run(
        self,
        mut ours: impl FnMut() -> Result<Duration>,
        mut peer: impl FnMut() -> Result<Duration>,
    ) -> Result<()> {
        if !self.bench.wants(self.name) {
            return Ok(());
        }
        let sides: [&mut dyn FnMut() -> Result<Duration>; 2] = [&mut ours, &mut peer];
        let mut times = [Vec::new(), Vec::new()];
        for round in 0..=self.bench.options.runs.map_or(self.runs, NonZero::get) {
            for side in [round % 2, 1 - round % 2] {
                let who = ["Kelson", self.peer][side];
                let time = sides[side]().with_context(|| format!("{} on {who}", self.name))?;
                times[side].extend((round > 0).then_some(time));
            }
        }
        self.report(times)
    }

    /// Prints the row for our times and the peer's, where one run gives several figures.
    pub fn report(self, times: [Vec<Duration>; 2]) -> Result<()> {
        let [ours_ns, peer_ns] = times.map(|times| median_ns(times) / self.operations as f64);
        self.bench.print(&Row { name: self.name, peer: self.peer, ours_ns, peer_ns }, self.target)
    }
}

fn median_ns(mut times: Vec<Duration>) -> f64 {
    times.sort();
    (times[(times.len() - 1) / 2] + times[times.len() / 2]).as_nanos() as f64 / 2.0
}

fn readable(ns: f64) -> String {
    match ns {
        ..1e4 => format!("{ns:.1} ns"),
        ..1e6 => format!("{:.1} µs", ns / 1e3),
        _ => format!("{:.2} ms", ns / 1e6),
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    #[test]
    fn the_median_ignores_outliers() {
        let times = |ns: &[u64]| ns.iter().copied().map(Duration::from_nanos).collect();
        assert_eq!(median_ns(times(&[900, 1, 5])), 5.0);
        assert_eq!(median_ns(times(&[900, 1, 5, 6])), 5.5);
    }

    #[test]
    fn sides_take_turns_at_going_first() {
        let order = RefCell::new(String::new());
        let side = |mark| {
            order.borrow_mut().push(mark);
            Ok(Duration::from_nanos(1))
        };
        let mut bench = Bench::new(Options { json: true, only: None, runs: None, inputs: vec![] });
        bench.case("row", "peer").runs(3).run(|| side('a'), || side('b')).unwrap();
        assert_eq!(*order.borrow(), "abbaabba");
    }
}
