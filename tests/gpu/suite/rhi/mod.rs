//! The RHI by itself.

mod allocations;
mod barriers;
mod bounds;
mod capture;
mod compilers;
mod drawing;
mod extensions;
#[cfg(target_os = "linux")]
mod external;
mod faults;
mod guest;
mod harness;
mod heaps;
mod images;
mod inspect;
mod installation;
mod kept;
mod kit;
mod layouts;
mod lifetimes;
mod limits;
mod loss;
mod memory;
mod messages;
mod misuse;
mod ownership;
mod passes;
mod pipelines;
mod random;
mod rays;
mod secondaries;
mod shared_passes;
mod tables;
mod timed;
mod transients;
mod window;
