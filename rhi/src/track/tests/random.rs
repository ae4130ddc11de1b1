//! Random programs. `KELSON_PLANNER_PROGRAMS` sets how many.

use fastrand::Rng;

use super::{
    machine::{Event, Machine, Op, Resource, abilities},
    model::{check_order, check_state, history, justifies_wait},
};
use crate::{
    Access,
    track::{CommandAccess, MAX_QUEUES, Span},
};

const TOPOLOGIES: [[u32; MAX_QUEUES]; 4] = [[0, 0, 0, 0], [0, 0, 2, 2], [0, 1, 2, 2], [0, 1, 1, 0]];

struct Author {
    rng: Rng,
    /// Whether programs have transitions, discards, hand-overs and external transfers.
    hints: bool,
    /// How likely a use is to be a read, and to take the whole resource.
    reading: f32,
    whole: f32,
}

impl Author {
    fn span(&mut self, len: u64) -> Span {
        let start = self.rng.u64(0..len);
        if self.rng.f32() < self.whole { 0..len } else { start..self.rng.u64(start + 1..=len) }
    }

    fn access(&mut self, image: bool, family: u32) -> Access {
        use ash::vk::PipelineStageFlags2 as Stages;
        let vertex = Stages::VERTEX_SHADER;
        let fragment = Stages::FRAGMENT_SHADER;
        let compute = Stages::COMPUTE_SHADER;
        loop {
            let stages = self.rng.choice([vertex, fragment, compute, vertex | fragment]).unwrap();
            let copy = Access::TRANSFER_READ;
            let storage = Access::STORAGE_READ.in_stages(stages);
            let choices = match (self.rng.f32() < self.reading, image) {
                (true, true) => vec![copy, storage, Access::SAMPLED.in_stages(stages)],
                (true, false) => {
                    vec![copy, storage, Access::UNIFORM.in_stages(stages), Access::INDIRECT]
                }
                (false, _) => {
                    let attachment = image.then_some(Access::COLOR_ATTACHMENT);
                    [Access::TRANSFER_WRITE, Access::STORAGE_WRITE.in_stages(stages)]
                        .into_iter()
                        .chain(attachment)
                        .collect()
                }
            };
            if let Some(access) = self.rng.choice(choices).unwrap().on_queue(abilities(family)) {
                return access;
            }
        }
    }

    fn op(&mut self, machine: &Machine, queue: usize, nested: bool) -> Op {
        let families = machine.queues.families;
        let resources = &machine.resources;
        let resource = self.rng.usize(0..resources.len());
        match self.rng.u8(0..16) {
            0 if !nested => Op::Secondary(self.ops(machine, queue, true)),
            1 if self.hints => Op::Discard(resource, self.span(resources[resource].len)),
            2 | 3 if self.hints => {
                let to = self.rng.usize(0..MAX_QUEUES);
                let access = self.access(resources[resource].image, families[to]);
                Op::HandOver(resource, self.span(resources[resource].len), to, access)
            }
            _ => {
                let count = self.rng.usize(1..=2);
                let uses = self.rng.choose_multiple(0..resources.len(), count).into_iter().map(
                    |resource| {
                        let access = self.access(resources[resource].image, families[queue]);
                        let next = match self.hints && self.rng.u8(0..8) == 0 {
                            true => CommandAccess::hint(access),
                            false => CommandAccess::of(access).discarding(self.rng.u8(0..3) == 0),
                        };
                        (resource, self.span(resources[resource].len), next)
                    },
                );
                Op::Command(uses.collect())
            }
        }
    }

    fn ops(&mut self, machine: &Machine, queue: usize, nested: bool) -> Vec<Op> {
        let most = self.rng.choice([1, 1, 3, 6]).unwrap();
        (0..self.rng.usize(1..=most)).map(|_| self.op(machine, queue, nested)).collect()
    }

    /// Gives some cells to another process, which gives them back in any layout and to any queue.
    fn external_round_trip(&mut self, machine: &mut Machine) {
        let id = self.rng.usize(0..machine.resources.len());
        let Resource { len, image, exclusive, .. } = machine.resources[id];
        if exclusive {
            let span = self.span(len);
            for op in [Op::ReleaseExternal, Op::AcquireExternal] {
                let op = op(id, span.clone(), self.access(image, 0));
                machine.run(self.rng.usize(0..MAX_QUEUES), &[op]);
            }
        }
    }
}

