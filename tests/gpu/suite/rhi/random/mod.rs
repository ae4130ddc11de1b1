//! Random programs on the device, against a model of their bytes.
//!
//! `KELSON_PROGRAMS` sets how many run, and `KELSON_SEED` the seed of the first.

mod lookup;
mod program;
mod rays;
mod step;
mod tables;
mod world;

use std::{env, sync::Arc, time::Duration};

use kelson_rhi::Queue;
use kelson_rhi::inspect::{Capture, Reason};
use kelson_tests::{
    Config, Rig, Topology,
    strict::{Hold, Queues},
};

use super::kit::is_hazard_of_secondaries;
use program::{has_rays, has_secondaries, has_tables};
use world::Tools;

/// Validation remembers all that a device has done.
const PER_DEVICE: u64 = 50;

fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |text| text.parse().expect(name))
}

#[test]
fn programs_keep_their_bytes_through_ownership_changes() {
    let first = setting("KELSON_SEED", 0);
    let count = setting("KELSON_PROGRAMS", 60);
    let topologies = Topology::under_test();
    for (share, &topology) in topologies.iter().enumerate() {
        let seeds = first..first + count;
        let seeds = Vec::from_iter(seeds.filter(|seed| *seed as usize % topologies.len() == share));
        let mut transfers = 0;
        let mut entries = 0;
        let mut traces = 0;
        let mut replays = 0;
        let mut can_trace = false;
        let mut apart = false;
        let mut has_lookups = false;
        for seeds in seeds.chunks(PER_DEVICE as usize) {
            let config = Config::new(topology).require_semaphores(true).history(false);
            // Lavapipe and validation take a long time over each set of the usual size.
            let config = config.table_indices(0).descriptor_limit(256);
            let hold = Hold::UntilOvertaken(Duration::from_millis(3));
            Rig::new(config.hold(Queues::All, hold)).run(|rig| {
                let device = rig.device()?;
                let tools = Arc::new(Tools::new(&device)?);
                device.set_logging(true);
                for &seed in seeds {
                    let counts = program::run(&device, rig.layer(), &tools, seed)
                        .map_err(|error| format!("{seed}: {error}"))?;
                    entries += counts.entries;
                    traces += counts.traces;
                    replays += counts.replays;
                    let mut messages = rig.take_messages();
                    if has_secondaries(seed) {
                        messages.retain(|it| !is_hazard_of_secondaries(it));
                    }
                    let messages = messages.into_iter().map(|it| it.text);
                    let findings = rig.layer().findings().into_iter().map(|it| it.to_string());
                    let log = device.take_log();
                    if let Some(first) = messages.chain(findings).next() {
                        log.iter().for_each(|submission| println!("{submission}"));
                        panic!("seed {seed}: {first}");
                    }
                    check_links(&Capture::new(log), seed);
                }
                let family = |queue| device.queue_info(queue).family;
                apart = family(Queue::Upload) != family(Queue::Graphics);
                has_lookups = tools.lookups.is_some();
                can_trace = tools.caster.is_some();
                transfers += rig.layer().transfers().completed();
                Ok(())
            });
        }
        println!("{topology}: {} programs, {transfers} transfers, {replays} replays", seeds.len());
        assert!(replays > 0 || seeds.len() < 5, "the programs are too tame");
        assert_eq!(transfers > 0, apart);
        if can_trace {
            println!("{topology}: {traces} traces");
            assert_eq!(traces > 0, seeds.iter().copied().any(has_rays));
        } else if !seeds.is_empty() {
            kelson_tests::skip("the steps with rays need what this device lacks");
        }
        if has_lookups {
            println!("{topology}: {entries} uses of the entries of tables");
            assert_eq!(entries > 0, seeds.into_iter().any(has_tables));
        } else if !seeds.is_empty() {
            kelson_tests::skip("the steps through tables need what this device lacks");
        }
    }
}

/// The planner and the capture work in different ways, and must agree. The log is of a whole program,
/// so a barrier that waits for a write has one to link to, and an acquire has its release.
fn check_links(capture: &Capture, seed: u64) {
    for (place, barrier, links) in capture.barriers() {
        let waits_for_a_write =
            barrier.reason == Reason::ReadAfterWrite && !barrier.src.mask.is_empty();
        let is_whole = (!waits_for_a_write || !links.waits_for.is_empty())
            && (barrier.reason != Reason::Acquire || links.other_half.is_some_and(|it| it < place))
            && links.waits_for.iter().all(|earlier| *earlier < place)
            && links.needed_by.is_none_or(|later| later > place);
        assert!(is_whole, "seed {seed}: {barrier} at {place:?} has {links:?}");
    }
}
