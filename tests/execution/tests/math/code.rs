//! What the math functions compile to.

use warpsmith_execution_tests::math::*;
use warpsmith_test_support::ptx::entry;
use warpsmith_test_support::toolkit;

/// The most machine instructions for each of nvcc's.
fn margin(function: &str, ftz: bool) -> f64 {
    match function {
        // Its bound of one ulp takes two corrections.
        "atan_f32" => 1.35,
        // The count has both of its branches, of which an argument takes one.
        "erf_f64" => 1.25,
        // Only nvcc's is shorter without subnormals.
        "exp_m1_f32" if ftz => 1.2,
        _ => 1.15,
    }
}

fn check_counts(ftz: bool) {
    let counts = counts::measure(ftz);
    assert_eq!(counts.len(), 32 * ONE_LINERS.images().len());
    for count in counts {
        let (function, target) = (&count.function, count.target);
        let ratio = count.ratio();
        assert!(ratio <= margin(function, ftz), "{function} on {target}: {ratio:.2}\n{:#?}", count.ours);
        assert_eq!(count.ours.stack, 0, "{function} on {target} has a stack frame");
    }
}

#[test]
fn toolkit_counts_about_as_few_instructions_as_for_nvcc() {
    check_counts(false);
}

#[test]
fn toolkit_counts_as_few_with_ftz() {
    check_counts(true);
}

#[test]
fn toolkit_accepts_every_image() {
    [&OPTIMIZED, &ONLY_EXP].into_iter().for_each(toolkit::assert_accepted);
    [&UNOPTIMIZED, &OLDEST, &FLUSHING].into_iter().for_each(toolkit::assert_valid);
}

/// The mnemonics in `ptx` that compute a float, in order.
fn float_instructions(ptx: &str) -> Vec<&str> {
    let mnemonics = ptx.lines().filter_map(|line| line.split_whitespace().next());
    let moves_data = |it: &str| ["ld.", "st.", "mov.", "."].iter().any(|prefix| it.starts_with(prefix));
    mnemonics.filter(|it| (it.ends_with(".f32") || it.ends_with(".f64")) && !moves_data(it)).collect()
}

#[test]
fn an_exact_operation_is_one_instruction() {
    let instructions = [
        ("sqrt", "sqrt.rn.T"),
        ("mul_add", "fma.rn.T"),
        ("floor", "cvt.rmi.T.T"),
        ("ceil", "cvt.rpi.T.T"),
        ("trunc", "cvt.rzi.T.T"),
        ("round_ties_even", "cvt.rni.T.T"),
    ];
    for image in ONE_LINERS.images() {
        for ((function, instruction), ty) in instructions.into_iter().flat_map(|it| [(it, "f32"), (it, "f64")]) {
            let entry = entry(image.ptx(), &format!("{function}_{ty}"));
            assert_eq!(float_instructions(entry), [instruction.replace('T', ty)]);
        }
    }
}

#[test]
fn a_module_has_only_the_math_that_its_kernels_use() {
    let ptx = ONLY_EXP.images()[0].ptx();
    let instructions = float_instructions(ptx);
    let approximations: Vec<_> = instructions.iter().filter(|it| it.contains(".approx")).collect();
    assert_eq!(approximations, [&"ex2.approx.ftz.f32"]);
    assert!(instructions.len() < 20 && instructions.iter().all(|it| it.ends_with(".f32")), "{instructions:?}");
    for other in ["libm", "logarithm", "trigonometric", "sigmoid", "powf"] {
        assert!(!ptx.contains(other), "{other} is in:\n{ptx}");
    }
    // The same search finds them where they are used.
    assert!(["libm", "trigonometric"].iter().all(|it| UNOPTIMIZED.images()[0].ptx().contains(it)));
}

#[test]
fn the_hardware_tanh_is_used_from_sm_75() {
    assert!(OPTIMIZED.images()[0].ptx().contains("tanh.approx"));
    assert!(!OLDEST.images()[0].ptx().contains("tanh.approx"));
}
