//! Casts from floats to integers, for which the back end compares and selects though the GPU's conversion saturates.

use crate::llvm::{Builder, Ir, Opcode, Value};

pub fn shorten<'c>(ir: &Ir<'c>, mut replace: impl FnMut(Value<'c>, Value<'c>)) {
    for function in ir.functions().into_iter().filter(|function| function.is_intrinsic()) {
        let name = function.name();
        let ["llvm", kind @ ("fptosi" | "fptoui"), "sat", to, from @ ("f32" | "f64")] =
            Vec::from_iter(name.split('.'))[..]
        else {
            continue;
        };
        if let Some(bits @ (8 | 16 | 32 | 64)) = to.strip_prefix('i').and_then(|bits| bits.parse().ok()) {
            // In the assembly, a constant's bits would be read as an integer.
            for call in function.calls().into_iter().filter(|call| !call.operand(0).is_constant()) {
                replace(call, float_to_integer(ir, call, kind == "fptosi", bits, from));
            }
        }
    }
}

/// An `as` cast. `cvt` saturates as Rust does. It also makes 0 of a NaN, unless either type has 64 bits.
fn float_to_integer<'c>(ir: &Ir<'c>, call: Value<'c>, is_signed: bool, bits: u32, from: &str) -> Value<'c> {
    let (width, sign) = (bits.max(32), if is_signed { 's' } else { 'u' });
    let range =
        |bits: u32| if is_signed { [-1 << (bits - 1), (1 << (bits - 1)) - 1] } else { [0, (1_i128 << bits) - 1] };
    let (builder, mut float, [mut low, mut high]) = (Builder::before(call), call.operand(0), range(bits));
    // Rounding keeps the order, so a clamp can wait until the value is an integer, if it lets a NaN's 0 through.
    while let Some((inner, is_ceiling, limit)) = limited(float).filter(|it| width == 32 && !it.0.is_constant()) {
        match (is_ceiling, limit as i128) {
            (true, limit @ 0..) => high = high.min(limit),
            (false, limit @ ..=0) => low = low.max(limit),
            _ => break,
        }
        float = inner;
    }
    // `max` makes 0 of a NaN, in one instruction for the three that would choose the result.
    let is_floored = bits == 64 && from == "f32" && !is_signed;
    if is_floored {
        let ty = float.ty().into_float_type();
        let max = ir.declare("llvm.maxnum.f32", ty.fn_type(&[ty.into(); 2], false));
        float = builder.call(max, &[float, Value::of(ty.const_zero())]);
    }
    let raw = builder.resize(Opcode::LLVMBitCast, float, if from == "f32" { 32 } else { 64 });
    let mut result = builder.ptx(&format!("cvt.rzi.{sign}{width}.{from}"), width, &[raw]);
    if !is_floored && (bits == 64 || from == "f64") {
        result = builder.select(builder.is_nan(float), result.constant(0), result);
    }
    for ((limit, natural), operation) in [low, high].into_iter().zip(range(width)).zip(["max", "min"]) {
        if limit != natural {
            result = builder.intrinsic(ir, &format!("llvm.{sign}{operation}"), &[result, builder.u32(limit as u32)]);
        }
    }
    builder.resize(Opcode::LLVMTrunc, result, bits)
}

/// One half of a `clamp` to a constant: the value, whether the limit is the upper one, and the limit.
fn limited(choice: Value) -> Option<(Value, bool, f64)> {
    let [test, limit, value] = choice.is(Opcode::LLVMSelect).then(|| [0, 1, 2].map(|index| choice.operand(index)))?;
    let is_ceiling = test.is_float_above()?;
    test.operands().eq([value, limit]).then_some((value, is_ceiling, limit.float().filter(|it| !it.is_nan())?))
}
