//! What must stay flat, read once a round.

use std::fs;
use std::time::Duration;

use kelson_gfx::rhi::Device;
use kelson_tests::{Outcome, Rig, heap_bytes};

/// Each with how far it may rise: pools keep what their busiest moment needed.
///
/// Resident memory is only shown, since most of it is the driver's and the layers'. By heaptrack,
/// validation 1.3.239 keeps memory for each object that was named, and lavapipe 26.2.3 keeps what
/// `llvmpipe_clear_sample_functions_cache` allocates.
const GAUGES: [(&str, Option<u64>); 4] = [
    ("KiB of Rust heap", Some(1024)),
    ("KiB resident", None),
    ("KiB of device memory", Some(1024)),
    ("Vulkan objects", Some(64)),
];

#[derive(Default)]
pub(super) struct Gauges(Vec<[Option<u64>; GAUGES.len()]>);

impl Gauges {
    pub(super) fn rounds(&self) -> usize {
        self.0.len()
    }

    pub(super) fn read(&mut self, rig: &Rig, device: &Device, time: Duration) -> Outcome {
        let allocated: u64 = device.memory()?.heaps.iter().map(|heap| heap.allocated).sum();
        let objects = rig.layer().live_objects().len() as u64;
        let values =
            [Some(heap_bytes() as u64 >> 10), resident(), Some(allocated >> 10), Some(objects)];
        let shown = values
            .iter()
            .zip(GAUGES)
            .filter_map(|(n, (unit, _))| Some(format!("{} {unit}", (*n)?)));
        println!("{:>5} s: {}", time.as_secs(), Vec::from_iter(shown).join(", "));
        self.0.push(values);
        Ok(())
    }

    /// Compares the medians of the middle and the last third. The first is for warming up.
    pub(super) fn assert_flat(&self) {
        let third = self.rounds() / 3;
        let mut grown = Vec::new();
        for (gauge, (unit, allowance)) in GAUGES.into_iter().enumerate() {
            let median = |from: usize| {
                let mut values =
                    Vec::from_iter(self.0[from..][..third].iter().map(|all| all[gauge]));
                *values.select_nth_unstable(third / 2).1
            };
            let Some((before, after)) = median(third).zip(median(self.rounds() - third)) else {
                println!("{unit}: not measured on this system");
                continue;
            };
            println!("{unit}: {before} in the middle third, {after} in the last");
            grown.extend(allowance.is_some_and(|most| after > before + most).then_some(unit));
        }
        assert!(grown.is_empty(), "these have grown: {grown:?}");
    }
}

/// It includes the driver, the layers and the C++ allocator. Only Linux says.
fn resident() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    line.split_whitespace().next()?.parse().ok()
}
