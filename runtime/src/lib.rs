//! Loads and launches Rust GPU kernels, on CUDA or on an emulator.
