//! One program: recordings that are made side by side, and submitted in another order or never.

use std::sync::Arc;

use fastrand::Rng;
use kelson_rhi::{
    Device, Encoder, Error, Fence, KeptRecording, Queue, Readback, Recording, Result,
    vk::QueueFlags,
};
use kelson_tests::strict::{Gate, Layer, Queues};

use super::{
    lookup::{Chooser, Lookup, Pipelines},
    rays::{RayStep, Rays, Stale, computing_queue},
    step::Step,
    tables::{Contents, Entry, FirstBinds, Tables},
    world::{Model, Tools, World},
};
use crate::rhi::{kit::refused, rays::depths};

/// A command that has been recorded, with what it reads back.
enum Command {
    Direct(Step, Option<Readback>),
    Lookup(Lookup, Option<Readback>),
    Ray(RayStep, Option<Readback>),
}

struct Open {
    queue: Queue,
    encoder: Encoder,
    binds: FirstBinds,
    commands: Vec<Command>,
}

struct Finished {
    queue: Queue,
    recording: Recording,
    commands: Vec<Command>,
}

struct Program<'a> {
    world: World<'a>,
    tables: Option<(&'a Pipelines, Tables)>,
    rays: Option<Rays<'a>>,
    rng: Rng,
    layer: &'a Layer,
    /// Behind a gate, all the work is pending at once and then runs in the least likely order.
    gate: Option<Gate>,
    model: Model,
    /// The commands that were submitted.
    history: Vec<String>,
    /// Each with the length of the history up to it, and the words that it must give.
    reads: Vec<(usize, Vec<u32>, Readback)>,
    /// The same for the depths that traces measure.
    traces: Vec<(usize, Vec<i32>, Readback)>,
    entries_used: usize,
    kept: Vec<(Queue, KeptRecording, Vec<Step>)>,
    replays: usize,
}

/// How often a program used an entry of a table, how often it traced, and how often it replayed.
pub(super) struct Counts {
    pub entries: usize,
    pub traces: usize,
    pub replays: usize,
}

pub(super) fn has_rays(seed: u64) -> bool {
    seed % 4 == 1
}

pub(super) fn has_secondaries(seed: u64) -> bool {
    seed.is_multiple_of(3)
}

pub(super) fn has_tables(seed: u64) -> bool {
    seed.is_multiple_of(4)
}

/// Runs a program and checks its bytes.
pub(super) fn run(device: &Device, layer: &Layer, tools: &Arc<Tools>, seed: u64) -> Result<Counts> {
    let mut rng = Rng::with_seed(seed);
    let world = World::new(device, tools, &mut rng, has_secondaries(seed))?;
    let tables = match tools.lookups.as_ref().filter(|_| has_tables(seed)) {
        Some(pipelines) => Some((pipelines, Tables::new(&world, &mut rng)?)),
        None => None,
    };
    let caster = tools.caster.as_ref().filter(|_| has_rays(seed));
    let mut program = Program {
        world,
        tables,
        rays: caster.map(|caster| Rays::new(caster, &mut rng)).transpose()?,
        traces: Vec::new(),
        rng,
        layer,
        gate: None,
        model: Model::default(),
        history: Vec::new(),
        reads: Vec::new(),
        entries_used: 0,
        kept: Vec::new(),
        replays: 0,
    };
    program.close_gate();
    program.submit_alone(Step::write_all())?;
    program.middle()?;
    program.submit_alone(Step::read_all())?;

    let Program {
        world,
        tables,
        rays,
        gate,
        history,
        reads,
        traces,
        entries_used,
        kept,
        replays,
        ..
    } = program;
    drop((world, tables, rays, gate, kept));
    for (steps, expected, read) in &traces {
        assert_eq!(depths(read)?, *expected, "seed {seed}:\n{}", history[..*steps].join("\n"));
    }
    for (steps, expected, read) in reads {
        assert_eq!(read.wait::<u32>()?, expected, "seed {seed}:\n{}", history[..steps].join("\n"));
    }
    device.drain().map(|()| Counts { entries: entries_used, traces: traces.len(), replays })
}