fn program(seed: u64, hints: bool) -> Machine {
    let mut rng = Rng::with_seed(seed);
    let mut machine = Machine::new(rng.choice(TOPOLOGIES).unwrap());
    for _ in 0..rng.usize(1..=3) {
        machine.create(rng.u64(1..=4), rng.bool(), rng.u8(0..4) > 0);
    }
    let (reading, whole) = (rng.choice([0.5, 0.9]).unwrap(), rng.choice([0.3, 0.9]).unwrap());
    let mut author = Author { rng: rng.fork(), hints, reading, whole };
    let mut queue = 0;
    for _ in 0..rng.usize(2..=14) {
        if rng.bool() {
            queue = rng.usize(0..MAX_QUEUES);
        }
        let mut recordings = vec![machine.record(queue, &author.ops(&machine, queue, false))];
        if rng.u8(0..4) == 0 && recordings[0].tracker.released().next().is_none() {
            recordings.push(machine.record(queue, &author.ops(&machine, queue, false)));
        }
        machine.submit(queue, recordings, rng.u8(0..12) == 0);
        if hints && rng.u8(0..8) == 0 {
            author.external_round_trip(&mut machine);
        }
        let queues = &mut machine.queues;
        queues.completed[queue] = rng.u64(queues.completed[queue]..=queues.submitted[queue]);
    }
    machine
}

fn cells(machine: &Machine) -> impl Iterator<Item = (usize, u64)> {
    machine
        .resources
        .iter()
        .enumerate()
        .flat_map(|(id, resource)| (0..resource.len).map(move |cell| (id, cell)))
}

fn check(machine: &Machine) -> Result<(), String> {
    cells(machine).try_for_each(|(id, cell)| {
        let nodes = history(machine, id, cell, false);
        let resource = &machine.resources[id];
        let checked = check_state(&nodes, resource.image, resource.exclusive)
            .and_then(|()| check_order(&nodes));
        checked.map_err(|problem| format!("{problem} in {}", listing(&nodes)))
    })
}

fn listing(nodes: &[impl std::fmt::Debug]) -> String {
    nodes.iter().enumerate().map(|(index, node)| format!("\n{index}: {node:?}")).collect()
}

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("KELSON_PLANNER_PROGRAMS").map_or(1000, |count| count.parse().unwrap())
}

#[test]
fn ownership_and_order_hold_in_random_programs() {
    let (mut transfers, mut settled_reads) = (0, 0);
    for seed in seeds() {
        let machine = program(seed, true);
        check(&machine).unwrap_or_else(|problem| panic!("seed {seed}: {problem}"));
        transfers += barriers(&machine).filter(|barrier| barrier.transfer.is_some()).count();
        settled_reads += machine.settled_reads;
    }
    println!(
        "{} programs, {transfers} releases and acquires, {settled_reads} settled reads",
        seeds().end
    );
    assert!(transfers > 0 && settled_reads > 0, "the programs are too tame");
}

fn barriers(machine: &Machine) -> impl Iterator<Item = &crate::track::Barrier> {
    let events = machine.submissions.iter().flat_map(|submission| &submission.events);
    events.flat_map(
        |event| if let Event::Barriers(barriers) = event { barriers.as_slice() } else { &[] },
    )
}

/// Without hints, which ask for barriers that nothing may need. That each barrier is missed when
/// it is taken away also shows that the model notices missing ones.
#[test]
fn no_barrier_or_wait_of_a_random_program_is_needless() {
    let mut examined = 0;
    for seed in seeds() {
        let machine = program(seed, false);
        let histories: Vec<_> =
            cells(&machine).map(|(id, cell)| history(&machine, id, cell, true)).collect();
        for nodes in &histories {
            let whole = check_order(nodes).is_ok();
            for index in (0..nodes.len()).filter(|index| whole && nodes[*index].is_plain_barrier())
            {
                let without = [&nodes[..index], &nodes[index + 1..]].concat();
                assert!(
                    check_order(&without).is_err(),
                    "seed {seed}: {index} is needless in {}",
                    listing(nodes)
                );
                examined += 1;
            }
        }
        for submission in &machine.submissions {
            for queue in (0..MAX_QUEUES).filter(|queue| submission.waits[*queue] > 0) {
                let needed =
                    histories.iter().any(|nodes| justifies_wait(nodes, submission.point, queue));
                assert!(
                    needed,
                    "seed {seed}: {:?} waits for queue {queue} with no reason",
                    submission.point
                );
            }
        }
    }
    println!("{examined} barriers were each needed");
    assert!(examined > 0, "the programs are too tame");
}

#[test]
fn the_model_notices_a_missing_wait_release_or_acquire() {
    let upload = || {
        let mut machine = Machine::new(TOPOLOGIES[2]);
        let image = machine.create(1, true, true);
        machine
            .run(2, &[Op::Command(vec![(image, 0..1, CommandAccess::of(Access::TRANSFER_WRITE))])]);
        machine.run(0, &[Op::Command(vec![(image, 0..1, CommandAccess::of(Access::SAMPLED))])]);
        machine
    };
    assert_eq!(check(&upload()), Ok(()));
    let breaks = |damage: fn(&mut Machine), problem: &str| {
        let mut machine = upload();
        damage(&mut machine);
        assert!(check(&machine).unwrap_err().contains(problem), "{problem}");
    };
    breaks(|machine| machine.submissions[2].waits = [0; MAX_QUEUES], "race");
    breaks(|machine| machine.submissions[1].events.clear(), "has no matching release");
    breaks(|machine| drop(machine.submissions[2].events.remove(0)), "touches a released cell");
}
