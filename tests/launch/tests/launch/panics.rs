//! A panic comes back as an error that says where it was, and never hangs the threads that wait for it.

use launch_kernels::panics::*;
use warpsmith::{Bundle, Dim, Error, Grid};
use warpsmith_test_support::on_disposable_devices;

use crate::{OPTIMIZED, UNOPTIMIZED, everywhere, refused};

const FILE: &str = "tests/launch/kernels/src/panics.rs";
const SOURCE: &str = include_str!("../../kernels/src/panics.rs");

fn grid() -> Grid {
    Grid::new((2, 3, 4), (8, 4, 2))
}

fn assert_panics(bundle: &Bundle, case: u32, comment: &str, message: Option<&str>) {
    let line = crate::line_of(SOURCE, comment);
    on_disposable_devices(|device| {
        let (module, zeros) = (device.load(bundle).unwrap(), device.zeros(2).unwrap());
        module.launch(fail, grid(), (case, &zeros)).unwrap();
        let error = refused(device.synchronize(), &[&format!("{FILE}:{line}:"), "new process"]);
        let Error::Panic(panic) = &error else { panic!("{error}") };
        assert_eq!((panic.location.file, panic.location.line, panic.message), (FILE, line, message));
        assert_eq!((panic.block, panic.thread), (Dim::from([1, 2, 3]), Dim::from([3, 2, 1])));

        // The context is lost, and says why whatever it is asked.
        assert_eq!(zeros.download().unwrap_err(), error);
        assert_eq!(device.zeros::<u8>(1).unwrap_err(), error);
        assert_eq!(module.launch(fail, grid(), (6, &zeros)).unwrap_err(), error);
    });
}

macro_rules! cases {
    ($($case:literal $name:ident: $message:expr;)*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn optimized() {
                assert_panics(&OPTIMIZED, $case, stringify!($name), $message);
            }

            #[test]
            fn unoptimized() {
                assert_panics(&UNOPTIMIZED, $case, stringify!($name), $message);
            }
        }
    )*};
}

cases! {
    0 bounds: Some("index out of bounds");
    1 unwrap: Some("called `Option::unwrap()` on a `None` value");
    2 expect: Some("one to spare");
    3 result: Some("a byte");
    4 divide: Some("attempt to divide by zero");
    5 range: Some("slice range out of bounds");
    7 caller: Some("not positive");
    8 assert: Some("assertion failed: case != 8 || result == 1");
    9 literal: Some("a \"literal\" café");
    10 formatted: None;
    11 unequal: Some("assertion `left != right` failed");
    12 equal: Some("they differ");
}

#[test]
fn checks_that_hold_are_silent() {
    everywhere(|device, module| {
        module.launch(fail, grid(), (6, &device.zeros(2).unwrap())).unwrap();
        assert_eq!(device.synchronize(), Ok(()));
    });
}

#[test]
fn of_many_threads_that_panic_one_is_reported() {
    on_disposable_devices(|device| {
        let (module, mut out) = (device.load(&OPTIMIZED).unwrap(), device.zeros(100_000).unwrap());
        module.launch(all_fail, Grid::new(1000, 100), (&device.zeros(250).unwrap(), &mut out)).unwrap();
        let Err(Error::Panic(panic)) = out.download() else { panic!("there was no panic") };
        assert_eq!(panic.message, Some("index out of bounds"));
        assert!(panic.thread.x < 100 && (250..100_000).contains(&(panic.block.x * 100 + panic.thread.x)), "{panic}");
    });
}
