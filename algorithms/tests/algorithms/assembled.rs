//! What `ptxas` makes of the prebuilt PTX.

use warpsmith::Image;
use warpsmith_algorithms::KERNELS;
use warpsmith_ptx::usage;
use warpsmith_test_support::{is_thorough, toolkit};

#[test]
fn toolkit_each_kernel_assembles_and_has_no_spill_or_stack() {
    // These come nearest to their limits of registers, on the targets before sm_90.
    let is_tight =
        |group: &Image| ["select_u8", "select_u32", "sort_u8_u8", "sort_u64_u32"].contains(&group.group().unwrap());
    let targets = |group| -> &[u32] {
        match is_thorough() {
            true => &[75, 80, 86, 89, 90, 100, 120],
            false if is_tight(group) => &[75, 80, 90],
            false => &[90],
        }
    };
    let mut faults = Vec::new();
    for (group, sm) in
        KERNELS.images()[0].groups().iter().flat_map(|group| targets(group).iter().map(move |sm| (group, sm)))
    {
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
