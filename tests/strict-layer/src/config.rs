//! What is fixed for the life of an instance.

use std::ffi::CStr;
use std::fmt;
use std::time::Duration;

use crate::Topology;

/// How the layer behaves for one instance.
#[derive(Clone, Debug)]
#[must_use]
pub struct Config {
    pub(crate) topology: Topology,
    pub(crate) hold: Option<(Queues, Hold)>,
    pub(crate) non_coherent: bool,
    pub(crate) portability: bool,
    pub(crate) without_bc: bool,
    pub(crate) device_fault: bool,
    pub(crate) hidden_extensions: Vec<&'static CStr>,
    pub(crate) require_semaphores: bool,
    pub(crate) history: bool,
    pub(crate) table_indices: Option<u32>,
    pub(crate) descriptor_limit: u32,
}

impl Config {
    /// The `nonCoherentAtomSize` shown with [`non_coherent`](Self::non_coherent): the largest that
    /// Vulkan allows.
    pub const ATOM_SIZE: u64 = 256;

    /// With [`table_indices`](Self::table_indices), says that a command uses no element of a table.
    pub const NO_ELEMENT: u32 = u32::MAX;

    /// Shows `topology` and checks ownership, with nothing held back and no faults.
    pub fn new(topology: Topology) -> Self {
        Self {
            topology,
            hold: None,
            non_coherent: false,
            portability: false,
            without_bc: false,
            device_fault: false,
            hidden_extensions: Vec::new(),
            require_semaphores: false,
            history: true,
            table_indices: None,
            descriptor_limit: u32::MAX,
        }
    }

    /// Keeps the work of `queues` from the driver for as long as `hold` says.
    pub fn hold(self, queues: Queues, hold: Hold) -> Self {
        Self { hold: Some((queues, hold)), ..self }
    }

    /// Shows no memory type as coherent, and maps a copy that only flushes and invalidates keep in
    /// step with the device's bytes.
    pub fn non_coherent(self, non_coherent: bool) -> Self {
        Self { non_coherent, ..self }
    }

    /// Shows the device with `VK_KHR_portability_subset`, none of its features, and vertex strides
    /// in multiples of 4. Validation then reports what may not work on MoltenVK.
    pub fn portability(self, portability: bool) -> Self {
        Self { portability, ..self }
    }

    /// Has `vkGetPhysicalDeviceFormatProperties` say that no BC format can be used.
    pub fn without_bc(self, without_bc: bool) -> Self {
        Self { without_bc, ..self }
    }

    /// Shows the device with `VK_EXT_device_fault`. A pretended loss then has a made-up report, as it
    /// always does on a driver that has the extension. For any other, the layer clears the feature in
    /// the program's own structure while the device is created, so that must be writable.
    pub fn device_fault(self, device_fault: bool) -> Self {
        Self { device_fault, ..self }
    }

    /// Leaves an extension out of the device's list.
    pub fn without_extension(mut self, name: &'static CStr) -> Self {
        self.hidden_extensions.push(name);
        self
    }

    /// Accepts only semaphores between a release and its acquire.
    ///
    /// Vulkan also accepts a host wait. But a thread that watches every submission finish makes
    /// such waits by chance, and so hides a missing semaphore.
    pub fn require_semaphores(self, require_semaphores: bool) -> Self {
        Self { require_semaphores, ..self }
    }

    /// Follows accesses through tables: partially bound bindings and update-after-bind arrays.
    ///
    /// The layer cannot see which element a shader picks. With this, the 32-bit word
    /// `first_word + N` of the push constants is the element that a draw or dispatch uses of the
    /// table at binding `N`, in any set, or [`NO_ELEMENT`](Self::NO_ELEMENT).
    pub fn table_indices(self, first_word: u32) -> Self {
        Self { table_indices: Some(first_word), ..self }
    }

    /// Shows at most this many update-after-bind samplers, sampled images, storage images and
    /// storage buffers for each stage, so that tables which take all they can stay small.
    pub fn descriptor_limit(self, descriptor_limit: u32) -> Self {
        Self { descriptor_limit, ..self }
    }

    /// Whether to keep the lists of submits, frees, flushes and invalidates. On by default.
    pub fn history(self, history: bool) -> Self {
        Self { history, ..self }
    }
}

/// When held work goes to the driver. Work that a queue which is not held waits for always goes at
/// once, and of two batches that may run in either order the newer goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Hold {
    /// When the host waits for it, polls it or presents after it.
    UntilWaited,
    /// As [`UntilWaited`](Self::UntilWaited), but the host is also kept waiting until later work on
    /// another queue has gone ahead, or the work is this old. For programs with a thread that waits
    /// for every submission. Waiting for idle and presenting are not delayed.
    UntilOvertaken(Duration),
}

/// A queue as the program sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct QueueId {
    /// The index of its family.
    pub family: u32,
    /// Its index in the family.
    pub index: u32,
}

impl fmt::Display for QueueId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "queue {} of family {}", self.index, self.family)
    }
}

/// A choice of queues.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Queues {
    /// Every queue.
    All,
    /// The queues of one family.
    Family(u32),
    /// One queue.
    One(QueueId),
    /// The queue with this handle.
    Handle(ash::vk::Queue),
}

impl Queues {
    pub(crate) fn contains(self, id: QueueId, handle: ash::vk::Queue) -> bool {
        match self {
            Self::All => true,
            Self::Family(family) => id.family == family,
            Self::One(one) => id == one,
            Self::Handle(one) => handle == one,
        }
    }
}
