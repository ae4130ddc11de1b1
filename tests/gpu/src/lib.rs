//! Kelson's GPU tests and their harness.
