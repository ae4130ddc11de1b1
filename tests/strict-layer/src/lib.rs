//! A Vulkan layer that proves queue ownership transfers, with or without a GPU.
//!
//! It sits beneath the Khronos validation layer. It shows any device as one of several
//! [`Topology`]s, follows which queue family owns each part of every resource, holds work back to
//! expose missing waits, injects [`Fault`]s, and records what the program did.
//!
//! ```
//! use kelson_strict_layer::{Config, LAYERS, Layer, Topology};
//!
//! // Selects lavapipe, makes the layer loadable, and configures this thread's next instances.
//! let layer = Layer::new(Config::new(Topology::Nvidia))?;
//!
//! let entry = unsafe { ash::Entry::load() }?;
//! let names = LAYERS.map(|name| name.as_ptr());
//! let info = ash::vk::InstanceCreateInfo::default().enabled_layer_names(&names);
//! let instance = unsafe { entry.create_instance(&info, None) }?;
//! let gpu = unsafe { instance.enumerate_physical_devices() }?[0];
//! assert_eq!(unsafe { instance.get_physical_device_queue_family_properties(gpu) }.len(), 4);
//! unsafe { instance.destroy_instance(None) };
//!
//! layer.assert_clean();
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Other programs configure it through environment variables: see `docs/strict-layer.md`.
//!
//! # Inside
//!
//! `hooks` intercepts Vulkan calls and turns them into the plain data of `model`, which makes no
//! Vulkan call. `queues` joins the two: it checks each submission and decides when the driver gets
//! it. Locks are taken in this order: a device's queues, its command buffers, its objects, its
//! tables, one descriptor set, one resource, anything in the session.

mod call_gate;
mod config;
mod control;
mod fault;
mod intercept;
mod model;
mod report;
mod session;
mod setup;
mod topology;

use std::ffi::CStr;

pub use ash;
pub use call_gate::CallGate;
pub use config::{Config, Hold, QueueId, Queues};
pub use control::{Gate, Layer};
pub use fault::{Fault, When};
pub use report::{
    Barrier, Command, Finding, FindingKind, MappedRange, Object, SemaphoreUse, Submit, Target,
    Transfers,
};
pub use setup::{SetupError, setup};
pub use topology::Topology;

/// This layer's name.
pub const NAME: &CStr = c"VK_LAYER_KELSON_strict";

/// The layers that a test enables, in the order that lets validation see the shown topology.
pub const LAYERS: [&CStr; 2] = [c"VK_LAYER_KHRONOS_validation", NAME];

/// The same layers in the order for tests that fail a submit or lose the device. Validation takes
/// such work to be pending for ever, so here it sees only what reaches the driver, on its real
/// queues.
pub const FAULT_LAYERS: [&CStr; 2] = [LAYERS[1], LAYERS[0]];
