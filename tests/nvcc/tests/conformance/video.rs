//! The video instructions, worked out in the stages that the ISA describes.

use warpsmith_test_support::on_real_gpu;

use crate::cases::{Case, Expected, Type, check};

#[test]
fn instructions() {
    let packed = "vadd2 vsub2 vavrg2 vabsdiff2 vmin2 vmax2 vset2 vadd4 vsub4 vavrg4 vabsdiff4 vmin4 vmax4 vset4";
    check("video", &format!("vadd vsub vabsdiff vmin vmax vshl vshr vmad vset {packed}"), oracle);
}

fn part_type(word: Type, letter: &str) -> Type {
    Type(match (letter, word.is_signed()) {
        ("b", true) => "s8",
        ("b", false) => "u8",
        ("h", true) => "s16",
        ("h", false) => "u16",
        (_, true) => "s32",
        (_, false) => "u32",
    })
}

/// An operand's letter and digits: `b` and `[3, 1]` for `a.b31`.
fn selector(case: &Case, operand: usize) -> (&'static str, Vec<u32>) {
    let suffix = case.variant.split(',').nth(operand).unwrap().split_once('.').map_or("w0", |(_, suffix)| suffix);
    (&suffix[..1], suffix[1..].chars().map(|digit| digit.to_digit(10).unwrap()).collect())
}

fn primary(case: &Case, a: i128, b: i128) -> i128 {
    let amount = if case.has("clamp") { b.clamp(0, 32) } else { b & 31 };
    let orders = [("lt", a < b), ("le", a <= b), ("gt", a > b), ("ge", a >= b), ("eq", a == b), ("ne", a != b)];
    match case.words[0].trim_end_matches(['2', '4']) {
        "vadd" => a + b,
        "vsub" => a - b,
        // Halves round away from zero.
        "vavrg" => (a + b) - (a + b) / 2,
        "vabsdiff" => a.max(b) - a.min(b),
        "vmin" => a.min(b),
        "vmax" => a.max(b),
        "vmad" => a * b,
        "vshl" => Type("s34").wrap(a * (1 << amount)),
        "vshr" => a.div_euclid(1 << amount),
        _ => orders.into_iter().find(|(name, _)| case.has(name)).unwrap().1.into(),
    }
}

fn replace(word: u64, ty: Type, index: u32, value: i128) -> u64 {
    let parts =
        (0..32 / ty.bits()).map(|at| (at, if at == index { value as u64 & ty.mask() } else { ty.part(word, at) }));
    parts.map(|(at, part)| part << (at * ty.bits())).sum()
}

fn oracle(case: &Case, [a, b, c, _]: [u64; 4], _: u32) -> Expected {
    if case.words[0].ends_with(['2', '4']) {
        return packed(case, b << 32 | a, c);
    }
    let [(to, place), (left, i), (right, j)] = [case.result, case.operands[0], case.operands[1]]
        .into_iter()
        .enumerate()
        .map(|(operand, ty)| (part_type(ty, selector(case, operand).0), selector(case, operand).1[0]))
        .collect::<Vec<_>>()[..]
    else {
        unreachable!()
    };
    let exact = primary(case, left.wrap(left.part(a, i)), right.wrap(right.part(b, j)));
    // `ptxas` makes these of narrower instructions, and keeps less than the ISA does of a result beyond 31 bits.
    let is_narrowed = |value: i128| on_real_gpu() && !(0..1 << 31).contains(&value);
    if case.words[0] == "vmad" {
        let negated: Vec<_> = case.variant.split(',').map(|word| word.starts_with('-')).collect();
        let ty = Type(if left.is_signed() || right.is_signed() || negated[1] != negated[2] || negated[3] {
            "s32"
        } else {
            "u32"
        });
        let sum =
            if negated[1] != negated[2] { -exact } else { exact } + if negated[3] { -ty.wrap(c) } else { ty.wrap(c) };
        let scale = [("shr7", 128), ("shr15", 32768)].into_iter().find(|it| case.has(it.0)).map_or(1, |it| it.1);
        let scaled = (sum + i128::from(case.has("po"))).div_euclid(scale);
        return match () {
            () if (is_narrowed(exact) || ty.0 == "u32" && is_narrowed(c.into())) && (scale > 1 || case.has("sat")) => {
                Expected::Open
            }
            () if case.has("sat") => ty.clamp(scaled).into(),
            () => scaled.into(),
        };
    }
    let (value, third) = (if case.has("sat") { to.clamp(exact) } else { exact }, case.result.wrap(c));
    let (is_shift, is_extreme) = (case.words[0].starts_with("vsh"), case.has("min") || case.has("max"));
    // It also merges the wrong half into `.h1`, does not saturate a shift to a part, takes the third operand of a signed `vset`
    // as signed, and keeps other bits of a left shift that overflows.
    let is_mistranslated = (to.bits(), place) == (16, 1)
        || is_shift && case.has("sat") && to.bits() < 32
        || case.words[0] == "vset" && left.is_signed() && is_extreme && is_narrowed(third)
        || case.words[0] == "vshl" && case.has("clamp") && is_extreme;
    match () {
        () if on_real_gpu() && is_mistranslated => Expected::Open,
        () if is_narrowed(exact) && ["sat", "min", "max"].iter().any(|it| case.has(it)) => Expected::Open,
        () if case.has("add") => (value + third).into(),
        () if case.has("min") => value.min(third).into(),
        () if case.has("max") => value.max(third).into(),
        () => Expected::Bits(replace(c, to, place, value)),
    }
}

fn packed(case: &Case, sources: u64, c: u64) -> Expected {
    let (letter, count) = if case.words[0].ends_with('2') { ("h", 2) } else { ("b", 4) };
    // The part that each position reads or writes, from the highest position down.
    let digits = |operand: usize, first: u32| match selector(case, operand) {
        ("w", _) => (first..first + count).rev().collect(),
        (_, digits) => digits,
    };
    let (to, mut result) = (part_type(case.result, letter), c);
    for position in digits(0, 0) {
        let [a, b] = [0, 1].map(|source| {
            let ty = part_type(case.operands[source], letter);
            ty.wrap(ty.part(sources, digits(source + 1, source as u32 * count)[(count - 1 - position) as usize]))
        });
        let value = primary(case, a, b);
        result = match () {
            () if case.has("add") => result.wrapping_add(value as u64),
            () => replace(result, to, position, if case.has("sat") { to.clamp(value) } else { value }),
        };
    }
    Expected::Bits(result)
}
