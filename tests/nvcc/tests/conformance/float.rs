//! Floating-point arithmetic: exact results bit for bit, and approximate ones within the ISA's bounds.

use rustc_apfloat::Round;
use warpsmith_test_support::on_real_gpu;

use crate::cases::{Case, Expected, Type, check};
use crate::real;

#[test]
fn instructions() {
    let mnemonics = "add sub mul fma mad div rcp sqrt abs neg min max copysign testp rsqrt sin cos lg2 ex2 tanh";
    check("float", mnemonics, oracle);
}

fn oracle(case: &Case, operands: [u64; 4], index: u32) -> Expected {
    let (ty, [a, b, c, _]) = (case.operands[0].element(), case.parts(operands, index));
    // In mixed precision, the halves are widened first.
    let is_mixed = case.result.0 == "f32" && ty.bits() == 16;
    let widened = |at: usize, bits| {
        if case.operands[at] == ty { real::nearest(case.result, real::value(ty, bits)) } else { bits }
    };
    let (ty, [a, b]) = if is_mixed { (case.result, [widened(0, a), widened(1, b)]) } else { (ty, [a, b]) };
    let flush = |bits| if case.has("ftz") { real::flush(ty, bits) } else { bits };
    let bits = [a, b, c].map(flush);
    let values @ [x, y, _] = bits.map(|bits| real::value(ty, bits));
    if case.has("approx") || case.has("full") {
        return approximate(case, ty, x, y);
    }
    // The ISA has only `.rn` here. `ptxas` takes the other roundings too, and the card then gives wrong results.
    if on_real_gpu() && case.words[0] == "fma" && ty.0 == "bf16" && !case.has("rn") {
        return Expected::Open;
    }
    let exact = |round| match case.words[0] {
        "sqrt" => real::sqrt(ty, bits[0], round),
        operation => real::arithmetic(operation, ty, bits, round),
    };
    Expected::Bits(match case.words[0] {
        "abs" => real::nearest(ty, x.abs()),
        "neg" => real::nearest(ty, -x),
        "copysign" => real::nearest(ty, y.copysign(x)),
        "min" | "max" => real::nearest(ty, extreme(case, &values[..case.arity()])),
        "testp" => is_of_class(case.words[1], x, real::least_normal(ty)).into(),
        _ => {
            // The ISA does not say whether a result is flushed that only rounding has made normal.
            let (result, truncated) = (flush(exact(real::rounding(case))), flush(exact(Round::TowardZero)));
            let other = if real::value(ty, truncated) == 0.0 && case.has("ftz") { truncated } else { result };
            return Expected::Either(real::clamp(case, ty, result), real::clamp(case, ty, other));
        }
    })
}

pub fn extreme(case: &Case, values: &[f64]) -> f64 {
    let numbers = values.iter().filter(|x| !x.is_nan()).map(|&x| if case.has("abs") { x.abs() } else { x });
    let found =
        if case.words.contains(&"min") { numbers.min_by(f64::total_cmp) } else { numbers.max_by(f64::total_cmp) };
    match found {
        Some(_) if case.has("NaN") && values.iter().any(|x| x.is_nan()) => f64::NAN,
        Some(x) if case.has("xorsign") && values[0].is_sign_negative() != values[1].is_sign_negative() => -x,
        found => found.unwrap_or(f64::NAN),
    }
}

fn is_of_class(class: &str, x: f64, least_normal: f64) -> bool {
    let is_subnormal = x != 0.0 && x.abs() < least_normal;
    match class {
        "finite" => x.is_finite(),
        "infinite" => x.is_infinite(),
        "number" => !x.is_nan(),
        "notanumber" => x.is_nan(),
        "normal" => x.is_finite() && !is_subnormal,
        _ => is_subnormal,
    }
}

fn approximate(case: &Case, ty: Type, x: f64, y: f64) -> Expected {
    let operation = case.words[0];
    let is_coarse = ty.0 == "f64" && case.has("ftz");
    let exact = match operation {
        // These read only the upper half of their operand, where a NaN may look like an infinity.
        _ if is_coarse && x.is_nan() => return Expected::Open,
        "div" if case.has("approx") && y.is_finite() && y.abs() > 2f64.powi(126) => return Expected::Open,
        "div" => x / y,
        "rcp" => 1.0 / x,
        "sqrt" => x.sqrt(),
        "rsqrt" => 1.0 / x.sqrt(),
        "sin" | "cos" if x.is_finite() && x.abs() > 100.0 * std::f64::consts::PI => return Expected::Open,
        "sin" => x.sin(),
        "cos" => x.cos(),
        "lg2" => x.log2(),
        "ex2" => x.exp2(),
        _ => x.tanh(),
    };
    // Zeros, infinities and NaNs have their results listed.
    if x == 0.0 || !x.is_finite() || !exact.is_finite() || exact.abs() > 2.0 * real::largest(ty) {
        return Expected::Bits(real::nearest(ty, exact));
    }
    if exact.abs() > 0.99 * real::largest(ty) {
        return Expected::Open;
    }
    let (relative, absolute) = match (operation, ty.0) {
        (_, "f16") => (-9.9, -24.0),
        (_, "bf16") => (-7.0, -126.0),
        (_, "f64") => (if is_coarse { -19.0 } else { -22.0 }, -1022.0),
        ("sin" | "cos", _) => (f64::MIN, if x.abs() <= 2.0 * std::f64::consts::PI { -20.5 } else { -14.7 }),
        ("lg2", _) => (-22.0, -22.0),
        ("tanh", _) => (-11.0, -149.0),
        _ => (-22.0, if case.has("ftz") { -126.0 } else { -148.0 }),
    };
    let absolute = if operation == "tanh" && ty.bits() == 16 { relative - 1.0 } else { absolute };
    Expected::Near(exact, (exact.abs() * f64::exp2(relative)).max(f64::exp2(absolute)))
}
