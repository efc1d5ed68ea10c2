//! Builds the kernels for each generation of fallbacks.

pub fn compile() {
    let kernels = crate::with_feature("intrinsics");
    kernels.clone().targets(["sm_52", "sm_61", "sm_75", "sm_80", "sm_90"]).output_name("intrinsics").compile();
    kernels.clone().targets(["sm_90"]).audit(true).output_name("intrinsics_audited").compile();
    let targets: &[_] = if crate::is_thorough() { &["sm_52", "sm_90"] } else { &["sm_90"] };
    kernels.targets(targets).opt_level(0).output_name("intrinsics_unoptimized").compile();
}
