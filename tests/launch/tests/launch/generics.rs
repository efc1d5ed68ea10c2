//! Generic kernels, and kernels that only some images have.

use std::ops::Mul;

use launch_kernels::generics::*;
use warpsmith::{Device, DeviceCopy, Error, Grid, Module};
use warpsmith_test_support::devices;
use warpsmith_test_support::ptx::entry_names;

use crate::{OPTIMIZED, UNUSUAL, everywhere, refused};

/// It needs no bound but the kernel's own.
fn scaled<T, const N: usize>(device: &Device, module: &Module, factor: T, value: T) -> Result<Vec<T>, Error>
where
    T: DeviceCopy + Mul<Output = T>,
{
    let (x, mut out) = (device.upload(&[value; 64])?, device.upload(&[factor; 64])?);
    module.launch(scale::<T, N>, Grid::cover(64), (factor, &x, &mut out))?;
    out.download()
}

#[test]
fn a_generic_host_function_launches_each_instance() {
    everywhere(|device, module| {
        assert_eq!(scaled::<f32, 32>(device, module, 1.5, 4.0).unwrap(), [6.0; 64]);
        assert_eq!(scaled::<f32, 64>(device, module, 1.5, 4.0).unwrap(), [6.0; 64]);
        assert_eq!(scaled::<u64, 32>(device, module, 1 << 33, 3).unwrap(), [3 << 33; 64]);
        assert_eq!(scaled::<u64, 64>(device, module, 1 << 33, 3).unwrap(), [3 << 33; 64]);
        refused(
            scaled::<f64, 32>(device, module, 1.0, 1.0),
            &["`launch_kernels::generics::scale::<f64, 32>`", "f32, 32", "u64, 64"],
        );
        refused(scaled::<f32, 16>(device, module, 1.0, 1.0), &["scale::<f32, 16>"]);
    });
}

#[test]
fn entries_have_predictable_or_chosen_names() {
    let names = |image: usize| {
        let mut names = entry_names(OPTIMIZED.images()[image].ptx());
        names.retain(|name| (name.starts_with("scale") || name.starts_with("warp_")) && !name.contains('$'));
        names.sort();
        names.join(" ")
    };
    assert_eq!(names(1), "scale_f32_32 scale_f32_64 scale_u64_32 scale_u64_64");
    assert_eq!(names(2), "scale_bytes scale_f32_32 scale_f32_64 scale_u64_32 scale_u64_64 warp_sums");
    assert!(
        ["echo_u8_3", "echo_Nested_Padded"].iter().all(|name| entry_names(OPTIMIZED.images()[0].ptx()).contains(name))
    );
}

#[test]
fn a_kernel_runs_only_from_its_oldest_sm() {
    everywhere(|device, module| {
        let mut out = device.zeros(1).unwrap();
        let (plain, instance) =
            (module.launch(needs_ampere, Grid::new(1, 32), (&mut out,)), scaled::<i8, 32>(device, module, -3, 5));
        if module.target() == "sm_90" {
            assert_eq!((plain, out.download().unwrap(), instance.unwrap()), (Ok(()), vec![496], vec![-15; 64]));
        } else {
            refused(plain, &["warp_sums", "sm_80", module.target()]);
            refused(instance, &["scale_bytes", "sm_80", module.target()]);
        }
    });
    let newest = devices().pop().unwrap();
    let result =
        newest.load(&UNUSUAL).unwrap().launch(needs_ampere, Grid::new(1, 32), (&mut newest.zeros(1).unwrap(),));
    refused(result, &["sm_80", "sm_75"]);
}

#[test]
fn reflection_chooses_a_tile_and_the_other_takes_no_memory() {
    everywhere(|device, module| {
        let mut out = device.zeros(1).unwrap();
        module.launch(tile_by_target, Grid::cover(1), (&mut out,)).unwrap();
        assert_eq!(out.download().unwrap(), [if module.target() == "sm_90" { 12_000 } else { 6_000 }]);
    });
    let tiles = OPTIMIZED.images().iter().map(|image| ["[24000]", "[48000]"].map(|size| image.ptx().contains(size)));
    assert_eq!(tiles.collect::<Vec<_>>(), [[true, false], [true, false], [false, true]]);
}
