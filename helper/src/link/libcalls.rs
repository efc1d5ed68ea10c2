//! Turns what the back end lacks or gets wrong into calls of `compiler_builtins`, which is linked next.
//!
//! On a CPU the back end makes these calls itself. NVPTX cannot, and aborts or approximates.

use inkwell::types::{AnyTypeEnum, BasicMetadataTypeEnum, BasicType, BasicTypeEnum};

use crate::llvm::{Builder, Ir, Opcode, Value};

/// Intrinsics that have no exact instruction, and the same name in C's math library.
const MATH: [&str; 17] = [
    "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "pow", "exp", "exp2", "log", "log2",
    "log10", "ldexp",
];

pub fn introduce<'c>(ir: &Ir<'c>) {
    for instruction in ir.instructions() {
        let Some((name, arguments)) = routine_for(instruction) else { continue };
        let basic = |value: Value<'c>| BasicTypeEnum::try_from(value.ty()).expect("it is a number");
        let params: Vec<BasicMetadataTypeEnum> = arguments.iter().map(|&argument| basic(argument).into()).collect();
        let routine = ir.declare(&name, basic(instruction).fn_type(&params, false));
        instruction.replace(Builder::before(instruction).call(routine, &arguments));
    }
}

/// The mode letters of the compiler runtime: `sf` is `f32`, `df` is `f64` and `ti` is a 128-bit integer.
fn mode(value: Value) -> Option<&'static str> {
    match value.ty() {
        AnyTypeEnum::FloatType(ty) if ty == ty.get_context().f32_type() => Some("sf"),
        AnyTypeEnum::FloatType(ty) if ty == ty.get_context().f64_type() => Some("df"),
        AnyTypeEnum::IntType(ty) if ty.get_bit_width() == 128 => Some("ti"),
        _ => None,
    }
}

fn routine_for(instruction: Value) -> Option<(String, Vec<Value>)> {
    let intrinsic = instruction.callee().map(Value::name);
    let intrinsic = intrinsic.as_deref().and_then(|name| name.strip_prefix("llvm.")?.split('.').next());
    let operation = match instruction.opcode()? {
        Opcode::LLVMFRem => "fmod",
        Opcode::LLVMFPToSI => "fptosi",
        Opcode::LLVMFPToUI => "fptoui",
        Opcode::LLVMSIToFP => "sitofp",
        Opcode::LLVMUIToFP => "uitofp",
        _ => intrinsic?,
    };
    let arguments = if instruction.is_call() { instruction.arguments() } else { instruction.operands().collect() };
    let name = match (operation, mode(*arguments.first()?)?, mode(instruction)?) {
        // These routines saturate, so they serve `llvm.fptosi.sat` too.
        ("fptosi", from, "ti") => format!("__fix{from}ti"),
        ("fptoui", from, "ti") => format!("__fixuns{from}ti"),
        ("sitofp", "ti", to) => format!("__floatti{to}"),
        ("uitofp", "ti", to) => format!("__floatunti{to}"),
        ("powi", float, _) => format!("__powi{float}2"),
        (_, "sf", _) if operation == "fmod" || MATH.contains(&operation) => format!("{operation}f"),
        (_, "df", _) if operation == "fmod" || MATH.contains(&operation) => operation.to_owned(),
        _ => return None,
    };
    Some((name, arguments))
}
