//! Carries out a plan.

use rustc_hash::FxHashMap;

use super::plan::{Plan, Use};
use super::{is_wide, unsigned_intrinsic};
use crate::llvm::{Builder, Ir, Opcode, Predicate, Value};
use crate::passes::audit::Audit;

const FITS: &str = "a value fits in 32 bits";

/// Leaves what is replaced for dead code elimination.
pub fn apply<'c>(plan: &Plan<'c>, ir: &Ir<'c>, instructions: &[Value<'c>]) {
    let mut halves = Halves { ir, low: FxHashMap::default() };
    let narrowed = || instructions.iter().copied().filter(|instruction| plan.narrowed.contains(instruction));
    for instruction in narrowed() {
        let low = halves.compute(instruction);
        halves.low.insert(instruction, low);
    }
    for phi in narrowed().filter(|instruction| instruction.is(Opcode::LLVMPHI)) {
        for (value, from) in phi.incoming() {
            halves.of(phi).add_incoming(halves.of(value), from);
        }
    }

    let (mut replacements, mut audit) = (Vec::new(), Audit::of(ir, "narrow-indices"));
    for &usage in &plan.uses {
        let (Use::Comparison(user) | Use::Truncation(user) | Use::Operand(user, _) | Use::Sum(user)) = usage;
        let mut low = |index| halves.of(user.operand(index));
        match usage {
            Use::Comparison(_) => {
                let (predicate, a, b) = (user.predicate().map(unsigned).expect("it compares"), low(0), low(1));
                replacements.push((user, Builder::before(user).compare(predicate, a, b)));
            }
            Use::Truncation(_) => {
                let (low, bits) = (low(0), user.bits().expect("it is an integer"));
                replacements.push((user, Builder::before(user).resize(Opcode::LLVMTrunc, low, bits)));
            }
            Use::Sum(_) => {
                let (base, own) = (user.operand(0), low(1));
                let (builder, other) = (Builder::before(user), halves.of(base.operand(1)));
                let sum = builder.resize(Opcode::LLVMZExt, builder.binary(Opcode::LLVMAdd, other, own), 64);
                let wide @ [a, b] = [base.operand(1), user.operand(1)];
                audit.claim(user, &wide, FITS, |at| at.equal(at.binary(Opcode::LLVMAdd, a, b), sum));
                user.set_operand(0, base.operand(0));
                user.set_operand(1, sum);
                user.clear_promises();
            }
            Use::Operand(_, index) => {
                let (low, wide) = (low(index), user.operand(index));
                audit.claim(user, &[wide], FITS, |at| at.equal(wide, at.resize(Opcode::LLVMZExt, low, 64)));
                if user.is(Opcode::LLVMUIToFP) {
                    user.set_operand(index, low);
                    user.clear_promises();
                } else {
                    user.set_operand(index, Builder::before(user).resize(Opcode::LLVMZExt, low, 64));
                }
            }
        }
    }
    for &value in &plan.extended {
        let low = halves.of(value);
        replacements.push((value, Builder::after(value).resize(Opcode::LLVMZExt, low, 64)));
    }
    // One replacement may be what another replaces, so the later ones go first.
    let order: FxHashMap<_, _> = instructions.iter().copied().zip(0_usize..).collect();
    replacements.sort_by_key(|(old, _)| std::cmp::Reverse(order[old]));
    replacements.into_iter().for_each(|(old, new)| audit.replace_uses(old, new, FITS));
}

/// Values below 2^32 are not negative in 64 bits.
fn unsigned(predicate: Predicate) -> Predicate {
    match predicate {
        Predicate::LLVMIntSLT => Predicate::LLVMIntULT,
        Predicate::LLVMIntSLE => Predicate::LLVMIntULE,
        Predicate::LLVMIntSGT => Predicate::LLVMIntUGT,
        Predicate::LLVMIntSGE => Predicate::LLVMIntUGE,
        other => other,
    }
}

/// The low halves of 64-bit values.
struct Halves<'a, 'c> {
    ir: &'a Ir<'c>,
    low: FxHashMap<Value<'c>, Value<'c>>,
}

impl<'c> Halves<'_, 'c> {
    fn of(&mut self, value: Value<'c>) -> Value<'c> {
        if value.is_constant() {
            return self.ir.low_half(value);
        }
        *self.low.entry(value).or_insert_with(|| Builder::after(value).resize(Opcode::LLVMTrunc, value, 32))
    }

    fn compute(&mut self, instruction: Value<'c>) -> Value<'c> {
        let opcode = instruction.opcode().expect("it is an instruction");
        let operands: Vec<_> = match opcode {
            Opcode::LLVMPHI => return Builder::before(instruction).empty_phi(),
            _ => instruction.operands().map(|it| if is_wide(it) { self.of(it) } else { it }).collect(),
        };
        let builder = Builder::before(instruction);
        match opcode {
            Opcode::LLVMZExt | Opcode::LLVMSExt => builder.resize(opcode, operands[0], 32),
            Opcode::LLVMSelect => builder.select(operands[0], operands[1], operands[2]),
            Opcode::LLVMCall => builder.intrinsic(
                self.ir,
                &unsigned_intrinsic(instruction).expect("no other is narrowed"),
                &operands[..2],
            ),
            Opcode::LLVMOr if instruction.is_disjoint_or() => builder.binary(Opcode::LLVMAdd, operands[0], operands[1]),
            _ => builder.binary(opcode, operands[0], operands[1]),
        }
    }
}
