//! Builds the instances for the oldest target, whose lanes have no schedules of their own, and for a new one.

pub fn compile() {
    crate::with_feature("algorithms").targets(["sm_50", "sm_90"]).output_name("algorithms").compile();
}
