//! `cvt` between every kind of number.

use rustc_apfloat::ieee::Double;
use rustc_apfloat::{Float, Round};

use crate::cases::{Case, Expected, Type, check};
use crate::real;

#[test]
fn instructions() {
    check("convert", "cvt", oracle);
}

fn oracle(case: &Case, operands @ [a, b, c, _]: [u64; 4], index: u32) -> Expected {
    if case.has("pack") {
        let field = Type(case.words[3]);
        let [a, b] = [a, b].map(|x| field.clamp(Type("s32").wrap(x)) as u64 & field.mask());
        return Expected::Bits((c << (2 * field.bits())) | (a << field.bits()) | b);
    }
    let [.., to, from] = case.words[..] else { unreachable!() };
    // The first operand of a pair goes to the upper half.
    let a = if case.result.is_pair() { operands[1 - index as usize] } else { a };
    let (to, from, round) = (Type(to).element(), Type(from), real::rounding(case));
    let flush = |ty: Type, bits| if case.has("ftz") && ty.0 == "f32" { real::flush(ty, bits) } else { bits };
    if !from.is_float() {
        return match from.wrap(a) {
            value if to.is_float() => Expected::Bits(real::clamp(case, to, real::from_integer(to, value, round))),
            value if case.has("sat") => to.clamp(value).into(),
            value => to.wrap(value).into(),
        };
    }

    // Where a GPU departs from the ISA, only the emulator is held to it. docs/emulator.md lists these.
    let is_low_nan = real::value(from, a).is_nan() && a & 0x007f_e000 == 0;
    let is_unflushed = to.0 == "f16" && case.has("rp") && flush(from, a) != a;
    if warpsmith_test_support::on_real_gpu() && (is_unflushed || (is_low_nan && case.has("rna"))) {
        return Expected::Open;
    }

    let mut x = real::value(from, flush(from, a));
    if ["rni", "rzi", "rmi", "rpi"].iter().any(|mode| case.has(mode)) {
        x = f64::from_bits(Double::from_bits(x.to_bits().into()).round_to_integral(round).value.to_bits() as u64);
    }
    if !to.is_float() {
        let for_nan = if from.0 == "f64" || to.bits() == 64 { 1 << (to.bits() - 1) } else { 0 };
        return if x.is_nan() { for_nan } else { to.clamp(x as i128) }.into();
    }
    if case.has("satfinite") {
        x = x.clamp(-real::largest(to), real::largest(to));
    }
    let [result, truncated] = [round, Round::TowardZero].map(|round| flush(to, real::rounded(to, x, round)));
    // The ISA does not say whether a result is flushed that only rounding has made normal.
    let is_open = case.has("ftz") && to.0 == "f32" && real::value(to, truncated) == 0.0;
    Expected::Either(real::clamp(case, to, result), real::clamp(case, to, if is_open { truncated } else { result }))
}
