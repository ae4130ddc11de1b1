//! Acceleration structures, and what builds and traces reach by address.
//!
//! A structure is some bytes of a buffer, so it has owners and hazards like any others. What a top
//! level adds is its children, which every trace of it reads too. Those are known only when a batch
//! is checked: the instances of a build are then read from the host's mapping, and a trace gets the
//! children of the last build that was checked before it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use ash::vk::{self, AccessFlags2 as Mask, Handle, PipelineStageFlags2 as Stages};
use parking_lot::Mutex;

use super::clock::{Clock, Point};
use super::{Checker, Objects, Part, Recorded, Resource, Step, Use};
use crate::{Finding, FindingKind, QueueId};

/// The address of each instance's structure, if the layer can know the bytes of these instances.
type ReadInstances = fn(&Objects, &Part) -> Option<Vec<vk::DeviceAddress>>;

pub(crate) struct Structure {
    handle: u64,
    pub(crate) part: Part,
    state: Mutex<State>,
}

#[derive(Clone, Default)]
struct State {
    built: bool,
    children: Vec<Arc<Structure>>,
    /// What it was called, once it is gone.
    destroyed: Option<String>,
}

/// What the program has asked the address of.
#[derive(Default)]
pub(crate) struct Addresses {
    buffers: BTreeMap<vk::DeviceAddress, Arc<Resource>>,
    starts: HashMap<u64, vk::DeviceAddress>,
    /// One that is destroyed stays until another has its address.
    pub(crate) structures: HashMap<vk::DeviceAddress, Arc<Structure>>,
}

/// An access that no descriptor names.
#[derive(Clone)]
pub(crate) struct Addressed {
    pub(crate) part: Part,
    pub(crate) usage: Use,
    pub(crate) stages: Stages,
    pub(crate) mask: Mask,
}

/// What a build, a copy or a query does with structures.
#[derive(Clone, Default)]
pub(crate) struct StructureUse {
    pub(crate) from: Option<Arc<Structure>>,
    pub(crate) to: Option<Arc<Structure>>,
    /// Of a build of a top level. Without it, `to` gets the children of `from`.
    pub(crate) instances: Option<Instances>,
    pub(crate) stages: Stages,
}

#[derive(Clone)]
pub(crate) enum Instances {
    In(Part),
    /// There are none, or they are given by pointers.
    Unknown,
}

