//! The memory of a recording, from its first command until its work retires.
//!
//! A [`Recorder`] is the state that only matters while commands are being added: the open command
//! buffer, and the barriers that wait for the next command. What it produces is a [`Recorded`],
//! whose command buffers come from a pool of its own. An encoder has a [`Lease`] on a recorder.
//! Finishing turns that into a [`Finished`], which gives nothing but a shared `Recorded`: a
//! submission borrows it, and cannot change it.
//!
//! The three are reused together, so a steady load allocates nothing. A [`Kept`] recording holds on
//! to its lease, and is submitted many times.

mod barriers;
mod build_scratch;
mod command_pool;
mod deferred;
mod groups;
mod keep_alive;
mod kept;
mod lease;
mod logging;
mod outline;
mod queries;
mod recorded;
mod recorder;
mod rendering;
mod resource_ref;
mod scopes;
mod scratch;
mod tables;
mod timing;

pub(crate) use {
    barriers::BarrierWriter,
    build_scratch::BuildScratch,
    command_pool::allocate_command_buffer,
    deferred::{Setting, Sink},
    groups::GroupReads,
    kept::{Kept, Replay},
    lease::{Finished, Lease, Recorders},
    outline::Landmark,
    queries::{QueryKind, QueryResults},
    recorded::Recorded,
    recorder::{LaterUses, Recorder},
    rendering::Attachments,
    resource_ref::ResourceRef,
    tables::{BoundTable, Snapshot, Table},
    timing::{Label, Measured, OpenScope},
};
