//! Finds which bytes of a region's values and memory may depend on the variables, and where that dependence has no derivative.

mod labels;
mod memory;
pub mod moves;
mod pointers;

use rustc_hash::FxHashMap;
use warpsmith_abi::marker;

pub use self::labels::{Cause, Format, Label, Loss, heads};
use self::memory::Memory;
use self::moves::{Source, width};
use self::pointers::Pointers;
pub use self::pointers::{Object, Storage, Targets};
use super::copies::is_copy;
use super::linear::rules::Rule;
use super::region::{Region, is_call_of};
use crate::analysis::{GpuOp, WarpOp};
use crate::llvm::{Ir, Opcode, Ordering, Value};

pub struct Activity<'a, 'c> {
    pointers: Pointers<'a, 'c>,
    memory: Memory<'c>,
    /// Only of the values that vary.
    values: FxHashMap<Value<'c>, Vec<Label<'c>>>,
    /// For each access, the labels of the objects' bytes that it may touch.
    accesses: FxHashMap<Value<'c>, Vec<Label<'c>>>,
}

pub fn is_input(call: Value) -> bool {
    is_call_of(call, marker::INPUT_F32) || is_call_of(call, marker::INPUT_F64)
}

pub fn is_shuffle(call: Value) -> bool {
    matches!(GpuOp::of(call), Some(GpuOp::Warp(WarpOp::IndexedShuffle | WarpOp::OtherShuffle)))
}

/// The value that an instruction writes to its address.
pub fn stored(access: Value) -> Option<Value> {
    match access.opcode()? {
        Opcode::LLVMStore => Some(access.operand(0)),
        _ => access.is_atomic_float_sum().then(|| access.operand(1)),
    }
}

impl<'a, 'c> Activity<'a, 'c> {
    pub fn of(ir: &'a Ir<'c>, region: &Region<'c>) -> Self {
        let (values, accesses) = Default::default();
        let mut this = Self { pointers: Pointers::of(ir, region), memory: Memory::default(), values, accesses };
        this.find_exposed(region);
        let instructions = region.instructions();
        for &slice in instructions.iter().filter(|&&it| is_call_of(it, marker::INPUT_SLICE)) {
            let masks = [3, 4].map(|index| slice.operand(index).integer().unwrap_or(0));
            this.pointers
                .targets(slice)
                .objects
                .into_iter()
                .for_each(|(object, _)| this.memory.add_slice(object, masks));
        }
        let mut changed = true;
        while std::mem::take(&mut changed) | std::mem::take(&mut this.memory.has_changed) {
            for &instruction in &instructions {
                let labels = this.transfer(instruction);
                if labels.iter().any(|it| it.varies()) {
                    let known = this.values.entry(instruction).or_insert_with(|| vec![Label::default(); labels.len()]);
                    known.iter_mut().zip(labels).for_each(|(known, label)| changed |= known.add(label));
                }
            }
        }
        this
    }

    pub fn varies(&self, value: Value<'c>) -> bool {
        self.values.contains_key(&value)
    }

