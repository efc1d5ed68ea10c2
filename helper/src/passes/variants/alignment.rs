//! Finds the slices whose neighbouring accesses would be one wider access, if the slice started at a multiple of that.

use std::collections::BTreeMap;

use warpsmith_abi::variant::WIDEST_ACCESS;

use super::parameters::{self, Parameter};
use crate::llvm::{Ir, Opcode, Value};

/// The index of each such parameter, and the alignment to ask for.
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
        _ => index.integer().map_or(0, u64::trailing_zeros),
    }
}
