//! A log of submissions as a graph of passes and resources.

use std::{
    collections::BTreeMap,
    ops::{Range, RangeInclusive},
};

use rustc_hash::FxHashMap;

use super::{
    Links, Place, Step, Submission,
    links::{self, Event, Lines},
};
use crate::journal::PartUse;

/// A [log](crate::Device::take_log), with what can be worked out from it.
///
/// ```
/// # use kelson_rhi::{*, inspect::*};
/// # fn example(device: Device) {
/// let capture = Capture::new(device.take_log());
/// for (place, barrier, links) in capture.barriers() {
///     println!("{barrier} at {place:?} waits for {:?}", links.waits_for);
/// }
/// # }
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Capture {
    /// In the order of submission.
    pub submissions: Vec<Submission>,
    /// In the same order.
    pub passes: Vec<CapturedPass>,
    /// Those that the passes name, in the order of their first use. What is read only through a
    /// table or a top level is not among them.
    pub resources: Vec<CapturedResource>,
    links: BTreeMap<Place, Vec<Links>>,
}

/// A pass, or commands that follow each other in one scope. Outside all scopes, it is one command
/// with its repeats. Those that use no resource are left out.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CapturedPass {
    /// That of the pass or scope, or else the command.
    pub name: String,
    /// Its first command that uses a resource.
    pub start: Place,
    /// The passes that last wrote what it uses, by their index.
    pub after: Vec<usize>,
}

/// A buffer, an image or an acceleration structure in a capture.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CapturedResource {
    /// Its id.
    pub id: u64,
    /// Its name.
    pub name: String,
    /// The passes that use it, by rising index, and whether each writes it.
    pub uses: Vec<(usize, bool)>,
    /// Empty unless it is transient or placed in a heap.
    pub lifetimes: Vec<Lifetime>,
}

/// The passes for which a transient or placed resource has its memory.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Lifetime {
    /// A number that stands for the heap.
    pub heap: u64,
    /// Its bytes of that.
    pub bytes: Range<u64>,
    /// From its first use to its last, by their index.
    pub passes: RangeInclusive<usize>,
}

impl Capture {
    /// Analyses a log, in time that grows with its length.
    pub fn new(submissions: Vec<Submission>) -> Self {
        let events = links::events(&submissions);
        let mut graph = Graph::default();
        let mut names = names(&submissions);
        let mut current = None;
        for (place, event) in &events {
            let Event::Command(_, uses) = event else { continue };
            let Some((key, name)) = names.next() else { break };
            if uses.is_empty() {
                continue;
            }
            if current.replace((place.submission, key, name)) != Some((place.submission, key, name))
            {
                graph.passes.push(CapturedPass {
                    name: name.into(),
                    start: *place,
                    after: Vec::new(),
                });
            }
            uses.iter().flat_map(|uses| &uses.parts).for_each(|part| graph.add(part));
        }
        drop(names);
        let Graph { mut passes, mut resources, indices, .. } = graph;
        for pass in &mut passes {
            pass.after.sort_unstable();
            pass.after.dedup();
        }
        for used in submissions.iter().flat_map(|submission| &submission.resources) {
            if let Some(&index) = indices.get(&used.id) {
                resources[index].name.clone_from(&used.name);
            }
        }
        Self { links: links::find(&events), passes, resources, submissions }
    }

    /// The links of a step of barriers, in the order of those. Empty for any other step.
    pub fn links(&self, place: Place) -> &[Links] {
        self.links.get(&place).map_or(&[], Vec::as_slice)
    }

    /// The step at a place.
    pub fn step(&self, place: Place) -> Option<&Step> {
        self.submissions.get(place.submission)?.steps.get(place.step)
    }

    /// Every barrier in order, with its step and its links.
    pub fn barriers(&self) -> impl Iterator<Item = (Place, &super::Barrier, &Links)> {
        self.links.iter().flat_map(|(place, links)| {
            let barriers = match self.step(*place) {
                Some(Step::Barriers(barriers)) => barriers.as_slice(),
                _ => &[],
            };
            barriers.iter().zip(links).map(|(barrier, links)| (*place, barrier, links))
        })
    }
}

/// For each command: the step that begins its innermost scope, and the name of that or its own text.
fn names(log: &[Submission]) -> impl Iterator<Item = (Option<usize>, &str)> {
    log.iter().flat_map(|submission| {
        let mut open = Vec::new();
        submission.steps.iter().enumerate().filter_map(move |(index, step)| {
            match step {
                Step::Command(text) => return Some(*open.last().unwrap_or(&(None, text.as_str()))),
                Step::BeginScope(name) => open.push((Some(index), name.as_str())),
                Step::EndScope => _ = open.pop(),
                Step::Barriers(_) | Step::Uses(_) => {}
            }
            None
        })
    })
}

#[derive(Default)]
struct Graph {
    passes: Vec<CapturedPass>,
    resources: Vec<CapturedResource>,
    /// Into `resources`, by id.
    indices: FxHashMap<u64, usize>,
    /// The pass that last wrote each cell.
    writers: Lines<Option<usize>>,
    /// The generation that last used each byte of each heap.
    heaps: Lines<u64>,
}

impl Graph {
    /// Adds a use by the last pass.
    fn add(&mut self, PartUse { id, cells, writes, placement }: &PartUse) {
        let pass = self.passes.len() - 1;
        let index = *self.indices.entry(*id).or_insert(self.resources.len());
        if index == self.resources.len() {
            self.resources.push(CapturedResource {
                id: *id,
                name: String::new(),
                uses: Vec::new(),
                lifetimes: Vec::new(),
            });
        }
        let resource = &mut self.resources[index];
        match resource.uses.last_mut() {
            Some((last, wrote)) if *last == pass => *wrote |= writes,
            _ => resource.uses.push((pass, *writes)),
        }

        if let Some(placement) = placement {
            let mut stays = true;
            self.heaps.of(placement.heap).update(placement.bytes.clone(), |_, generation| {
                stays &=
                    std::mem::replace(generation, placement.generation) == placement.generation;
            });
            match resource.lifetimes.last_mut().filter(|_| stays) {
                Some(lifetime) => lifetime.passes = *lifetime.passes.start()..=pass,
                None => {
                    let bytes = placement.bytes.clone();
                    resource.lifetimes.push(Lifetime {
                        heap: placement.heap,
                        bytes,
                        passes: pass..=pass,
                    });
                    // What it held before is lost.
                    self.writers.of(*id).fill(0..u64::MAX, None);
                }
            }
        }
        let after = &mut self.passes[pass].after;
        self.writers.of(*id).update(cells.clone(), |_, writer| {
            after.extend(writer.filter(|writer| *writer != pass));
            *writer = writes.then_some(pass).or(*writer);
        });
    }
}
