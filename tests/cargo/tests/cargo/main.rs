//! Warpsmith in projects outside this workspace, under a real cargo.

mod failures;
mod harness;
mod install;
mod libraries;
mod outer_build;
mod plain;
mod rebuilds;
mod reproducible;
