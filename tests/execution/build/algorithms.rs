//! Builds the instances for the oldest target, whose lanes have no schedules of their own, for a new one, and without
//! optimization.

pub fn compile() {
    let kernels = crate::with_feature("algorithms");
    kernels.clone().targets(["sm_50", "sm_90"]).output_name("algorithms").compile();
    kernels.targets(["sm_75"]).opt_level(0).output_name("algorithms_unoptimized").compile();
}
