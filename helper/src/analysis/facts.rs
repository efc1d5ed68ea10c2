//! What the IR says of each kernel.

use std::collections::{BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use crate::analysis::symbols::{BLOCK_ATTRIBUTE, NO_VARIANT_ATTRIBUTE, PANIC_MARKER};
use crate::analysis::{Reach, end_of, is_in_library, read_location};
use crate::llvm::{Ir, Opcode, Space, Value};
use crate::support::error::diagnostic::Location;
use crate::support::wire;

/// In the message of each failed index and range.
const BOUNDS_MESSAGE: &str = "out of bounds";
/// What a failed index or range calls, where a panic handler of the user's own has kept `core`'s functions.
const BOUNDS_FUNCTIONS: [&str; 2] = ["panic_bounds_check", "slice_index_fail"];
/// The block that `Grid::cover` tries first.
const USUAL_BLOCK_THREADS: u32 = 256;

#[derive(Clone, Serialize, Deserialize)]
pub struct Facts {
    pub name: String,
    #[serde(with = "wire")]
    pub declared_at: Option<Location>,
    pub block_threads: u32,
    #[serde(with = "wire")]
    pub bounds_checks: Vec<Location>,
    #[serde(with = "wire")]
    pub other_panics: Vec<Location>,
    pub shared_bytes: u64,
    pub has_dynamic_shared: bool,
    pub local_bytes: u64,
    /// A line for each kind of variant that it lacks.
    pub missing_variants: Vec<String>,
}

/// Reads the optimized IR while its panics are still calls. [`measure`] adds the memory.
pub fn gather(ir: &Ir) -> Vec<Facts> {
    let facts = |kernel: Value| {
        let extents = |attribute| Some(kernel.text(attribute)?.split(',').flat_map(str::parse::<u32>).product::<u32>());
        let most = extents(warpsmith_abi::launch::MAX_THREADS.attribute)
            .map_or(USUAL_BLOCK_THREADS, |most| most.min(USUAL_BLOCK_THREADS));
        let [bounds_checks, other_panics] = panics(&Reach::from(kernel));
        Facts {
            name: kernel.name(),
            declared_at: kernel.declared_at(),
            block_threads: extents(BLOCK_ATTRIBUTE).or_else(|| extents("nvvm.reqntid")).unwrap_or(most),
            bounds_checks,
            other_panics,
            shared_bytes: 0,
            has_dynamic_shared: false,
            local_bytes: 0,
            missing_variants: kernel.text(NO_VARIANT_ATTRIBUTE).unwrap_or_default().lines().map(String::from).collect(),
        }
    };
    ir.kernels().into_iter().map(facts).collect()
}

/// Reads the IR as code generation has left it, since that adds and removes locals.
pub fn measure(ir: &Ir, mut kernels: Vec<Facts>) -> Vec<Facts> {
    for facts in &mut kernels {
        let Some(reach) = ir.function(&facts.name).map(Reach::from) else { continue };
        let shared = reach.globals().iter().filter(|global| global.points_into(Space::Shared));
        let (fixed, dynamic): (Vec<Value>, Vec<Value>) = shared.partition(|variable| variable.is_defined());
        facts.shared_bytes = end_of(fixed.iter().map(|it| (ir.size_and_alignment(it.value_type()).0, it.alignment())));
        facts.has_dynamic_shared = !dynamic.is_empty();
        let locals = instructions(&reach).into_iter().filter_map(Value::allocated_type);
        facts.local_bytes = end_of(locals.map(|ty| ir.size_and_alignment(ty)));
    }
    kernels
}

fn instructions<'c>(reach: &Reach<'c>) -> Vec<Value<'c>> {
    reach.globals().iter().filter(|global| global.is_function()).flat_map(|function| function.instructions()).collect()
}

/// The bounds checks, and the other panics. Each that is left has its `core::panic::Location` in an operand.
fn panics(reach: &Reach) -> [Vec<Location>; 2] {
    let instructions = instructions(reach);
    let mut of_bounds = Origins::default();
    for (call, callee) in instructions.iter().filter_map(|&it| Some((it, it.callee()?.name()))) {
        if callee == PANIC_MARKER {
            of_bounds.trace(call.operand(0), Some(call.operand(1)));
        } else if BOUNDS_FUNCTIONS.iter().any(|name| callee.contains(name)) {
            call.arguments().into_iter().for_each(|argument| of_bounds.trace(argument, None));
        }
    }
    let mut found = [BTreeSet::new(), BTreeSet::new()];
    for &user in &instructions {
        for record in user.operands().filter(|operand| operand.is_constant()) {
            let Some(location) = record.base().is_variable().then(|| read_location(record)).flatten() else { continue };
            let (location, is_bounds) = (in_users_code(location, user, reach), of_bounds.records.contains(&record));
            found[0].extend(is_bounds.then(|| location.clone()));
            found[1].extend((!is_bounds || of_bounds.others.contains(&record)).then_some(location));
        }
    }
    found.map(Vec::from_iter)
}

/// A panic inside `core` or the device library is shown at the user's call.
fn in_users_code<'c>(location: Location, user: Value<'c>, reach: &Reach<'c>) -> Location {
    let in_library = location.file.starts_with("/rustc/")
        || user.frames().any(|frame| frame.location().file == location.file && is_in_library(frame));
    let has_line = user.frames().any(|frame| frame.line() != 0);
    (in_library && has_line).then(|| reach.site(user).location).flatten().unwrap_or(location)
}

/// The location records that reach a panic together with the message of a bounds check.
#[derive(Default)]
struct Origins<'c> {
    records: HashSet<Value<'c>>,
    /// Those that reach one with another message. A `#[track_caller]` function gives all of its panics one record.
    others: HashSet<Value<'c>>,
    seen: HashSet<(Value<'c>, Option<Value<'c>>)>,
}

impl<'c> Origins<'c> {
    /// The optimizer merges panics, and `#[track_caller]` passes locations on, so both may have come a long way. A
    /// `message` of `None` means that the caller already knows it to be a bounds check.
    fn trace(&mut self, record: Value<'c>, message: Option<Value<'c>>) {
        if !self.seen.insert((record, message)) {
            return;
        }
        if record.is_constant() {
            let text = |message: Value| Some(String::from_utf8_lossy(&message.pointee()?.bytes).into_owned());
            if message.is_none_or(|message| text(message).is_some_and(|text| text.contains(BOUNDS_MESSAGE))) {
                self.records.insert(record);
            } else if message.is_some_and(Value::is_constant) {
                self.others.insert(record);
            }
            return;
        }
        let (records, messages) = (sources(record), message.map(sources).unwrap_or_default());
        for (index, &source) in records.iter().enumerate() {
            self.trace(source, if messages.len() == records.len() { Some(messages[index]) } else { message });
        }
    }
}

/// The values that a merge or a parameter chooses between.
fn sources(value: Value) -> Vec<Value> {
    if value.is_argument() {
        let function = value.function();
        let index = function.params().iter().position(|&param| param == value).unwrap_or_default();
        function.calls().into_iter().filter_map(|call| call.arguments().get(index).copied()).collect()
    } else if value.is(Opcode::LLVMPHI) {
        value.operands().collect()
    } else if value.is(Opcode::LLVMSelect) {
        value.operands().skip(1).collect()
    } else {
        Vec::new()
    }
}
