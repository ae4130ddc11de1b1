//! The elements of tables that work uses, from its submit until the host has seen it finish.
//!
//! A table is a binding of which a shader may leave elements alone, so validation checks none of
//! them. Where the program [names](crate::Config::table_indices) the one that a command uses, that
//! one must be valid at the submit, and stay as it is while the work is pending.

use std::sync::Arc;

use ash::vk;

use super::clock::{Clock, Point};
use super::hazards::History;
use super::{Checker, Descriptor, DescriptorSet, Objects, PendingChildren, Recorded, Step};
use crate::{Finding, FindingKind, QueueId};

pub(crate) struct Tables {
    /// Whether the program names the elements that it uses, or has made an acceleration structure.
    pub(crate) is_following: bool,
    pub(crate) children: PendingChildren,
    /// By queue.
    pub(crate) histories: Vec<History>,
    pending: Vec<(Element, Arc<Descriptor>)>,
}

/// One command's use of one element.
struct Element {
    set: Arc<DescriptorSet>,
    binding: u32,
    index: u32,
    command: &'static str,
    queue: QueueId,
    at: Point,
}

impl Element {
    fn finding(&self, objects: &Objects, kind: FindingKind, problem: &str) -> Finding {
        let Self { binding, index, command, queue, .. } = self;
        Finding {
            kind,
            object: objects.describe_raw(vk::ObjectType::DESCRIPTOR_SET, self.set.handle),
            message: format!(
                "{command} on {queue} uses element {index} of binding {binding}, {problem}"
            ),
        }
    }
}

impl Tables {
    pub(crate) fn new(queues: usize, is_following: bool) -> Self {
        let histories = std::iter::repeat_with(History::default).take(queues).collect();
        Self { is_following, children: PendingChildren::default(), histories, pending: Vec::new() }
    }

    pub(crate) fn run(&mut self, checker: &Checker, recorded: &Recorded) {
        let Checker { session, objects, queue, at, .. } = *checker;
        for step in &recorded.steps {
            let Step::Descriptors(reference) = step else { continue };
            let Some(index) = reference.element else { continue };
            let element = Element {
                set: reference.bound.set.clone(),
                binding: reference.binding,
                index,
                command: recorded.command.name,
                queue,
                at,
            };
            let problem = match element.set.get(element.binding, index) {
                None => "which was never written".to_owned(),
                Some(descriptor) => match descriptor.destroyed(objects) {
                    Some(object) => format!("whose {object} is destroyed"),
                    None => {
                        self.pending.push((element, descriptor));
                        continue;
                    }
                },
            };
            session.report(element.finding(objects, FindingKind::InvalidDescriptor, &problem));
        }
        checker.find_hazards(&mut self.histories[at.queue_index], recorded);
    }

    pub(crate) fn retire(&mut self, finished: &Clock) {
        self.pending.retain(|(element, _)| !finished.covers(element.at));
        self.children.retire(finished);
    }

    /// Finds the pending elements and children that have been rewritten or destroyed, each once.
    pub(crate) fn take_changed(&mut self, objects: &Objects) -> Vec<Finding> {
        let mut findings = self.children.take_destroyed(objects);
        self.pending.retain(|(element, descriptor)| {
            let current = element.set.get(element.binding, element.index);
            let change = if !current.is_some_and(|current| Arc::ptr_eq(&current, descriptor)) {
                "which was rewritten".to_owned()
            } else if let Some(object) = descriptor.destroyed(objects) {
                format!("whose {object} was destroyed")
            } else {
                return true;
            };
            let problem = format!("{change} before the host had seen that work finish");
            findings.push(element.finding(objects, FindingKind::ChangedInUse, &problem));
            false
        });
        findings
    }
}
