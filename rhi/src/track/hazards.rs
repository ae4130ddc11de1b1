//! The rule that orders two uses of one cell on one queue.

use ash::vk::{AccessFlags2 as Mask, ImageLayout as Layout, PipelineStageFlags2 as Stages};

use super::Reason;
use crate::{Access, Scope};

/// What one command does with a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct CommandAccess {
    pub access: Access,
    /// The old contents are not needed. Ignored unless the access writes.
    pub discard: bool,
    /// Only makes the cell ready for the access; no command makes it yet.
    pub hint: bool,
    /// Whether it needs the old contents, where that is known. Otherwise a read does, and a write may not.
    pub loads: Option<bool>,
}

impl CommandAccess {
    pub(crate) fn of(access: Access) -> Self {
        Self { access, discard: false, hint: false, loads: None }
    }

    pub(crate) fn discarding(self, discard: bool) -> Self {
        Self { discard, ..self }
    }

    pub(crate) fn loading(self, loads: bool) -> Self {
        Self { loads: Some(loads), ..self }
    }

    pub(crate) fn hint(access: Access) -> Self {
        Self { access, discard: false, hint: true, loads: None }
    }
}

/// What later work on the same queue has to wait for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Hazards {
    /// The last write. After a barrier that itself writes (a layout change or an acquire) these
    /// are its destination stages, to chain from, and the mask is empty.
    pub write: Scope,
    /// The write is visible to every access of this mask in every one of these stages. Barriers
    /// for new readers name the whole product again, so that it stays true.
    pub visible: Scope,
    /// The stages that have read since. Each was ordered after the write.
    pub reads: Stages,
}

/// A barrier without its resource.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Dependency {
    pub src: Scope,
    pub dst: Scope,
    pub old_layout: Layout,
    pub new_layout: Layout,
    pub reason: Reason,
}

impl Dependency {
    /// Whether a memory barrier serves. That is so for a buffer, and for an image that has no contents.
    #[inline]
    pub(crate) fn has_no_layouts(&self) -> bool {
        [self.old_layout, self.new_layout] == [Layout::UNDEFINED; 2]
    }

    #[inline]
    pub(crate) fn keeps_layout(&self) -> bool {
        self.old_layout == self.new_layout
    }

    #[inline]
    pub(crate) fn follows_aliases(&self) -> bool {
        self.old_layout == Layout::UNDEFINED && self.src.mask.contains(Mask::MEMORY_WRITE)
    }
}

impl Hazards {
    /// Just behind a barrier with destination `dst` that waited for everything.
    pub(crate) fn behind(dst: Scope) -> Self {
        Self { write: Scope::execution(dst.stages), visible: dst, reads: Stages::NONE }
    }

    /// What a write has to wait for. Readers already follow the last write.
    pub(crate) fn source(&self) -> Scope {
        if self.reads.is_empty() { self.write } else { Scope::execution(self.reads) }
    }

    /// The same for a layout change or a release. If a hint made the last write visible to an
    /// access that never came, validation follows the chain only when that access is named again.
    pub(crate) fn source_of_transition(&self) -> Scope {
        let source = self.source();
        let same_layout = self.visible.writes() || !self.write.mask.is_empty();
        let named = same_layout && source.stages.contains(self.visible.stages);
        if named { source.union(self.visible) } else { source }
    }

    /// Moves past `next`, and returns the barrier that must come before it.
    pub(crate) fn enter(&mut self, layout: Layout, next: &AccessSummary) -> Option<Dependency> {
        let Access { scope: first, layout: new_layout } = next.first;
        // Contents are given up with no change of layout.
        let layout = if new_layout == Layout::UNDEFINED { new_layout } else { layout };
        let unseen = !self.write.stages.is_empty() && !self.visible.covers(first);
        let mut order = None;

        if layout != new_layout || first.writes() {
            if layout != new_layout {
                order = Some((self.source_of_transition(), first, Reason::LayoutChange));
            } else if !self.reads.is_empty() {
                order = Some((self.source(), first, Reason::WriteAfterRead));
            } else if unseen || !self.write.mask.is_empty() {
                order = Some((self.write, first, Reason::WriteAfterWrite));
            }
            *self = Self::behind(first);
        } else {
            // If `next` reads and then writes, its own barrier waits only for its own stages.
            // Earlier readers elsewhere are chained into those.
            let chain = next.changes && !first.covers(Scope::execution(self.reads));
            let readers = Scope::execution(if chain { self.reads } else { Stages::NONE });
            if unseen {
                self.visible = self.visible.union(first);
                order = Some((self.write.union(readers), self.visible, Reason::ReadAfterWrite));
            } else if chain {
                order = Some((readers, Scope::execution(first.stages), Reason::WriteAfterRead));
            }
        }

        if next.changes {
            *self = next.hazards;
        } else {
            self.reads |= first.stages;
        }
        let old_layout =
            if next.discard && layout != new_layout { Layout::UNDEFINED } else { layout };
        order.map(|(src, dst, reason)| Dependency { src, dst, old_layout, new_layout, reason })
    }
}

