//! What there is before a device: the loader, the instance, and what each physical device offers.

mod adapter;
mod device;
mod features;
mod instance;
mod loader;
pub(crate) mod portability;
mod queue;
mod roles;
mod table_limits;

pub use {
    adapter::Adapter,
    features::{Features, RequiredFeatures},
    instance::Message,
    queue::{Queue, QueueInfo},
};
pub(crate) use {
    device::RawDevice,
    features::Offer,
    instance::{Instance, Listener, VALIDATION},
    loader::alone,
};
