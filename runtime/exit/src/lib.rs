//! Keeps threads out of C++ libraries while the process exits. Kelson's crates share this one,
//! because a process has one exit. Applications have no need of it.
//!
//! `exit` runs the static destructors of the driver, the layers and the shader compiler while all
//! other threads go on, and a thread that is inside such a library then crashes. So every call
//! into one is [`guarded`], and an exit handler runs ahead of those destructors. It closes the
//! gate, so that a thread stops at its next guarded call, and waits for those that are inside one.
//! Then it lets each [`Participant`] finish. It never waits for a thread that is doing anything else.
//!
//! | Module | Job |
//! | --- | --- |
//! | `gate` | Which threads are inside a library, and stopping the others |
//! | `order` | Getting the handler to run before the destructors |
//! | `handler` | What it does, within a bound on time |
//! | `fault` | Stopping threads that touch mapped memory afterwards |

#[cfg(unix)]
mod fault;
mod gate;
mod handler;
mod order;
mod own_thread;

pub use gate::guarded;
pub use handler::{Participant, install, participate};
pub use order::Renewal;
pub use own_thread::{as_own_thread, on_own_thread};
