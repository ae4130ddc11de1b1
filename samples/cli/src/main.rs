//! The kelson command: Kelson's samples.

fn main() {}
