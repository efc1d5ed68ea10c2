//! Floating-point arithmetic, in every format and as packed pairs.
//!
//! `f32` and `f64` rounded to nearest run on the host's instructions; everything else goes through `softfloat`.

use std::array;

use super::Decoded;
use crate::decode::Decoder;
use crate::exec::{Cell, Mask, Reg, Registers, Value, Word};
use crate::softfloat::{Format, Rounding};
use crate::types::Type::{self, *};

const FLOATS: &[Type] = &[F16, F16x2, BF16, BF16x2, F32, F64];

pub(super) fn format_of(ty: Type) -> Format {
    ty.format().expect("the type was checked to be a float")
}

/// Takes the rounding modifier, from among `names`: to nearest, to zero, down, and up.
pub(super) fn rounding(d: &mut Decoder, names: [&str; 4]) -> Option<Rounding> {
    let name = d.one_of(&names)?;
    let modes = [Rounding::NearestEven, Rounding::Zero, Rounding::Down, Rounding::Up];
    names.iter().zip(modes).find(|pair| *pair.0 == name).map(|pair| pair.1)
}

pub(super) const TO_FLOAT: [&str; 4] = ["rn", "rz", "rm", "rp"];

/// What is done to the operands before an operation, and to its result after it.
#[derive(Clone, Copy, Default)]
struct Clamps {
    ftz: bool,
    sat: bool,
    relu: bool,
}

/// Takes `.ftz` for the types that may have it.
pub(super) fn takes_ftz(d: &mut Decoder, ty: Type) -> bool {
    matches!(ty.element(), F16 | F32) && d.flag("ftz")
}

/// Takes `count` sources and applies `f` to each of their elements.
fn elementwise(
    d: &mut Decoder,
    ty: Type,
    count: usize,
    clamps: Clamps,
    f: Box<dyn Fn([u64; 3]) -> u64 + Send + Sync>,
) -> Decoded {
    let (format, element) = (format_of(ty), ty.element());
    let flush = move |x| if clamps.ftz { format.flush(x) } else { x };
    d.each(ty, &[ty; 3][..count], move |sources| {
        let part = |shift: u32| {
            let result = flush(f(array::from_fn(|index| flush((sources[index] >> shift) & element.mask()))));
            let result = if clamps.sat { format.saturate(result) } else { result };
            (if clamps.relu { format.relu(result) } else { result }) << shift
        };
        part(0) | if ty.is_pair() { part(element.bits()) } else { 0 }
    })
}

/// Flushes the subnormals of an `f32` register into another.
pub(super) fn flush_into(d: &mut Decoder, result: Reg, a: Reg) -> Reg {
    d.map1(result, a, |a: u32| if a & 0x7f80_0000 == 0 { a & 0x8000_0000 } else { a });
    result
}

/// Takes the operands of an `f32` or `f64` instruction that `emit` runs on the host's arithmetic.
fn on_host<const N: usize>(
    d: &mut Decoder,
    ty: Type,
    ftz: bool,
    emit: impl FnOnce(&mut Decoder, Reg, [Reg; N]),
) -> Decoded {
    let (result, mut sources) = d.operands(ty, [ty; N])?;
    if ftz {
        for source in &mut sources {
            let flushed = d.temporary(ty);
            *source = flush_into(d, flushed, *source);
        }
    }
    emit(d, result, sources);
    if ftz {
        flush_into(d, result, result);
    }
    Ok(())
}

macro_rules! by_float {
    ($ty:expr, $t:ident => $body:expr) => {
        if $ty == F32 { by_integer!(@f32, $t, $body) } else { by_integer!(@f64, $t, $body) }
    };
}

/// Without the host's own instruction, `mul_add` is a call for each lane.
fn fma<T: Value<Cell: Word>>(
    d: &mut Decoder,
    result: Reg,
    sources: [Reg; 3],
    f: impl Fn(T, T, T) -> T + Copy + Send + Sync + 'static,
) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
        #[target_feature(enable = "avx2,fma")]
        fn run<T: Value<Cell: Word>>(
            registers: &mut Registers,
            result: Reg,
            sources: [Reg; 3],
            mask: Mask,
            f: impl Fn(T, T, T) -> T,
        ) {
            let [a, b, c] = [0, 1, 2].map(|index| T::Cell::row(registers, sources[index]));
            let mut values = [T::Cell::default(); 32];
            for lane in 0..32 {
                values[lane] = f(T::from_cell(a[lane]), T::from_cell(b[lane]), T::from_cell(c[lane])).into_cell();
            }
            T::Cell::store(registers, result, &values, mask);
        }
        // SAFETY: the host has both features, as was just checked.
        return d.compute(move |registers, mask| unsafe { run(registers, result, sources, mask, f) });
    }
    d.map3(result, sources, f);
}

