//! Adding to a recording's log. While that is off, each call costs one test.

use super::{Recorded, Recorder};
use crate::journal::{PartUse, Step, Uses};

impl Recorder {
    #[inline]
    pub(crate) fn log(&mut self, step: impl FnOnce() -> Step) {
        #[cold]
        #[inline(never)]
        fn add(log: &mut Vec<Step>, step: impl FnOnce() -> Step) {
            log.push(step());
        }
        if let Some(log) = &mut self.recorded.log {
            add(log, step);
        }
    }

    /// Describes a command.
    #[inline]
    pub(crate) fn note(&mut self, describe: impl FnOnce() -> String) {
        self.log(|| Step::Command(describe()));
    }
}

impl Recorded {
    /// Logs what the next command was declared to use.
    #[cold]
    #[inline(never)]
    pub(super) fn log_parts(&mut self) {
        let parts = self.tracker.pending().map(|(index, cells, access)| {
            let tracked = &self.tracker.resource(index).tracked;
            let placement = tracked.placed.as_ref().map(|placed| placed.placement());
            PartUse { id: tracked.id, cells, writes: access.scope.writes(), placement }
        });
        self.log_uses(Uses { parts: parts.collect(), groups: Vec::new() });
    }

    /// Logs the groups that the next command reads.
    #[cold]
    #[inline(never)]
    pub(super) fn log_groups(&mut self) {
        let groups = self.groups.read_next().map(|group| group.key()).collect();
        self.log_uses(Uses { parts: Vec::new(), groups });
    }

    fn log_uses(&mut self, uses: Uses) {
        let is_empty = uses.parts.is_empty() && uses.groups.is_empty();
        if let (Some(log), false) = (&mut self.log, is_empty) {
            log.push(Step::Uses(uses));
        }
    }
}
