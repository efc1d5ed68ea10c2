//! Sorts an element-wise kernel's accesses by the slices that they touch.

use std::collections::BTreeMap;
use std::iter::successors;

use inkwell::types::AnyTypeEnum;
use warpsmith_abi::variant::WIDEST_ACCESS;

use super::threads::{Threads, is_copy};
use super::{MAX_BYTES, Refusal};
use crate::analysis::{Flow, PostDominators};
use crate::llvm::{Ir, Opcode, Space, Value};
use crate::passes::variants::parameters::{self, Parameter};
use crate::passes::variants::ranges::Ranges;

/// How far an index is followed back to the thread's position.
const MAX_DEPTH: usize = 8;

pub struct Stream<'c> {
    pub parameter: usize,
    pub element_size: u32,
    /// The bytes of one thread.
    pub stride: u32,
    /// What its accesses have now.
    pub align: u32,
    pub accesses: Vec<Access<'c>>,
    /// Whether no thread need touch it, as with an optional input.
    pub may_be_empty: bool,
    /// Its indices do not wrap if the threads times this fit in an `i32`.
    pub largest_factor: i64,
}

#[derive(Clone, Copy)]
pub struct Access<'c> {
    pub instruction: Value<'c>,
    /// Which operand is the address.
    pub operand: usize,
    /// From the start of the thread's bytes.
    pub offset: u32,
    pub size: u32,
    /// What a load or a store moves.
    pub ty: Option<AnyTypeEnum<'c>>,
    pub writes: bool,
    /// Whether every thread that has work comes to it.
    is_certain: bool,
}

impl Stream<'_> {
    /// The widest access that moves the bytes of so many threads.
    pub fn unit(&self, factor: u32) -> u32 {
        (1 << (self.stride * factor).trailing_zeros()).min(WIDEST_ACCESS as u32)
    }

    pub fn is_written(&self) -> bool {
        self.accesses.iter().any(|access| access.writes)
    }

    /// Whether each of a thread's bytes is certain to be touched. Storing any other could copy what was never written.
    fn is_covered(&self) -> bool {
        let covers =
            |byte| self.accesses.iter().any(|it| it.is_certain && (it.offset..it.offset + it.size).contains(&byte));
        (0..self.stride).all(covers)
    }
}

/// `factor * position + offset`.
#[derive(Clone, Copy)]
struct Line {
    factor: i64,
    offset: i64,
    /// The most that `factor + offset` was, on the way here in 32 bits.
    largest: i64,
}

pub fn find<'c>(
    ir: &Ir<'c>,
    parameters: &[Parameter],
    (flow, joins): (&Flow<'c>, &PostDominators),
    ranges: &Ranges<'_, 'c>,
    threads: &Threads<'c>,
) -> Result<Vec<Stream<'c>>, Refusal> {
    let certain = Vec::from_iter(successors(Some(threads.body), |&block| joins.join(block)).take(flow.blocks.len()));
    let mut by_slice = BTreeMap::<usize, Vec<_>>::new();
    for (instruction, block) in flow.instructions() {
        for access in accesses(ir, instruction, certain.contains(&block) || flow.dominates(block, threads.body))? {
            let (pointer, base) = (instruction.operand(access.operand), instruction.operand(access.operand).base());
            let is_constant = base.is_read_only() || base.points_into(Space::Constant);
            match parameters::index(base).map(|index| (index, parameters[index])) {
                Some((index, Parameter::Slice(1..))) => {
                    by_slice.entry(index).or_default().push((access, line_of_address(ir, pointer, threads)));
                }
                Some((index, _)) if base.function().by_value(index).is_some() && !access.writes => {}
                _ if base.is(Opcode::LLVMAlloca) || is_constant && !access.writes => {}
                _ if base.is(Opcode::LLVMSelect) || base.is(Opcode::LLVMPHI) => {
                    return Err("a thread chooses among slices");
                }
                _ => return Err("it accesses memory other than through its slices"),
            }
        }
    }
    let mut streams = Vec::new();
    for (parameter, accesses) in by_slice {
        let Parameter::Slice(element_size) = parameters[parameter] else { continue };
        let slice = accesses[0].0.instruction.function().params()[parameter];
        match as_stream(parameter, element_size, &accesses) {
            Some(stream) if stream.is_written() && !stream.is_covered() => {
                return Err("a thread may leave its element alone");
            }
            Some(stream) => streams.push(stream),
            None if !slice.param_has("readonly") || !slice.param_has("noalias") => {
                return Err("a thread uses more of an output than its own few bytes");
            }
            None if accesses
                .iter()
                .all(|(it, _)| is_shared_by_lanes(it.instruction.operand(it.operand), ranges, threads, 0)) => {}
            None => return Err("a thread reads more of an input than its own few bytes"),
        }
    }
    if streams.iter().any(Stream::is_written) {
        Ok(streams)
    } else {
        Err("it has no output with an element for each thread")
    }
}

