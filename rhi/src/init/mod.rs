//! Opening a device, or adopting one.

mod adapter;
mod builder;
mod features;
mod host;
mod instance;
mod loader;
mod portability;
mod roles;

pub use {
    adapter::Adapter,
    builder::DeviceBuilder,
    features::{Features, RequiredFeatures},
    host::Host,
    instance::Message,
};
pub(crate) use {
    instance::{Instance, VALIDATION},
    loader::alone,
};