impl Open {
    fn new(device: &Device, queue: Queue) -> Result<Self> {
        let encoder = device.encoder(queue)?;
        Ok(Self { queue, encoder, binds: FirstBinds::default(), commands: Vec::new() })
    }

    fn finish(self) -> Result<Finished> {
        Ok(Finished {
            queue: self.queue,
            recording: self.encoder.finish()?,
            commands: self.commands,
        })
    }
}

impl Program<'_> {
    fn close_gate(&mut self) {
        self.gate = (!self.world.secondaries).then(|| self.layer.close_gate(Queues::All));
    }

    fn middle(&mut self) -> Result<()> {
        // Entries need time to come to rest on a queue, and to be disturbed again.
        let has_groups = self.tables.is_some() || self.rays.is_some();
        let mut unopened = self.rng.usize(if has_groups { 10..22 } else { 4..12 });
        let mut open = Vec::new();
        let mut finished = Vec::new();
        while unopened + open.len() + finished.len() > 0 {
            match (self.rng.u8(..13), self.rng.choice(0..open.len())) {
                (0..3, _) if unopened > 0 && open.len() < 3 => {
                    unopened -= 1;
                    let queues = if has_groups && self.rng.bool() {
                        &[Queue::Graphics, Queue::Compute][..]
                    } else {
                        &Queue::ALL
                    };
                    let queue = queues[self.rng.usize(..queues.len())];
                    self.extend(open.push_mut(Open::new(self.world.device, queue)?))?;
                }
                (3..5, Some(which)) => self.extend(&mut open[which])?,
                (5..8, Some(which)) => finished.push(open.swap_remove(which).finish()?),
                (8..10, _) => self.submit_some(&mut finished)?,
                (10, _) => {
                    if let Some((_, tables)) = &mut self.tables {
                        tables.change(&self.world, &mut self.rng)?;
                    }
                }
                (11, _) if self.rng.u8(..4) == 0 => {
                    self.rest_and_disturb()?;
                    self.trace_and_disturb()?;
                }
                (12, _) if unopened > 0 => finished.push(self.replay()?),
                _ => {}
            }
        }
        self.trace_and_disturb()
    }

    /// Records a few commands, perhaps by way of a secondary encoder.
    fn extend(&mut self, open: &mut Open) -> Result<()> {
        let Self { world, tables, rays, rng, .. } = self;
        let queue = open.queue;
        let abilities = world.device.queue_info(queue).abilities;
        let mut secondary = None;
        if world.secondaries && rng.bool() {
            secondary = Some((world.device.secondary_encoder(queue)?, FirstBinds::default()));
        }
        let may_bundle = world.secondaries && secondary.is_none() && queue == Queue::Graphics;
        let (cmd, binds) = match &mut secondary {
            Some((cmd, binds)) => (cmd, binds),
            None => (&mut open.encoder, &mut open.binds),
        };
        for _ in 0..rng.usize(1..4) {
            if let Some((pipelines, tables)) = tables
                && abilities.contains(QueueFlags::COMPUTE)
                && rng.u8(..3) > 0
            {
                if rng.u8(..8) == 0 {
                    tables.change(world, rng)?;
                }
                let bundled = may_bundle && rng.bool();
                let mut chooser = Chooser { world, pipelines, tables, rng };
                let lookup = match bundled {
                    true => chooser.pass(cmd, binds, true)?,
                    false => chooser.record(cmd, queue, binds)?,
                };
                open.commands.push(Command::Lookup(lookup, None));
            } else if let Some(rays) = rays
                && rng.u8(..3) > 0
            {
                let steps = rays.record(cmd, abilities.contains(QueueFlags::COMPUTE), rng)?;
                open.commands
                    .extend(steps.into_iter().map(|(step, read)| Command::Ray(step, read)));
            } else {
                let step = Step::random(rng, world.device, queue);
                let read = step.record(world, cmd)?;
                open.commands.push(Command::Direct(step, read));
            }
        }
        open.encoder.execute(secondary.map(|(encoder, _)| encoder.finish()).transpose()?)
    }

    /// Replays one of two kept recordings, which other work and other replays come between.
    fn replay(&mut self) -> Result<Finished> {
        let which = self.rng.usize(..2);
        while self.kept.len() <= which {
            let queue = Queue::ALL[self.rng.usize(..4)];
            let count = self.rng.usize(1..4);
            let steps =
                std::iter::repeat_with(|| Step::random(&mut self.rng, self.world.device, queue));
            // A read-back is for one submission.
            let steps =
                Vec::from_iter(steps.filter(|step| !matches!(step, Step::Read(_))).take(count));
            let own = steps.clone();
            let kept = self.world.keep(queue, move |world, cmd| {
                own.iter().try_for_each(|step| step.record(world, cmd).map(drop))
            })?;
            self.kept.push((queue, kept, steps));
        }
        self.replays += 1;
        let (queue, kept, steps) = &self.kept[which];
        let commands = steps.iter().map(|step| Command::Direct(step.clone(), None)).collect();
        Ok(Finished { queue: *queue, recording: kept.replay()?, commands })
    }

    /// Reads one entry in frames that touch nothing else, and then overwrites it. Elsewhere, other
    /// resources nearly always make a writer wait for the table's readers anyway.
    fn rest_and_disturb(&mut self) -> Result<()> {
        let Some((_, tables)) = &self.tables else { return Ok(()) };
        let entries = tables.bind(self.rng.usize(..2), &mut FirstBinds::default());
        let shared = entries.into_iter().filter_map(|entry| match entry.contents.clone() {
            Contents::Shared(place) => Some((entry, place)),
            Contents::Own(_) => None,
        });
        let Some((entry, place)) = self.rng.choice(Vec::from_iter(shared)) else { return Ok(()) };
        for _ in 0..self.rng.usize(2..5) {
            self.peek(&entry)?;
        }
        let seed = self.rng.u32(..1 << 16);
        self.submit_alone(vec![Step::Write(place, seed)])?;
        self.peek(&entry)
    }

    /// Traces in frames that touch nothing else, then changes a floor, and traces again.
    fn trace_and_disturb(&mut self) -> Result<()> {
        if self.rays.is_none() {
            return Ok(());
        }
        let tlas = self.rng.usize(..2);
        for frame in 0..5 {
            let Self { world, rays: Some(rays), rng, .. } = self else { break };
            let mut open = Open::new(world.device, computing_queue(rng))?;
            let (step, read) = match frame {
                3 => (rays.change(&mut open.encoder, rng)?, None),
                _ => rays.trace(&mut open.encoder, tlas, rng)?,
            };
            open.commands.push(Command::Ray(step, read));
            let batch = vec![open.finish()?];
            if self.prepare_traces(&batch)? {
                self.submit(batch)?;
            }
        }
        Ok(())
    }

    /// Builds the top levels anew that a batch would trace after a floor of theirs has changed.
    /// False if that does not help, since the batch makes the change itself.
    fn prepare_traces(&mut self, batch: &[Finished]) -> Result<bool> {
        for attempt in 0.. {
            let Self { world, rays: Some(rays), rng, .. } = self else { return Ok(true) };
            let mut model = rays.model.clone();
            let stale =
                batch.iter().flat_map(|it| &it.commands).find_map(|command| match command {
                    Command::Ray(step, _) => model.apply(step).err(),
                    Command::Direct(..) | Command::Lookup(..) => None,
                });
            let Some(Stale(tlas)) = stale else { return Ok(true) };
            if attempt == 2 {
                break;
            }
            let mut open = Open::new(world.device, computing_queue(rng))?;
            open.commands.push(Command::Ray(rays.build(&mut open.encoder, tlas, rng)?, None));
            self.submit(vec![open.finish()?])?;
        }
        Ok(false)
    }

    fn peek(&mut self, entry: &Entry) -> Result<()> {
        let Self { world, tables: Some((pipelines, tables)), rng, .. } = self else {
            return Ok(());
        };
        let mut open = Open::new(world.device, [Queue::Graphics, Queue::Compute][rng.usize(..2)])?;
        let (lookup, read) =
            Chooser { world, pipelines, tables, rng }.peek(&mut open.encoder, entry)?;
        open.commands.push(Command::Lookup(lookup, Some(read)));
        self.submit(vec![open.finish()?]).map(drop)
    }

    /// Submits one or two of the recordings, or drops one.
    fn submit_some(&mut self, finished: &mut Vec<Finished>) -> Result<()> {
        self.rng.shuffle(finished);
        let Some(first) = finished.pop().filter(|_| self.rng.u8(..10) > 0) else { return Ok(()) };
        let second = finished.pop_if(|next| next.queue == first.queue);
        let batch = Vec::from_iter([first].into_iter().chain(second));
        if !self.prepare_traces(&batch)? {
            // Of two, the first might be submitted alone.
            if let Ok([Finished { queue, recording, .. }]) = <[_; 1]>::try_from(batch) {
                refused(self.world.device.submit(queue, [recording]), "is used after its child");
            }
            return Ok(());
        }
        let fence = self.submit(batch)?;
        if self.rng.u8(..6) == 0 {
            if self.gate.take().is_some() { self.world.device.drain() } else { fence.wait() }?;
            self.close_gate();
        }
        Ok(())
    }

    fn submit_alone(&mut self, steps: Vec<Step>) -> Result<()> {
        let device = self.world.device;
        let queues = Queue::ALL.into_iter().filter(|q| steps.iter().all(|s| s.suits(device, *q)));
        let queue = self.rng.choice(Vec::from_iter(queues)).unwrap_or(Queue::Graphics);
        let mut open = Open::new(device, queue)?;
        for step in steps {
            let read = step.record(&self.world, &mut open.encoder)?;
            open.commands.push(Command::Direct(step, read));
        }
        self.submit(vec![open.finish()?]).map(drop)
    }

    fn submit(&mut self, batch: Vec<Finished>) -> Result<Fence> {
        let queue = batch[0].queue;
        let (recordings, commands): (Vec<_>, Vec<_>) =
            batch.into_iter().map(|it| (it.recording, it.commands)).unzip();
        let fence = self.world.device.submit(queue, recordings)?;
        for command in commands.into_iter().flatten() {
            match command {
                Command::Direct(step, read) => {
                    self.history.push(format!("{queue}: {step:?}"));
                    if let Some((expected, read)) = step.apply(&mut self.model).zip(read) {
                        self.reads.push((self.history.len(), expected, read));
                    }
                }
                Command::Lookup(lookup, read) => {
                    self.history.push(format!("{queue}: {lookup:?}"));
                    let expected = lookup.apply(&mut self.model);
                    self.reads.extend(read.map(|read| (self.history.len(), expected, read)));
                    self.entries_used += lookup.entries().count();
                    self.check_host_is_kept_out(&lookup);
                }
                Command::Ray(step, read) => {
                    self.history.push(format!("{queue}: {step:?}"));
                    let model = &mut self.rays.as_mut().expect("it has recorded this").model;
                    let expected = model.apply(&step).ok().expect("its traces were prepared");
                    let steps = self.history.len();
                    self.traces
                        .extend(expected.zip(read).map(|(depths, read)| (steps, depths, read)));
                }
            }
        }
        Ok(fence)
    }

    /// The layer does not see the host's writes, so this asks for one while the work is pending.
    fn check_host_is_kept_out(&self, lookup: &Lookup) {
        for entry in lookup.entries().filter(|_| self.gate.is_some()) {
            if let Contents::Shared(place) = &entry.contents
                && self.world.is_mapped(place)
            {
                let guard = self.world.buffer(place).write::<u32>().map(drop);
                assert!(matches!(guard, Err(Error::InUse(_))), "{lookup:?} gives {guard:?}");
            }
        }
    }
}
