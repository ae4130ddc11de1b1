//! Tests of the committed SPIR-V and of the compiler.

#[cfg(feature = "compile")]
mod compile;
mod other_compilers;
#[path = "../../renew/record.rs"]
mod record;
mod stale;
mod workgroups;
