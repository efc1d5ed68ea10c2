//! Rewrites the multiplications of index arithmetic as `mul.wide` and `mad`.
//!
//! The GPU makes an address from a base and a 32-bit index in one instruction, if the PTX has a `mul.wide`. LLVM's back
//! end finds that only where the extension and the product are in one block and have one use each. Otherwise it shifts
//! and adds in 64 bits, which takes four. LLVM cannot optimize inline assembly, so this runs last.

use rustc_hash::FxHashMap;

use super::audit::Audit;
use super::context::PassContext;
use crate::llvm::{Builder, Ir, Opcode, Value};
use crate::support::error::Result;

const FACT: &str = "a multiplication of 32-bit factors gives the same";

pub fn rewrite(cx: &PassContext) -> Result<()> {
    let ir = cx.ir;
    let mut audit = Audit::of(ir, "spell-out-multiplies");
    ir.defined_functions().for_each(|function| share_columns(ir, &mut audit, function));
    for instruction in ir.instructions() {
        let rewritten = match instruction.opcode() {
            Some(Opcode::LLVMGetElementPtr) => {
                rewrite_address(ir, &mut audit, instruction);
                continue;
            }
            Some(Opcode::LLVMMul | Opcode::LLVMShl) if instruction.bits() == Some(64) && !is_high_half(instruction) => {
                factors(instruction).and_then(|[a, b]| wide_product(instruction, a, b))
            }
            Some(Opcode::LLVMAdd | Opcode::LLVMOr) if instruction.bits() == Some(32) => shifted_sum(instruction),
            _ => None,
        };
        if let Some(rewritten) = rewritten {
            audit.replace_uses(instruction, rewritten, FACT);
        }
    }
    Ok(())
}

/// Makes `x[i + k * width]` from the address of `x[i]` where several constants `k` share that. Each then takes one
/// instruction, and not two.
fn share_columns<'c>(ir: &Ir<'c>, audit: &mut Audit<'_, 'c>, function: Value<'c>) {
    const LEAST: usize = 3;
    let split = |element: Value<'c>| {
        let index = element.element_type().filter(|_| element.operand_count() == 2).map(|_| element.operand(1))?;
        let sum = Some(index).filter(|it| it.is_instruction() && it.is(Opcode::LLVMZExt))?.operand(0);
        (sum.is(Opcode::LLVMAdd) && sum.never_wraps() && sum.bits() == Some(32)).then_some(())?;
        [(0, 1), (1, 0)].into_iter().find_map(|(first, second)| {
            let (column, rows) = (sum.operand(first), sum.operand(second));
            let [width, times] = factors(rows).filter(|_| rows.never_wraps()).unwrap_or([rows, rows.constant(1)]);
            let bytes = times.integer()?.checked_mul(ir.size_and_alignment(element.element_type()?).0)?;
            (width.is_argument() && column.is_instruction()).then_some((element, column, width, bytes))
        })
    };
    let (all, mut counts) =
        (Vec::from_iter(function.instructions().into_iter().filter_map(split)), FxHashMap::default());
    all.iter().for_each(|&(element, column, ..)| *counts.entry((element.operand(0), column)).or_insert(0) += 1);
    for (element, column, width, bytes) in
        all.into_iter().filter(|it| counts[&(it.0.operand(0), it.1)] >= LEAST).collect::<Vec<_>>()
    {
        let at = Builder::before(element);
        let offset = |index, bytes| at.binary(Opcode::LLVMMul, at.resize(Opcode::LLVMZExt, index, 64), at.u64(bytes));
        let size = element.element_type().map_or(0, |ty| ir.size_and_alignment(ty).0);
        let address = at.offset(at.offset(element.operand(0), offset(column, size)), offset(width, bytes));
        audit.replace_uses(element, address, FACT);
    }
}

fn rewrite_address<'c>(ir: &Ir<'c>, audit: &mut Audit<'_, 'c>, element: Value<'c>) -> Option<()> {
    let [base, index] = element.operands().collect::<Vec<_>>()[..] else { return None };
    let size = ir.size_and_alignment(element.element_type()?).0;
    (size > 1 && index.bits() == Some(64) && !index.is_constant() && element.ty().is_pointer_type()).then_some(())?;
    let offset = wide_product(element, index, index.constant(size))?;
    audit.claim(element, &[index], FACT, |at| at.equal(offset, at.binary(Opcode::LLVMMul, index, at.u64(size))));
    element.replace_uses(Builder::before(element).offset(base, offset));
    Some(())
}

/// The factors of a product, or of a shift by a constant.
fn factors(product: Value) -> Option<[Value; 2]> {
    (product.is_instruction()).then_some(())?;
    match product.opcode()? {
        Opcode::LLVMMul => Some([product.operand(0), product.operand(1)]),
        Opcode::LLVMShl => {
            let shift = product.operand(1).integer().filter(|&shift| shift < 31)?;
            Some([product.operand(0), product.constant(1 << shift)])
        }
        _ => None,
    }
}

fn wide_product<'c>(before: Value<'c>, a: Value<'c>, b: Value<'c>) -> Option<Value<'c>> {
    let extension = a.opcode().filter(|it| a.is_instruction() && matches!(it, Opcode::LLVMZExt | Opcode::LLVMSExt))?;
    let is_word = |value: Value| value.is_instruction() && value.is(extension) && value.operand(0).bits() <= Some(32);
    let small = b.integer().filter(|&number| number < 1 << 31);
    (is_word(a) && (is_word(b) || small.is_some())).then_some(())?;
    let builder = Builder::before(before);
    let word = |value: Value<'c>| builder.resize(extension, value.operand(0), 32);
    let operands = [word(a), small.map_or_else(|| word(b), |number| builder.u32(number as u32))];
    Some(builder.ptx(if extension == Opcode::LLVMZExt { "mul.wide.u32" } else { "mul.wide.s32" }, 64, &operands))
}

/// `(a << n) + b`, as in `block * 256 + thread`.
fn shifted_sum(sum: Value) -> Option<Value> {
    (sum.is(Opcode::LLVMAdd) || sum.is_disjoint_or()).then_some(())?;
    let (a, b) = (sum.operand(0), sum.operand(1));
    [[a, b], [b, a]].into_iter().find_map(|[shifted, other]| {
        // A constant is better off in the offset of an access.
        (shifted.is(Opcode::LLVMShl) && !other.is_constant() && shifted.has_one_use()).then_some(())?;
        let [value, factor] = factors(shifted).filter(|_| shifted.block() == sum.block())?;
        Some(Builder::before(sum).ptx("mad.lo.s32", 32, &[value, factor, other]))
    })
}

/// Whether only the upper word of a product is used, of which the back end makes a `mul.hi` if it sees the extensions.
fn is_high_half(product: Value) -> bool {
    let is_shift = |user: &Value| user.is(Opcode::LLVMLShr) || user.is(Opcode::LLVMAShr);
    product.operands().all(|factor| !factor.is_instruction() || factor.block() == product.block())
        && product
            .users()
            .iter()
            .all(|user| is_shift(user) && user.operand(1).integer().is_some_and(|shift| shift >= 32))
}
