//! Kelson's built-in SPIR-V, and an optional GLSL compiler.