/// What an instruction reads and writes. The offsets are still to be found.
fn accesses<'c>(ir: &Ir<'c>, instruction: Value<'c>, is_certain: bool) -> Result<Vec<Access<'c>>, Refusal> {
    let access = |operand, size: u64, ty, writes| Access {
        instruction,
        operand,
        offset: 0,
        size: size.min(u32::MAX.into()) as u32,
        ty,
        writes,
        is_certain,
    };
    if let Some((operand, _)) = instruction.address() {
        let writes = instruction.is(Opcode::LLVMStore);
        let ty = if writes { instruction.operand(0).ty() } else { instruction.ty() };
        return Ok(vec![access(operand, ir.stored_size(ty), Some(ty), writes)]);
    }
    if !is_copy(instruction) {
        return Ok(Vec::new());
    }
    let size = instruction.operand(2).integer().ok_or("it copies a number of bytes that varies")?;
    let pointers = (0..2).filter(|&operand| instruction.operand(operand).is_pointer());
    Ok(pointers.map(|operand| access(operand, size, None, operand == 0)).collect())
}

fn as_stream<'c>(parameter: usize, element_size: u32, all: &[(Access<'c>, Option<Line>)]) -> Option<Stream<'c>> {
    let stride =
        u32::try_from(all[0].1?.factor).ok().filter(|it| (1..=MAX_BYTES).contains(it) && it % element_size == 0)?;
    let placed = all.iter().map(|&(access, line)| {
        let line = line.filter(|line| line.factor == i64::from(stride))?;
        let offset = u32::try_from(line.offset).ok().filter(|&offset| offset.saturating_add(access.size) <= stride)?;
        Some(Access { offset, ..access })
    });
    let accesses = placed.collect::<Option<Vec<_>>>()?;
    let align = |it: &Access| it.instruction.access_alignment(it.operand) as u32;
    Some(Stream {
        parameter,
        element_size,
        stride,
        align: accesses.iter().map(align).max()?,
        may_be_empty: !accesses.iter().any(|access| access.is_certain),
        largest_factor: all.iter().filter_map(|(_, line)| Some(line.as_ref()?.largest)).max()?,
        accesses,
    })
}

/// In bytes from the pointer's base.
fn line_of_address<'c>(ir: &Ir<'c>, mut pointer: Value<'c>, threads: &Threads<'c>) -> Option<Line> {
    let mut total = Line { factor: 0, offset: 0, largest: 1 };
    while pointer.is_instruction() {
        let mut ty = pointer.element_type()?;
        for (position, index) in pointer.operands().skip(1).enumerate() {
            if position > 0 {
                ty = ty
                    .is_array_type()
                    .then(|| inkwell::types::AnyType::as_any_type_enum(&ty.into_array_type().get_element_type()))?;
            }
            total = total.plus(line_of(index, threads, 0)?.times(ir.size_and_alignment(ty).0.try_into().ok()?)?)?;
        }
        pointer = pointer.operand(0);
    }
    Some(total)
}

fn line_of<'c>(value: Value<'c>, threads: &Threads<'c>, depth: usize) -> Option<Line> {
    use Opcode::*;
    if let Some(offset) = value.signed_integer() {
        return (offset >= 0).then_some(Line { factor: 0, offset, largest: 1 });
    } else if threads.indices.contains(&value) {
        return Some(Line { factor: 1, offset: 0, largest: 1 });
    }
    (value.is_instruction() && depth < MAX_DEPTH && matches!(value.bits(), Some(32 | 64))).then_some(())?;
    let operand = |index| line_of(value.operand(index), threads, depth + 1);
    let line = match value.opcode()? {
        LLVMZExt | LLVMSExt | LLVMTrunc => operand(0)?,
        LLVMOr if !value.is_disjoint_or() => return None,
        LLVMAdd | LLVMOr => operand(0)?.plus(operand(1)?)?,
        LLVMMul => operand(0)?.times(value.operand(1).signed_integer().filter(|&factor| factor > 0)?)?,
        LLVMShl => operand(0)?.times(1 << value.operand(1).integer().filter(|&shift| shift < 31)?)?,
        _ => return None,
    };
    let own = if value.bits() == Some(32) { line.factor.checked_add(line.offset)? } else { 1 };
    Some(Line { largest: line.largest.max(own), ..line })
}

impl Line {
    fn plus(self, other: Self) -> Option<Self> {
        let (factor, offset) = (self.factor.checked_add(other.factor)?, self.offset.checked_add(other.offset)?);
        Some(Self { factor, offset, largest: self.largest.max(other.largest) })
    }

    fn times(self, number: i64) -> Option<Self> {
        Some(Self { factor: self.factor.checked_mul(number)?, offset: self.offset.checked_mul(number)?, ..self })
    }
}

/// Whether the lanes of a warp would not read an input's neighbouring elements anyway: it is a table, or a thread shares its
/// element with its neighbours. A wide variant would spread any other read over more of the cache's lines.
fn is_shared_by_lanes<'c>(value: Value<'c>, ranges: &Ranges<'_, 'c>, threads: &Threads<'c>, depth: usize) -> bool {
    let is_opaque = [Opcode::LLVMLoad, Opcode::LLVMUDiv, Opcode::LLVMLShr].into_iter().any(|opcode| value.is(opcode));
    let is_position = threads.indices.contains(&value) || value.is_call() && value.arguments().is_empty();
    ranges.is_uniform(value)
        || is_opaque
        || !is_position
            && depth < MAX_DEPTH
            && value.operands().all(|it| is_shared_by_lanes(it, ranges, threads, depth + 1))
}
