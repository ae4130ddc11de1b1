//! What there is before a device: the loader, the instance, and what each physical device offers.

mod adapter;
mod device;
mod feature_set;
mod features;
mod instance;
mod loader;
mod offer;
mod portability;
mod queue;
mod rays;
mod roles;
mod table_limits;

pub use {
    adapter::Adapter,
    feature_set::FeatureSet,
    features::{Features, RequiredFeatures},
    instance::Message,
    queue::{Queue, QueueInfo},
};
pub(crate) use {
    device::RawDevice,
    features::Enabled,
    instance::{Instance, Listener, VALIDATION},
    loader::{alone, while_devices_stay},
    offer::Wanted,
    rays::RayFunctions,
};