/// `add`, `sub`, `mul`, `fma` and `mad`.
pub(super) fn arithmetic(d: &mut Decoder) -> Decoded {
    let (operation, given) = (d.mnemonic(), rounding(d, TO_FLOAT));
    let ty = if operation == "mad" { d.ty(&[F32, F64])? } else { d.ty(&[FLOATS, &[F32x2]].concat())? };
    let (is_fused, is_half) = (matches!(operation, "fma" | "mad"), ty.element().bits() == 16);
    let (format, mode) = (format_of(ty), given.unwrap_or(Rounding::NearestEven));
    d.ensure((given.is_some() || !is_fused) && (mode == Rounding::NearestEven || !is_half))?;
    let (ftz, sat) = (takes_ftz(d, ty), matches!(ty, F16 | F16x2 | F32) && d.flag("sat"));
    let clamps = Clamps { ftz, sat, relu: is_fused && is_half && !sat && d.flag("relu") };

    if matches!(ty, F32 | F64) && mode == Rounding::NearestEven && !sat {
        return match operation {
            "add" => on_host(d, ty, ftz, |d, r, s| by_float!(ty, T => d.map2(r, s, |a: T, b: T| a + b))),
            "sub" => on_host(d, ty, ftz, |d, r, s| by_float!(ty, T => d.map2(r, s, |a: T, b: T| a - b))),
            "mul" => on_host(d, ty, ftz, |d, r, s| by_float!(ty, T => d.map2(r, s, |a: T, b: T| a * b))),
            _ => on_host(d, ty, ftz, |d, r, s| by_float!(ty, T => fma(d, r, s, T::mul_add))),
        };
    }
    let f: Box<dyn Fn([u64; 3]) -> u64 + Send + Sync> = match operation {
        "add" => Box::new(move |[a, b, _]| format.add(a, b, mode)),
        "sub" => Box::new(move |[a, b, _]| format.add(a, b ^ format.sign(), mode)),
        "mul" => Box::new(move |[a, b, _]| format.mul(a, b, mode)),
        _ => Box::new(move |[a, b, c]| format.fma(a, b, c, mode)),
    };
    elementwise(d, ty, 2 + usize::from(is_fused), clamps, f)
}

/// `div`, `rcp` and `sqrt`. Their approximate forms give the nearest value, which is within every documented bound.
pub(super) fn quotient(d: &mut Decoder) -> Decoded {
    let (operation, ty) = (d.mnemonic(), d.ty(&[F32, F64])?);
    if ty == F64 && operation == "rcp" && d.flag("approx") {
        let ftz = d.flag("ftz");
        d.ensure(ftz)?;
        return coarse(d, f64::recip);
    }
    let is_approximate = ty == F32 && d.flag("approx");
    let is_nearest = is_approximate || (ty == F32 && operation == "div" && d.flag("full"));
    let mode = if is_nearest { Some(Rounding::NearestEven) } else { rounding(d, TO_FLOAT) };
    let (mode, ftz, format) = (mode.ok_or_else(|| d.unsupported())?, takes_ftz(d, ty), format_of(ty));
    let clamps = Clamps { ftz, ..Clamps::default() };
    match (operation, mode) {
        // It multiplies by the reciprocal, which is flushed to zero for so large a divisor.
        ("div", _) if is_approximate => on_host(d, ty, ftz, |d, r, s| {
            const HUGE: f32 = (1u128 << 126) as f32;
            d.map2(r, s, |a: f32, b: f32| if b.abs() > HUGE { a * 0f32.copysign(b) } else { a / b });
        }),
        ("div", Rounding::NearestEven) => {
            on_host(d, ty, ftz, |d, r, s| by_float!(ty, T => d.map2(r, s, |a: T, b: T| a / b)))
        }
        ("rcp", Rounding::NearestEven) => on_host(d, ty, ftz, |d, r, [a]| by_float!(ty, T => d.map1(r, a, T::recip))),
        (_, Rounding::NearestEven) => on_host(d, ty, ftz, |d, r, [a]| by_float!(ty, T => d.map1(r, a, T::sqrt))),
        ("div", _) => elementwise(d, ty, 2, clamps, Box::new(move |[a, b, _]| format.div(a, b, mode))),
        ("rcp", _) => elementwise(d, ty, 1, clamps, Box::new(move |[a, ..]| format.div(format.one(), a, mode))),
        _ => elementwise(d, ty, 1, clamps, Box::new(move |[a, ..]| format.sqrt(a, mode))),
    }
}

/// `rcp.approx.ftz.f64` and `rsqrt.approx.ftz.f64`, which read and write only the upper 32 bits.
fn coarse(d: &mut Decoder, f: fn(f64) -> f64) -> Decoded {
    const UPPER: u64 = u64::MAX << 32;
    d.each(F64, &[F64], move |[a, ..]| match f(f64::from_bits(Format::F64.flush(a & UPPER))) {
        result if result.is_nan() => i64::MAX as u64 & UPPER,
        result => Format::F64.flush(result.to_bits()) & UPPER,
    })
}

