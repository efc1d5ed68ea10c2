//! Turns what the back end lacks or gets wrong into calls of `compiler_builtins`, which is linked next.
//!
//! On a CPU the back end makes these calls itself. NVPTX cannot, and aborts or approximates.

use std::collections::BTreeSet;

use inkwell::types::{AnyTypeEnum, BasicMetadataTypeEnum, BasicType, BasicTypeEnum};

use crate::llvm::{Builder, Ir, Opcode, Value};
use crate::support::error::Result;

/// Intrinsics that have no exact instruction, and the same name in C's math library.
const MATH: [&str; 17] = [
    "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "pow", "exp", "exp2", "log", "log2",
    "log10", "ldexp",
];

pub fn introduce<'c>(ir: &Ir<'c>) -> Result<()> {
    split_remainders(ir)?;
    let mut library = BTreeSet::new();
    for instruction in ir.instructions() {
        let Some((mut name, arguments)) = routine_for(instruction) else { continue };
        if instruction.is(Opcode::LLVMFRem) {
            library.insert(quick_remainder(&name));
            name = format!("__warpsmith_{name}");
        }
        let basic = |value: Value<'c>| BasicTypeEnum::try_from(value.ty()).expect("it is a number");
        let params: Vec<BasicMetadataTypeEnum> = arguments.iter().map(|&argument| basic(argument).into()).collect();
        let routine = ir.declare(&name, basic(instruction).fn_type(&params, false));
        instruction.replace(Builder::before(instruction).call(routine, &arguments));
    }
    library.iter().try_for_each(|text| ir.link_text(text))
}

/// A function that leaves only the hard cases to this routine, which works on integers.
fn quick_remainder(routine: &str) -> String {
    // 2^-100 and 2^-960.
    let [float, suffix, least] = if routine == "fmodf" {
        ["float", "f32", "0x39B0000000000000"]
    } else {
        ["double", "f64", "0x03F0000000000000"]
    };
    let text = include_str!("remainder.ll").replace("FLOAT", float).replace("SUFFIX", suffix);
    text.replace("LEAST", least).replace("ROUTINE", routine)
}

/// Rewrites `%` on vectors and on `f16`, for which there is no routine, as `%` on each `f32` or `f64`. It is exact, so
/// the wider type changes nothing.
fn split_remainders(ir: &Ir) -> Result<()> {
    let mut library = BTreeSet::new();
    for instruction in ir.instructions().into_iter().filter(|it| it.is(Opcode::LLVMFRem) && mode(*it).is_none()) {
        let ty = BasicTypeEnum::try_from(instruction.ty()).expect("it is a number");
        let (lanes, element) = match ty {
            BasicTypeEnum::VectorType(vector) => (vector.get_size(), vector.get_element_type()),
            _ => (1, ty),
        };
        let [whole, element] = [ty, element].map(|ty| ty.print_to_string().to_string());
        let (wide, widen, narrow) = match element.as_str() {
            "half" => ("float", "fpext", "fptrunc"),
            "float" | "double" => (element.as_str(), "bitcast", "bitcast"),
            _ => continue,
        };
        let (name, vector) = (
            format!("__warpsmith_rem_{}{lanes}_{element}", u8::from(ty.is_vector_type())),
            format!("<{lanes} x {element}>"),
        );
        let mut text =
            format!("define linkonce_odr {whole} @{name}({whole} %x, {whole} %y) alwaysinline nounwind {{\n");
        text += &format!("%a = bitcast {whole} %x to {vector}\n%b = bitcast {whole} %y to {vector}\n");
        text += &format!("%all0 = bitcast {vector} poison to {vector}\n");
        for i in 0..lanes {
            for operand in ["a", "b"] {
                text += &format!("%{operand}{i} = extractelement {vector} %{operand}, i32 {i}\n");
                text += &format!("%wide.{operand}{i} = {widen} {element} %{operand}{i} to {wide}\n");
            }
            text += &format!("%wide{i} = frem {wide} %wide.a{i}, %wide.b{i}\n");
            text += &format!("%lane{i} = {narrow} {wide} %wide{i} to {element}\n");
            text += &format!("%all{} = insertelement {vector} %all{i}, {element} %lane{i}, i32 {i}\n", i + 1);
        }
        library.insert(text + &format!("%result = bitcast {vector} %all{lanes} to {whole}\nret {whole} %result\n}}\n"));
        let function = ir.declare(&name, ty.fn_type(&[ty.into(); 2], false));
        instruction.replace(Builder::before(instruction).call(function, &Vec::from_iter(instruction.operands())));
    }
    ir.link_text(&String::from_iter(library))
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
    // The result first: an intrinsic without one can take metadata, whose type cannot be asked for.
    let result = mode(instruction)?;
    let name = match (operation, mode(*arguments.first()?)?, result) {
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
