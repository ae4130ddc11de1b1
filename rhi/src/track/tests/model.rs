//! Vulkan's rules for one cell, by brute force. It knows nothing of how the tracker thinks.
//!
//! It is stricter than Vulkan in two ways: a barrier counts only for the cells that it names, and
//! no stage implies another.

use ash::vk::{
    AccessFlags2 as Mask, ImageLayout as Layout, PipelineStageFlags2 as Stages,
    QUEUE_FAMILY_EXTERNAL as EXTERNAL,
};

use super::machine::{Event, Machine};
use crate::{
    Scope,
    track::{Barrier, CommandAccess, MAX_QUEUES, Point, Reason},
};

#[derive(Clone, Copy)]
enum What<'a> {
    CommandAccess(CommandAccess),
    Barrier(&'a Barrier),
    Discard,
}

#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    what: What<'a>,
    point: Point,
    family: u32,
    /// Nodes of one command or one barrier call share it, and have no order among them.
    call: usize,
    /// The submissions that semaphores have ordered before this.
    after: [u64; MAX_QUEUES],
    /// Whether it counts as waiting for earlier readers in its source stages.
    holds_readers: bool,
}

/// All that happens to a cell, in the order of submission. With `local`, two kinds of luck do not
/// count: a queue being ordered after itself by way of others, and a barrier for a write that
/// happens to wait for a reader in the same stage.
pub(super) fn history(machine: &Machine, resource: usize, cell: u64, local: bool) -> Vec<Node<'_>> {
    let mut nodes = Vec::<Node<'_>>::new();
    let mut call = 0;
    let mut clocks: [Vec<[u64; MAX_QUEUES]>; MAX_QUEUES] =
        std::array::from_fn(|_| vec![[0; MAX_QUEUES]]);
    for submission in &machine.submissions {
        let point = submission.point;
        let mut after = clocks[point.queue][point.value as usize - 1];
        for (queue, &value) in submission.waits.iter().enumerate() {
            after =
                std::array::from_fn(|other| after[other].max(clocks[queue][value as usize][other]));
            after[queue] = after[queue].max(value);
        }
        clocks[point.queue].push(after);
        if local {
            after[point.queue] = 0;
        }
        let family = machine.queues.families[point.queue];
        for event in &submission.events {
            call += 1;
            let hits = |other: usize, span: &std::ops::Range<u64>| {
                other == resource && span.contains(&cell)
            };
            let whats: Vec<_> = match event {
                Event::Barriers(all) => {
                    all.iter().filter(|b| hits(b.resource, &b.span)).map(What::Barrier).collect()
                }
                Event::Command(all) => all
                    .iter()
                    .filter(|u| hits(u.0, &u.1))
                    .map(|u| What::CommandAccess(u.2))
                    .collect(),
                Event::Discard(other, span) => {
                    hits(*other, span).then_some(What::Discard).into_iter().collect()
                }
            };
            nodes.extend(whats.into_iter().map(|what| {
                let lucky = matches!(what, What::Barrier(b) if b.dependency.reason == Reason::ReadAfterWrite);
                Node { what, point, family, call, after, holds_readers: !(local && lucky) }
            }));
        }
    }
    nodes
}

fn bits(stages: Stages) -> impl Iterator<Item = Stages> {
    (0..64).map(|bit| Stages::from_raw(1 << bit)).filter(move |stage| stages.contains(*stage))
}

fn includes(stages: Stages, stage: Stages) -> bool {
    stages.intersects(stage | Stages::ALL_COMMANDS)
}

fn meet(a: Stages, b: Stages) -> bool {
    bits(a).any(|stage| includes(b, stage)) || bits(b).any(|stage| includes(a, stage))
}

