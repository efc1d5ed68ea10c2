//! The module that Enzyme is given: one function with the region's control flow and arithmetic, and nothing else.
//!
//! Every other instruction is a call of an undefined function, and is put back afterwards. So Enzyme has no memory whose types it
//! must guess, no GPU to know of, and no panic that it may take for dead code.

use std::fmt::Write;

use inkwell::types::AnyTypeEnum;
use rustc_hash::{FxHashMap, FxHashSet};

use super::super::linear::Linear;
use super::super::linear::operations::ADJOINT;
use super::super::region::Region;
use super::{idle, shape};
use crate::llvm::{Builder, Ir, Linkage, Opcode, Value};
use crate::support::error::Result;

/// The function that Enzyme's marker is in.
pub const ENTRY: &str = warpsmith_abi::symbol!("reverse");
const HIDDEN: &str = warpsmith_abi::symbol!("hidden.");
/// With `nofree`, these tell Enzyme that a call has no derivative and leaves its memory alone.
pub const OPAQUE: [&str; 2] = ["enzyme_inactive", "enzyme_no_escaping_allocation"];
const REGION: &str = warpsmith_abi::symbol!("region");

/// An instruction that Enzyme sees as a call.
struct Hidden<'c> {
    original: Value<'c>,
    /// The operands that the call passes. The others are from before the region.
    passed: Vec<usize>,
    role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// It can be left out, or be repeated later.
    Pure,
    /// It must run once, in its place.
    Effect,
    /// An operation on the tangent in its first operand. Only its adjoint runs.
    Linear,
}

pub struct Outline<'c> {
    pub text: String,
    /// What the entry is to be given.
    pub arguments: Vec<Value<'c>>,
    /// How many loops are [cut](idle::cut).
    pub cuts: usize,
    hidden: Vec<Hidden<'c>>,
}

fn is_visible(instruction: Value) -> bool {
    use Opcode::*;
    instruction.is_branch()
        || matches!(
            instruction.opcode(),
            Some(
                LLVMSwitch
                    | LLVMUnreachable
                    | LLVMPHI
                    | LLVMSelect
                    | LLVMICmp
                    | LLVMFCmp
                    | LLVMGetElementPtr
                    | LLVMAdd
                    | LLVMSub
                    | LLVMMul
                    | LLVMUDiv
                    | LLVMSDiv
                    | LLVMURem
                    | LLVMSRem
                    | LLVMShl
                    | LLVMLShr
                    | LLVMAShr
                    | LLVMAnd
                    | LLVMOr
                    | LLVMXor
                    | LLVMTrunc
                    | LLVMZExt
                    | LLVMSExt
                    | LLVMFNeg
                    | LLVMFAdd
                    | LLVMFSub
                    | LLVMFMul
                    | LLVMFDiv
                    | LLVMFPExt
                    | LLVMFPTrunc
            )
        )
}

pub fn type_of(value: Value) -> String {
    match value.ty() {
        // A struct's name is not known in the other module.
        AnyTypeEnum::StructType(it) if it.get_name().is_some() => {
            it.print_to_string().to_string().split(" = type ").last().unwrap_or_default().to_owned()
        }
        ty => ty.print_to_string().to_string(),
    }
}

