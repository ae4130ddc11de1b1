//! The intercepted device functions, by subject.

mod barriers;
mod bindings;
mod command_buffers;
mod copies;
mod descriptors;
mod draws;
mod external;
mod lifetimes;
mod memory;
mod passes;
mod pipelines;
mod queries;
mod rays;
mod resources;
mod submits;
mod swapchain;
mod tables;
mod waits;

pub(crate) use memory::Allocation;
pub(crate) use rays::read_instances;

use crate::intercept::ffi::Hook;

const TABLES: &[&[Hook]] = &[
    crate::intercept::device::HOOKS,
    barriers::HOOKS,
    bindings::HOOKS,
    command_buffers::HOOKS,
    command_buffers::COMMANDS,
    copies::COMMANDS,
    copies::FILLS,
    descriptors::HOOKS,
    descriptors::COMMANDS,
    draws::COMMANDS,
    external::HOOKS,
    lifetimes::HOOKS,
    lifetimes::PLAIN,
    memory::HOOKS,
    passes::HOOKS,
    passes::COMMANDS,
    pipelines::HOOKS,
    queries::HOOKS,
    queries::COMMANDS,
    queries::COPIES,
    rays::HOOKS,
    rays::COMMANDS,
    resources::HOOKS,
    submits::HOOKS,
    submits::DIRECT,
    swapchain::HOOKS,
    tables::HOOKS,
    waits::HOOKS,
    waits::FENCES,
];

pub(crate) fn all() -> impl Iterator<Item = &'static Hook> {
    TABLES.iter().copied().flatten()
}
