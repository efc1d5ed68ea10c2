//! The host sets and reads `#[constant]` and `#[global]` statics.

use launch_kernels::statics::*;
use warpsmith::Grid;
use warpsmith_test_support::devices;

use crate::{OPTIMIZED, UNUSUAL, entry, everywhere_alone, refused};

#[test]
fn kernels_see_what_the_host_set_and_the_host_what_they_counted() {
    everywhere_alone(|device, module| {
        let mut out = device.zeros(3).unwrap();
        module.launch(weigh, Grid::cover(3), (&mut out,)).unwrap();
        module.set(&WEIGHTS, &[10.0, 20.0, 30.0]).unwrap();
        module.set(&OFFSET, &-1.0).unwrap();
        assert_eq!(out.download().unwrap(), [1.5, 2.5, 3.5]);

        module.launch(weigh, Grid::cover(3), (&mut out,)).unwrap();
        assert_eq!(module.get(&VISITS).unwrap(), [4, 102]);
        assert_eq!(module.get(&BYTE).unwrap(), 0);
        assert_eq!(out.download().unwrap(), [99.0, 199.0, 299.0]);
        assert_eq!(module.get(&WEIGHTS).unwrap(), [10.0, 20.0, 30.0]);
        assert_eq!(device.load(&OPTIMIZED).unwrap().get(&WEIGHTS).unwrap(), *WEIGHTS);
    });
}

#[test]
fn a_constant_is_read_from_constant_memory() {
    let ptx = entry(&OPTIMIZED, "weigh");
    assert!(ptx.contains("ld.const") && ptx.contains("ld.global") && !ptx.contains("ld.b"), "{ptx}");
}

#[test]
fn a_layout_that_a_feature_changes_is_refused() {
    for device in devices() {
        device.load(&OPTIMIZED).unwrap().get(&LAYOUT).unwrap();
        refused(device.load(&UNUSUAL).unwrap().get(&LAYOUT).map(drop), &["LAYOUT", "features"]);
    }
}
