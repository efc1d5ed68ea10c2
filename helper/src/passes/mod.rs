//! Warpsmith's own passes: those for speed, which [`schedule`] lists, [`collectives`] and [`lowering`].
//!
//! Each is given a [`context::PassContext`], with the module, the target and cached analyses.
//!
//! What a pass does to a function must not depend on functions that it has nothing to do with. A rebuild optimizes the
//! changed kernels by themselves, and must give the bytes of a first build.
//!
//! Each pass has a budget, so that its time and the code that it adds grow no faster than its input. And it makes each
//! change that rests on a fact through [`audit::Audit`], so that an audit build tests the fact.

mod arrays;
pub mod audit;
mod chains;
mod checks;
mod clamps;
pub mod collectives;
pub mod context;
mod copies;
mod copy_groups;
mod idioms;
mod loops;
pub mod lowering;
mod merge_checks;
mod multiply;
mod narrow;
mod parameters;
mod prover;
pub mod schedule;
pub mod simplify;
mod step_by;
#[cfg(test)]
pub mod testing;
pub mod threading;
pub mod variants;