impl<'c> Outline<'c> {
    pub fn of(
        ir: &Ir<'c>,
        region: &Region<'c>,
        steady_loads: &FxHashSet<Value<'c>>,
        pinned: &FxHashSet<Value<'c>>,
        linear: &Linear<'c>,
    ) -> Result<Self> {
        let blocks =
            Vec::from_iter(region.blocks.iter().chain(&region.dead_ends).map(|&it| region.flow.blocks[it].value));
        let instructions = Vec::from_iter(blocks.iter().flat_map(|block| block.body()));
        let own = FxHashSet::from_iter(blocks.iter().chain(&instructions).copied());
        let operations = FxHashSet::from_iter(linear.operations.iter().copied());
        let edges = |phi: Value<'c>| phi.incoming().into_iter().filter(|edge| own.contains(&edge.1));

        let (mut hidden, mut params) = (Vec::new(), vec![linear.origin]);
        for &original in &instructions {
            if is_visible(original) && !pinned.contains(&original) {
                let operands = match original.is(Opcode::LLVMPHI) {
                    true => Vec::from_iter(edges(original).map(|edge| edge.0)),
                    false => Vec::from_iter(original.operands()),
                };
                let is_foreign = |it: &Value<'c>| {
                    it.is_instruction() && !own.contains(it) || it.is_argument() || !it.globals().is_empty()
                };
                operands
                    .into_iter()
                    .filter(is_foreign)
                    .for_each(|it| params.extend((!params.contains(&it)).then_some(it)));
                continue;
            }
            let is_pure = match original.opcode() {
                Some(Opcode::LLVMCall) => {
                    original.is_pure_call() && !original.is_convergent() && !original.ty().is_void_type()
                }
                Some(
                    Opcode::LLVMAlloca | Opcode::LLVMFence | Opcode::LLVMFreeze | Opcode::LLVMVAArg | Opcode::LLVMRet,
                ) => false,
                _ => original.address().is_none() || steady_loads.contains(&original),
            };
            let role = if operations.contains(&original) {
                Role::Linear
            } else if is_pure && !pinned.contains(&original) {
                Role::Pure
            } else {
                Role::Effect
            };
            let is_passed =
                |&index: &usize| own.contains(&original.operand(index)) || original.operand(index) == linear.origin;
            hidden.push(Hidden { original, passed: (0..original.operand_count()).filter(is_passed).collect(), role });
        }

        let module = ir.session().parse(&declarations(&hidden, &params))?;
        let function = module.function(REGION).expect("it has been declared");
        let mut copies = FxHashMap::from_iter(params.iter().copied().zip(function.params()));
        let builders = Vec::from_iter(blocks.iter().map(|_| Builder::in_new_block(function)));
        let (exit, numbers) =
            (Builder::in_new_block(function), FxHashMap::from_iter(hidden.iter().map(|it| it.original).zip(0..)));
        exit.finish_empty();
        copies.extend(blocks.iter().copied().chain([region.end.block()]).zip(function.blocks()));
        for (block, at) in blocks.iter().zip(&builders) {
            for original in block.body() {
                let copy = match numbers.get(&original) {
                    Some(&number) => {
                        let Hidden { passed, .. }: &Hidden = &hidden[number];
                        let callee = module.function(&format!("{HIDDEN}{number}")).expect("it has been declared");
                        at.call(callee, &Vec::from_iter(passed.iter().map(|&index| original.operand(index))))
                    }
                    None if original.is(Opcode::LLVMPHI) => at.empty_phi_like(original),
                    None => at.copy(original, &[]),
                };
                copy.forget("llvm.loop");
                copies.insert(original, copy);
            }
        }
        let of = |value| copies.get(&value).copied().unwrap_or(value);
        for (original, copy) in instructions.into_iter().map(|it| (it, of(it))) {
            match original.is(Opcode::LLVMPHI) {
                true => edges(original).for_each(|(value, from)| copy.add_incoming(of(value), of(from))),
                false => (0..copy.operand_count()).for_each(|index| copy.set_operand(index, of(copy.operand(index)))),
            }
        }
        let cuts = shape::simplify(&module, function);
        module.verify()?;
        Ok(Self { text: module.text(), arguments: params, cuts, hidden })
    }

    /// What Enzyme's result lacks or repeats of the instructions that must run exactly so, if anything.
    pub fn fault_in(&self, derivative: &Ir<'c>) -> Option<&'static str> {
        let count = |name: String| derivative.calls(&name).len();
        let fault = |(number, hidden): (usize, &Hidden)| match hidden.role {
            Role::Effect if count(format!("{HIDDEN}{number}")) != 1 => {
                Some("it has dropped or repeated a check or a store")
            }
            Role::Linear if count(format!("{HIDDEN}{number}{ADJOINT}")) != 1 => {
                Some("it has left out a part of the derivative")
            }
            _ => None,
        };
        let loops = (!idle::are_intact(derivative, self.cuts)).then_some("it has dropped or repeated a loop");
        self.hidden.iter().enumerate().find_map(fault).or(loops)
    }

    /// Returns the entry, which will be inlined.
    pub fn link(&self, ir: &Ir<'c>, derivative: Ir<'c>) -> Result<Value<'c>> {
        shape::remove_identities(&derivative);
        derivative.adopt_target(ir);
        ir.link(derivative)?;
        let entry = ir.function(ENTRY).expect("it has been linked");
        entry.rename("reverse");
        entry.set_linkage(Linkage::LLVMInternalLinkage);
        entry.force_inlining();
        Ok(entry)
    }

    /// Puts the hidden instructions in place of their calls, with their own lines and attributes.
    pub fn restore(&self, ir: &Ir<'c>) {
        for (number, Hidden { original, passed, role }) in self.hidden.iter().enumerate() {
            let suffix = if *role == Role::Linear { ADJOINT } else { "" };
            let Some(function) = ir.function(&format!("{HIDDEN}{number}{suffix}")) else { continue };
            for call in function.calls() {
                let copy = Builder::before(call).copy(*original, &[]);
                copy.copy_location(*original);
                passed.iter().zip(call.arguments()).for_each(|(&index, value)| copy.set_operand(index, value));
                if let Some(callee) = original.callee().filter(|_| *role == Role::Linear) {
                    let adjoint = ir.declare(&(callee.name() + ADJOINT), callee.value_type().into_function_type());
                    copy.set_operand(copy.operand_count() - 1, adjoint);
                }
                call.replace(copy);
            }
            function.erase();
        }
    }
}

