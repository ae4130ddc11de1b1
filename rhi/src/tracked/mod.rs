//! What buffers and images have in common: the state that submissions read and change.

mod children;
mod group;
mod heap;
mod span_index;

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use ash::vk;
use smallvec::SmallVec;

use crate::{
    Access, Result,
    context::{Context, new_id},
    error::require,
    journal::Extent,
    lock::{Rank, Ranked},
    track::{Point, Runs, Settled, Shape, Sharing, Span, State, Subresources},
};

pub(crate) use {
    children::{ChildSet, Children, Event},
    group::{Current, Group, Member, Members, Membership, OtherLayout, Window},
};

pub(crate) use heap::{Placed, TrackedHeap};

#[repr(C)]
pub(crate) struct Resource<T: ?Sized> {
    pub tracked: Tracked,
    pub object: T,
}

pub(crate) type AnyResource = Arc<Resource<dyn Send + Sync>>;

#[derive(Clone, Copy)]
pub(crate) enum Handle {
    Buffer(vk::Buffer, u64),
    Image(vk::Image, Shape),
    /// An acceleration structure, by the buffer that it fills.
    Structure(vk::Buffer, u64),
}

/// What a submission looks at comes first, to share a cache line.
#[repr(C)]
pub(crate) struct Tracked {
    pub id: u64,
    /// The number of cells.
    pub len: u64,
    /// A [`Settled`] word. It is set, and taken from a queue, only under that queue's lock as
    /// well as the status's. So whoever holds a queue can trust a word that names it.
    settled: AtomicU64,
    /// The last submission that read by the settled word and left the status alone, or 0.
    reread: AtomicU64,
    pub context: Arc<Context>,
    pub handle: Handle,
    pub exclusive: bool,
    /// The host can reach its memory.
    pub mapped: bool,
    /// False if a submission must always look at the status.
    pub settles: bool,
    /// It is placed, or it is an image in the user's memory.
    pub may_alias: bool,
    /// Another API or process can reach its memory.
    pub external: bool,
    pub placed: Option<Box<Placed>>,
    pub name: Box<str>,
    pub status: Ranked<Status>,
    pub members: Members,
}

pub(crate) struct Status {
    pub states: Runs<State>,
    /// The bytes that host guards hold, and whether they write.
    pub guards: Vec<(Span, bool)>,
    /// The queue and access of each live export.
    pub exports: Vec<(usize, Access)>,
    /// A swapchain image that is not acquired, or is being presented.
    pub unavailable: bool,
    /// What the next use of a swapchain image must wait for.
    pub gate: Option<vk::Semaphore>,
    pub must_be_written: bool,
}

/// A bound part of a resource, ready to be declared.
pub(crate) struct BoundResource {
    pub resource: AnyResource,
    /// These four are copied from the resource, so that binding need not touch it.
    pub id: u64,
    pub len: u64,
    pub mapped: bool,
    pub may_alias: bool,
    pub spans: SmallVec<[Span; 1]>,
    pub layout: vk::ImageLayout,
    pub slot: usize,
}

impl Tracked {
    pub(crate) fn new(
        context: &Arc<Context>,
        name: &str,
        handle: Handle,
        concurrent: bool,
    ) -> Self {
        let len = match handle {
            Handle::Buffer(_, size) | Handle::Structure(_, size) => size,
            Handle::Image(_, shape) => shape.len(),
        };
        let status = Status {
            states: Runs::new(len, State::default()),
            guards: Vec::new(),
            exports: Vec::new(),
            unavailable: false,
            gate: None,
            must_be_written: false,
        };
        let id = new_id();
        Self {
            id,
            len,
            settled: 0.into(),
            reread: 0.into(),
            context: context.clone(),
            handle,
            exclusive: !concurrent,
            mapped: false,
            settles: true,
            may_alias: false,
            external: false,
            placed: None,
            name: name.into(),
            members: Members::default(),
            status: Ranked::new(Rank::resource(id), status),
        }
    }

    /// Each submission that uses it must then see whether it still has its bytes.
    pub(crate) fn place(&mut self, placed: Placed) {
        self.settles = false;
        self.may_alias = true;
        self.placed = Some(Box::new(placed));
    }

    pub(crate) fn sharing(&self) -> Sharing {
        match &self.placed {
            Some(placed) => Sharing::Placed(placed.placement()),
            None if self.may_alias => Sharing::Unknown,
            None => Sharing::None,
        }
    }

    /// Refuses a placed resource for what would use it with no command that names it.
    pub(crate) fn require_own_memory(&self, what: &str, remedy: &'static str) -> Result<()> {
        require!(
            self.placed.is_none(),
            self,
            ("it shares its memory, and so cannot {what}"),
            remedy
        );
        Ok(())
    }

    /// Cuts a span into the parts that users know.
    pub(crate) fn extents(&self, span: Span, mut each: impl FnMut(Extent)) {
        match self.handle {
            Handle::Buffer(..) | Handle::Structure(..) => each(Extent::Bytes(span)),
            Handle::Image(_, shape) => {
                shape.boxes(span, |Subresources { aspects, mips, layers }| {
                    each(Extent::Subresources { aspects, mips, layers });
                })
            }
        }
    }

    // Locks order every access to the two words that matters, so the atomics are relaxed.
    #[inline]
    pub(crate) fn settled(&self) -> Settled {
        Settled(self.settled.load(Ordering::Relaxed))
    }

    pub(crate) fn settle(&self, word: Settled) {
        if self.settles {
            self.settled.store(word.0, Ordering::Relaxed);
        }
    }

    /// Notes `read` by the submission `value`, if it needs no planning.
    #[inline]
    pub(crate) fn reread(&self, read: Settled, value: u64) -> bool {
        let allowed = self.settled().allows(read);
        if allowed {
            self.reread.store(value, Ordering::Relaxed);
        }
        allowed
    }

    /// Brings the status up to date with such reads. Needs the lock of the settled queue.
    pub(crate) fn fold_reads(&self, status: &mut Status) {
        let Some(queue) = self.settled().queue() else { return };
        // A read is noted before its submission, which may have failed or may be this one.
        let submitted = self.context.timelines[queue].submitted.load(Ordering::Relaxed);
        let value = self.reread.swap(0, Ordering::Relaxed).min(submitted);
        if value > 0 {
            status.states.update(0..self.len, |_, state| state.read_again(Point { queue, value }));
        }
    }
}

impl Drop for Tracked {
    fn drop(&mut self) {
        self.context.registry.remove(self.id);
    }
}

impl fmt::Display for Tracked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.handle {
            Handle::Buffer(..) => "buffer",
            Handle::Image(..) => "image",
            Handle::Structure(..) => "acceleration structure",
        };
        write!(f, "{kind} {:?}", self.name)
    }
}
