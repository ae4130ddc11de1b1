//! The layer as Vulkan sees it: its entry points, its instances and devices, and a hook for each
//! call that it follows. The hooks feed the `model`, and write to the `session`.

pub(crate) mod device;
pub(crate) mod entry;
mod environment;
mod fault_report;
mod ffi;
mod formats;
mod hooks;
mod instance;
mod portability;
mod queues;
