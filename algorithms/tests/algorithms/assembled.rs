//! What `ptxas` makes of the prebuilt PTX.

use warpsmith_algorithms::KERNELS;
use warpsmith_ptx::usage;
use warpsmith_test_support::{is_thorough, toolkit};

#[test]
fn toolkit_each_kernel_assembles_and_has_no_spill_or_stack() {
    let targets: &[u32] = if is_thorough() { &[75, 80, 86, 89, 90, 100, 120] } else { &[90] };
    let mut faults = Vec::new();
    for (group, sm) in KERNELS.images()[0].groups().iter().flat_map(|group| targets.iter().map(move |sm| (group, sm))) {
        let ptx = group.ptx().replace(".version 6.3\n.target sm_75", &format!(".version 8.8\n.target sm_{sm}"));
        assert_ne!(ptx, group.ptx(), "the bundle has another header");
        let usages =
            usage::parse(&toolkit::try_assemble_with(&ptx, &["-v"]).unwrap().expect("ptxas knows the target").log);
        assert_eq!(usages.len(), group.entries().len());
        faults.extend(
            usages.into_iter().filter(|(_, it)| it.stack_bytes > 0).map(|(name, it)| (name, sm, it.stack_bytes)),
        );
    }
    assert_eq!(faults, []);
}
