//! Both sides of each pair against the CPU: on the emulator, or with `WARPSMITH_DEVICE=cuda` on a GPU.

use std::collections::BTreeSet;

use warpsmith_test_support::{devices, on_real_gpu, toolkit};
use warpsmith_twins::{NVCC_IMAGES, Side, TWINS, cases};

/// Runs each case whose name starts with `kernel`, at each of its sizes.
fn both_sides_match_the_cpu(kernel: &str) {
    let mut launches = 0;
    for device in devices() {
        let sides = [Side::rust(&device, &TWINS).unwrap(), Side::nvcc(&device).unwrap()];
        for case in cases().iter().filter(|case| case.name.starts_with(kernel) && case.runs_on(&device)) {
            for size in &case.test_sizes {
                let mut problem = case.prepare(&device, size).unwrap();
                for side in &sides {
                    let what = format!("{}'s {} {size:?} on {device}", side.name(), case.name);
                    problem.reset().unwrap();
                    assert!(problem.check().is_err(), "{what} is right before it runs");
                    problem.launch(side).and_then(|()| problem.check()).unwrap_or_else(|it| panic!("{what}: {it}"));
                    launches += 1;
                }
            }
        }
    }
    assert!(launches > 0 || on_real_gpu() && kernel == "hgemm", "no case is called {kernel}");
}

macro_rules! pairs {
    ($($kernel:ident)*) => {
        const TESTED: &[&str] = &[$(stringify!($kernel)),*];
        $(
            #[test]
            fn $kernel() {
                both_sides_match_the_cpu(stringify!($kernel));
            }
        )*
    };
}

pairs! {
    saxpy reduce_sum block_scan histogram transpose spmv softmax rms_norm convolve nbody black_scholes chacha20
    sgemm hgemm strided_add q4_matvec argsort
}

/// Each target with the PTX of Warpsmith and of nvcc.
fn images() -> Vec<(u32, [&'static str; 2])> {
    assert!(!NVCC_IMAGES.is_empty(), "this was built without nvcc on PATH; `./dev test` installs it");
    let ours = |sm| TWINS.images().iter().find(|image| image.target() == format!("sm_{sm}")).unwrap().ptx();
    NVCC_IMAGES.iter().map(|image| (image.sm, [ours(image.sm), image.ptx])).collect()
}

#[test]
fn every_entry_of_either_side_has_a_case_and_a_test() {
    for (sm, sides) in images() {
        let names: BTreeSet<_> = cases().iter().filter(|case| case.min_sm <= sm).map(|case| case.name).collect();
        for ptx in sides {
            let entries = ptx.split(".entry ").skip(1).map(|rest| rest.split('(').next().unwrap());
            assert_eq!(entries.collect::<BTreeSet<_>>(), names, "sm_{sm}");
        }
        assert!(names.iter().all(|name| TESTED.iter().any(|kernel| name.starts_with(kernel))));
    }
}

#[test]
fn a_size_that_a_case_lacks_is_refused() {
    let (device, cases) = (devices().remove(0), cases());
    let sgemm = cases.iter().find(|case| case.name == "sgemm").unwrap();
    for (size, words) in [(&[1, 1][..], "k / 8"), (&[1, 1, 0], "from 1"), (&[1 << 28, 1, 1], "smaller")] {
        let error = sgemm.prepare(&device, size).err().unwrap().to_string();
        assert!(error.contains(words), "{error}");
    }
}

/// This also has `ptxas` judge all PTX. With `--nocapture` it prints the counts.
#[test]
fn toolkit_finds_no_generic_access_and_no_more_stack_than_with_nvcc() {
    let mut faults = Vec::new();
    for (sm, sides) in images() {
        let [twins, references] = sides.map(|ptx| toolkit::assemble(ptx).kernels());
        println!("sm_{sm}, as Warpsmith/nvcc: instructions, those up to the last exit, registers");
        for (name, theirs) in &references {
            let ours = &twins[name];
            let [a, b] = [ours, theirs].map(|code| [code.instructions.len(), code.up_to_last_exit(), code.registers]);
            println!("{name:18}{}", [0, 1, 2].map(|i| format!("{:>6}/{:<6}", a[i], b[i])).concat());
            let generic = ours.count(&["LD", "ST", "ATOM"]);
            if generic > 0 || ours.stack > theirs.stack {
                faults.push(format!("{name} for sm_{sm}: {generic} generic accesses, {} bytes of stack", ours.stack));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
