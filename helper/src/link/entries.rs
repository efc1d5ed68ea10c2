//! Makes a PTX entry for each `#[kernel]`, from the descriptor that `device/src/param.rs` defines.
//!
//! rustc's own kernel ABI passes a slice as two integers, so nothing is known about its memory and every load is
//! generic. Here the pointer is a real one, and has the attributes that rustc gave the Rust function's parameter.

use std::collections::HashMap;

use inkwell::types::{AnyType, BasicMetadataTypeEnum};

use crate::diagnostic::{Diagnostic, Location};
use crate::emit::BLOCK_ATTRIBUTE;
use crate::error::{Error, Result};
use crate::llvm::{Builder, Ir, Linkage, Space, Subprogram, Value};

const SECTION_PREFIX: &str = "warpsmith.kernel.";
const DESCRIPTOR_VERSION: &str = "1";

pub struct Entry<'c> {
    name: String,
    /// The symbol until `finish`, which clashes with nothing that is linked later.
    symbol: String,
    location: Option<Location>,
    /// None for an `extern "ptx-kernel"` function.
    fingerprint: Option<u64>,
    subprogram: Option<Subprogram<'c>>,
}

#[derive(Clone, Copy)]
enum Param {
    Value { size: u32, align: u64 },
    Pointer,
    Slice { align: u64 },
}

struct Descriptor<'c> {
    body: Value<'c>,
    name: String,
    params: Vec<Param>,
    fingerprint: u64,
    block: Option<[u32; 3]>,
}

impl<'c> Descriptor<'c> {
    fn read(variable: Value<'c>) -> Option<Self> {
        let record = variable.contents()?;
        let param = |index: u64| {
            let layouts = record.pointer(24)?.pointee()?;
            let [kind, size, align] = [0, 8, 16].map(|field| layouts.u64(index as usize * 24 + field));
            match kind? {
                0 => Some(Param::Value { size: size?.try_into().unwrap_or(u32::MAX), align: align? }),
                1 => Some(Param::Pointer),
                2 => Some(Param::Slice { align: align? }),
                _ => None,
            }
        };
        let descriptor = Self {
            body: record.pointer(0).filter(|body| body.is_function())?,
            name: record.str(8)?,
            params: (0..record.u64(32)?).map(param).collect::<Option<_>>()?,
            fingerprint: record.u64(40)?,
            block: Some([record.u32(48)?, record.u32(52)?, record.u32(56)?]).filter(|block| block[0] != 0),
        };
        // The Rust ABI is not promised, so check that it is as `Param` expects: a pointer, and for a slice a length.
        let expected = descriptor.params.iter().flat_map(|param| match param {
            Param::Slice { .. } => &[true, false][..],
            _ => &[true],
        });
        let found = descriptor.body.params().into_iter().map(|param| param.ty().is_pointer_type());
        expected.copied().eq(found).then_some(descriptor)
    }
}

pub fn create<'c>(ir: &Ir<'c>) -> Result<Vec<Entry<'c>>> {
    let mut entries = Vec::new();
    let mut add = |function: Value<'c>, name: String, source: Value<'c>, fingerprint| {
        let symbol = format!("entry.{}", entries.len());
        function.rename(&symbol);
        function.set_linkage(Linkage::LLVMExternalLinkage);
        let location = source.declared_at();
        let subprogram = source.subprogram();
        entries.push(Entry { name, symbol, location, fingerprint, subprogram });
    };
    for kernel in ir.kernels() {
        let name = kernel.path().rsplit("::").next().unwrap_or_default().to_owned();
        add(kernel, name, kernel, None);
    }

    for list in ["llvm.used", "llvm.compiler.used"].into_iter().filter_map(|name| ir.variable(name)) {
        list.erase();
    }
    for variable in ir.variables() {
        let section = variable.section();
        let Some(version) = section.strip_prefix(SECTION_PREFIX) else { continue };
        let descriptor = Descriptor::read(variable).filter(|_| version == DESCRIPTOR_VERSION).ok_or_else(|| {
            Error::setting(
                format!("this warpsmith-build cannot read the kernel `{}`", variable.path()),
                "use the same version of warpsmith-build and warpsmith-device, and a Rust version that they support",
            )
        })?;
        add(build(ir, &descriptor), descriptor.name, descriptor.body, Some(descriptor.fingerprint));
    }
    entries.sort_by(|a, b| (&a.name, &a.location).cmp(&(&b.name, &b.location)));
    check_names(&entries)?;
    Ok(entries)
}

/// Whether a value is passed as an integer register. Its parameter has the same size and alignment either way.
fn is_scalar(size: u32, align: u64) -> bool {
    u64::from(size) == align && size <= 8
}

