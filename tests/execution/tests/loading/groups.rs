//! A group is loaded at its first use, and behaves as if it had been there all along.

use std::sync::Barrier;

use execution_kernels::loading::*;
use warpsmith::cudarc::driver::CudaContext;
use warpsmith::cudarc::driver::sys::CUgraphInstantiate_flags;
use warpsmith::cudarc::driver::sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL;
use warpsmith::{Device, Error, Grid, Module, Stream};
use warpsmith_test_support::{StandIn, devices, on_disposable_devices, toolkit};

use crate::{GROUPED, assert_loads, run};

const DEFAULT: &str = "loaded PTX [ungrouped]";
const COUNTERS: &str = "loaded PTX [count_once, count_twice]";

fn loaded(module: &Module) -> Vec<&'static str> {
    module.loaded_groups().iter().map(|group| group.name.unwrap_or("default")).collect()
}

#[test]
fn the_driver_is_given_only_the_groups_that_are_used() {
    assert_loads("", StandIn::new(), &[DEFAULT, "loaded PTX [times_100]", COUNTERS], |device| {
        let module = device.load(&GROUPED).unwrap();
        assert_eq!(run(&module, times::<100>), [200, 300]);
        assert_eq!(run(&module, times::<100>), [200, 300]);
        assert_eq!(run(&module, ungrouped), [2, 3]);
        module.preload(count_once).unwrap();
        module.launch(count_twice, Grid::new(1, 1), ()).unwrap();
    });
}

#[test]
fn toolkit_accepts_each_group_which_has_only_its_own_kernels_and_statics() {
    for image in GROUPED.images() {
        let names: Vec<_> = image.groups().iter().map(|group| group.group().unwrap()).collect();
        assert_eq!(names, ["counters", "large", "picky", "recent", "recursive", "times_10", "times_100"]);
        for group in image.groups().iter().chain([image]) {
            let mut listed: Vec<_> = group.entries().iter().map(|entry| entry.name).collect();
            listed.sort_unstable();
            let mut assembled = toolkit::assemble(group.ptx()).kernel_names();
            assembled.retain(|name| name.split_once('$').is_none_or(|(kernel, _)| !listed.contains(&kernel)));
            assert_eq!(assembled, listed);
            assert_eq!(group.ptx().contains("CALLS"), group.group() == Some("counters"));
            assert_eq!(group.ptx().contains("UNUSED"), group.group().is_none());
        }
    }
}

#[test]
fn a_constant_has_one_value_in_all_groups_whenever_they_load() {
    for device in devices() {
        let mut module = device.load(&GROUPED).unwrap();
        assert_eq!(run(&module, times::<10>), [20, 30]);
        module.set(&FACTOR, &2).unwrap();
        assert_eq!(loaded(&module), ["default", "times_10"]);
        assert_eq!([run(&module, ungrouped), run(&module, times::<10>)], [[4, 6], [40, 60]]);
        assert_eq!(run(&module, times::<100>), [400, 600]);

        module.set(&FACTOR, &3).unwrap();
        assert_eq!([run(&module, times::<100>), run(&module, times::<1000>)], [[600, 900], [6000, 9000]]);
        assert_eq!((module.get(&FACTOR).unwrap(), module.get(&UNUSED).unwrap()), (3, 9));
        assert_eq!(run(&device.load(&GROUPED).unwrap(), times::<1000>), [2000, 3000]);
    }
}

#[test]
fn a_global_of_a_group_can_be_set_and_read_before_any_launch() {
    for device in devices() {
        let mut module = device.load(&GROUPED).unwrap();
        module.set(&CALLS, &40).unwrap();
        assert_eq!(loaded(&module), ["default"]);
        assert_eq!(module.get(&CALLS).unwrap(), 40);
        module.launch(count_twice, Grid::new(1, 1), ()).unwrap();
        // SAFETY: it takes no arguments, and any grid suits it.
        unsafe { module.launch_raw("count_once", Grid::new(1, 1), &[]).unwrap() };
        assert_eq!(module.get(&CALLS).unwrap(), 43);
    }
}

