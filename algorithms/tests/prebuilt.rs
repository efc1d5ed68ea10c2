//! The committed bundle is what the sources give.

#[test]
fn the_prebuilt_kernels_are_current() {
    // A variant would double the bundle, and these kernels already choose their own indices and accesses.
    let kernels = warpsmith_build::Kernels::at(".").features(["built-in"]).targets(["sm_75"]).variants(false);
    kernels.check_prebuilt("prebuilt/kernels.rs").unwrap();
}
