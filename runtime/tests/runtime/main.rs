//! The runtime, through its public API.

mod allocation;
mod cache;
mod handles;
mod limits;
mod permits;
mod priorities;
mod scopes;
mod shutdown;
#[cfg(target_os = "linux")]
mod slow_files;
mod sources;
mod stress;
mod support;
mod tracing;
mod waiting;
