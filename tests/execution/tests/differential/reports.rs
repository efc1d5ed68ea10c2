//! The right values for the reported faults in `docs/back-end-faults.md` that are not plain cases.
//!
//! The emulator cannot show a fault of the assembler's, so for those the machine code is read too.
//!
//! These faults of LLVM have no remedy, since no Rust was found that reaches them:
//!
//! - A comparison of a kernel parameter's address crashes; an atomic on one writes to it (N008, N005). Such a kernel
//!   works on a copy. `compare_with_a_parameter` tests that.
//! - A float converts to `i1` wrongly (200718). Rust has no such cast, and the optimizer does not narrow a wider one.
//! - A volatile or atomic load of read-only memory goes through the read-only cache (N031, N017). Nothing may change
//!   the memory behind `&[T]`, and slices of atomics are not marked read-only.
//! - Initializers with an `i65`, a padded vector, or arithmetic on a pointer's integer (201184, 201246, 201217,
//!   201220). rustc writes statics as bytes and whole pointers.
//! - Scoped atomic and `fmax` intrinsics, `tcgen05`, `va_arg`, `blockaddress`, vectors of `i1` as parameters (N022,
//!   189976, N013, N006, N056, N021). Neither stable Rust nor the device library uses them.
//!
//! These faults of the assembler have none either. The optimizer removes the faulty shape from the Rust that was tried,
//! so their tests run on optimized code only.
//!
//! - A negation is applied after the shift that follows it (m021, m022, m028, m040, m049): `folds::shifted_negations`.
//! - Repeated additions of one high product are dropped (m004): `folds::repeated_high_product`.
//! - A range or the low bits of a value are misjudged (m010, m025, m026): `folds::known_bits`.
//! - A carry is invented where an operand is known (m017, m018, m027): `folds::borrows`.
//! - A packed sum loses a constant if only its low half is used (m054, m056). LLVM makes it a 16-bit sum, so it has
//!   no test.

use execution_kernels::differential::folds::{FOLDS, Fold, Row};
use execution_kernels::differential::{Domain, reports as kernels};
use libtest_mimic::{Failed, Trial};
use warpsmith::Grid;
use warpsmith_test_support::toolkit;

use crate::{REPORTS, inputs};

pub fn trials() -> Vec<Trial> {
    let mut trials = vec![
        Trial::test("reports::move_through_shared", move_through_shared),
        Trial::test("reports::compare_with_a_parameter", compare_with_a_parameter),
        Trial::test("reports::statics_of_odd_types", statics_of_odd_types),
        Trial::test("reports::toolkit_keeps_what_it_would_fold", machine_code),
    ];
    trials.extend(FOLDS.iter().map(|fold| Trial::test(format!("reports::folds::{}", fold.name), || compare(fold))));
    trials
}

fn move_through_shared() -> Result<(), Failed> {
    for (build, module) in REPORTS.modules() {
        let (from, mut to) = (module.device().upload(&[5_u32, 6, 7, 8])?, module.device().zeros::<u32>(4)?);
        // SAFETY: there is one thread, and each buffer has more than three words.
        unsafe { module.launch_unsafe(kernels::move_through_shared, Grid::new(1, 1), (&from, &mut to, 3)) }?;
        assert_eq!(to.download()?, [5, 6, 7, 0], "{build}");
    }
    Ok(())
}

fn compare_with_a_parameter() -> Result<(), Failed> {
    for (build, module) in REPORTS.modules() {
        let (others, mut out) = (module.device().upload(&[9, 8])?, module.device().zeros(2)?);
        let table = [9, 8, 7, 6, 5, 4, 3, 2];
        module.launch(kernels::compare_with_a_parameter, Grid::cover(2), (table, &others, &mut out))?;
        assert_eq!(out.download()?, [[9, 0], [8, 0]], "{build}");
    }
    Ok(())
}

/// The scale starts as 2 and is multiplied by 3, which is 0x4200. Twice the product is 0x4a00 and then 0x5080.
fn statics_of_odd_types() -> Result<(), Failed> {
    for (build, module) in REPORTS.modules() {
        for expected in [[0x41, 0x22, 0x13, 0x00, 0x4a], [0x01, 0x02, 0x03, 0x80, 0x50]] {
            let mut rows = module.device().upload(&[[0x10, 0x20, 0x40, 0x00, 0x42]])?;
            // SAFETY: there is one thread, and no other test runs this kernel.
            unsafe { module.launch_unsafe(kernels::update_odd_statics, Grid::new(1, 1), (&mut rows,)) }?;
            assert_eq!(rows.download()?, [expected], "{build}");
        }
    }
    Ok(())
}

/// The assembler meets only optimized code by default, and the optimizer removes most of the shapes that it gets wrong.
fn compare(fold: &Fold) -> Result<(), Failed> {
    let inputs = [Domain::Integers(32), Domain::F32].into_iter().flat_map(inputs::inputs);
    let rows: Vec<Row> = inputs.map(|[a, b, c]| [a as u32, b as u32, c as u32, 0]).collect();
    for (build, module) in REPORTS.modules().iter().filter(|(build, _)| build.ends_with("opt-level 3")) {
        let mut buffer = module.device().upload(&rows)?;
        module.launch(fold.kernel, Grid::cover(rows.len()), (&mut buffer,))?;
        for (row, found) in rows.iter().zip(buffer.download()?) {
            let mut expected = *row;
            (fold.host)(&mut expected);
            assert_eq!(found, expected, "{build}, for {row:x?}");
        }
    }
    Ok(())
}

/// The oldest image is assembled for newer GPUs, as their drivers would.
fn machine_code() -> Result<(), Failed> {
    for target in ["sm_90", "sm_100"] {
        let cubin = toolkit::try_assemble_with(REPORTS.bundles[1].1.images()[0].ptx(), &["-arch", target])?;
        let kernels = cubin.ok_or("there is no machine code")?.kernels();
        let has = |name: &str, parts: &[&str]| {
            kernels[name].instructions.iter().any(|it| parts.iter().all(|part| it.contains(part)))
        };
        let check =
            |name: &str, is_right: bool| assert!(is_right, "{target}: {name}: {:#?}", kernels[name].instructions);
        for name in ["complement_in_an_arm", "long_complement_in_an_arm", "short_complement_in_an_arm"] {
            // The wrong code has `c & 1` for `c & !1`.
            check(name, has(name, &["LOP3"]) && !has(name, &["LOP3", ", 0x1, RZ, 0xc0"]));
        }
        for name in ["signed_then_unsigned", "unsigned_then_signed", "floats_then_bits", "order_of_floats_then_bits"] {
            // The wrong code lacks the arm that one of the two constants is in.
            check(name, has(name, &["0x159"]) && (has(name, &["SHL", ", 0x8,"]) || has(name, &["SHF.L", ", 0x3,"])));
        }
        check("known_bits", has("known_bits", &["LOP3"]) && !has("known_bits", &["LOP3", ", 0x1a, RZ, 0x95"]));
        check("low_signs", has("low_signs", &["PRMT"]) && !has("low_signs", &["PRMT", ", RZ, 0x"]));
        let name = "short_bound_in_a_match";
        check(name, has(name, &["VIMNMX"]) && !has(name, &["VIMNMX", "16x2", ", P0, P0"]));
    }
    Ok(())
}
