//! The RHI by itself.
