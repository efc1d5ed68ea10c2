//! Gives each panic a number, and turns each function's panics into branches to one report.
//!
//! The number is an undefined symbol here, since it depends on all kernels of the module. The `join` stage fills it in.

use std::collections::{HashMap, HashSet};

use warpsmith_abi::panic::{BLOCK_AXIS_BITS, THREAD_AXIS_BITS};

use crate::analysis::symbols::{DIMENSIONS_ATTRIBUTE, PANIC_MARKER, THREAD_MARKER};
use crate::analysis::{LOCATION_SIZE, Reach, read_location};
use crate::artifacts::{PANIC_SYMBOL, PanicSite};
use crate::llvm::{Builder, Ir, Opcode, Space, Value};
use crate::passes::audit;
use crate::passes::audit::report::FAILURE_MARKER;
use crate::support::error::Result;

const REPORT: &str = include_str!("panic_report.ll");

/// Each function has symbols of its own, so their order does not depend on other functions.
#[derive(Default)]
struct Sites<'c> {
    all: Vec<PanicSite>,
    symbols: HashMap<(Value<'c>, PanicSite), Value<'c>>,
}

impl<'c> Sites<'c> {
    fn number(&mut self, ir: &Ir<'c>, call: Value<'c>, site: PanicSite) -> Value<'c> {
        *self.symbols.entry((call.function(), site)).or_insert_with_key(|(_, site)| {
            self.all.push(site.clone());
            // A constant address has 32 bits by default, so the back end moves it into a register as it would a literal.
            ir.address_as_u32(ir.external(&format!("{PANIC_SYMBOL}{}", self.all.len() - 1), Space::Constant))
        })
    }
}

/// A `#[track_caller]` function that was not inlined gets its location at run time. It may be any that its kernels reach, so
/// each of those gets its number stored behind it.
fn number_passed_locations(ir: &Ir) {
    let passed = ir.calls(PANIC_MARKER).into_iter().filter(|call| !call.operand(0).is_constant());
    let receivers: HashSet<_> = passed.map(Value::function).collect();
    if receivers.is_empty() {
        return;
    }
    let mut reached = HashSet::new();
    for reach in ir.definitions().into_iter().filter(|root| !root.is_local()).map(Reach::from) {
        if reach.globals().iter().any(|global| receivers.contains(global)) {
            reached.extend(reach.globals().iter().copied());
        }
    }
    for variable in ir.variables().into_iter().filter(|&it| reached.contains(&it) && read_location(it).is_some()) {
        ir.extend(variable, ir.external(PANIC_SYMBOL, Space::Global));
    }
}

/// For each wide variant, the stack slots with the thread and the block that a panic is to name. A test of the audit's names
/// the real ones.
fn stand_ins<'c>(ir: &Ir<'c>) -> HashMap<Value<'c>, [Value<'c>; 2]> {
    let mut slots = HashMap::new();
    for call in ir.calls(THREAD_MARKER) {
        let slots = slots.entry(call.function()).or_insert_with_key(|function| {
            let start = Builder::before(function.blocks()[0].body().next().expect("a block has an end"));
            ["tid.x", "ctaid.x"].map(|register| start.spill(start.call(ir.special_register(register), &[])))
        });
        slots.iter().zip(call.arguments()).for_each(|(&slot, index)| Builder::before(call).store(index, (slot, 4)));
        call.erase();
    }
    slots
}

/// Returns what each [`PANIC_SYMBOL`] stands for.
pub fn lower(ir: &Ir) -> Result<Vec<PanicSite>> {
    let mut numbers = Sites::default();
    audit::report::branch(ir, |call, location, text| {
        numbers.number(ir, call, PanicSite { location: Some(location), message: Some(text.to_owned()) })
    })?;
    let [marker, failure] =
        [PANIC_MARKER, FAILURE_MARKER].map(|it| ir.function(it).filter(|it| !it.calls().is_empty()));
    let stand_ins = stand_ins(ir);
    if marker.is_none() && failure.is_none() {
        return Ok(Vec::new());
    }
    let context = ir.context();
    let report =
        ir.declare("__warpsmith_report_panic", context.void_type().fn_type(&[context.i32_type().into(); 4], false));
    number_passed_locations(ir);

    for function in ir.functions() {
        let is_panic = |it: &Value| it.callee().is_some_and(|callee| [marker, failure].contains(&Some(callee)));
        let calls: Vec<_> = function.instructions().into_iter().filter(is_panic).collect();
        if calls.is_empty() {
            continue;
        }
        let exit = Builder::in_new_block(function);
        let mut sites = Vec::new();
        for call in calls {
            let builder = Builder::before(call);
            let number = if call.callee() == failure {
                call.operand(0)
            } else {
                let length = call.operand(2).integer().filter(|&len| len > 0);
                let message = length.and_then(|len| call.operand(1).pointee_str(len));
                match call.operand(0) {
                    known if known.is_constant() => {
                        numbers.number(ir, call, PanicSite { location: read_location(known), message })
                    }
                    passed if message.is_none() => builder.load_u32(passed, LOCATION_SIZE as u64),
                    passed => {
                        let location = builder.load_u32(passed, LOCATION_SIZE as u64);
                        let message = numbers.number(ir, call, PanicSite { location: None, message });
                        builder.binary(Opcode::LLVMOr, location, message)
                    }
                }
            };
            sites.push((number, builder.branch_to(&exit).block()));
            // The marker does not return, so only `unreachable` follows it.
            std::iter::successors(Some(call), |it| it.next())
                .collect::<Vec<_>>()
                .into_iter()
                .rev()
                .for_each(Value::erase);
        }
        let site = exit.empty_phi();
        sites.into_iter().for_each(|(number, block)| site.add_incoming(number, block));
        let dimensions = function.text(DIMENSIONS_ATTRIBUTE).and_then(|count| count.parse().ok()).unwrap_or(3);
        // Each axis goes above the one before it. One that the launch cannot have costs nothing.
        let pack = |register: &str, axes: std::ops::Range<usize>, bits: u32| {
            let read =
                |axis: usize| exit.call(ir.special_register(&format!("{register}.{}", ["x", "y", "z"][axis])), &[]);
            let shift = |high| exit.binary(Opcode::LLVMShl, high, exit.u32(bits));
            let packed = axes.rev().map(read).reduce(|high, low| exit.binary(Opcode::LLVMAdd, shift(high), low));
            packed.unwrap_or(exit.u32(0))
        };
        let [thread, block_x] = match stand_ins.get(&function) {
            Some(slots) => slots.map(|slot| exit.load_u32(slot, 0)),
            None => [pack("tid", 0..dimensions, THREAD_AXIS_BITS), pack("ctaid", 0..1, 0)],
        };
        exit.call(report, &[site, thread, block_x, pack("ctaid", 1..dimensions, BLOCK_AXIS_BITS)]);
        exit.unreachable();
    }
    ir.link_text(REPORT)?;
    Ok(numbers.all)
}
