//! Builds the kernels as one bundle for each generation of fallbacks, so that a new GPU can run the old ones too.

pub fn compile() {
    let kernels = crate::with_feature("intrinsics");
    for target in ["sm_52", "sm_61", "sm_75", "sm_80", "sm_90"] {
        kernels.clone().targets([target]).output_name(format!("intrinsics_{target}")).compile();
    }
    kernels.clone().targets(["sm_90"]).audit(true).output_name("intrinsics_audited").compile();
    let targets: &[_] = if crate::is_thorough() { &["sm_52", "sm_90"] } else { &["sm_90"] };
    kernels.targets(targets).opt_level(0).output_name("intrinsics_unoptimized").compile();
}
