//! Writes the wide variant: a copy of the kernel that is told which thread it is and where that thread's bytes are, and an entry
//! that calls it.

use inkwell::types::BasicMetadataTypeEnum;

use super::Wide;
use super::staging::{fetch, put_back};
use super::streams::Stream;
use super::threads::is_panic;
use crate::analysis::Flow;
use crate::analysis::SpecialRegister::{self, Ctaid, Nctaid, Tid};
use crate::analysis::symbols::THREAD_MARKER;
use crate::llvm::Opcode::*;
use crate::llvm::{Builder, Ir, Space, Value};
use crate::passes::variants::{argument_types, narrow};

/// Ends the name of the copy, which is still to be inlined.
pub const BODY: &str = ".thread";

pub fn build<'c>(ir: &Ir<'c>, flow: &Flow<'c>, wide: &Wide<'c>, name: &str) -> Value<'c> {
    let kernel = flow.blocks[0].value.end().function();
    let body = copy_body(ir, flow, wide, &format!("{name}{BODY}"));
    let entry = ir.add_kernel_like(kernel, name, &argument_types(ir, &wide.plan));
    // It loads each stream, also one that the kernel only writes.
    wide.streams.iter().for_each(|stream| entry.remove_from_param(stream.parameter, "writeonly"));
    let (params, [start, several, rest, single, end]) =
        (entry.params(), [(); 5].map(|()| Builder::in_new_block(entry)));
    let argument = |index: usize| params[kernel.params().len() + index];
    let call = |at: &Builder<'c>, position: Value<'c>, bytes: Vec<Value<'c>>| {
        at.call(body, &[params.clone(), vec![position], bytes].concat());
    };
    // The bytes of the `position`th run of so many threads.
    let in_memory = |at: &Builder<'c>, stream: &Stream, position: Value<'c>, threads: u32| {
        let offset = at.binary(LLVMMul, at.resize(LLVMZExt, position, 64), at.u64((threads * stream.stride).into()));
        at.offset(params[stream.parameter], offset)
    };
    let exact = |value: Value<'c>| {
        value.promise_not_to_wrap(true);
        value
    };

    let slots = Vec::from_iter(wide.streams.iter().map(|it| start.slot(it.stride * wide.factor, it.unit(wide.factor))));
    let read = |register| start.call(ir.special_register(register), &[]);
    let block = kernel.block_shape().map_or_else(|| read("ntid.x"), |shape| start.u32(shape[0]));
    let position = exact(start.binary(LLVMAdd, exact(start.binary(LLVMMul, read("ctaid.x"), block)), read("tid.x")));
    start.branch(start.below(position, argument(wide.arguments.whole)), &several, &rest);

    let mut at = several;
    for (stream, &slot) in wide.streams.iter().zip(&slots) {
        let after = stream.may_be_empty.then(|| {
            let [load, after] = [(); 2].map(|()| Builder::in_new_block(entry));
            at.branch(at.equal(params[stream.parameter + 1], at.u64(0)), &after, &load);
            at = load;
            after
        });
        fetch(ir, &at, stream, wide.factor, in_memory(&at, stream, position, wide.factor), slot);
        if let Some(after) = after {
            at.branch_to(&after);
            at = after;
        }
    }
    let first = exact(at.binary(LLVMMul, position, at.u32(wide.factor)));
    for thread in 0..wide.factor {
        let bytes =
            wide.streams.iter().zip(&slots).map(|(it, &slot)| at.offset(slot, at.u64((thread * it.stride).into())));
        call(&at, exact(at.binary(LLVMAdd, first, at.u32(thread))), bytes.collect());
    }
    for (stream, &slot) in wide.streams.iter().zip(&slots).filter(|(stream, _)| stream.is_written()) {
        put_back(ir, &at, stream, wide.factor, in_memory(&at, stream, position, wide.factor), slot);
    }
    at.branch_to(&end);

    let position = exact(rest.binary(LLVMAdd, position, argument(wide.arguments.skipped)));
    let has_work =
        if wide.factor > 1 { rest.below(position, argument(wide.arguments.count)) } else { rest.boolean(false) };
    rest.branch(has_work, &single, &end);
    call(&single, position, wide.streams.iter().map(|stream| in_memory(&single, stream, position, 1)).collect());
    single.branch_to(&end);
    end.finish_empty();
    entry
}

/// It takes the variant's parameters, the position of the thread that it stands for, and that thread's bytes of each stream.
fn copy_body<'c>(ir: &Ir<'c>, flow: &Flow<'c>, wide: &Wide<'c>, name: &str) -> Value<'c> {
    let kernel = flow.blocks[0].value.end().function();
    let mut further = argument_types(ir, &wide.plan);
    further.push(ir.integer_type(32).into());
    further.extend(wide.streams.iter().map(|_| BasicMetadataTypeEnum::from(ir.pointer_type(Space::Generic))));
    let (body, copies) = ir.copy_kernel(kernel, name, &further);
    let params = body.params();
    let (arguments, [position, bytes @ ..]) = params[kernel.params().len()..].split_at(wide.plan.arguments.len())
    else {
        unreachable!("it was given a position");
    };

    for (stream, &start) in wide.streams.iter().zip(bytes) {
        for access in &stream.accesses {
            let instruction = copies.of(access.instruction);
            let at = Builder::before(instruction);
            instruction.set_operand(access.operand, at.offset(start, at.u64(access.offset.into())));
        }
    }
    for index in wide.threads.indices.iter().map(|&index| copies.of(index)) {
        index.replace_uses(Builder::before(index).resize(LLVMZExt, *position, index.bits().expect("it is an integer")));
    }
    let part = |at: &Builder<'c>, opcode| {
        let block =
            kernel.block_shape().map_or_else(|| at.call(ir.special_register("ntid.x"), &[]), |it| at.u32(it[0]));
        at.binary(opcode, *position, block)
    };
    let word = BasicMetadataTypeEnum::from(ir.integer_type(32));
    for instruction in body.instructions() {
        let at = Builder::before(instruction);
        match SpecialRegister::read_by(instruction) {
            Some(Tid(0)) => instruction.replace_uses(part(&at, LLVMURem)),
            Some(Ctaid(0)) => instruction.replace_uses(part(&at, LLVMUDiv)),
            Some(Nctaid(0)) => instruction.replace_uses(arguments[wide.arguments.plain_blocks]),
            _ if is_panic(instruction) => {
                let marker = ir.declare(THREAD_MARKER, ir.context().void_type().fn_type(&[word; 2], false));
                marker.copy_attributes(ir.assume());
                at.call(marker, &[part(&at, LLVMURem), part(&at, LLVMUDiv)]);
            }
            _ => {}
        }
    }
    narrow::apply(ir, flow, &wide.plan, &copies, arguments);
    // They would be copied with the body, and keep the thread's and the block's index alive.
    body.instructions().into_iter().filter(|it| it.is_assumption()).for_each(Value::erase);
    body.demote_kernel();
    body
}
