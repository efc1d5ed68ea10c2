//! Moves a stream's bytes between memory and a stack slot, which LLVM then turns into registers.

use inkwell::types::AnyTypeEnum::{FloatType, IntType};

use super::streams::Stream;
use crate::llvm::{Builder, Ir, Opcode, Value};

/// Loads the bytes of so many threads, in accesses that are as wide as they can be.
pub fn fetch<'c>(ir: &Ir<'c>, at: &Builder<'c>, stream: &Stream<'c>, threads: u32, memory: Value<'c>, slot: Value<'c>) {
    let unit = stream.unit(threads);
    for offset in (0..threads * stream.stride).step_by(unit as usize) {
        let place = |start, further: u32, align| (at.offset(start, at.u64((offset + further).into())), align);
        match Some(stream)
            .filter(|it| it.accesses[0].size > 2)
            .and_then(|it| load_lanes(at, it, place(memory, 0, unit)))
        {
            Some(lanes) => at.store(lanes, place(slot, 0, unit)),
            None => {
                let words = at.elements(at.load_words(ir, place(memory, 0, unit), unit.into()));
                (0..).zip(words).for_each(|(index, word)| at.store(word, place(slot, 4 * index, unit.min(4))));
            }
        }
    }
}

/// The reverse of [`fetch`].
pub fn put_back<'c>(
    ir: &Ir<'c>,
    at: &Builder<'c>,
    stream: &Stream<'c>,
    threads: u32,
    memory: Value<'c>,
    slot: Value<'c>,
) {
    let (unit, word) = (stream.unit(threads), ir.integer_type(32));
    for offset in (0..threads * stream.stride).step_by(unit as usize) {
        let place = |start, further: u32, align| (at.offset(start, at.u64((offset + further).into())), align);
        // Three permutations join four bytes. They also keep LLVM from making vectors of the body, which the GPU lacks.
        let pack = |first: u32| {
            let permute = ir.declare("llvm.nvvm.prmt", word.fn_type(&[word.into(); 3], false));
            let byte = |index| {
                at.resize(Opcode::LLVMZExt, at.freeze(at.load(ir.integer_type(8), place(slot, first + index, 1))), 32)
            };
            let [low, high] = [0, 2].map(|index| at.call(permute, &[byte(index), byte(index + 1), at.u32(0x40)]));
            at.call(permute, &[low, high, at.u32(0x5410)])
        };
        let word_at = |first| match unit >= 4 && stream.accesses.iter().all(|access| access.size == 1) {
            true => pack(first),
            false => at.load_words(ir, place(slot, first, unit.min(4)), unit.min(4).into()),
        };
        let value = load_lanes(at, stream, place(slot, 0, unit));
        at.store(
            value.unwrap_or_else(|| at.vector(&Vec::from_iter((0..unit).step_by(4).map(word_at)))),
            place(memory, 0, unit),
        );
    }
}

/// A vector of the one type that the body accesses, if that has two bytes or more. LLVM needs no shifts to take it apart.
fn load_lanes<'c>(at: &Builder<'c>, stream: &Stream<'c>, (pointer, unit): (Value<'c>, u32)) -> Option<Value<'c>> {
    let first = stream.accesses[0];
    let fits = matches!(first.size, 2 | 4 | 8) && first.size < unit && stream.stride.is_multiple_of(first.size);
    (fits && stream.accesses.iter().all(|it| it.ty == first.ty && it.offset.is_multiple_of(it.size))).then_some(())?;
    match first.ty? {
        IntType(lane) if lane.get_bit_width() == 8 * first.size => {
            Some(at.load(lane.vec_type(unit / first.size), (pointer, unit)))
        }
        FloatType(lane) => Some(at.load(lane.vec_type(unit / first.size), (pointer, unit))),
        _ => None,
    }
}