/// `rsqrt`, `sin`, `cos`, `lg2`, `ex2` and `tanh`: computed in double precision, so closer than a GPU's results.
pub(super) fn approximate(d: &mut Decoder) -> Decoded {
    d.choose(&["approx"])?;
    let halves = &FLOATS[..5];
    let (types, f): (&[Type], fn(f64) -> f64) = match d.mnemonic() {
        "rsqrt" => (&[F32, F64], |x| x.sqrt().recip()),
        "sin" => (&[F32], f64::sin),
        "cos" => (&[F32], f64::cos),
        "lg2" => (&[F32], f64::log2),
        "ex2" => (halves, f64::exp2),
        _ => (halves, f64::tanh),
    };
    let ty = d.ty(types)?;
    let ftz = d.mnemonic() != "tanh" && ty.element() != F16 && d.flag("ftz");
    d.ensure(ftz || d.mnemonic() != "ex2" || ty.element() != BF16)?;
    let format = format_of(ty);
    match ty {
        F64 if ftz => coarse(d, f),
        F32 => on_host(d, ty, ftz, |d, r, [a]| d.map1(r, a, move |a: f32| f(a.into()) as f32)),
        _ => elementwise(
            d,
            ty,
            1,
            Clamps { ftz, ..Clamps::default() },
            Box::new(move |[a, ..]| format.nearest(f(format.value(a)))),
        ),
    }
}

/// `abs` and `neg`.
pub(super) fn sign(d: &mut Decoder) -> Decoded {
    let (is_abs, ty) = (d.mnemonic() == "abs", d.ty(FLOATS)?);
    let (format, ftz) = (format_of(ty), takes_ftz(d, ty));
    if matches!(ty, F32 | F64) {
        return on_host(
            d,
            ty,
            ftz,
            |d, r, [a]| by_float!(ty, T => d.map1(r, a, move |a: T| if is_abs { a.abs() } else { -a })),
        );
    }
    let f = move |[a, ..]: [u64; 3]| match a {
        _ if format.is_nan(a) => format.nan(),
        _ if is_abs => format.magnitude(a),
        _ => a ^ format.sign(),
    };
    elementwise(d, ty, 1, Clamps { ftz, ..Clamps::default() }, Box::new(f))
}

/// The lesser or the greater of two floats, with -0 below +0. One NaN is passed over, unless `keeps_nan`.
pub(super) fn pick(format: Format, is_max: bool, keeps_nan: bool, a: u64, b: u64) -> u64 {
    let rank = |x| if format.is_negative(x) { !format.magnitude(x) as i64 } else { x as i64 };
    match (format.is_nan(a), format.is_nan(b)) {
        (false, false) if (rank(a) < rank(b)) == is_max => b,
        (false, false) => a,
        (true, false) if !keeps_nan => b,
        (false, true) if !keeps_nan => a,
        _ => format.nan(),
    }
}

/// `min` and `max`.
pub(super) fn extreme(d: &mut Decoder) -> Decoded {
    let (is_max, ty) = (d.mnemonic() == "max", d.ty(FLOATS)?);
    let (format, ftz) = (format_of(ty), takes_ftz(d, ty));
    let [keeps_nan, xorsign, abs] = ["NaN", "xorsign", "abs"].map(|flag| ty != F64 && d.flag(flag));
    let has_three = ty == F32 && d.operands_left() == 4;
    if has_three {
        d.require(100, 88)?;
    }
    d.ensure(xorsign == (abs && !has_three))?;
    if matches!(ty, F32 | F64) && !(keeps_nan || abs || has_three) {
        return on_host(d, ty, ftz, |d, r, s| {
            by_float!(ty, T => d.map2(r, s, move |a: T, b: T| {
                let b_is_less = (b < a) | ((b == a) & b.is_sign_negative());
                if a.is_nan() | (!b.is_nan() & (b_is_less != is_max)) { b } else { a }
            }));
        });
    }
    let f = move |sources: [u64; 3]| {
        let [a, b, c] = sources.map(|x| if abs { format.magnitude(x) } else { x });
        let result = pick(format, is_max, keeps_nan, a, b);
        match result {
            _ if has_three => pick(format, is_max, keeps_nan, result, c),
            _ if xorsign && !format.is_nan(result) => result | ((sources[0] ^ sources[1]) & format.sign()),
            _ => result,
        }
    };
    elementwise(d, ty, 2 + usize::from(has_three), Clamps { ftz, ..Clamps::default() }, Box::new(f))
}

pub(super) fn copysign(d: &mut Decoder) -> Decoded {
    let ty = d.ty(&[F32, F64])?;
    let format = format_of(ty);
    d.each(ty, &[ty, ty], move |[sign, magnitude, ..]| (sign & format.sign()) | format.magnitude(magnitude))
}

pub(super) fn testp(d: &mut Decoder) -> Decoded {
    let test: fn(Format, u64) -> bool =
        match d.choose(&["finite", "infinite", "number", "notanumber", "normal", "subnormal"])? {
            "finite" => Format::is_finite,
            "infinite" => |format, x| format.magnitude(x) == format.infinity(),
            "number" => |format, x| !format.is_nan(x),
            "notanumber" => Format::is_nan,
            // PTX counts zero as normal.
            "normal" => |format, x| format.is_finite(x) && format.flush(x) == x,
            _ => |format, x| format.flush(x) != x,
        };
    let ty = d.ty(&[F32, F64])?;
    d.each(Pred, &[ty], move |[a, ..]| test(format_of(ty), a).into())
}