    pub fn label(&self, value: Value<'c>, byte: usize) -> Label<'c> {
        self.values.get(&value).and_then(|labels| labels.get(byte)).copied().unwrap_or_default()
    }

    /// Those of the objects' bytes that an access may touch.
    pub fn touched(&self, access: Value<'c>) -> &[Label<'c>] {
        self.accesses.get(&access).map_or(&[], Vec::as_slice)
    }

    pub fn targets(&self, pointer: Value<'c>) -> Targets<'c> {
        self.pointers.targets(pointer)
    }

    pub fn is_exposed(&self, object: Object<'c>) -> bool {
        self.memory.exposed.iter().any(|it| it.0 == object)
    }

    pub fn may_hold_floats(&self, pointer: Value<'c>) -> bool {
        let targets = self.targets(pointer);
        self.memory.elsewhere(&targets).varies() || targets.objects.iter().any(|it| self.memory.varies(it.0))
    }

    /// A power of two that divides an integer.
    pub fn step_of(&self, integer: Value<'c>) -> u64 {
        1 << pointers::step_of(integer).trailing_zeros().min(16)
    }

    /// Any function can name a shared variable. Other objects are exposed by a use of their address that is not followed here.
    fn find_exposed(&mut self, region: &Region<'c>) {
        use Opcode::*;
        for (user, _) in
            region.flow.instructions().into_iter().filter(|it| region.dead_ends.binary_search(&it.1).is_err())
        {
            let is_followed = |index| match user.opcode() {
                Some(LLVMGetElementPtr | LLVMAddrSpaceCast | LLVMFreeze | LLVMPHI | LLVMSelect | LLVMICmp) => true,
                Some(LLVMCall) => is_copy(user) || is_harmless(user),
                _ => user.address().is_some_and(|(address, _)| address == index),
            };
            for (index, pointer) in user.operands().enumerate().filter(|(_, it)| it.is_pointer()) {
                for (object, _) in self.targets(pointer).objects {
                    if (object.storage == Storage::Shared || !is_followed(index)) && !self.is_exposed(object) {
                        self.memory.exposed.push((object, user));
                    }
                }
            }
        }
    }

    fn labels(&self, value: Value<'c>) -> Vec<Label<'c>> {
        (0..width(value.ty())).map(|byte| self.label(value, byte)).collect()
    }

    fn any_of(&self, values: impl IntoIterator<Item = Value<'c>>) -> Label<'c> {
        values.into_iter().filter_map(|it| self.values.get(&it)).flatten().fold(Label::default(), |all, &it| all.or(it))
    }

    /// The labels of an instruction's result. Those of memory change on the way.
    fn transfer(&mut self, instruction: Value<'c>) -> Vec<Label<'c>> {
        use Opcode::*;
        let size = width(instruction.ty());
        let fresh = || Vec::from_iter(Format::of(instruction).into_iter().flat_map(Format::labels).cycle().take(size));
        // `ad::constant` reads in words that need not fit the floats.
        if instruction.is(LLVMLoad) && instruction.is_plain_access() && is_made_constant(instruction) {
            return Vec::new();
        }
        if let Some((_, pointer)) = instruction.address() {
            return self.access(instruction, pointer);
        }
        if is_input(instruction) {
            return fresh();
        }
        if instruction.is(LLVMFence) || instruction.is_call() && may_use_memory(instruction) {
            return vec![self.call_unknown(instruction); size];
        }
        if !instruction.operands().any(|it| self.varies(it)) {
            return Vec::new();
        }
        if let Some(rule) = Rule::of(instruction) {
            return if rule.operands(instruction).iter().any(|&it| self.varies(it)) { fresh() } else { Vec::new() };
        }
        if let Some(sources) = moves::sources(instruction) {
            let label = |source| match source {
                Source::Constant => Label::default(),
                Source::Byte(value, byte) => self.label(value, byte),
                Source::Bits([a, b]) => self.label(a.0, a.1).or(self.label(b.0, b.1)).spoiled(instruction, Cause::Bits),
            };
            return sources.into_iter().map(label).collect();
        }
        let either = |values: Vec<_>| {
            (0..size)
                .map(|byte| values.iter().fold(Label::default(), |all, &it| all.or(self.label(it, byte))))
                .collect()
        };
        match instruction.opcode() {
            Some(LLVMPHI) => either(instruction.operands().collect()),
            Some(LLVMSelect) if !instruction.operand(0).ty().is_vector_type() => {
                either(instruction.operands().skip(1).collect())
            }
            _ if is_shuffle(instruction) => either(vec![instruction.operand(1)]),
            // An index is a decision. LLVM also writes a cast to a pointer as an offset from null.
            Some(LLVMGetElementPtr)
                if instruction.operand(0).integer().is_none() && !self.varies(instruction.operand(0)) =>
            {
                Vec::new()
            }
            _ => {
                let is_on_floats = instruction.is_call()
                    && instruction.arguments().into_iter().any(|it| self.varies(it) && Format::of(it).is_some());
                let is_call =
                    instruction.is_assembly() || instruction.callee().is_some_and(|it| it.name().contains("nvvm"));
                let cause = if is_on_floats || is_call { Cause::Operation } else { Cause::Bits };
                vec![self.any_of(instruction.operands()).spoiled(instruction, cause); size]
            }
        }
    }

    fn access(&mut self, access: Value<'c>, pointer: Value<'c>) -> Vec<Label<'c>> {
        let (targets, size) = (self.targets(pointer), width(access.ty()));
        let is_ordered = access.orderings().is_some_and(|[it, _]| it != Ordering::LLVMAtomicOrderingMonotonic);
        if is_ordered {
            self.call_unknown(access);
        }
        let value = stored(access).or(access.is(Opcode::LLVMLoad).then_some(access));
        let elsewhere = self.memory.elsewhere(&targets);
        let written = self.any_of(access.operands().filter(|&it| it != pointer));
        if !access.is(Opcode::LLVMLoad) && targets.is_outside {
            self.memory.write_elsewhere(access, targets.is_unknown, written.spoiled(access, Cause::Outside));
        }
        let Some(value) = value.filter(|it| it.most_bytes().is_some()) else {
            let own = targets
                .objects
                .iter()
                .any(|it| self.memory.varies(it.0))
                .then(|| Label::lost(access, Cause::Operation));
            let loss = written.spoiled(access, Cause::Operation).or(own.unwrap_or_default());
            targets.objects.iter().for_each(|it| self.memory.spoil(it.0, loss));
            return vec![loss.or(elsewhere); size];
        };
        let is_store = value != access;
        let mut labels = if is_store { self.labels(value) } else { Vec::new() };
        labels.resize(value.most_bytes().unwrap_or(0) as usize, Label::default());
        let labels = if targets.objects.is_empty() {
            vec![Label::default(); labels.len()]
        } else {
            self.memory.access(access, &targets, &labels, is_store)
        };
        let result = labels
            .iter()
            .take(size)
            .map(|it| if is_store { it.spoiled(access, Cause::Operation) } else { *it }.or(elsewhere))
            .collect();
        self.accesses.insert(access, labels);
        result
    }

    /// Something that may read and write all that is exposed, or let another thread do so. Returns the label of its result.
    fn call_unknown(&mut self, call: Value<'c>) -> Label<'c> {
        let anywhere = Targets { is_outside: true, is_unknown: true, ..Targets::default() };
        if is_copy(call) {
            // It is spelled out once it touches a derivative. Through an unknown pointer it can also overwrite one.
            if self.targets(call.operand(0)).is_unknown {
                self.memory.write_elsewhere(call, true, Label::default());
            }
            return Label::default();
        }
        let given = if call.is_call() { self.any_of(call.operands()) } else { Label::default() };
        let seen = if self.memory.elsewhere(&anywhere).varies() {
            Label::lost(call, Cause::Operation)
        } else {
            Label::default()
        };
        let result = given.spoiled(call, Cause::Operation).or(seen).without_floats();
        self.memory.write_elsewhere(call, true, result);
        result
    }
}

fn is_made_constant(value: Value) -> bool {
    value.users().into_iter().all(|user| {
        [marker::CONSTANT_F32, marker::CONSTANT_F64].iter().any(|name| is_call_of(user, name))
            || user.is(Opcode::LLVMBitCast) && is_made_constant(user)
    })
}

/// Whether a call only informs the optimizer, or is a marker, and so keeps no pointer that it is given.
fn is_harmless(call: Value) -> bool {
    let is_it = |name: &str| {
        ["llvm.lifetime", "llvm.fake.use", marker::DERIVATIVE_PREFIX].iter().any(|it| name.starts_with(it))
    };
    call.is_assumption() || call.is_scope_start() || call.callee().is_some_and(|callee| callee.with_name(is_it))
}

/// Barriers and warp operations do not count, since the derivative has them too.
fn may_use_memory(call: Value) -> bool {
    let is_known =
        |name: &str| name == marker::UNROLL || name.starts_with("llvm.nvvm.match") || name == "llvm.nvvm.activemask";
    match call.assembly_constraints() {
        _ if GpuOp::to_read(call).is_some() => false,
        Some(constraints) => constraints.contains("~{memory}"),
        None => !(call.is_pure_call() || is_harmless(call) || call.callee().is_some_and(|it| it.with_name(is_known))),
    }
}
