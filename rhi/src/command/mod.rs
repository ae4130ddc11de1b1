//! Recording. Each command checks its arguments, declares its uses to the tracker, flushes the
//! barriers that they need, and only then reaches the driver.

mod attachment;
mod barriers;
mod bind;
mod blit;
mod clear;
mod compute;
mod copy;
mod declare;
mod draw;
mod encoder;
mod keep_alive;
mod lease;
mod pass;
mod pool;
mod readback;
mod resource_ref;
mod scratch;
mod secondary;
mod sync;
mod timing;

pub use {
    attachment::{Attachment, PassDesc},
    clear::Clear,
    compute::Compute,
    draw::Pass,
    encoder::{Encoder, Recording},
    readback::Readback,
    secondary::Bundle,
};
pub(crate) use {
    barriers::BarrierWriter,
    lease::{Lease, Pools},
    pool::{Pool, allocate_command_buffer, begin_command_buffer},
};