#[test]
fn a_raw_launch_finds_the_group_or_lists_every_kernel() {
    let module = devices()[0].load(&GROUPED).unwrap();
    // SAFETY: there is no such kernel.
    let error = unsafe { module.launch_raw("count", Grid::new(1, 1), &[]) }.unwrap_err().to_string();
    assert!(error.contains("count_once") && error.contains("ungrouped"), "{error}");
    // SAFETY: the argument is a `u32`.
    unsafe { module.launch_raw("refuse", Grid::new(1, 1), &[&1_u32]).unwrap() };
    assert_eq!(loaded(&module), ["default", "picky"]);
}

#[test]
fn threads_that_meet_at_the_first_use_share_one_copy() {
    assert_loads("", StandIn::new(), &[DEFAULT, COUNTERS], |device| {
        let (mut module, start) = (device.load(&GROUPED).unwrap(), Barrier::new(8));
        let count = || {
            start.wait();
            module.launch(count_once, Grid::new(1, 1), ()).unwrap();
        };
        std::thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(count))));
        assert_eq!(module.get(&CALLS).unwrap(), 8);
    });
}

#[test]
fn a_panic_is_read_with_its_own_groups_tables() {
    on_disposable_devices(|device| {
        let module = device.load(&GROUPED).unwrap();
        run(&module, times::<10>);
        module.launch(refuse, Grid::new(1, 1), (13,)).unwrap();
        let Err(Error::Panic(panic)) = device.synchronize() else { panic!("the kernel should have panicked") };
        let source =
            include_str!("../../kernels/src/loading.rs").lines().nth(panic.location.line as usize - 1).unwrap();
        assert!(panic.message == Some("unlucky") && source.contains("unlucky"), "{panic}");
    });
}

#[test]
fn the_first_use_may_be_in_a_graph_that_outlives_the_module() {
    let test = |device: Device| {
        let (mut module, mut out) = (device.load(&GROUPED).unwrap(), device.zeros(2).unwrap());
        module.set(&FACTOR, &5).unwrap();
        let mut graph = device.capture(|on| module.launch_on(on, times::<10>, Grid::cover(2), (&mut out,))).unwrap();
        drop(module);
        assert_eq!(out.download().unwrap(), [0, 0]);
        // SAFETY: no other thread has the buffer.
        unsafe { graph.launch(&device.default_stream()).unwrap() };
        assert_eq!(out.download().unwrap(), [100, 150]);
    };
    assert_loads("", StandIn::new(), &[DEFAULT, "loaded PTX [times_10]"], test);
    devices().into_iter().for_each(test);
}

#[test]
fn the_first_use_may_be_in_a_capture_of_cudarcs() {
    assert_loads("", StandIn::new(), &[DEFAULT, "loaded PTX [times_10]", "loaded PTX [recurse]"], |device| {
        let theirs = CudaContext::new(0).unwrap().new_stream().unwrap();
        let (stream, mut module) = (Stream::from_cudarc(&theirs).unwrap(), device.load(&GROUPED).unwrap());
        let [mut scaled, mut summed] = [2, 1].map(|len| stream.zeros(len).unwrap());
        module.set(&FACTOR, &5).unwrap();
        // To raise the stack waits for the device, which a capture forbids. So it has been done already.
        assert!(device.stack_size().unwrap() >= 4096);

        theirs.begin_capture(CU_STREAM_CAPTURE_MODE_GLOBAL).unwrap();
        module.launch_on(&stream, times::<10>, Grid::cover(2), (&mut scaled,)).unwrap();
        module.launch_on(&stream, recurse, Grid::cover(1), (3, &mut summed)).unwrap();
        let flags = CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
        theirs.end_capture(flags).unwrap().unwrap().launch().unwrap();
        theirs.synchronize().unwrap();
        assert_eq!((scaled.download().unwrap(), summed.download().unwrap()), (vec![100, 150], vec![3]));
    });
}

#[test]
fn an_image_is_passed_over_if_any_of_its_groups_is_too_new_for_the_driver() {
    assert_loads("", StandIn::new().gpus("sm_80").cuda("11.8"), &[DEFAULT], |device| {
        let (module, mut out) = (device.load(&GROUPED).unwrap(), device.zeros(1).unwrap());
        assert_eq!(module.target(), "sm_75");
        let launch = module.launch(last_of_many, Grid::cover(1), ([7; 2048], &mut out));
        assert!(matches!(launch, Err(Error::ImageTooOld { .. })), "{launch:?}");
    });
}
