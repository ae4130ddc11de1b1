//! Random programs on the device, against a model of their bytes.
//!
//! `KELSON_PROGRAMS` sets how many run, and `KELSON_SEED` the seed of the first.

mod step;
mod world;

use std::{env, time::Duration};

use fastrand::Rng;
use kelson_rhi::{Device, Queue, Readback, Recording, Result};
use kelson_tests::{
    Config, Rig, Topology,
    strict::{Hold, Layer, Queues},
};

use super::kit::is_hazard_of_secondaries;
use step::Step;
use world::{Model, Tools, World};

/// Validation remembers all that a device has done.
const PER_DEVICE: u64 = 50;

fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |text| text.parse().expect(name))
}

fn has_secondaries(seed: u64) -> bool {
    seed.is_multiple_of(3)
}

#[test]
fn programs_keep_their_bytes_through_ownership_changes() {
    let first = setting("KELSON_SEED", 0);
    let count = setting("KELSON_PROGRAMS", 60);
    let topologies = Topology::under_test();
    for (share, &topology) in topologies.iter().enumerate() {
        let seeds = first..first + count;
        let seeds = Vec::from_iter(seeds.filter(|seed| *seed as usize % topologies.len() == share));
        let (mut transfers, mut apart) = (0, false);
        for seeds in seeds.chunks(PER_DEVICE as usize) {
            let config = Config::new(topology).require_semaphores(true).history(false);
            let hold = Hold::UntilOvertaken(Duration::from_millis(3));
            Rig::new(config.hold(Queues::All, hold)).run(|rig| {
                let device = rig.device()?;
                let tools = Tools::new(&device)?;
                device.set_logging(true);
                for &seed in seeds {
                    program(&device, rig.layer(), &tools, seed)
                        .map_err(|error| format!("{seed}: {error}"))?;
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
                }
                let family = |queue| device.queue_info(queue).family;
                apart = family(Queue::Upload) != family(Queue::Graphics);
                transfers += rig.layer().transfers().completed();
                Ok(())
            });
        }
        println!("{topology}: {} programs, {transfers} transfers", seeds.len());
        assert_eq!(transfers > 0, apart);
    }
}

/// A recording, with its steps and what each of them reads back.
struct Recorded {
    queue: Queue,
    recording: Recording,
    steps: Vec<(Step, Option<Readback>)>,
}

impl Recorded {
    fn new(world: &World<'_>, rng: &mut Rng, queue: Queue, plan: Vec<Step>) -> Result<Self> {
        let mut primary = world.device.encoder(queue)?;
        let mut steps = Vec::new();
        for group in plan.chunks(rng.usize(1..4)) {
            let mut secondary = (world.secondaries && rng.bool())
                .then(|| world.device.secondary_encoder(queue))
                .transpose()?;
            for step in group {
                let read = step.record(world, secondary.as_mut().unwrap_or(&mut primary))?;
                steps.push((step.clone(), read));
            }
            primary.execute(secondary.map(|encoder| encoder.finish()).transpose()?)?;
        }
        Ok(Self { queue, recording: primary.finish()?, steps })
    }
}

fn program(device: &Device, layer: &Layer, tools: &Tools, seed: u64) -> Result<()> {
    let rng = &mut Rng::with_seed(seed);
    let world = World::new(device, tools, rng, has_secondaries(seed))?;
    let any_queue = |rng: &mut Rng| Queue::ALL[rng.usize(..4)];

    // The middle is recorded in one order and submitted in another, and some of it never.
    let mut middle = Vec::new();
    for _ in 0..rng.usize(4..12) {
        let queue = any_queue(rng);
        let plan = (0..rng.usize(1..6)).map(|_| Step::random(rng, device, queue)).collect();
        middle.push(Recorded::new(&world, rng, queue, plan)?);
    }
    rng.shuffle(&mut middle);
    middle.retain(|_| rng.u8(..10) > 0);
    let mut whole = |steps: Vec<Step>| {
        let queues = Queue::ALL.into_iter().filter(|q| steps.iter().all(|s| s.suits(device, *q)));
        let queue = rng.choice(Vec::from_iter(queues)).unwrap_or(Queue::Graphics);
        Recorded::new(&world, rng, queue, steps)
    };
    let (start, end) = (whole(Step::write_all())?, whole(Step::read_all())?);

    let mut model = Model::default();
    let mut reads = Vec::new();
    let mut history = Vec::new();
    let mut recordings = [start].into_iter().chain(middle).chain([end]).peekable();
    // Behind a gate, all the work is pending at once and then runs in the least likely order.
    let close = || (!has_secondaries(seed)).then(|| layer.close_gate(Queues::All));
    let mut gate = close();
    while let Some(first) = recordings.next() {
        let queue = first.queue;
        let mut batch = vec![first];
        batch.extend(recordings.next_if(|next| next.queue == queue && rng.bool()));
        for (step, read) in batch.iter_mut().flat_map(|recorded| recorded.steps.drain(..)) {
            history.push(format!("{queue}: {step:?}"));
            reads.extend(step.apply(&mut model).zip(read).map(|read| (history.len(), read)));
        }
        let fence = device.submit(queue, batch.into_iter().map(|recorded| recorded.recording))?;
        if rng.u8(..8) == 0 {
            if gate.take().is_some() { device.drain() } else { fence.wait() }?;
            gate = close();
        }
    }
    drop((world, gate));
    for (steps, (expected, read)) in reads {
        assert_eq!(read.wait::<u32>()?, expected, "seed {seed}:\n{}", history[..steps].join("\n"));
    }
    device.drain()
}
