//! The rules of queue family ownership.
//!
//! Each byte or subresource has no owner, belongs to a family, or is on its way between two.
//! Ownership exists to preserve contents, so whatever replaces them all takes it without a
//! transfer, and a read of what no queue has written, such as a staging buffer, needs none.
//!
//! Another API or process is one more owner. Its half of a transfer is not seen, and it may take
//! anything by replacing it, so an acquire from it is always right.

use std::ops::Range;
use std::sync::Arc;

use ash::vk;

use super::clock::{Clock, Point};
use super::{Objects, Part, Recorded, Resource, Step};
use crate::session::Session;
use crate::{Finding, FindingKind, QueueId};

/// What a command does with contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Use {
    Read,
    /// Reads some of the part, but which is decided by data that the layer does not see.
    ReadSomewhere,
    /// Writes, and keeps or reads some of what was there.
    Modify,
    Overwrite,
}

/// A release or an acquire: which, depends on the queue that runs it.
#[derive(Clone)]
pub(crate) struct Handover {
    pub(crate) part: Part,
    pub(crate) families: (u32, u32),
    pub(crate) layouts: Option<(vk::ImageLayout, vk::ImageLayout)>,
}

#[derive(Clone, PartialEq)]
pub(super) enum Owner {
    Nobody,
    Family {
        family: u32,
        acquired: Option<Point>,
    },
    Released(Release),
    /// It was released to another API or process, or lies in memory that came from one.
    External,
}

/// It leaves out the resource, which holds it and would never be freed.
#[derive(Clone)]
pub(super) struct Release {
    spans: Arc<[Range<u64>]>,
    families: (u32, u32),
    layouts: Option<(vk::ImageLayout, vk::ImageLayout)>,
    at: Point,
}

impl PartialEq for Release {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.spans, &other.spans) && self.at == other.at
    }
}

impl Release {
    fn matches(&self, acquire: &Handover) -> bool {
        (&*self.spans, self.families, self.layouts)
            == (&acquire.part.spans[..], acquire.families, acquire.layouts)
    }

    fn describe(&self, resource: &Arc<Resource>) -> String {
        let part = Part { resource: resource.clone(), spans: self.spans.to_vec() };
        Handover { part, families: self.families, layouts: self.layouts }.describe()
    }
}

impl Handover {
    fn describe(&self) -> String {
        let (from, to) = self.families;
        let layouts = self.layouts.map(|(old, new)| format!(", {old:?} to {new:?}"));
        format!(
            "{} from family {from} to {to}{}",
            self.part.describe(),
            layouts.unwrap_or_default()
        )
    }
}

/// Applies the commands of one batch to the owners of what they touch.
pub(crate) struct Checker<'a> {
    pub(crate) session: &'a Session,
    pub(crate) objects: &'a Objects,
    pub(crate) queue: QueueId,
    pub(crate) at: Point,
    /// What comes before the batch, and the batch itself.
    pub(crate) clock: &'a Clock,
}