impl<'a> Node<'a> {
    fn barrier(&self) -> Option<&'a Barrier> {
        if let What::Barrier(barrier) = self.what { Some(barrier) } else { None }
    }

    /// A barrier that only orders, and is no write itself.
    pub(super) fn is_plain_barrier(&self) -> bool {
        self.barrier().is_some() && !self.writes()
    }

    fn is_hint(&self) -> bool {
        matches!(self.what, What::CommandAccess(CommandAccess { hint: true, .. }))
    }

    fn acquires(&self) -> bool {
        self.barrier().and_then(|barrier| barrier.transfer).is_some_and(|(_, to)| to == self.family)
    }

    fn acquires_external(&self) -> bool {
        self.barrier().is_some_and(|barrier| barrier.transfer == Some((EXTERNAL, self.family)))
    }

    fn writes(&self) -> bool {
        match self.what {
            What::CommandAccess(next) => next.access.scope.writes() && !next.hint,
            What::Barrier(b) => {
                b.transfer.is_some() || b.dependency.old_layout != b.dependency.new_layout
            }
            What::Discard => false,
        }
    }

    fn follows_by_semaphore(&self, earlier: &Self) -> bool {
        // A barrier's own write follows a wait only through its source stages.
        let chained =
            self.acquires() || self.barrier().is_none_or(|b| !b.dependency.src.stages.is_empty());
        chained && self.after[earlier.point.queue] >= earlier.point.value
    }
}

