//! What can be added to the pipeline, and how it can be watched.

mod enzyme;
mod foreign;
mod names;
mod passes;
mod plugins;
mod polly;
mod seeing;
mod settings;
mod stock;
mod support;
