//! The stages. None imports another: `driver/pipeline.rs` runs them, and hands on their [artifacts](crate::artifacts).

pub mod assemble;
pub mod differentiate;
pub mod discover;
pub mod embed;
pub mod emit;
pub mod frontend;
pub mod join;
pub mod link;
pub mod lower;
pub mod optimize;
pub mod prepare;
pub mod reflect;
pub mod simplify;
pub mod split;
pub mod sysroot;
pub mod validate;
