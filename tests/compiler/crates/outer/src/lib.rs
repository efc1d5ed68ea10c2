//! Stands between a fixture and `inner`.
#![no_std]
