//! Runs a scenario on every topology, and reads its transfers from the recorded barriers.

use std::{cell::RefCell, time::Duration};

use kelson_rhi::{Device, Queue, vk::ImageLayout};
use kelson_tests::{
    Config, Outcome, Rig, Topology,
    strict::{Barrier, Hold, Layer, Queues, Submit, Target},
};

pub(super) struct Stage<'a> {
    pub device: Device,
    pub layer: &'a Layer,
    submits: RefCell<Vec<Submit>>,
}

/// Runs `scenario` with queues that are free and with queues that later work overtakes. Only a
/// semaphore counts as ordering the halves of a transfer.
pub(super) fn on_each_stage(scenario: impl Fn(&Stage<'_>) -> Outcome) {
    for &topology in Topology::under_test() {
        let free = Config::new(topology).require_semaphores(true);
        let held = free.clone().hold(Queues::All, Hold::UntilOvertaken(Duration::from_millis(10)));
        let mut report = String::new();
        for config in [free, held] {
            Rig::new(config).run(|rig| {
                let device = rig.device()?;
                let layer = rig.layer();
                let stage = Stage { device, layer, submits: RefCell::default() };
                scenario(&stage)?;
                let adapter = stage.device.adapter();
                let transfers = layer.transfers();
                report = format!(
                    "{} ({}), {topology}: {} releases, {} transfers",
                    adapter.name,
                    adapter.driver,
                    transfers.releases,
                    transfers.completed(),
                );
                Ok(())
            });
        }
        println!("{report}");
    }
}

/// One half of a transfer.
#[derive(Debug, PartialEq)]
struct Half {
    families: (u32, u32),
    part: String,
    layouts: (ImageLayout, ImageLayout),
}

impl Half {
    fn of(barrier: &Barrier) -> Option<Self> {
        let (part, layouts) = match barrier.target {
            Target::Buffer { offset, size, .. } => {
                (format!("bytes {:?}", offset..offset + size), <_>::default())
            }
            Target::Image { range, old_layout, new_layout, .. } => {
                let mips = range.base_mip_level..range.base_mip_level + range.level_count;
                let layers = range.base_array_layer..range.base_array_layer + range.layer_count;
                (format!("mips {mips:?}, layers {layers:?}"), (old_layout, new_layout))
            }
            _ => return None,
        };
        Some(Self { families: barrier.transfer?, part, layouts })
    }
}

impl Stage<'_> {
    pub(super) fn family(&self, queue: Queue) -> u32 {
        self.device.queue_info(queue).family
    }

    pub(super) fn apart(&self, a: Queue, b: Queue) -> bool {
        self.family(a) != self.family(b)
    }

    /// Every batch so far.
    pub(super) fn submits(&self) -> Vec<Submit> {
        let mut submits = self.submits.borrow_mut();
        submits.extend(self.layer.take_submits());
        submits.clone()
    }

    /// The number of batches so far on the `VkQueue` of a role.
    pub(super) fn submits_on(&self, queue: Queue) -> usize {
        let info = self.device.queue_info(queue);
        let place = |submit: &Submit| (submit.queue.family, submit.queue.index);
        self.submits().iter().filter(|submit| place(submit) == (info.family, info.index)).count()
    }

    /// Asserts that the object has made exactly those of these moves that cross families, each
    /// as a release and a later acquire that agree in families, range and layouts.
    #[track_caller]
    pub(super) fn assert_moves(&self, name: &str, moves: &[(Queue, Queue, &str)]) {
        let mut open = Vec::new();
        let mut seen = Vec::new();
        for submit in self.submits() {
            let named = submit.barriers().filter(|b| b.object().is_some_and(|o| o.is_named(name)));
            for half in named.filter_map(Half::of) {
                if half.families.0 == submit.queue.family {
                    open.push(half);
                } else {
                    let release = open.iter().position(|release| *release == half);
                    open.remove(release.unwrap_or_else(|| panic!("{half:?} is not in {open:?}")));
                    seen.push((half.families, half.part));
                }
            }
        }
        let crossing = moves.iter().filter(|(from, to, _)| self.apart(*from, *to));
        let expected = crossing
            .map(|(from, to, part)| ((self.family(*from), self.family(*to)), part.to_string()));
        assert_eq!(seen, Vec::from_iter(expected), "the transfers of {name:?}");
        assert_eq!(open, [], "releases of {name:?} that nothing acquired");
    }
}
