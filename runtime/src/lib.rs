//! A work-stealing scheduler with shared-future handles and a coalescing weak cache.
//!
//! Everything asynchronous is a [`Handle<T>`]: a ready value, a task, a lazy value, a
//! [`Promise`], a [`Cache`] entry, a request for a [`Permit`]. Handles are cheap to clone, and work
//! that nobody holds a handle to is cancelled.
//!
//! ```
//! use kelson_runtime::{Cache, Scheduler};
//!
//! let scheduler = Scheduler::new();
//! let lengths = Cache::<String, usize>::new(&scheduler);
//!
//! // Returns at once. Equal requests share one load.
//! let length = lengths.get_or_load("kelson", || scheduler.spawn(|| "kelson".len()));
//! let doubled = length.map(|length| length * 2);
//!
//! let for_this_frame = doubled.try_get().unwrap_or(&0); // one atomic load; never blocks
//! assert_eq!(*doubled.wait()?, 12);
//! # Ok::<(), kelson_runtime::Error>(())
//! ```

mod cache;
mod error;
mod execution;
mod handle;
mod join;
mod live;
mod permits;
mod priority;
mod scheduler;
mod scope;
mod source;
mod sync;
pub mod trace;

pub use bytes::Bytes;
pub use cache::{Cache, CacheBuilder, CacheKey, CacheStats};
pub use equivalent::Equivalent;
pub use error::{BoxError, Error, ErrorKind};
pub use execution::blocking::{NonBlocking, block_in_place};
pub use execution::pool::{Job, keep_worker, may_block};
pub use handle::{
    Handle, HandleFuture, Promise, Ready, Status, TaskBuilder, WeakHandle, is_wanted,
};
pub use join::Join;
pub use live::LiveHandles;
pub use permits::{Permit, Permits};
pub use priority::Priority;
pub use scheduler::{Scheduler, SchedulerBuilder};
pub use scope::Scope;
pub use source::{Source, create_atomically, write_atomically};
#[cfg(feature = "tracy")]
pub use tracy_client;
