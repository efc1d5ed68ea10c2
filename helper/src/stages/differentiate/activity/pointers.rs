//! Where each pointer of a function may point.

use inkwell::types::{AnyType, AnyTypeEnum};
use rustc_hash::{FxHashMap, FxHashSet};
use warpsmith_abi::marker::INPUT_SLICE;

use super::super::region::{Region, is_call_of};
use crate::analysis::is_immutable;
use crate::llvm::{Ir, Opcode, Space, Value};

/// The memory that can have derivatives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Storage {
    Local,
    Shared,
    /// An `ad::Active`.
    Slice,
}

/// A stack slot, a shared variable or a slice of variables.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Object<'c> {
    pub base: Value<'c>,
    pub storage: Storage,
    /// For a slice, the bytes after which its layout repeats.
    pub size: usize,
}

/// `first` plus any multiple of `step`.
#[derive(Clone, Copy, PartialEq)]
pub struct Offsets {
    pub first: i64,
    pub step: u64,
    /// Whether the multiple may be negative.
    goes_back: bool,
}

#[derive(Clone, Default, PartialEq)]
pub struct Targets<'c> {
    pub objects: Vec<(Object<'c>, Offsets)>,
    /// Memory that can change and is no object, such as a kernel's output.
    pub is_outside: bool,
    /// It was loaded or returned, so it may also point to any object whose address has been given away.
    pub is_unknown: bool,
}

pub struct Pointers<'a, 'c> {
    ir: &'a Ir<'c>,
    known: FxHashMap<Value<'c>, Targets<'c>>,
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

impl Offsets {
    const START: Self = Self { first: 0, step: 0, goes_back: false };

    fn plus(self, other: Self) -> Self {
        let (first, step) = (self.first.wrapping_add(other.first), gcd(self.step, other.step));
        Self { first, step, goes_back: self.goes_back || other.goes_back }
    }

    fn or(self, other: Self) -> Self {
        let step = gcd(gcd(self.step, other.step), self.first.abs_diff(other.first));
        Self { first: self.first, step, goes_back: self.goes_back || other.goes_back || other.first < self.first }
    }

    /// Those at which an access of this size and alignment fits the object.
    pub fn within(self, object: Object, bytes: usize, align: u64) -> Vec<usize> {
        let size = object.size as i64;
        if object.storage == Storage::Slice {
            let step = gcd(self.step, size as u64).max(1) as usize;
            let align = gcd(align, size as u64) as usize;
            return (self.first.rem_euclid(step as i64) as usize..object.size)
                .step_by(step)
                .filter(|it| it % align == 0)
                .collect();
        }
        let align = align.min(object.base.alignment()) as i64;
        let (first, step) = match self.step.min(i64::MAX as u64) as i64 {
            0 => (self.first, i64::MAX),
            step if self.goes_back || self.first < 0 => (self.first.rem_euclid(step), step),
            step => (self.first, step),
        };
        let all = (first..=size - bytes as i64).step_by(step as usize);
        all.filter(|&it| it >= 0 && it % align == 0).map(|it| it as usize).collect()
    }
}

impl<'c> Targets<'c> {
    fn or(mut self, other: Self) -> Self {
        for (object, offsets) in other.objects {
            match self.objects.iter_mut().find(|(known, _)| *known == object) {
                Some((_, known)) => *known = known.or(offsets),
                None => self.objects.push((object, offsets)),
            }
        }
        Self {
            is_outside: self.is_outside || other.is_outside,
            is_unknown: self.is_unknown || other.is_unknown,
            ..self
        }
    }
}

impl<'a, 'c> Pointers<'a, 'c> {
    pub fn of(ir: &'a Ir<'c>, region: &Region<'c>) -> Self {
        let mut pointers = Self { ir, known: FxHashMap::default() };
        let all = Vec::from_iter(region.flow.instructions().into_iter().map(|it| it.0).filter(|it| it.is_pointer()));
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &pointer in &all {
                let old = pointers.targets(pointer);
                let new = match pointer {
                    _ if is_call_of(pointer, INPUT_SLICE) && region.has(pointer) => {
                        object(pointer, Storage::Slice, pointer.operand(2).integer().unwrap_or(0))
                    }
                    _ => old.clone().or(pointers.derive(pointer)),
                };
                changed |= old != new;
                pointers.known.insert(pointer, new);
            }
        }
        pointers
    }

