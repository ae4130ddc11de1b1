//! Exact streams for known programs, and random programs against a brute-force model.

mod machine;
mod model;
mod random;
mod streams;
