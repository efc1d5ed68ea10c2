//! Makes a PTX entry for each `#[kernel]`, from its descriptor.
//!
//! rustc's own kernel ABI passes a slice as two integers, so nothing is known about its memory and every load is
//! generic. Here the pointer is a real one, and has the attributes that rustc gave the Rust function's parameter.

use inkwell::types::{AnyType, BasicMetadataTypeEnum};
use warpsmith_abi::launch::{BLOCK, DIMS};
use warpsmith_abi::param::ParamKind;

use super::descriptors::{self, Kernel, Param};
use super::exports::Exports;
use crate::analysis::symbols::{GROUP_ATTRIBUTE, NEEDS_ATTRIBUTE, PARAMETERS_ATTRIBUTE};
use crate::llvm::{Builder, Ir, Space, Value};
use crate::support::error::Result;

const AXES: [&str; 3] = ["x", "y", "z"];

pub fn create<'c>(ir: &Ir<'c>, exports: &mut Exports<'c>) -> Result<()> {
    for kernel in ir.kernels() {
        let name = kernel.path().rsplit("::").next().unwrap_or_default().to_owned();
        exports.add_kernel(kernel, name, kernel, None);
    }
    for kernel in descriptors::kernels(ir)? {
        exports.add_kernel(build(ir, &kernel), kernel.name, kernel.body, Some(kernel.fingerprint));
    }
    Ok(())
}

pub fn has_groups(ir: &Ir) -> bool {
    ir.kernels().into_iter().any(|kernel| kernel.text(GROUP_ATTRIBUTE).is_some())
}

/// Whether a value is passed as an integer register. Its parameter has the same size and alignment either way.
fn is_scalar(size: u32, align: u64) -> bool {
    u64::from(size) == align && size <= 8
}

fn build<'c>(ir: &Ir<'c>, kernel: &Kernel<'c>) -> Value<'c> {
    let context = ir.context();
    let pointer = BasicMetadataTypeEnum::from(ir.pointer_type(Space::Generic));
    let types = kernel.params.iter().flat_map(|&Param { kind, size, align }| match kind {
        ParamKind::Value if size == 0 => vec![],
        ParamKind::Value if is_scalar(size, align) => vec![ir.integer_type(size * 8).into()],
        ParamKind::Value | ParamKind::Pointer => vec![pointer],
        ParamKind::Slice => vec![pointer, context.i64_type().into()],
    });
    let entry = ir.add_kernel("entry", context.void_type().fn_type(&Vec::from_iter(types), false));
    entry.add("nounwind");

    let builder = Builder::in_new_block(entry);
    let mut params = entry.params().into_iter().enumerate();
    let mut next = || params.next().expect("the signature was made from the same list");
    let mut arguments = Vec::new();
    for &Param { kind, size, align } in &kernel.params {
        match kind {
            ParamKind::Value if size == 0 => arguments.push(ir.dangling_pointer(align)),
            ParamKind::Value if is_scalar(size, align) => arguments.push(builder.spill(next().1)),
            ParamKind::Value => {
                let (index, value) = next();
                entry.pass_by_value(index, context.i8_type().array_type(size).as_any_type_enum());
                // With the last two, LLVM reads the parameter where it is, rather than a copy on the stack.
                for (attribute, number) in [("align", align), ("noalias", 0), ("readonly", 0)] {
                    entry.add_to_param(index, attribute, number);
                }
                arguments.push(value);
            }
            ParamKind::Pointer => arguments.push(next().1),
            ParamKind::Slice => {
                let [start, len] = [next(), next()];
                for (index, value) in [start, len] {
                    entry.copy_param_attributes(index, kernel.body, arguments.len());
                    arguments.push(value);
                }
                entry.add_to_param(start.0, "align", align);
            }
        }
    }
    for (property, numbers) in &kernel.properties {
        entry.set_text(property.attribute, Some(&Vec::from_iter(numbers.iter().map(u32::to_string)).join(",")));
    }
    entry.set_text(NEEDS_ATTRIBUTE, kernel.needs.as_deref());
    entry.set_text(GROUP_ATTRIBUTE, kernel.group.as_deref());
    let words = kernel.params.iter().filter_map(|&Param { kind, size, .. }| match kind {
        ParamKind::Value if size == 0 => None,
        ParamKind::Value | ParamKind::Pointer => Some("other".to_owned()),
        ParamKind::Slice => Some(format!("{size} length")),
    });
    entry.set_text(PARAMETERS_ATTRIBUTE, Some(&Vec::from_iter(words).join(" ")));
    assume_shape(ir, &builder, kernel);
    builder.finish(builder.call(kernel.body, &arguments));
    kernel.body.force_inlining();
    entry
}

/// Tells the optimizer what the launch has checked.
fn assume_shape<'c>(ir: &Ir<'c>, builder: &Builder<'c>, kernel: &Kernel) {
    let assume = ir.assume();
    let assume_extent = |[index, count]: [&str; 2], axis: &str, extent: u32| {
        let read = |register: &str| builder.call(ir.special_register(&format!("{register}.{axis}")), &[]);
        builder.call(assume, &[builder.equal(read(count), builder.u32(extent))]);
        builder.call(assume, &[builder.below(read(index), builder.u32(extent))]);
    };
    for (axis, &extent) in AXES.into_iter().zip(kernel.property(&BLOCK).unwrap_or_default()) {
        assume_extent(["tid", "ntid"], axis, extent);
    }
    for axis in AXES.into_iter().skip(kernel.property(&DIMS).map_or(AXES.len(), |dims| dims[0] as usize)) {
        assume_extent(["tid", "ntid"], axis, 1);
        assume_extent(["ctaid", "nctaid"], axis, 1);
    }
}
