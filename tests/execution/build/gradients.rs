//! Builds the derivatives with the Enzyme that `WARPSMITH_ENZYME` names, or else with the toy that stands in for it.

use crate::enzyme;

pub fn compile() {
    let kernels = match enzyme::plugin("../compiler/inputs/toy_enzyme.cpp") {
        Some(plugin) => crate::with_feature("reverse").plugin(plugin),
        None => crate::with_feature("gradients"),
    };
    kernels.clone().targets(["sm_75"]).output_name("gradients_optimized").compile();
    kernels.targets(["sm_80"]).opt_level(0).output_name("gradients_unoptimized").compile();
}
