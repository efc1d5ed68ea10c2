//! What a kernel declares about its launches, the newer kinds of argument, and statics.

use std::mem::MaybeUninit;

use warpsmith::{Error, Finding, Grid, GridError, Handle};
use warpsmith_device::__private::contract::{Breach, Buffer as _, Shape};
use warpsmith_device::__private::{
    MAX_PARAMS, Origin, Param, Slots, Template, handle, missing_instance, variable, variable_info, with_contract,
};
use warpsmith_device::Disjoint;
use warpsmith_device::atomic::AtomicU32;
use warpsmith_device::disjoint::PerThread2d;

use crate::fixture::{self, KERNELS, Pair, STEP, TOTAL, handles, info};
use crate::on_each_device;
use crate::support::refused;

#[test]
fn a_contract_sees_values_lengths_and_the_grid() {
    /// # Safety
    /// The arguments are those of saxpy.
    unsafe fn contract(arguments: &[Slots<'_>], shape: &Shape, _: &mut [u32; MAX_PARAMS]) -> Result<(), Breach> {
        // SAFETY: as the caller promises.
        let (a, [x, y]) = unsafe { (f32::terms(arguments[0]), [1, 2].map(|i| <&[f32]>::terms(arguments[i]).length())) };
        match () {
            () if x != y => Err(Breach { condition: "x.len() == y.len()", finding: Finding::Sides(x, y) }),
            () if a == 0.0 || shape.grid[0] > 1 => Err(Breach { condition: "the rest", finding: Finding::False }),
            () => Ok(()),
        }
    }
    handles! {
        saxpy: Handle<(f32, &'static [f32], Disjoint<'static, f32>)> = with_contract(info("saxpy", 90), contract);
    }
    on_each_device(|device| {
        let module = device.load(&KERNELS).unwrap();
        let (x, mut y) = (device.upload(&[1.0; 3]).unwrap(), device.zeros(2).unwrap());
        let short = x.slice(..2).unwrap();
        module.launch(saxpy, Grid::cover(2), (2.0, &short, &mut y)).unwrap();
        let words = ["`saxpy`", "`x.len() == y.len()`", "left side is 3", "right side is 2"];
        let error = refused(module.launch(saxpy, Grid::cover(2), (2.0, &x, &mut y)), &words);
        assert!(matches!(error, Error::Contract { finding: Finding::Sides(3, 2), .. }));
        refused(module.launch(saxpy, Grid::cover(2), (0.0, &short, &mut y)), &["`the rest`", "false"]);
        refused(module.launch(saxpy, Grid::new(2, 1), (2.0, &short, &mut y)), &["`the rest`"]);
        module.launch(saxpy, Grid::cover(0), (2.0, &x, &mut y)).unwrap();
        assert_eq!(y.download().unwrap(), [2.0; 2]);
    });
}

#[test]
fn a_flat_kernel_takes_two_dimensions() {
    handles! {
        flat: Handle<(Disjoint<'static, u32, PerThread2d>,)> = info("shape", 61), dimensions = Some(2);
    }
    on_each_device(|device| {
        let (module, mut out) = (device.load(&KERNELS).unwrap(), device.zeros(6).unwrap());
        for grid in [Grid::new((1, 1, 2), 1), Grid::new(1, (1, 1, 2))] {
            let error = refused(module.launch(flat, grid, (&mut out,)), &["two dimensions"]);
            assert!(matches!(error, Error::Grid { problem: GridError::NotFlat { .. }, .. }));
        }
        refused(module.launch(flat, Grid::new(((1 << 22) + 1, 2), 1024), (&mut out,)), &["4294967296"]);
        module.launch(flat, Grid::new((2, 3), (4, 5)), (&mut out,)).unwrap();
        assert_eq!(out.download().unwrap(), [2, 3, 1, 4, 5, 1]);
    });
}

#[test]
fn a_kernel_that_is_not_in_the_image_says_why() {
    handles! {
        for_newer_gpus: Handle<()> = info("new", 1), min_sm = 999;
        for_newer_images: Handle<()> = info("new", 1), min_sm = 60;
        of_a_dependency: Handle<()> = info("nothing", 20), crate_name = "dependency";
        edited: Handle<()> = info("nothing", 21);
    }
    // SAFETY: it describes no kernel.
    static UNLISTED: Template = unsafe {
        let listed = || Err(missing_instance("k::scale::scale<u8, 3>", &["f32, 3", "f64, 3"]));
        Template::new(info("", 0), std::ptr::null(), std::any::TypeId::of::<Template>, listed)
    };
    // SAFETY: as above.
    let unlisted = || unsafe { handle::<()>(Origin::Generic(&UNLISTED)) };
    on_each_device(|device| {
        let (module, grid) = (device.load(&KERNELS).unwrap(), Grid::new(1, 1));
        let error = refused(module.launch(for_newer_gpus, grid, ()), &["sm_999", device.name(), "newer GPU"]);
        assert!(matches!(error, Error::GpuTooOld { .. }));
        let error = refused(module.launch(for_newer_images, grid, ()), &["sm_50 image", "add \"sm_60\""]);
        assert!(matches!(error, Error::ImageTooOld { .. }));
        let error = refused(module.launch(unlisted, grid, ()), &["`k::scale::<u8, 3>`", "<f32, 3>, <f64, 3>"]);
        assert!(matches!(error, Error::MissingInstance { .. }));
        module.launch(of_a_dependency, grid, ()).unwrap();

        assert_eq!([module.has(for_newer_gpus), module.has(for_newer_images), module.has(unlisted)], [false; 3]);
        assert_eq!([module.has(of_a_dependency), module.has(fixture::store), module.has(edited)], [true, true, false]);
    });
}

#[test]
fn optional_slices_and_uninitialized_outputs_arrive() {
    handles! {
        echo: Handle<fixture::Echo<Option<&'static [Pair]>, MaybeUninit<u64>>> = info("echo", 50);
    }
    on_each_device(|device| {
        let (module, one, pair) = (device.load(&KERNELS).unwrap(), Grid::new(1, 1), Pair(2, 3));
        let (pairs, mut fresh) = (device.upload(&[pair; 4]).unwrap(), device.uninit::<u64>(5).unwrap());
        module.launch(echo, one, (1, (), pair, Some(&pairs), &mut fresh)).unwrap();
        // SAFETY: the kernel writes five words.
        let mut out = unsafe { fresh.assume_init() };
        assert_eq!(out.download().unwrap(), [1, 2, 3, pairs.address(), 4]);
        module.launch(echo, one, (1, (), pair, None, &mut out)).unwrap();
        assert_eq!(out.download().unwrap(), [1, 2, 3, 0, 0]);
        module.launch(echo, one, (1, (), pair, &pairs.slice(1..).unwrap(), &mut out)).unwrap();
        assert_eq!(out.download().unwrap(), [1, 2, 3, pairs.address() + 16, 3]);
    });
}

#[test]
fn statics_are_set_and_read_between_the_kernels_of_all_streams() {
    on_each_device(|device| {
        let (mut module, mut other) = (device.load(&KERNELS).unwrap(), device.load(&KERNELS).unwrap());
        let streams = [(); 2].map(|()| device.new_stream().unwrap());
        assert_eq!(module.get(&STEP), Ok(1));
        module.set(&TOTAL, &1000).unwrap();
        for step in [10, 100] {
            module.set(&STEP, &step).unwrap();
            streams.iter().for_each(|stream| module.launch_on(stream, fixture::tally, Grid::new(1, 2), ()).unwrap());
        }
        assert_eq!((module.get(&TOTAL), other.get(&TOTAL)), (Ok(1440), Ok(0)));
    });
}

#[test]
fn variables_of_any_ptx_are_set_and_read_by_name() {
    on_each_device(|device| {
        let (mut module, stream) = (device.load_ptx(fixture::PTX).unwrap(), device.new_stream().unwrap());
        assert_eq!(module.get::<u32>("STEP"), Ok(vec![1]));
        for step in [10_u32, 100] {
            module.set("STEP", &[step]).unwrap();
            // SAFETY: the kernel uses nothing but the two variables.
            unsafe { module.launch_raw_on(&stream, "tally", Grid::new(1, 2), &[]).unwrap() };
        }
        assert_eq!(module.get::<u8>("TOTAL"), Ok(vec![220, 0, 0, 0]));

        for name in ["step", "tally", "", "STEP\0"] {
            assert!(matches!(refused(module.get::<u8>(name), &["no variable"]), Error::UnknownVariable { .. }));
        }
        refused(module.set("STEP", &[1_u16]), &["`STEP` has 4 bytes", "1 of 2 bytes"]);
        refused(module.set("STEP", &[1_u32; 2]), &["2 of 4 bytes"]);
        refused(module.get::<u64>("STEP"), &["of 8 bytes"]);
        refused(module.get::<()>("STEP"), &["of 0 bytes"]);
        assert_eq!(module.get::<u32>("STEP"), Ok(vec![100]));
    });
}

#[test]
fn a_static_must_match_the_image() {
    // SAFETY: the information is made for each type, and the module refuses both.
    let (unknown, wider) = unsafe {
        let unknown = variable(AtomicU32::new(0), variable_info::<AtomicU32>("other", "other", "LIMIT"));
        (unknown, variable(0_u64, variable_info::<u64>("fixture", "fixture", "STEP")))
    };
    on_each_device(|device| {
        let mut module = device.load(&KERNELS).unwrap();
        let error = refused(module.get(&unknown), &["`LIMIT` of `other`", "STEP, TOTAL"]);
        assert!(matches!(error, Error::MissingVariable { .. }));
        assert!(matches!(refused(module.set(&wider, &1), &["`STEP`", "differently"]), Error::VariableMismatch { .. }));
        let mut prebuilt = device.load(&warpsmith::__private::prebuilt(KERNELS)).unwrap();
        refused(prebuilt.set(&wider, &1), &["`STEP`", "prebuilt"]);
    });
}

#[test]
fn devices_and_kernels_have_properties() {
    on_each_device(|device| {
        let (module, properties) = (device.load(&KERNELS).unwrap(), device.properties());
        assert!(properties.multiprocessors > 0 && device.free_bytes().unwrap() <= properties.memory_bytes);
        assert_eq!((properties.limits.block_threads, properties.ordinal.is_none()), (1024, device.is_emulator()));

        let share = module.properties(fixture::share).unwrap();
        assert_eq!((share.block, share.static_shared_bytes, share.max_block_threads), (256.into(), 1024, 1024));
        assert_eq!(share.blocks_per_multiprocessor * 256, properties.threads_per_multiprocessor);
        assert_eq!(share.registers.is_none(), device.is_emulator());
        assert_eq!(device.load_ptx(fixture::PTX).unwrap().properties("share"), Ok(share));
        assert_eq!(module.properties(fixture::shape_96).unwrap().block, 96.into());
        assert_eq!(module.properties(fixture::store).unwrap().static_shared_bytes, 0);
    });
}

#[test]
fn cover_makes_blocks_larger_when_shared_memory_allows_few() {
    const HUNGRY: &str = ".version 7.0\n.target sm_50\n.address_size 64
        .visible .entry hungry(.param .u64 out) {
            .shared .align 4 .b8 tile[49152];
            .reg .u32 %threads;
            .reg .u64 %out;
            mov.u32 %threads, %ntid.x;
            st.volatile.shared.u32 [tile + 49148], %threads;
            ld.param.u64 %out, [out];
            red.global.max.u32 [%out], %threads;
        }";
    on_each_device(|device| {
        let (module, out) = (device.load_ptx(HUNGRY).unwrap(), device.zeros::<u32>(1).unwrap());
        // SAFETY: the kernel updates one word atomically.
        unsafe { module.launch_raw("hungry", Grid::cover(1), &[&out.address()]) }.unwrap();
        let block = module.properties("hungry").unwrap().block.x;
        assert!(block >= 512, "{block}");
        assert_eq!(out.download().unwrap(), [block]);
    });
}
