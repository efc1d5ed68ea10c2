//! Finds the accesses that would be fewer, if their slice started at a multiple of more than its element's alignment.

use std::collections::BTreeMap;

use warpsmith_abi::variant::WIDEST_ACCESS;

use super::parameters::{self, Parameter};
use crate::llvm::{Ir, Opcode, Value};

/// An address of more parts is not followed.
const MAX_PARTS: usize = 32;

/// For neighbouring accesses that would be one: the index of each such parameter, and the alignment to ask for.
pub fn wanted<'c>(ir: &Ir<'c>, kernel: Value<'c>, parameters: &[Parameter]) -> BTreeMap<usize, u64> {
    let (mut wanted, mut offsets) = (BTreeMap::new(), Vec::new());
    for access in kernel.instructions().into_iter().filter(|it| it.is_plain_access()) {
        let Some((operand, address)) = access.address() else { continue };
        let (start, offset) = without_offset(ir, address);
        let slice = parameters::index(start.base()).filter(|&index| matches!(parameters[index], Parameter::Slice(_)));
        let (Some(slice), unit) = (slice, unit(ir, start)) else { continue };
        let align = access.access_alignment(operand);
        let place = (start, access.block(), access.opcode(), offset / unit);
        if unit > align && unit >= 4 && offsets.iter().any(|&(other, at)| other == place && at != offset) {
            wanted.entry(slice).and_modify(|it: &mut u64| *it = unit.max(*it)).or_insert(unit);
        }
        offsets.push((place, offset));
    }
    wanted
}

/// What makes an access of a word in a slice of bytes, as by `u32::from_le_bytes`, an aligned one.
pub struct Word<'c> {
    pub size: u64,
    /// The slice must start at a multiple of the size.
    pub parameter: usize,
    /// Sizes of records, each with the low bits that must be zero.
    pub strides: Vec<(Value<'c>, u32)>,
}

/// `is_stride` says whether a factor is the same throughout a launch.
pub fn word<'c>(ir: &Ir<'c>, access: Value<'c>, is_stride: impl Fn(Value<'c>) -> bool) -> Option<Word<'c>> {
    let (operand, address) = access.address().filter(|_| access.is_plain_access())?;
    let size = ir.stored_size(if operand == 0 { access.ty() } else { access.operand(0).ty() });
    (size.is_power_of_two() && size <= WIDEST_ACCESS && size > access.access_alignment(operand)).then_some(())?;
    let (mut pending, mut seen) = (vec![(address, size.ilog2())], Vec::new());
    let (mut slices, mut strides) = (Vec::new(), Vec::new());
    // Each value needs so many low bits of zero. That of a phi follows by induction.
    while let Some((value, bits)) = pending.pop() {
        if seen.contains(&(value, bits)) || !value.is_pointer() && zeros(value, 0) >= bits {
            continue;
        }
        seen.push((value, bits));
        (seen.len() <= MAX_PARTS).then_some(())?;
        if value.is_argument() && value.is_pointer() {
            slices.push(parameters::index(value)?);
            continue;
        }
        let operand = |index| value.operand(index);
        match value.opcode().filter(|_| value.is_instruction())? {
            Opcode::LLVMGetElementPtr if value.operand_count() == 2 => {
                let of_element = ir.size_and_alignment(value.element_type()?).0.trailing_zeros();
                pending.extend([(operand(0), bits), (operand(1), bits.saturating_sub(of_element))]);
            }
            Opcode::LLVMPHI | Opcode::LLVMAdd | Opcode::LLVMSub | Opcode::LLVMOr | Opcode::LLVMZExt => {
                pending.extend(value.operands().map(|it| (it, bits)));
            }
            Opcode::LLVMMul => {
                let side = value.operands().position(|it| is_stride(it) && !it.is_constant())?;
                strides.push((operand(side), bits.saturating_sub(zeros(operand(1 - side), 0))));
            }
            _ => return None,
        }
    }
    let [parameter] = slices[..] else { return None };
    Some(Word { size, parameter, strides })
}

/// An address as a pointer and a constant number of bytes.
fn without_offset<'c>(ir: &Ir<'c>, address: Value<'c>) -> (Value<'c>, u64) {
    let unit = address.element_type().filter(|_| address.is_instruction() && address.operand_count() == 2);
    let bytes = unit.and_then(|ty| address.operand(1).integer()?.checked_mul(ir.size_and_alignment(ty).0));
    bytes.filter(|&bytes| bytes < 1 << 16).map_or((address, 0), |bytes| (address.operand(0), bytes))
}

/// The largest width of an access that a pointer's distance from its base is always a multiple of.
fn unit<'c>(ir: &Ir<'c>, pointer: Value<'c>) -> u64 {
    match pointer.element_type().filter(|_| pointer.is_instruction()) {
        Some(ty) if pointer.operand_count() == 2 => {
            let zeros = ir.size_and_alignment(ty).0.trailing_zeros() + zeros(pointer.operand(1), 0);
            unit(ir, pointer.operand(0)).min(1 << zeros.min(WIDEST_ACCESS.ilog2()))
        }
        Some(_) => 1,
        None => WIDEST_ACCESS,
    }
}

/// How many low bits of an index are always zero.
fn zeros(index: Value, depth: usize) -> u32 {
    let operand = |place| zeros(index.operand(place), depth + 1);
    match index.opcode().filter(|_| depth < 4) {
        Some(Opcode::LLVMZExt | Opcode::LLVMSExt) => operand(0),
        Some(Opcode::LLVMShl) => operand(0) + index.operand(1).integer().map_or(0, |shift| shift.min(64) as u32),
        Some(Opcode::LLVMMul) => operand(0) + operand(1),
        Some(Opcode::LLVMAdd | Opcode::LLVMOr) => operand(0).min(operand(1)),
        Some(Opcode::LLVMAnd) => operand(0).max(operand(1)),
        _ => index.integer().map_or(0, u64::trailing_zeros),
    }
}
