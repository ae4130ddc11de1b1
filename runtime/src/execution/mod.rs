//! Tasks and the threads that run them, with the types of their values erased.
//!
//! A [`node`] that becomes ready queues itself with its [`pool`], and a pool runs nodes, so the two
//! belong together. The rest of the crate puts types and names on them.

pub(crate) mod blocking;
pub(crate) mod blocks;
pub(crate) mod node;
pub(crate) mod pool;
pub(crate) mod profilers;
pub(crate) mod span;
