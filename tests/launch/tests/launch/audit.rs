//! An audit build passes while its facts are true, and reports a false one with its pass and its line.

use warpsmith::{Bundle, Error, Grid, include_kernels};
use warpsmith_test_support::on_disposable_devices;

static PLANTED: Bundle = include_kernels!(planted_kernels);
const SOURCE: &str = include_str!("../../planted/src/lib.rs");

/// A block's rows, the two words that `out` points to, and the kernel's other arguments.
type Launch = (u32, [u32; 2], [u64; 3]);

fn assert_found(kernel: &str, message: &str, sound: Launch, unsound: Launch) {
    let line = crate::line_of(SOURCE, kernel);
    on_disposable_devices(|device| {
        let module = device.load(&PLANTED).unwrap();
        let run = |(rows, words, [a, b, c]): Launch| {
            let out = device.upload(&words).unwrap();
            // SAFETY: these are the kernel's parameters, and it touches only the two words. It stops at a false fact.
            unsafe { module.launch_raw(kernel, Grid::new(1, (1, rows)), &[&out.address(), &a, &b, &c]) }.unwrap();
            device.synchronize()
        };
        assert_eq!(run(sound), Ok(()));
        let Err(Error::Panic(panic)) = run(unsound) else { panic!("the audit found nothing") };
        assert!(panic.message.is_some_and(|text| text.starts_with(message)), "{panic}");
        assert!(panic.location.file.ends_with("planted/src/lib.rs") && panic.location.line == line, "{panic}");
    });
}

macro_rules! cases {
    ($($kernel:ident: $sound:expr, $unsound:expr, $message:literal;)*) => {$(
        #[test]
        fn $kernel() {
            assert_found(stringify!($kernel), $message, $sound, $unsound);
        }
    )*};
}

cases! {
    removed_check: (1, [4, 5], [3, 4, 20]), (1, [4, 5], [3, 4, 19]),
        "audit of `decide-checks`: it is false that a comparison has only one outcome";
    narrowed_index: (1, [100, 10], [9, 0, 0]), (1, [1 << 16, 1 << 17], [1 << 16, 0, 0]),
        "audit of `narrow-indices`: it is false that a value fits in 32 bits";
    contract: (1, [0; 2], [1000, 0, 0]), (1, [0; 2], [1 << 32, 0, 0]),
        "audit of `link`: it is false that the launch meets the contract";
    contract_overflow: (1, [0; 2], [1 << 32, 1 << 31, 1 << 63]), (1, [0; 2], [1 << 32, 1 << 32, 0]),
        "audit of `link`: it is false that unchecked arithmetic stays in range";
    contract_division: (1, [0; 2], [1000, 1, 0]), (1, [0; 2], [0, 0, 0]),
        "audit of `link`: it is false that the launch meets the contract";
    assertion: (1, [0; 2], [5, 5, 0]), (1, [0; 2], [5, 6, 0]),
        "audit of `link`: it is false that the condition of an unchecked operation holds";
    dimensions: (1, [0; 2], [0; 3]), (2, [0; 2], [0; 3]),
        "audit of `link`: it is false that the launch has the declared block and dimensions";
}
