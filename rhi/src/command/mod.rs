//! Recording. Each command checks its arguments, declares its uses to the tracker, flushes the
//! barriers that they need, and only then reaches the driver.

mod attachment;
mod bind;
mod blit;
mod clear;
mod compute;
mod copy;
mod declare;
mod draw;
mod encoder;
mod export;
mod pass;
mod readback;
mod secondary;
mod submit;
mod sync;

pub use {
    attachment::{Attachment, PassDesc},
    clear::Clear,
    compute::Compute,
    draw::Pass,
    encoder::{Encoder, Recording},
    export::Export,
    readback::Readback,
    secondary::Bundle,
};
