//! The instructions that only move bytes: casts, shifts by whole bytes, masks, and the parts of vectors and structs.
//!
//! A struct's bytes are numbered here as if it had no padding.

use inkwell::types::{AnyType, AnyTypeEnum};

use crate::llvm::{Opcode, Value};

/// How far back to look for bytes that are zero.
const MAX_DEPTH: usize = 8;

/// Where one byte of a result is from.
#[derive(Clone, Copy)]
pub enum Source<'c> {
    Constant,
    /// This byte of an operand.
    Byte(Value<'c>, usize),
    /// Some bits of these.
    Bits([(Value<'c>, usize); 2]),
}

/// The bytes of a type. A `bool` has none, since it carries no more than a decision.
pub fn width(ty: AnyTypeEnum) -> usize {
    match ty {
        AnyTypeEnum::IntType(it) if it.get_bit_width() == 1 => 0,
        AnyTypeEnum::IntType(it) => it.get_bit_width().div_ceil(8) as usize,
        AnyTypeEnum::FloatType(it) => it.get_bit_width() as usize / 8,
        AnyTypeEnum::PointerType(_) => 8,
        AnyTypeEnum::VectorType(it) => it.get_size() as usize * width(it.get_element_type().as_any_type_enum()),
        AnyTypeEnum::ArrayType(it) => it.len() as usize * width(it.get_element_type().as_any_type_enum()),
        AnyTypeEnum::StructType(it) => it.get_field_types().iter().map(|field| width(field.as_any_type_enum())).sum(),
        _ => 0,
    }
}

fn offset_of(ty: AnyTypeEnum, path: &[u32]) -> usize {
    let [index, rest @ ..] = path else { return 0 };
    let fields = match ty {
        AnyTypeEnum::StructType(it) => it.get_field_types(),
        _ => vec![ty.into_array_type().get_element_type(); *index as usize + 1],
    };
    let fields = Vec::from_iter(fields.iter().map(|field| field.as_any_type_enum()));
    fields[..*index as usize].iter().map(|&field| width(field)).sum::<usize>()
        + offset_of(fields[*index as usize], rest)
}

/// One for each byte of the result, if the instruction is such a move.
pub fn sources(instruction: Value) -> Option<Vec<Source>> {
    use Opcode::*;
    let (size, operand) = (width(instruction.ty()), |index| instruction.operand(index));
    let each = |source: &dyn Fn(usize) -> _| Some((0..size).map(source).collect());
    let byte = |value, index| Source::Byte(value, index);
    let part = |whole, part: Value<'_>, start: usize| (whole, start..start + width(part.ty()));
    let is_integer = instruction.bits().is_some();
    match instruction.opcode()? {
        LLVMBitCast | LLVMFreeze | LLVMPtrToInt | LLVMIntToPtr => each(&|it| byte(operand(0), it)),
        LLVMTrunc | LLVMZExt if is_integer => each(&|it| byte(operand(0), it)),
        LLVMSExt if is_integer => {
            let last = width(operand(0).ty()).checked_sub(1)?;
            each(&|it| if it <= last { byte(operand(0), it) } else { Source::Bits([(operand(0), last); 2]) })
        }
        opcode @ (LLVMShl | LLVMLShr | LLVMAShr) => {
            let by = byte_shift(instruction)?;
            each(&|it| match opcode {
                LLVMShl => it.checked_sub(by).map_or(Source::Constant, |from| byte(operand(0), from)),
                LLVMAShr if it + by >= size => Source::Bits([(operand(0), size - 1); 2]),
                _ => byte(operand(0), it + by),
            })
        }
        LLVMAnd if size <= 16 => {
            let mask = operand(1).wide_integer()?.to_le_bytes();
            each(&|it| match mask[it] {
                0 => Source::Constant,
                0xff => byte(operand(0), it),
                _ => Source::Bits([(operand(0), it); 2]),
            })
        }
        LLVMOr if is_integer => each(&|it| match [0, 1].map(|side| is_zero(operand(side), it, 0)) {
            [true, _] => byte(operand(1), it),
            [_, true] => byte(operand(0), it),
            _ => Source::Bits([(operand(0), it), (operand(1), it)]),
        }),
        // LLVM writes two copies of a word so.
        LLVMMul if operand(1).integer() == Some(1 << 32 | 1) && (4..8).all(|it| is_zero(operand(0), it, 0)) => {
            each(&|it| byte(operand(0), it % 4))
        }
        LLVMExtractValue => {
            let start = offset_of(operand(0).ty(), &instruction.field_path());
            each(&|it| byte(operand(0), start + it))
        }
        LLVMExtractElement => {
            let start = size * usize::try_from(operand(1).integer()?).ok()?;
            each(&|it| byte(operand(0), start + it))
        }
        opcode @ (LLVMInsertValue | LLVMInsertElement) => {
            let start = match opcode {
                LLVMInsertValue => offset_of(instruction.ty(), &instruction.field_path()),
                _ => width(operand(1).ty()) * usize::try_from(operand(2).integer()?).ok()?,
            };
            let (whole, new) = part(operand(0), operand(1), start);
            each(&|it| if new.contains(&it) { byte(operand(1), it - start) } else { byte(whole, it) })
        }
        LLVMShuffleVector => {
            let (element, half) =
                (size / instruction.ty().into_vector_type().get_size() as usize, width(operand(0).ty()));
            let lanes = instruction.shuffled_lanes();
            each(&|it| match lanes[it / element].map(|lane| lane * element + it % element) {
                Some(from) => byte(operand(from / half), from % half),
                None => Source::Constant,
            })
        }
        LLVMCall if is_integer && ["fshl", "fshr"].contains(&instruction.intrinsic()?.as_str()) => {
            let bits = Some(operand(2).wide_integer()? as usize % (8 * size)).filter(|bits| bits.is_multiple_of(8))?;
            let skipped = if instruction.intrinsic()? == "fshl" { size - bits / 8 } else { bits / 8 };
            each(&|it| byte(operand(1 - (it + skipped) / size), (it + skipped) % size))
        }
        _ => None,
    }
}

fn byte_shift(shift: Value) -> Option<usize> {
    let bits = usize::try_from(shift.operand(1).wide_integer()?).ok()?;
    bits.is_multiple_of(8).then_some(bits / 8)
}

fn is_zero(value: Value, byte: usize, depth: usize) -> bool {
    use Opcode::*;
    let zero = |index, byte| is_zero(value.operand(index), byte, depth + 1);
    if value.is_undefined() || value.bits().is_some_and(|bits| 8 * byte >= bits as usize) {
        return true;
    }
    match value.opcode().filter(|_| depth < MAX_DEPTH && value.bits().is_some()) {
        None => value.wide_integer().is_some_and(|bits| bits.to_le_bytes().get(byte) == Some(&0)),
        Some(LLVMZExt | LLVMTrunc | LLVMFreeze) => zero(0, byte),
        Some(LLVMShl) => byte_shift(value).is_some_and(|by| byte < by || zero(0, byte - by)),
        Some(LLVMLShr) => byte_shift(value).is_some_and(|by| zero(0, byte + by)),
        Some(LLVMAnd) => zero(1, byte) || zero(0, byte),
        Some(LLVMOr) => zero(0, byte) && zero(1, byte),
        Some(LLVMSelect) => zero(1, byte) && zero(2, byte),
        Some(LLVMPHI) => value.operands().all(|it| is_zero(it, byte, depth + MAX_DEPTH / 4)),
        _ => false,
    }
}
