//! The tables that a recording has bound.

use std::sync::Arc;

use ash::vk;
use smallvec::SmallVec;

use super::GroupReads;
use crate::{
    Result,
    context::SetLayout,
    track::Point,
    tracked::{Group, Window},
};

pub(crate) trait Table: Send + Sync {
    /// A set with the entries that `reads` sees, whose next command then reads the groups of the
    /// layout's kinds. The set stays as it is while `reads` lives, but for additions.
    fn bind(
        self: Arc<Self>,
        reads: &mut GroupReads,
        layout: &Arc<SetLayout>,
    ) -> Result<vk::DescriptorSet>;
}

/// Keeps the entries that a recording sees.
pub(crate) trait Snapshot: Send + Sync {
    /// Its sets can be rewritten once that submission has finished, which may be well before it retires.
    fn submitted(&self, point: Point);
}

/// One table, as one layout sees it.
#[derive(Clone)]
pub(crate) struct BoundTable {
    pub table: Arc<dyn Table>,
    pub id: u64,
    pub layout: Arc<SetLayout>,
    /// Its id, which no other set will have, and its handle.
    pub set: (u64, vk::DescriptorSet),
    pub groups: SmallVec<[Arc<Group>; 2]>,
    pub window: Window,
    /// From the start of the window.
    pub snapshot: Option<Arc<dyn Snapshot>>,
}

impl GroupReads {
    /// Binds a table again that has not changed since it was last bound, at `time`.
    pub(crate) fn bind_again(
        &mut self,
        id: u64,
        layout: &Arc<SetLayout>,
        time: u64,
    ) -> Option<vk::DescriptorSet> {
        let is_it = |bound: &BoundTable| bound.id == id && Arc::ptr_eq(&bound.layout, layout);
        let place =
            self.tables.iter().position(|bound| is_it(bound) && bound.window.last == time)?;
        Some(self.read_table(place))
    }

    pub(crate) fn bind(&mut self, table: BoundTable) -> vk::DescriptorSet {
        self.tables
            .retain(|other| other.id != table.id || !Arc::ptr_eq(&other.layout, &table.layout));
        self.tables.push(table);
        self.read_table(self.tables.len() - 1)
    }
}
