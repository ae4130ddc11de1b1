//! The RHI by itself.

mod allocations;
mod barriers;
mod bounds;
mod compilers;
mod drawing;
mod extensions;
mod faults;
mod guest;
mod harness;
mod images;
mod inspect;
mod installation;
mod kit;
mod layouts;
mod lifetimes;
mod limits;
mod memory;
mod messages;
mod misuse;
mod ownership;
mod passes;
mod pipelines;
mod random;
mod secondaries;
mod tables;
mod window;
