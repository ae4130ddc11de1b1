//! Opening a device, or adopting one.

mod builder;
mod host;

pub use {builder::DeviceBuilder, host::Host};
