//! Rewrites that must wait until the optimizer is done, because they would be in its way.

pub mod atomics;
pub mod copies;
pub mod counts;
pub mod odd_types;
pub mod paired_rounding;
pub mod panic_sites;
pub mod permutations;
pub mod shifts;
pub mod short_pointers;
pub mod signs;
pub mod zeros;
