//! What a recorder produces, and a submission borrows.

use std::sync::Arc;

use ash::vk;

use super::{
    Finished, Measured, ResourceRef, command_pool::CommandPool, groups::GroupReads,
    keep_alive::KeepAlive, outline::Outline, queries::Queries, scratch::Scratch,
    timing::Timestamps,
};
use crate::{
    Access, Queue, Result,
    context::Context,
    error::{refusal, require},
    journal::{Step, Submission, Used},
    memory::StagingPool,
    track::{AccessSummary, Aliases, Cells, Span, Tracker, overlap},
    tracked::{Status, Tracked},
};

/// Command buffers, what they do with each resource, and all that must outlive them. It holds
/// nothing that depends on when it is submitted.
pub(crate) struct Recorded {
    pub queue: usize,
    pub role: Queue,
    pub secondary: bool,
    /// Its command buffers may be submitted again, and while they are pending.
    pub reusable: bool,
    /// It begins or ends an export, and so is not refused because of one.
    pub for_export: bool,
    /// The id of the swapchain image that it takes to the screen, or 0.
    pub presents: u64,
    pub tracker: Tracker<ResourceRef>,
    /// A submission reads those of its [`Finished`].
    pub groups: GroupReads,
    pub aliases: Aliases,
    /// In the order in which they run.
    pub command_buffers: Vec<vk::CommandBuffer>,
    /// The descriptor sets that the driver may make by itself when they run.
    pub driver_sets: usize,
    pub log: Option<Vec<Step>>,
    pub outline: Outline,
    /// The secondary recordings that it executes.
    pub children: Vec<Finished>,
    /// Primary recordings to submit just ahead of it, which have none of their own. Always empty if
    /// it is secondary or reusable.
    pub ahead: Vec<Finished>,
    pub keep_alive: KeepAlive,
    pub scratch: Scratch,
    pub(super) timestamps: Timestamps,
    pub(super) queries: Queries,
    /// It comes last, so that the device outlives all that the user had kept.
    pub(super) pool: CommandPool,
}

impl Recorded {
    pub(super) fn new(
        context: &Arc<Context>,
        staging: &Arc<StagingPool>,
        queue: usize,
    ) -> Result<Self> {
        Ok(Self {
            queue,
            role: context.role(queue),
            secondary: false,
            reusable: false,
            for_export: false,
            presents: 0,
            tracker: Tracker::default(),
            groups: GroupReads::default(),
            aliases: Aliases::default(),
            command_buffers: Vec::new(),
            driver_sets: 0,
            log: None,
            outline: Outline::default(),
            children: Vec::new(),
            ahead: Vec::new(),
            keep_alive: KeepAlive::default(),
            scratch: Scratch::new(staging),
            timestamps: Timestamps::default(),
            queries: Queries::default(),
            pool: CommandPool::new(context, queue)?,
        })
    }

    pub(crate) fn context(&self) -> &Arc<Context> {
        self.pool.context()
    }

    /// Lets go of everything, and keeps the memory.
    ///
    /// # Safety
    /// None of its command buffers is pending.
    pub(super) unsafe fn reset(&mut self) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.pool.reset() }?;
        self.reusable = false;
        self.for_export = false;
        self.presents = 0;
        self.driver_sets = 0;
        self.command_buffers.clear();
        self.outline.clear();
        self.children.clear();
        self.ahead.clear();
        self.tracker.clear();
        self.groups.clear();
        self.aliases.clear();
        self.keep_alive.clear();
        self.scratch.clear();
        self.timestamps.clear();
        self.queries.clear();
        Ok(())
    }

    /// Refuses a use that would disturb the host.
    pub(crate) fn admit(
        &self,
        resource: &Tracked,
        status: &Status,
        cells: Cells<'_>,
    ) -> Result<()> {
        require!(
            !status.unavailable || self.presents == resource.id,
            resource,
            ("it is used outside its frame"),
            "submit work on a swapchain image before presenting it, and take a new one each frame",
        );
        for (span, summary) in cells.summaries() {
            let clashes = |(held, writes): &(Span, bool)| {
                overlap(held, &span) && (*writes || summary.changes)
            };
            if status.guards.iter().any(clashes) {
                let remedy = "drop the guard before submitting";
                return Err(refusal!(
                    InUse,
                    resource,
                    ("a host guard holds bytes of {span:?}"),
                    remedy
                ));
            }
            if !self.for_export
                && !status.exports.iter().all(|export| suits(*export, self.queue, summary))
            {
                let remedy =
                    "drop the export first, or only read it on that queue and in that layout";
                return Err(refusal!(InUse, resource, ("it is exported for another use"), remedy));
            }
        }
        Ok(())
    }

    pub(crate) fn describe(&self, log: &mut Submission) {
        match &self.log {
            Some(steps) => log.steps.extend_from_slice(steps),
            None => log.steps.push(Step::Command("(recorded before the log was on)".into())),
        }
        log.resources.extend(self.tracker.iter().map(|(resource, cells)| Used {
            id: resource.tracked.id,
            name: resource.tracked.name.to_string(),
            changed: cells.summaries().any(|(_, usage)| usage.changes),
        }));
    }

    /// The staging memory that it took for host data.
    pub(crate) fn host_bytes(&self) -> u64 {
        self.scratch.bytes() + self.children.iter().map(|child| child.host_bytes()).sum::<u64>()
    }

    /// Lists its timed scopes. To be called once the work has finished.
    pub(crate) fn measure<'a>(&'a self, out: &mut Vec<Measured<'a>>) {
        self.timestamps.measure(self.context(), self.role, out);
        self.children.iter().for_each(|child| child.measure(out));
    }
}

fn suits((home, access): (usize, Access), queue: usize, summary: &AccessSummary) -> bool {
    home == queue && access.layout == summary.layout && !access.scope.writes() && !summary.changes
}
