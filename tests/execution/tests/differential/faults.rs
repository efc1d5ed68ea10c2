//! Results that other tools are known to get wrong, as literal values; and proof that the comparison can fail.

use execution_kernels::differential::{Case, Input};
use libtest_mimic::{Failed, Trial};
use warpsmith::{Bundle, include_kernels};
use warpsmith_test_support::devices;

use crate::compare::Expected;
use crate::{CALLS, FLOATS, INTEGERS, MEMORY, Part};

static FUSED: Bundle = include_kernels!(floats_fused);

pub fn trials() -> [Trial; 5] {
    [
        Trial::test("faults::known_values", known_values),
        Trial::test("faults::kernels_with_one_body_are_two_entries", kernels_with_one_body_are_two_entries),
        Trial::test("faults::routines_are_supplied_only_where_used", routines_are_supplied_only_where_used),
        Trial::test("faults::fused_arithmetic_is_found_to_differ", fused_arithmetic_is_found_to_differ),
        Trial::test("faults::toolkit_accepts_fused_arithmetic", || crate::assemble(3, &FUSED)),
    ]
}

fn case(part: &Part, name: &str) -> &'static Case {
    part.cases.iter().copied().flatten().find(|case| case.name == name).expect("there is such a case")
}

fn singles(a: f32, b: f32) -> Input {
    [a.to_bits().into(), b.to_bits().into(), 0]
}

/// `a * a` is `b` and 2^-24, which rounding drops.
fn cancelling() -> Input {
    singles(1.0 + 2_f32.powi(-12), 1.0 + 2_f32.powi(-11))
}

fn known_values() -> Result<(), Failed> {
    let rows = [
        (&FLOATS, "f64_casts", [1e30_f64.to_bits().into(), 0, 0], "a as u128", 0x4675_0000_0000_0000),
        (&INTEGERS, "integer_u128", [1 << 100, 0, 0], "a as f64", (1023 + 100) << 52),
        (&FLOATS, "f32_arithmetic", singles(1e10, 3.0), "a % b", 1_f32.to_bits().into()),
        (&FLOATS, "f32_arithmetic", cancelling(), "a * a - b", 0),
    ];
    for (part, name, input, expression, word) in rows {
        let expected = Expected::of(case(part, name), vec![input]);
        assert_eq!(expected.word(expression), word, "`{expression}` on the host");
        part.compare(&expected)?;
    }
    Ok(())
}

fn kernels_with_one_body_are_two_entries() -> Result<(), Failed> {
    for ptx in CALLS.bundles.iter().flat_map(|(_, bundle)| bundle.images()).map(|image| image.ptx()) {
        assert!(ptx.contains(".entry recursive_calls(") && ptx.contains(".entry recursive_calls_again("));
        assert!(!ptx.contains(".alias"));
    }
    Ok(())
}

/// At opt-level 0 nothing is inlined, so each routine is there by name.
fn routines_are_supplied_only_where_used() -> Result<(), Failed> {
    let has = |part: &Part, routine| part.bundles[0].1.images()[0].ptx().contains(&format!("_{routine}$"));
    for (routine, user, other) in
        [("fmodf", &FLOATS, &INTEGERS), ("fixdfti", &FLOATS, &INTEGERS), ("memcmp", &MEMORY, &FLOATS)]
    {
        assert!(has(user, routine) && !has(other, routine), "{routine}");
    }
    Ok(())
}

fn fused_arithmetic_is_found_to_differ() -> Result<(), Failed> {
    let expected = Expected::of(case(&FLOATS, "f32_arithmetic"), vec![cancelling()]);
    for device in devices() {
        let differences = expected.differences(&device.load(&FUSED)?)?;
        let fused = format!("{:#x}, not 0x0,", 2_f32.powi(-24).to_bits());
        assert!(differences.get("a * a - b").is_some_and(|how| how.starts_with(&fused)), "{differences:?}");
    }
    Ok(())
}
