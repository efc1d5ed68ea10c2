//! Finds the accesses that would be fewer, if their slice started at a multiple of more than its element's alignment.

use std::collections::BTreeMap;

use warpsmith_abi::variant::WIDEST_ACCESS;

use super::parameters::{self, Parameter};
use crate::llvm::{Ir, Opcode, Value};

/// An address of more parts is not followed.
const MAX_PARTS: usize = 32;

/// A slice in which neighbouring accesses would be one.
#[derive(Default)]
pub struct Wanted<'c> {
    /// What to ask for.
    pub align: u64,
    /// The alignment that accesses then have through a pointer that a loop steps, which LLVM cannot work out.
    pub accesses: Vec<(Value<'c>, u64)>,
}

/// By the index of the parameter.
pub fn wanted<'c>(ir: &Ir<'c>, kernel: Value<'c>, parameters: &[Parameter]) -> BTreeMap<usize, Wanted<'c>> {
    let (mut slices, mut offsets) = (BTreeMap::<_, Wanted>::new(), Vec::new());
    for access in kernel.instructions().into_iter().filter(|it| it.is_plain_access()) {
        let Some((operand, address)) = access.address() else { continue };
        let (start, offset) = without_offset(ir, address);
        let Some((slice, unit)) = origin(ir, start).filter(|it| matches!(parameters[it.0], Parameter::Slice(_))) else {
            continue;
        };
        let (wanted, align) = (slices.entry(slice).or_default(), access.access_alignment(operand));
        let place = (start, access.block(), access.opcode(), offset / unit);
        if unit > align && unit >= 4 && offsets.iter().any(|&(other, at)| other == place && at != offset) {
            wanted.align = wanted.align.max(unit);
        }
        offsets.push((place, offset));
        if !start.base().is_argument() {
            wanted.accesses.push((access, 1 << (unit | offset).trailing_zeros()));
        }
    }
    slices.retain(|_, it| it.align > 0);
    for Wanted { align, accesses } in slices.values_mut() {
        accesses.retain_mut(|(access, own)| {
            *own = (*own).min(*align);
            access.address().is_some_and(|(operand, _)| *own > access.access_alignment(operand))
        });
    }
    slices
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

/// The parameter that a pointer is derived from, and the largest width of an access that their distance is always a multiple of.
fn origin<'c>(ir: &Ir<'c>, pointer: Value<'c>) -> Option<(usize, u64)> {
    let (mut pending, mut seen, mut bases, mut bits) = (vec![pointer], Vec::new(), Vec::new(), WIDEST_ACCESS.ilog2());
    while let Some(pointer) = pending.pop() {
        if seen.contains(&pointer) {
            continue;
        }
        (seen.len() < MAX_PARTS).then(|| seen.push(pointer))?;
        match pointer.opcode().filter(|_| pointer.is_instruction()) {
            Some(Opcode::LLVMGetElementPtr) if pointer.operand_count() == 2 => {
                let of_element = ir.size_and_alignment(pointer.element_type()?).0.trailing_zeros();
                bits = bits.min(of_element + zeros(pointer.operand(1), 0));
                pending.push(pointer.operand(0));
            }
            Some(Opcode::LLVMPHI) => pending.extend(pointer.operands()),
            _ => bases.push(pointer),
        }
    }
    let [base] = bases[..] else { return None };
    Some((parameters::index(base)?, 1 << bits))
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