/// The children that pending work reads. Validation sees to the structures that commands name.
#[derive(Default)]
pub(crate) struct PendingChildren(Vec<(Arc<Structure>, &'static str, QueueId, Point)>);

impl Structure {
    pub(crate) fn new(handle: u64, part: Part) -> Arc<Self> {
        Arc::new(Self { handle, part, state: Mutex::default() })
    }

    pub(crate) fn destroy(&self, objects: &Objects) {
        let name = objects.describe_raw(vk::ObjectType::ACCELERATION_STRUCTURE_KHR, self.handle);
        *self.state.lock() = State { destroyed: Some(name.to_string()), ..State::default() };
    }

    /// Notes contents that come from where the layer cannot see.
    pub(crate) fn assume_built(&self) {
        self.state.lock().built = true;
    }

    fn finding(&self, objects: &Objects, kind: FindingKind, message: String) -> Finding {
        let object = objects.describe_raw(vk::ObjectType::ACCELERATION_STRUCTURE_KHR, self.handle);
        Finding { kind, object, message }
    }

    fn step(&self, usage: Use, stages: Stages) -> Step {
        let mask = match usage {
            Use::Read | Use::ReadSomewhere => Mask::ACCELERATION_STRUCTURE_READ_KHR,
            Use::Modify | Use::Overwrite => Mask::ACCELERATION_STRUCTURE_WRITE_KHR,
        };
        Step::Addressed(Addressed { part: self.part.clone(), usage, stages, mask })
    }
}

impl Addresses {
    pub(super) fn add_buffer(&mut self, buffer: &Arc<Resource>, start: vk::DeviceAddress) {
        self.starts.insert(buffer.handle, start);
        self.buffers.insert(start, buffer.clone());
    }

    pub(super) fn forget_buffer(&mut self, buffer: vk::Buffer) {
        let start = self.starts.remove(&buffer.as_raw());
        // Another may lie over the same memory.
        let is_own =
            |start: &u64| self.buffers.get(start).is_some_and(|it| it.handle == buffer.as_raw());
        if let Some(start) = start.filter(is_own) {
            self.buffers.remove(&start);
        }
    }

    /// The bytes at an address, cut to the end of their buffer.
    pub(crate) fn bytes(&self, address: vk::DeviceAddress, size: u64) -> Option<Part> {
        let (start, buffer) = self.buffers.range(..=address).next_back()?;
        Some(buffer.bytes(address - start, size)).filter(|part| !part.spans.is_empty())
    }
}

impl PendingChildren {
    pub(crate) fn retire(&mut self, finished: &Clock) {
        self.0.retain(|(.., at)| !finished.covers(*at));
    }

    /// Finds those that have been destroyed, each once.
    pub(crate) fn take_destroyed(&mut self, objects: &Objects) -> Vec<Finding> {
        let mut findings = Vec::new();
        self.0.retain(|(child, command, queue, _)| {
            let Some(name) = child.state.lock().destroyed.clone() else { return true };
            let message = format!(
                "{command} on {queue} reaches {name} through a top level, and it was destroyed \
                 before the host had seen that work finish"
            );
            findings.push(child.finding(objects, FindingKind::ChangedInUse, message));
            false
        });
        findings
    }
}

/// Applies one command to the structures, and lists its accesses to them.
pub(crate) struct Resolver<'a> {
    pub(crate) checker: &'a Checker<'a>,
    pub(crate) pending: &'a mut PendingChildren,
    pub(crate) read_instances: ReadInstances,
}

impl Resolver<'_> {
    /// The command with those accesses among its steps, if it has any.
    pub(crate) fn resolve(&mut self, recorded: &Recorded) -> Option<Recorded> {
        let command = recorded.command.name;
        let mut steps = Vec::new();
        for step in &recorded.steps {
            match step {
                Step::Structures(usage) => self.apply(command, usage, &mut steps),
                Step::Descriptors(reference) => {
                    for top in reference.descriptors().into_iter().filter_map(|it| it.structure) {
                        let children = self.read(command, &top, reference.stages, &mut steps);
                        self.read_children(command, &top, &children, reference.stages, &mut steps);
                    }
                }
                Step::Use(..) | Step::Handover(_) | Step::Addressed(_) => {}
            }
        }
        (!steps.is_empty()).then(|| Recorded {
            command: recorded.command.clone(),
            steps: recorded.steps.iter().cloned().chain(steps).collect(),
        })
    }

    fn report(&self, structure: &Structure, command: &str, problem: &str) {
        let Checker { session, objects, queue, .. } = self.checker;
        let message = format!("{command} on {queue} uses it, but {problem}");
        session.report(structure.finding(objects, FindingKind::InvalidStructure, message));
    }

    /// Returns its children.
    fn read(
        &self,
        command: &str,
        structure: &Structure,
        stages: Stages,
        steps: &mut Vec<Step>,
    ) -> Vec<Arc<Structure>> {
        let state = structure.state.lock().clone();
        if !state.built {
            self.report(structure, command, "nothing has built it");
        }
        steps.push(structure.step(Use::Read, stages));
        state.children
    }

    fn read_children(
        &mut self,
        command: &'static str,
        top: &Structure,
        children: &[Arc<Structure>],
        stages: Stages,
        steps: &mut Vec<Step>,
    ) {
        for child in children {
            let destroyed = child.state.lock().destroyed.clone();
            if let Some(name) = destroyed {
                self.report(top, command, &format!("its child {name} is destroyed"));
            } else {
                self.read(command, child, stages, steps);
                self.pending.0.push((child.clone(), command, self.checker.queue, self.checker.at));
            }
        }
    }

    fn apply(&mut self, command: &'static str, usage: &StructureUse, steps: &mut Vec<Step>) {
        let StructureUse { from, to, instances, stages } = usage;
        let mut children = Vec::new();
        if let Some(from) = from {
            children = self.read(command, from, *stages, steps);
        }
        let Some(to) = to else { return };
        if let Some(instances) = instances {
            children = self.children(instances);
            self.read_children(command, to, &children, *stages, steps);
        }
        steps.push(to.step(Use::Overwrite, *stages));
        *to.state.lock() = State { built: true, children, destroyed: None };
    }

    /// None are followed if an address is unknown, since a shader may have written those bytes unseen.
    fn children(&self, instances: &Instances) -> Vec<Arc<Structure>> {
        let objects = self.checker.objects;
        let addresses = match instances {
            Instances::In(part) if !part.is_written_by_device() => {
                (self.read_instances)(objects, part)
            }
            Instances::In(_) | Instances::Unknown => None,
        };
        let addresses = BTreeSet::from_iter(addresses.into_iter().flatten().filter(|it| *it != 0));
        let find = |address| objects.addresses.structures.get(&address).cloned();
        addresses.into_iter().map(find).collect::<Option<_>>().unwrap_or_default()
    }
}