    /// There are none for memory that never changes.
    pub fn targets(&self, pointer: Value<'c>) -> Targets<'c> {
        if pointer.is_instruction() {
            self.known.get(&pointer).cloned().unwrap_or_default()
        } else {
            self.derive(pointer)
        }
    }

    fn derive(&self, pointer: Value<'c>) -> Targets<'c> {
        use Opcode::*;
        let outside = Targets { is_outside: true, ..Targets::default() };
        let unknown = Targets { is_unknown: true, ..outside.clone() };
        let either =
            |all: &mut dyn Iterator<Item = _>| all.fold(Targets::default(), |all, it| all.or(self.targets(it)));
        match pointer.opcode() {
            Some(LLVMGetElementPtr) if pointer.operand(0).integer().is_some() => unknown,
            Some(LLVMGetElementPtr) => {
                let (mut targets, by) = (self.targets(pointer.operand(0)), self.distance(pointer));
                targets.objects.iter_mut().for_each(|(_, offsets)| *offsets = offsets.plus(by));
                targets
            }
            _ if is_immutable(pointer) || pointer.integer().is_some() || pointer.is_undefined() => Targets::default(),
            Some(LLVMAddrSpaceCast | LLVMFreeze) => self.targets(pointer.operand(0)),
            Some(LLVMPHI) => either(&mut pointer.operands()),
            Some(LLVMSelect) => either(&mut pointer.operands().skip(1)),
            Some(LLVMAlloca) => match (pointer.allocated_type(), pointer.operand(0).integer()) {
                (Some(ty), Some(count)) => object(pointer, Storage::Local, count * self.ir.size_and_alignment(ty).0),
                _ => outside,
            },
            None if pointer.is_variable() && pointer.is_defined() && pointer.points_into(Space::Shared) => {
                object(pointer, Storage::Shared, self.ir.size_and_alignment(pointer.value_type()).0)
            }
            None if pointer.is_global() || pointer.is_argument() && pointer.function().is_kernel() => outside,
            _ => unknown,
        }
    }

    /// What an element pointer adds to its base.
    fn distance(&self, pointer: Value<'c>) -> Offsets {
        let (mut total, mut ty) = (Offsets::START, pointer.element_type());
        for index in pointer.operands().skip(1) {
            let size = ty.map(|ty| self.ir.size_and_alignment(ty).0);
            total = total.plus(match (size, index.signed_integer()) {
                (Some(size), Some(count)) => Offsets { first: count.wrapping_mul(size as i64), ..Offsets::START },
                (Some(size), None) => Offsets {
                    first: 0,
                    step: size.saturating_mul(step_of(index)),
                    goes_back: !pointer.never_goes_back(),
                },
                (None, _) => Offsets { first: 0, step: 1, goes_back: true },
            });
            ty = match ty {
                Some(AnyTypeEnum::ArrayType(array)) => Some(array.get_element_type().as_any_type_enum()),
                _ => None,
            };
        }
        total
    }
}

fn object(base: Value, storage: Storage, size: u64) -> Targets {
    let objects = (size != 0).then_some((Object { base, storage, size: size as usize }, Offsets::START));
    Targets { objects: objects.into_iter().collect(), ..Targets::default() }
}

/// A number that divides this integer.
pub fn step_of(integer: Value) -> u64 {
    fn within(integer: Value, depth: usize) -> u64 {
        let of = |index| within(integer.operand(index), depth + 1);
        match (integer.integer(), integer.opcode().filter(|_| depth < 6)) {
            (Some(number), _) => number.min(number.wrapping_neg()),
            (_, Some(Opcode::LLVMMul)) if integer.never_wraps() || integer.never_wraps_signed() => {
                of(0).saturating_mul(of(1))
            }
            (_, Some(Opcode::LLVMMul)) => 1 << (of(0).trailing_zeros() + of(1).trailing_zeros()).min(16),
            (_, Some(Opcode::LLVMShl)) => {
                1 << (of(0).trailing_zeros() + integer.operand(1).integer().unwrap_or(0).min(16) as u32).min(16)
            }
            (_, Some(Opcode::LLVMAnd)) => 1 << of(0).trailing_zeros().max(of(1).trailing_zeros()).min(16),
            (_, Some(Opcode::LLVMZExt | Opcode::LLVMSExt)) => 1 << of(0).trailing_zeros().min(16),
            (_, Some(Opcode::LLVMAdd | Opcode::LLVMSub)) => {
                1 << of(0).trailing_zeros().min(of(1).trailing_zeros()).min(16)
            }
            _ => 1,
        }
    }
    // LLVM turns a pointer that walks through a local array into such a sum of offsets.
    let (mut step, mut seen, mut pending) = (0, FxHashSet::default(), vec![integer]);
    while let Some(part) = pending.pop() {
        match part.opcode() {
            _ if !seen.insert(part) => {}
            Some(Opcode::LLVMPHI) => pending.extend(part.operands()),
            Some(Opcode::LLVMSelect) => pending.extend(part.operands().skip(1)),
            Some(Opcode::LLVMAdd) if part.bits() == Some(64) && (part.never_wraps() || part.never_wraps_signed()) => {
                pending.extend(part.operands())
            }
            _ if part.is_undefined() => {}
            _ => step = gcd(step, within(part, 0)),
        }
    }
    step
}
