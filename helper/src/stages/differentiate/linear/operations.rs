//! The linear steps that are calls: those with an effect, and guarded products. Each takes a tangent first, and returns one.
//!
//! Each has an adjoint with the same parameters, which takes the result's adjoint and returns the tangent's.

use inkwell::types::{AnyTypeEnum, BasicMetadataTypeEnum, BasicType, BasicTypeEnum};
use warpsmith_ptx::Feature;

use super::super::activity::Storage;
use crate::llvm::{Builder, Ir, Value};
use crate::passes::context::PassContext;
use crate::support::error::Result;

const PREFIX: &str = warpsmith_abi::symbol!("linear.");
/// Ends the name of an adjoint.
pub const ADJOINT: &str = ".adjoint";
pub const CLEAR_SHARED: &str = warpsmith_abi::symbol!("linear.clear");
pub const SYNC: &str = warpsmith_abi::symbol!("linear.sync");
/// With `TANGENT` for a float's type, `BYTES` for its size and `WORD` for the integer of that size.
const DEFINITIONS: &str = include_str!("operations.ll");

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    /// By a factor, which comes as its bits: Enzyme takes no constant float for a function with its own adjoint.
    Times,
    Over,
    /// These three take a pointer, and whether to use it.
    Read(Storage),
    Write(Storage),
    Add(Storage),
    /// It takes the `shfl`'s mask, mode, operand and clamp, and whether all lanes have the same for the last two.
    Shuffle,
    Barrier,
    /// It takes the mask.
    WarpBarrier,
}

impl Operation {
    pub fn call<'c>(self, ir: &Ir<'c>, at: &Builder<'c>, tangent: Value<'c>, arguments: &[Value<'c>]) -> Value<'c> {
        let is_atomic = |storage| if storage == Storage::Local { "plain" } else { "atomic" };
        let name = match self {
            Self::Times => "times".into(),
            Self::Over => "over".into(),
            Self::Read(storage) => format!("read.{}", is_atomic(storage)),
            Self::Write(storage) => format!("write.{}", is_atomic(storage)),
            Self::Add(storage) => format!("add.{}", is_atomic(storage)),
            Self::Shuffle => "shuffle".into(),
            Self::Barrier => "barrier".into(),
            Self::WarpBarrier => "warp_barrier".into(),
        };
        let ty = tangent.ty().into_float_type();
        let name = format!("{PREFIX}{name}.{}", if ty.get_bit_width() == 32 { "float" } else { "double" });
        let call = call(ir, at, &name, Some(tangent.ty()), &[&[tangent], arguments].concat());
        if matches!(self, Self::Times | Self::Over) {
            // The number 0 makes `memory` mean none.
            call.add("memory");
        }
        call
    }
}

/// Whether a value is a call of an [`Operation`].
pub fn is_operation(value: Value) -> bool {
    value.callee().is_some_and(|callee| callee.with_name(|name| name.starts_with(PREFIX)))
}

/// Calls the function of this name, which is declared if it is new.
pub fn call<'c>(
    ir: &Ir<'c>,
    at: &Builder<'c>,
    name: &str,
    result: Option<AnyTypeEnum<'c>>,
    arguments: &[Value<'c>],
) -> Value<'c> {
    let ty =
        |value: &Value<'c>| BasicMetadataTypeEnum::from(BasicTypeEnum::try_from(value.ty()).expect("it is a value"));
    let params = Vec::from_iter(arguments.iter().map(ty));
    let signature = result.map_or_else(
        || ir.context().void_type().fn_type(&params, false),
        |ty| BasicTypeEnum::try_from(ty).expect("it is a value's").fn_type(&params, false),
    );
    at.call(ir.declare(name, signature), arguments)
}

/// Links in those that are called.
pub fn define(cx: &PassContext) -> Result<()> {
    let (common, typed) = DEFINITIONS.split_once("; For each type.").expect("the file has that line");
    let for_type =
        |(tangent, word, bytes)| typed.replace("TANGENT", tangent).replace("WORD", word).replace("BYTES", bytes);
    let text = common.to_owned() + &[("float", "i32", "4"), ("double", "i64", "8")].map(for_type).concat();
    let barrier = if cx.target().has(Feature::IndependentScheduling) { "sync.all" } else { "sync.aligned.all" };
    let text = text.replace("BARRIER", barrier).replace("@.", &format!("@{PREFIX}"));
    cx.ir.link_text(&text.replace("define ", "define linkonce_odr "))
}
