//! The runtime, through its public API.

mod allocation;
mod cache;
mod handles;
mod permits;
mod priorities;
mod scopes;
mod shutdown;
mod sources;
mod stress;
mod support;
mod tracing;
mod waiting;
