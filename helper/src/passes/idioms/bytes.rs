//! Compares and mixes bytes in 32 bits. The GPU has no narrower arithmetic, so the back end would mask each operand at each step.

use rustc_hash::FxHashMap;

use crate::llvm::Opcode::*;
use crate::llvm::{Builder, Ir, Predicate, Value};

/// A longer chain of operations on bytes is not followed.
const MAX_DEPTH: usize = 64;

pub fn promote<'c>(ir: &Ir<'c>, mut replace: impl FnMut(Value<'c>, Value<'c>)) {
    use Predicate::*;
    let (mut words, mut replacements) = (Words { ir, made: FxHashMap::default() }, Vec::new());
    for instruction in
        ir.instructions().into_iter().filter(|it| it.operand_count() > 0 && it.operand(0).bits() == Some(8))
    {
        let at = Builder::before(instruction);
        if let Some(predicate @ (LLVMIntULT | LLVMIntULE | LLVMIntUGT | LLVMIntUGE)) = instruction.predicate() {
            let [a, b] = [0, 1].map(|side| words.of(instruction.operand(side), &at, 0));
            replacements.push((instruction, at.compare(predicate, a, b)));
        } else if is_extreme(instruction) {
            // At the end of a long chain the word is made from this very byte.
            let word = Some(words.of(instruction, &at, 0)).filter(|word| !word.is(LLVMZExt));
            replacements.extend(word.map(|word| (instruction, at.resize(LLVMTrunc, word, 8))));
        } else if instruction.is(LLVMZExt) && instruction.bits() >= Some(32) && mixes_word(instruction.operand(0)) {
            let word = words.of(instruction.operand(0), &at, 0);
            replacements.extend(instruction.bits().map(|bits| (instruction, at.resize(LLVMZExt, word, bits))));
        } else if instruction.is(LLVMZExt) && instruction.bits() == Some(32) {
            replacements.extend(
                words.made.get(&instruction.operand(0)).filter(|it| !it.is(LLVMZExt)).map(|&word| (instruction, word)),
            );
        }
    }
    replacements.into_iter().rev().for_each(|(old, new)| replace(old, new));
}

fn is_extreme(value: Value) -> bool {
    value.intrinsic().is_some_and(|name| matches!(&*name, "umin" | "umax" | "usub.sat"))
}

/// Whether it is what LLVM makes of `(word ^ byte as u32) & 255`, as for a table of a CRC.
fn mixes_word(byte: Value) -> bool {
    let is_part = |it: Value| it.is_instruction() && it.is(LLVMTrunc) && it.operand(0).bits() == Some(32);
    byte.is_instruction() && byte.is(LLVMXor) && byte.operands().any(is_part)
}

/// Each byte, extended with zeros.
struct Words<'a, 'c> {
    ir: &'a Ir<'c>,
    made: FxHashMap<Value<'c>, Value<'c>>,
}

impl<'c> Words<'_, 'c> {
    fn of(&mut self, byte: Value<'c>, user: &Builder<'c>, depth: usize) -> Value<'c> {
        if byte.is_constant() {
            return user.resize(LLVMZExt, byte, 32);
        } else if let Some(&word) = self.made.get(&byte) {
            return word;
        }
        let word = self.compute(byte, depth).unwrap_or_else(|| Builder::after(byte).resize(LLVMZExt, byte, 32));
        self.made.insert(byte, word);
        word
    }

    fn compute(&mut self, byte: Value<'c>, depth: usize) -> Option<Value<'c>> {
        let opcode = byte.opcode().filter(|_| depth < MAX_DEPTH)?;
        let (ir, at) = (self.ir, Builder::before(byte));
        let mut operand = |index| self.of(byte.operand(index), &at, depth + 1);
        Some(match opcode {
            LLVMTrunc if byte.operand(0).bits() == Some(32) => at.binary(LLVMAnd, byte.operand(0), at.u32(0xff)),
            LLVMCall if is_extreme(byte) => {
                at.intrinsic(ir, &format!("llvm.{}", byte.intrinsic()?), &[operand(0), operand(1)])
            }
            LLVMSelect => at.select(byte.operand(0), operand(1), operand(2)),
            LLVMXor if mixes_word(byte) => at.binary(opcode, operand(0), operand(1)),
            LLVMAdd | LLVMSub if byte.never_wraps() => at.binary(opcode, operand(0), operand(1)),
            LLVMSub => {
                let [a, b] = distance(byte)?.map(|it| self.of(it, &at, depth + 1));
                at.ptx("sad.u32", 32, &[a, b, at.u32(0)])
            }
            _ => return None,
        })
    }
}

/// `a` and `b` of `max(a, b) - min(a, b)`.
fn distance(difference: Value) -> Option<[Value; 2]> {
    let (larger, smaller) = (difference.operand(0), difference.operand(1));
    (larger.intrinsic()? == "umax" && smaller.intrinsic()? == "umin").then_some(())?;
    let [a, b] = [larger.operand(0), larger.operand(1)];
    [[a, b], [b, a]].contains(&[smaller.operand(0), smaller.operand(1)]).then_some([a, b])
}
