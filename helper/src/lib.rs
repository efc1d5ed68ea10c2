//! Compiles Rust kernel crates to NVIDIA PTX from a build script.
