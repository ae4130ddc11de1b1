//! Recording. Each command checks its arguments, declares its uses to the tracker, flushes the
//! barriers that they need, and only then reaches the driver.

mod attachment;
mod bind;
mod blit;
mod build;
mod build_blas;
mod build_tlas;
mod clear;
mod compute;
mod copy;
mod declare;
mod draw;
mod draw_indirect;
mod draw_mesh;
mod draw_state;
mod encoder;
mod export;
#[cfg(unix)]
mod external;
mod framebuffer;
mod kept;
mod pass;
mod query;
mod read_ranges;
mod readback;
mod secondary;
mod shortcuts;
mod submit;
mod sync;
mod trace;

pub use {
    attachment::{Attachment, PassDesc},
    clear::Clear,
    compute::Compute,
    draw::Pass,
    encoder::{Encoder, Recording},
    export::Export,
    kept::{KeptBundle, KeptRecording},
    query::Query,
    readback::Readback,
    secondary::Bundle,
    trace::Trace,
};