/// Whether `nodes[b]` happens after `nodes[a]`, in each of the stages of both, and sees or safely
/// replaces what that wrote.
fn ordered(nodes: &[Node<'_>], a: usize, b: usize) -> bool {
    let (first, second) = (&nodes[a], &nodes[b]);
    // The other side waits for the release, and signals what the acquire waits for.
    if second.follows_by_semaphore(first) || second.acquires_external() {
        return true;
    }
    let source = if let What::CommandAccess(next) = first.what {
        next.access.scope
    } else {
        Scope::execution(Stages::ALL_COMMANDS)
    };
    bits(source.stages).all(|stage| {
        // The barriers that chain from `a` in this stage, and whether its write is available there.
        let mut chain: Vec<(usize, bool)> =
            first.barrier().map(|_| (a, true)).into_iter().collect();
        for (index, node) in nodes.iter().enumerate().take(b + 1).skip(a + 1) {
            let Some(src) = node.barrier().map(|barrier| barrier.dependency.src) else { continue };
            let here =
                |other: &Node<'_>| other.point.queue == node.point.queue && other.call < node.call;
            let links = chain.iter().filter(|(link, _)| {
                here(&nodes[*link])
                    && meet(nodes[*link].barrier().unwrap().dependency.dst.stages, src.stages)
            });
            let direct = first.barrier().is_none() && here(first) && includes(src.stages, stage);
            let direct = direct && (first.writes() || node.holds_readers);
            let flushes = !first.writes() || src.mask.contains(source.written().mask);
            let ways = links.map(|(_, available)| *available).chain(direct.then_some(flushes));
            let best = ways.chain(node.follows_by_semaphore(first).then_some(true)).max();
            chain.extend(best.map(|available| (index, available)));
        }
        let What::CommandAccess(next) = second.what else { return chain.contains(&(b, true)) };
        let target = next.access.scope;
        let needs = if first.writes() { target.mask } else { Mask::NONE };
        bits(target.stages).all(|stage| {
            chain.iter().any(|&(link, available)| {
                let dst = nodes[link].barrier().unwrap().dependency.dst;
                let every_access = Mask::MEMORY_READ | Mask::MEMORY_WRITE;
                let sees = dst.mask.contains(needs) || dst.mask.contains(every_access);
                nodes[link].point.queue == second.point.queue
                    && available
                    && includes(dst.stages, stage)
                    && sees
            })
        })
    })
}

/// Finds a pair of conflicting nodes with no order between them.
pub(super) fn check_order(nodes: &[Node<'_>]) -> Result<(), String> {
    let mut write = None;
    let mut reads = Vec::new();
    for (index, node) in nodes.iter().enumerate() {
        if node.is_plain_barrier() || node.is_hint() || matches!(node.what, What::Discard) {
            continue;
        }
        // Happens-before is transitive, so a write that follows the readers follows their write.
        let earlier =
            if node.writes() && !reads.is_empty() { reads.clone() } else { Vec::from_iter(write) };
        if let Some(earlier) = earlier.into_iter().find(|earlier| !ordered(nodes, *earlier, index))
        {
            return Err(format!("nodes {earlier} and {index} race"));
        }
        if node.writes() {
            (write, reads) = (Some(index), Vec::new());
        } else {
            reads.push(index);
        }
    }
    Ok(())
}

/// Follows the layout, the owner and the contents.
pub(super) fn check_state(nodes: &[Node<'_>], image: bool, exclusive: bool) -> Result<(), String> {
    let mut layout = Layout::UNDEFINED;
    let mut owner = None;
    let mut released = None::<&Barrier>;
    // Whether the program counts on the contents, and whether they are there.
    let (mut wanted, mut intact) = (false, false);
    for (index, node) in nodes.iter().enumerate() {
        let check = |holds: bool, problem: &str| {
            holds.then_some(()).ok_or_else(|| format!("node {index} {problem}"))
        };
        if let Some(acquire) = node.barrier().filter(|_| node.acquires_external()) {
            let receiver = released.take().and_then(|release| release.transfer).map(|(_, to)| to);
            check(receiver == Some(EXTERNAL), "has no release to the external family")?;
            owner = Some(node.family);
            layout = acquire.dependency.new_layout;
            continue;
        }
        if node.acquires() {
            let halves = |b: &Barrier| {
                (b.span.clone(), b.transfer, b.dependency.old_layout, b.dependency.new_layout)
            };
            check(
                released.take().map(halves) == node.barrier().map(halves),
                "has no matching release",
            )?;
            owner = Some(node.family);
            continue;
        }
        if let What::Discard = node.what {
            wanted = false;
            continue;
        }
        check(released.is_none(), "touches a released cell")?;
        if exclusive && owner.replace(node.family).is_some_and(|owner| owner != node.family) {
            (layout, intact) = (Layout::UNDEFINED, false);
        }
        match node.what {
            What::Barrier(barrier) => {
                let (old, new) = (barrier.dependency.old_layout, barrier.dependency.new_layout);
                check(old == layout || old == Layout::UNDEFINED, "starts from the wrong layout")?;
                (layout, intact) = (new, intact && (!image || old != Layout::UNDEFINED));
                if let Some((from, to)) = barrier.transfer {
                    check(
                        exclusive && from == node.family && from != to,
                        "is a release that cannot be",
                    )?;
                    check(to != EXTERNAL || old == new, "changes the layout as it leaves")?;
                    released = Some(barrier);
                }
            }
            What::CommandAccess(next) => {
                check(layout == next.access.layout, "is in the wrong layout")?;
                check(
                    !wanted || intact || (next.discard && node.writes()),
                    "has lost its contents",
                )?;
                (wanted, intact) = (wanted || node.writes(), intact || node.writes());
            }
            What::Discard => {}
        }
    }
    Ok(())
}

/// Whether `later`, which waits for `queue`, has a reason to among these nodes.
pub(super) fn justifies_wait(nodes: &[Node<'_>], later: Point, queue: usize) -> bool {
    // The planner cannot tell a hint from the use that it announces.
    let changes = |node: &Node<'_>| {
        matches!(node.what, What::CommandAccess(u) if u.access.scope.writes()) || node.writes()
    };
    nodes.iter().enumerate().filter(|(_, node)| node.point == later).any(|(index, node)| {
        nodes[..index]
            .iter()
            .any(|earlier| earlier.point.queue == queue && (changes(earlier) || changes(node)))
    })
}

impl std::fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let scope = |scope: Scope| format!("{:?} ({:?})", scope.stages, scope.mask);
        write!(f, "{}@{} after {:?}: ", self.point.queue, self.point.value, self.after)?;
        match self.what {
            What::CommandAccess(CommandAccess { access, discard, hint, .. }) => {
                let kind = if hint { "hint" } else { ["use", "overwrite"][usize::from(discard)] };
                write!(f, "{kind} {} in {:?}", scope(access.scope), access.layout)
            }
            What::Barrier(Barrier { dependency: d, .. }) => {
                let (src, dst) = (scope(d.src), scope(d.dst));
                write!(f, "{:?} {src} → {dst}, {:?} → {:?}", d.reason, d.old_layout, d.new_layout)
            }
            What::Discard => f.write_str("discard"),
        }
    }
}
