//! Checks the node, the sleep protocol and the shards under every interleaving and weak-memory
//! outcome that a bounded number of preemptions allows.
//!
//! The crate's own source files are compiled here against loom's primitives and a stub queue.

#[path = "../../src/error.rs"]
#[allow(dead_code, unreachable_pub, reason = "the models use a part of the crate")]
mod error;
#[path = "../../src/execution/node/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the models use a part of the crate")]
mod node;
#[path = "../../src/priority.rs"]
#[allow(unreachable_pub, reason = "it is public in the crate")]
mod priority;
#[path = "../../src/cache/shards.rs"]
#[allow(dead_code, reason = "the models use a part of the crate")]
mod shards;
#[path = "../../src/execution/pool/sleep.rs"]
#[allow(dead_code, reason = "the models use a part of the crate")]
mod sleep;

mod node_models;
mod shard_models;
mod sleep_models;
mod stubs;

use stubs::{pool, sync};

mod execution {
    pub(crate) use crate::stubs::{blocks, pool, span};
}

/// `LOOM_MAX_PREEMPTIONS` deepens the search.
fn model(preemptions: usize, check: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(preemptions);
    builder.check(check);
}