/// What a series of commands does with a cell, whatever came before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct AccessSummary {
    /// What must be possible at the start: the first write, or all the leading reads.
    pub first: Access,
    /// The contents at the start are not needed.
    pub discard: bool,
    /// At some point the cell is written, or changes layout or owner.
    pub changes: bool,
    /// The layout at the end, before any release.
    pub layout: Layout,
    /// The hazards at the end. Without `changes`, only the reads.
    pub hazards: Hazards,
    /// The series ends with a release, into this layout.
    pub release: Option<(Receiver, Layout)>,
    /// The series is an acquire from the external family, in its layout, and nothing else.
    pub acquires_external: bool,
    pub contents: Contents,
}

/// Who a release is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Receiver {
    Queue(u8),
    /// Another API or process.
    External,
}

/// What a series of commands makes of a cell's contents. It is judged only for placed resources.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Contents {
    /// It reads those that it finds.
    pub needs_old: bool,
    /// It reads after they were lost.
    pub reads_lost: bool,
    /// Whether there are any at the end, unless they are the old ones.
    pub defined: Option<bool>,
}

impl Contents {
    fn append(&mut self, next: Self) {
        self.needs_old |= next.needs_old && self.defined.is_none();
        self.reads_lost |= next.reads_lost || (next.needs_old && self.defined == Some(false));
        self.defined = next.defined.or(self.defined);
    }
}

impl From<CommandAccess> for AccessSummary {
    fn from(CommandAccess { access, discard, hint, loads }: CommandAccess) -> Self {
        let scope = access.scope;
        let changes = access.scope.writes();
        let hazards = match (changes, hint) {
            (false, _) => Hazards { reads: scope.stages, ..Hazards::default() },
            (true, false) => Hazards { write: scope.written(), ..Hazards::default() },
            (true, true) => Hazards::behind(scope),
        };
        let discard = discard && changes;
        let layout = access.layout;
        let contents = Contents {
            needs_old: !hint && loads.unwrap_or(!changes && !scope.mask.is_empty()),
            reads_lost: false,
            defined: (changes && !hint).then_some(true),
        };
        Self {
            first: access,
            discard,
            changes,
            layout,
            hazards,
            release: None,
            acquires_external: false,
            contents,
        }
    }
}

impl AccessSummary {
    /// Adds `next` at the end, and returns the barrier between the two.
    pub(crate) fn append(&mut self, next: &Self) -> Option<Dependency> {
        let transition = self.layout != next.first.layout;
        if !self.changes && !transition && !next.first.scope.writes() {
            self.first.scope = self.first.scope.union(next.first.scope);
        }
        let dependency = self.hazards.enter(self.layout, next);
        self.changes |= transition || next.changes;
        self.layout = next.layout;
        self.contents.append(next.contents);
        dependency
    }

    /// The stages that its last uses are in. The earlier ones are chained to those.
    pub(super) fn last_stages(&self) -> Stages {
        self.hazards.write.stages | self.hazards.reads
    }

    /// `earlier`, followed by the loss of the contents to commands that used the same memory in
    /// `stages`. The next use then waits for those, and starts from no layout.
    pub(super) fn overwritten(earlier: Option<Self>, stages: Stages) -> Self {
        let write = |stages| Scope { stages, mask: Mask::MEMORY_WRITE };
        let access = Access { scope: write(stages), layout: Layout::UNDEFINED };
        let earlier = earlier.unwrap_or(CommandAccess::of(access).discarding(true).into());
        Self {
            changes: true,
            layout: Layout::UNDEFINED,
            hazards: Hazards { write: write(stages | earlier.last_stages()), ..Hazards::default() },
            contents: Contents { defined: Some(false), ..earlier.contents },
            ..earlier
        }
    }
}