fn build<'c>(ir: &Ir<'c>, descriptor: &Descriptor<'c>) -> Value<'c> {
    let context = ir.context();
    let pointer = BasicMetadataTypeEnum::from(ir.pointer_type(Space::Generic));
    let types = descriptor.params.iter().flat_map(|&param| match param {
        Param::Value { size: 0, .. } => vec![],
        Param::Value { size, align } if is_scalar(size, align) => vec![ir.integer_type(size * 8).into()],
        Param::Value { .. } | Param::Pointer => vec![pointer],
        Param::Slice { .. } => vec![pointer, context.i64_type().into()],
    });
    let entry = ir.add_kernel("entry", context.void_type().fn_type(&Vec::from_iter(types), false));
    entry.add("nounwind");

    let builder = Builder::in_new_block(entry);
    let mut params = entry.params().into_iter().enumerate();
    let mut next = || params.next().expect("the signature was made from the same list");
    let mut arguments = Vec::new();
    for &param in &descriptor.params {
        match param {
            Param::Value { size: 0, align } => arguments.push(ir.dangling_pointer(align)),
            Param::Value { size, align } if is_scalar(size, align) => arguments.push(builder.spill(next().1)),
            Param::Value { size, align } => {
                let (index, value) = next();
                entry.pass_by_value(index, context.i8_type().array_type(size).as_any_type_enum());
                // With the last two, LLVM reads the parameter where it is, rather than a copy on the stack.
                for (attribute, number) in [("align", align), ("noalias", 0), ("readonly", 0)] {
                    entry.add_to_param(index, attribute, number);
                }
                arguments.push(value);
            }
            Param::Pointer => arguments.push(next().1),
            Param::Slice { align } => {
                let [start, len] = [next(), next()];
                for (index, value) in [start, len] {
                    entry.copy_param_attributes(index, descriptor.body, arguments.len());
                    arguments.push(value);
                }
                entry.add_to_param(start.0, "align", align);
            }
        }
    }
    if let Some(block) = descriptor.block {
        require_block(ir, entry, &builder, block);
    }
    builder.finish(builder.call(descriptor.body, &arguments));
    descriptor.body.force_inlining();
    entry
}

/// Tells the optimizer the block size, and leaves it for `emit` to put in the PTX.
///
/// With `nvvm.reqntid` set this early, LLVM would narrow the range of just the reads that are in the entry already, drop
/// the assumptions as known, and lose that range again on merging those reads with inlined ones.
fn require_block<'c>(ir: &Ir<'c>, entry: Value<'c>, builder: &Builder<'c>, block: [u32; 3]) {
    let context = ir.context();
    entry.set_text(BLOCK_ATTRIBUTE, Some(&block.map(|extent| extent.to_string()).join(",")));
    let assume = ir.declare("llvm.assume", context.void_type().fn_type(&[context.bool_type().into()], false));
    for (axis, extent) in ["x", "y", "z"].into_iter().zip(block) {
        let read = |register: &str| builder.call(ir.special_register(&format!("{register}.{axis}")), &[]);
        builder.call(assume, &[builder.equal(read("ntid"), builder.u32(extent))]);
        builder.call(assume, &[builder.below(read("tid"), builder.u32(extent))]);
    }
}

fn check_names(entries: &[Entry]) -> Result<()> {
    let (mut first, mut problems) = (HashMap::new(), Vec::new());
    for entry in entries {
        let name = &entry.name;
        let mut report = |message: String, notes: Vec<String>, help: &str| {
            problems.push(Diagnostic { message, location: entry.location.clone(), notes, help: help.into() });
        };
        let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || "_$".contains(c));
        if !is_word || name.starts_with(|c: char| c.is_ascii_digit()) || ["", "_", "WARP_SZ"].contains(&name.as_str()) {
            report(
                format!("PTX does not allow the kernel name `{name}`"),
                Vec::new(),
                "rename it, in ASCII letters, digits and `_`",
            );
        }
        if let Some(other) = first.insert(name, &entry.location) {
            let notes = other.iter().map(|other| format!("the other is at {other}")).collect();
            report(
                format!("two kernels are named `{name}`"),
                notes,
                "rename one: an entry has its function's name, without the module",
            );
        }
    }
    if problems.is_empty() { Ok(()) } else { Err(Error::Invalid(problems)) }
}

/// Gives the entries their names, once their bodies are inlined. Returns each `#[kernel]`'s name and fingerprint.
pub fn finish<'c>(ir: &Ir<'c>, entries: Vec<Entry<'c>>) -> Vec<(String, u64)> {
    let finish = |entry: Entry<'c>| {
        if let Some(namesake) = ir.function(&entry.name).or_else(|| ir.variable(&entry.name)) {
            namesake.rename(&format!("{}.other", entry.name));
        }
        let function = ir.function(&entry.symbol).expect("an entry is never deleted");
        function.rename(&entry.name);
        if let Some(subprogram) = entry.subprogram {
            function.set_subprogram(subprogram);
        }
        Some((entry.name, entry.fingerprint?))
    };
    entries.into_iter().filter_map(finish).collect()
}
