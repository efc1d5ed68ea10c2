//! The functions and attributes that have a meaning to several stages.

pub use warpsmith_abi::marker::{PANIC as PANIC_MARKER, UNROLL as UNROLL_MARKER};
use warpsmith_abi::{launch, marker};

pub const REFLECT_FUNCTIONS: [&str; 3] = ["__nvvm_reflect", "__nvvm_reflect_ocl", "llvm.nvvm.reflect"];
/// What the driver supplies to a module.
pub const SYSTEM_CALLS: [&str; 4] = ["vprintf", "__assertfail", "malloc", "free"];

/// A kernel's declared block size, until it becomes `.reqntid`.
pub const BLOCK_ATTRIBUTE: &str = launch::BLOCK.attribute;
/// On a kernel whose launches have only so many dimensions.
pub const DIMENSIONS_ATTRIBUTE: &str = launch::DIMS.attribute;
/// A kernel's declared cluster.
pub const CLUSTER_ATTRIBUTE: &str = launch::CLUSTER.attribute;
/// On a kernel whose blocks all run at once.
pub const COOPERATIVE_ATTRIBUTE: &str = launch::COOPERATIVE.attribute;
/// On a kernel that waits by itself for the one ahead of it.
pub const DEPENDENT_ATTRIBUTE: &str = launch::DEPENDENT.attribute;
/// On a kernel that is left out of the images for older GPUs.
pub const MIN_SM_ATTRIBUTE: &str = launch::MIN_SM.attribute;
/// On a kernel that is left out of the images that lack one of these features. The value is the descriptor's.
pub const NEEDS_ATTRIBUTE: &str = "warpsmith.needs";
/// On a kernel that has a typed handle: a word for each PTX parameter. It is `length`, `other`, or for the address of a slice
/// the size of an element.
pub const PARAMETERS_ATTRIBUTE: &str = "warpsmith.parameters";
/// On a variant: its steps and arguments, as a bundle spells them.
pub const VARIANT_ATTRIBUTE: &str = "warpsmith.variant";
/// On a kernel: why it lacks each variant that it does, a line for each.
pub const NO_VARIANT_ATTRIBUTE: &str = "warpsmith.no-variant";
/// Stands before a panic in a variant whose threads do the work of others. It takes the `tid.x` and `ctaid.x` to report.
pub const THREAD_MARKER: &str = warpsmith_abi::symbol!("report_as");
/// On an entry that names a group.
pub const GROUP_ATTRIBUTE: &str = "warpsmith.group";
/// On a math function that stays a call until derivatives are taken. It is `rule` if one surrounds each call, and else the
/// function's name.
pub const HELD_ATTRIBUTE: &str = "warpsmith.held";
pub const HAS_RULE: &str = "rule";

/// The markers of derivatives that only pass a float on.
pub const PURE_MARKERS: [&str; 4] =
    [marker::CONSTANT_F32, marker::CONSTANT_F64, marker::FOLLOW_F32, marker::FOLLOW_F64];

/// Whether the reflect stage replaces each call of this function with a constant.
pub fn is_build_constant(name: &str) -> bool {
    [marker::SM, marker::FTZ].contains(&name)
        || name.starts_with(marker::FEATURE_PREFIX)
        || REFLECT_FUNCTIONS.contains(&name)
}

/// The name of the kernel that an entry is a variant of, or else the entry's own.
pub fn plain_name(entry: &str) -> &str {
    entry.split_once(warpsmith_abi::variant::SEPARATOR).map_or(entry, |(kernel, _)| kernel)
}

/// The function that holds the counting barrier. All parts of a program have the same one, under this name.
pub const COUNT_VOTES: &str = "__warpsmith_count_votes";