/// All of the module but the region's body. Its target is not the GPU's, for which Enzyme has ideas of its own.
fn declarations(hidden: &[Hidden], params: &[Value]) -> String {
    let types = Vec::from_iter(params.iter().map(|&it| type_of(it)));
    let named = Vec::from_iter(types.iter().enumerate().map(|(index, ty)| format!("{ty} %p{index}")));
    let constants = String::from_iter(named[1..].iter().map(|param| format!(", ptr @enzyme_const, {param}")));
    let mut text = format!(
        "target datalayout = \"e-i64:64-i128:128-n16:32:64\"
        @enzyme_const = external global i32
        declare void @{REGION}({})
        declare float @__enzyme_autodiff(ptr, ...)
        define void @{ENTRY}({}) {{
          call float (ptr, ...) @__enzyme_autodiff(ptr @{REGION}, float %p0{constants})
          ret void
        }}\n",
        types.join(", "),
        named.join(", ")
    );
    for (number, Hidden { original, passed, role }) in hidden.iter().enumerate() {
        let (name, result) = (format!("{HIDDEN}{number}"), type_of(*original));
        let types = Vec::from_iter(passed.iter().map(|&index| type_of(original.operand(index))));
        let plain = format!("declare {result} @{name}({}) nofree {:?} {:?}", types.join(", "), OPAQUE[0], OPAQUE[1]);
        // Without `nounwind`, no pass may delete the call before an `unreachable`, even once Enzyme has marked it `willreturn`.
        match role {
            Role::Pure => writeln!(text, "{plain} memory(none) nounwind willreturn \"enzyme_shouldrecompute\""),
            Role::Effect => writeln!(text, "{plain}"),
            Role::Linear => writeln!(text, "{}", custom_rule(&name, &result, &types)),
        }
        .expect("a string takes any text");
    }
    text
}

/// Enzyme's way to give a function an adjoint, in which each parameter that is no float comes twice.
fn custom_rule(name: &str, tangent: &str, types: &[String]) -> String {
    let others = |repeat: usize| {
        let named = types.iter().enumerate().skip(1);
        String::from_iter(named.map(|(index, ty)| format!(", {ty} %p{index}{}", format!(", {ty}").repeat(repeat))))
    };
    let (once, twice, note) = (others(0), others(1), format!("\"enzyme_type\"=\"{{[-1]:Float@{tangent}}}\""));
    format!(
        "declare !enzyme_augment !{{ptr @{name}.forwards}} !enzyme_gradient !{{ptr @{name}.backwards}}
            {note} {tangent} @{name}({tangent} {note}{once}) nofree
        declare {tangent} @{name}{ADJOINT}({tangent}{once})
        define internal {{ {{}}, {tangent} }} @{name}.forwards({tangent} %tangent{twice}) {{
          ret {{ {{}}, {tangent} }} zeroinitializer
        }}
        define internal {{ {tangent} }} @{name}.backwards({tangent} %tangent{twice}, {tangent} %adjoint, {{}} %tape) {{
          %own = call {tangent} @{name}{ADJOINT}({tangent} %adjoint{once})
          %all = insertvalue {{ {tangent} }} poison, {tangent} %own, 0
          ret {{ {tangent} }} %all
        }}"
    )
}