impl Checker<'_> {
    pub(crate) fn run(&self, recorded: &Recorded) {
        let name = recorded.command.name;
        for step in &recorded.steps {
            match step {
                Step::Use(part, usage) => self.touch(name, part, *usage),
                Step::Descriptors(reference) => {
                    for part in reference.descriptors().into_iter().filter_map(|one| one.part) {
                        self.touch(name, &part, reference.usage);
                    }
                }
                Step::Handover(handover) => self.hand_over(name, handover),
                Step::Addressed(access) => self.touch(name, &access.part, access.usage),
                Step::Structures(_) => {}
            }
        }
    }

    pub(crate) fn touch(&self, command: &str, part: &Part, usage: Use) {
        let runs = runs(part);
        let here = self.queue.family;
        let ours = |owner: &Owner| matches!(owner, Owner::Family { family, .. } if *family == here);
        let needs_all = match usage {
            Use::Read | Use::Modify => true,
            Use::ReadSomewhere => !runs.iter().any(|(_, owner)| ours(owner)),
            Use::Overwrite => false,
        };
        if needs_all
            && let Some((kind, problem)) = runs.iter().find_map(|run| self.objection(part, run))
        {
            self.report(kind, part, format!("{command} on {} uses {problem}", self.queue));
        }
        // After a mistake the rightful owner stays, so that its own uses are not reported too.
        let owner = self.owner(part, None);
        for (span, before) in runs {
            let takes = usage == Use::Overwrite || usage == Use::Modify && before == Owner::Nobody;
            if takes && before != owner {
                part.resource.owners.lock().set(span, owner.clone());
            }
        }
    }

    /// This batch's family as an owner. A concurrent resource belongs to none of the device's.
    fn owner(&self, part: &Part, acquired: Option<Point>) -> Owner {
        match part.resource.exclusive {
            true => Owner::Family { family: self.queue.family, acquired },
            false => Owner::Nobody,
        }
    }

    /// Why this batch may not use the contents of a run.
    fn objection(&self, part: &Part, run: &(Range<u64>, Owner)) -> Option<(FindingKind, String)> {
        let (kind, why) = match run.1 {
            Owner::Family { family, .. } if family != self.queue.family => (
                FindingKind::UseWithoutOwnership,
                format!("family {family} owns; release it there and acquire it here"),
            ),
            Owner::Family { acquired: Some(point), .. } if !self.clock.covers(point) => (
                FindingKind::UnorderedTransfer,
                "another queue of the family acquires; wait for a semaphore signalled after that"
                    .to_owned(),
            ),
            Owner::Released(ref release) => {
                let (from, to) = release.families;
                let why = format!("family {from} released and family {to} has not acquired");
                (FindingKind::UseWithoutOwnership, why)
            }
            Owner::External => (
                FindingKind::UseWithoutOwnership,
                "another API or process owns; acquire it from the external family".to_owned(),
            ),
            Owner::Nobody | Owner::Family { .. } => return None,
        };
        Some((kind, format!("{}, which {why}", part.resource.describe(&run.0))))
    }

    fn hand_over(&self, command: &str, handover: &Handover) {
        let Handover { part, families: (from, to), layouts } = handover;
        let exclusive = part.resource.exclusive;
        if !exclusive && !is_external(*from) && !is_external(*to) {
            return;
        }
        // For a concurrent resource, any family stands for the whole device.
        let is_ours = |family| family == self.queue.family || !exclusive && !is_external(family);
        let owner = if is_ours(*from) {
            if layouts.is_none_or(|(old, _)| old != vk::ImageLayout::UNDEFINED) {
                self.touch(&format!("the release in {command}"), part, Use::Read);
            }
            if is_external(*to) {
                self.session.log.lock().transfers.to_external += 1;
                Owner::External
            } else {
                self.session.log.lock().transfers.releases += 1;
                let spans = part.spans[..].into();
                let families = (*from, *to);
                Owner::Released(Release { spans, families, layouts: *layouts, at: self.at })
            }
        } else if is_ours(*to) {
            if is_external(*from) {
                self.session.log.lock().transfers.from_external += 1;
            } else {
                self.acquire(handover);
            }
            self.owner(part, Some(self.at))
        } else {
            let message =
                format!("{} transfers {}, but is of neither", self.queue, handover.describe());
            return self.report(FindingKind::MismatchedTransfer, part, message);
        };
        for span in &part.spans {
            part.resource.owners.lock().set(span.clone(), owner.clone());
        }
    }

    fn acquire(&self, acquire: &Handover) {
        let part = &acquire.part;
        let report = |kind, problem: String| {
            self.report(
                kind,
                part,
                format!("{} acquires {}, but {problem}", self.queue, acquire.describe()),
            );
        };
        let mut ordered = true;
        for (span, owner) in runs(part) {
            let problem = match owner {
                Owner::Released(release) if release.matches(acquire) => {
                    ordered &= self.clock.covers(release.at);
                    continue;
                }
                Owner::Released(release) => {
                    format!("the release was of {}", release.describe(&part.resource))
                }
                _ => format!("no release of {} is pending", part.resource.describe(&span)),
            };
            return report(FindingKind::MismatchedTransfer, problem);
        }
        if !ordered {
            let problem = "it waits for no semaphore that is signalled after the release";
            report(FindingKind::UnorderedTransfer, problem.to_owned());
        }
        let transfers = &mut self.session.log.lock().transfers;
        *if acquire.layouts.is_some() { &mut transfers.images } else { &mut transfers.buffers } +=
            1;
    }

    pub(super) fn report(&self, kind: FindingKind, part: &Part, message: String) {
        let object = self.objects.describe_raw(part.resource.kind, part.resource.handle);
        self.session.report(Finding { kind, object, message });
    }
}

impl Resource {
    /// Notes that it lies in imported memory, whose contents are the exporter's.
    pub(crate) fn start_external(&self) {
        self.owners.lock().set(0..u64::MAX, Owner::External);
    }
}

pub(crate) fn is_external(family: u32) -> bool {
    [vk::QUEUE_FAMILY_EXTERNAL, vk::QUEUE_FAMILY_FOREIGN_EXT].contains(&family)
}

fn runs(part: &Part) -> Vec<(Range<u64>, Owner)> {
    let owners = part.resource.owners.lock();
    part.spans.iter().flat_map(|span| owners.runs(span.clone())).collect()
}
