//! Tests of the committed SPIR-V and of the compiler.

#[cfg(feature = "compile")]
mod compile;
#[path = "../../renew/record.rs"]
mod record;
mod stale;
