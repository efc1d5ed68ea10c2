//! Runs pipelines in the syntax of `opt -passes`.

mod lenient;
pub mod tree;

use std::ffi::{CStr, CString};

use inkwell::llvm_sys::error::{LLVMDisposeErrorMessage, LLVMGetErrorMessage};
use inkwell::llvm_sys::target_machine::LLVMTargetMachineRef;
use inkwell::llvm_sys::transforms::pass_builder::{LLVMRunPasses, LLVMRunPassesOnFunction};
use inkwell::passes::PassBuilderOptions;

use super::revision::{note_body_edit, note_global_edit};
use super::{Ir, Machine, Session, Value};
use crate::support::error::{Error, Result};
use crate::support::versions;

/// What passes run on.
#[derive(Clone, Copy)]
enum Unit<'a, 'c> {
    Module(&'a Ir<'c>),
    Function(Value<'c>),
}

impl Machine {
    /// Runs a pipeline. An LLVM that was not tried runs as much of it as it knows.
    pub fn run(&self, ir: &Ir, passes: &str) -> Result<()> {
        run_leniently(Unit::Module(ir), passes, self.machine.as_mut_ptr())?;
        ir.session.check(false)
    }

    /// Runs all of a pipeline, or fails with what LLVM has against it.
    pub fn run_exactly(&self, ir: &Ir, passes: &str) -> Result<()> {
        run(Unit::Module(ir), passes, self.machine.as_mut_ptr())?;
        ir.session.check(false)
    }

    /// Runs one of the helper's own pipelines of function passes on one function.
    pub fn run_on(&self, function: Value, passes: &CStr) {
        assert!(function.is_function());
        run_leniently(Unit::Function(function), &passes.to_string_lossy(), self.machine.as_mut_ptr())
            .expect("the helper's own pipelines are well formed");
    }
}

impl Ir<'_> {
    /// Runs one of the helper's own pipelines without a target machine. That is the only way to thread jumps, which LLVM
    /// skips for any target whose threads can diverge.
    pub fn run_without_target(&self, passes: &str) -> Result<()> {
        run_leniently(Unit::Module(self), passes, std::ptr::null_mut())?;
        self.session.check(false)
    }
}

impl Value<'_> {
    /// As [`Ir::run_without_target`], for function passes on one function.
    pub fn run_without_target(self, passes: &str) {
        assert!(self.is_function());
        run_leniently(Unit::Function(self), passes, std::ptr::null_mut())
            .expect("the helper's own pipelines are well formed");
    }
}

fn run_leniently(unit: Unit, passes: &str, machine: LLVMTargetMachineRef) -> Result<()> {
    // LLVM reads the whole text before it runs any of it.
    let Err(refusal) = run(unit, passes, machine) else { return Ok(()) };
    if versions::linked().is_tried { Err(refusal) } else { run_known(unit, passes, machine) }
}

fn run_known(unit: Unit, passes: &str, machine: LLVMTargetMachineRef) -> Result<()> {
    let session = Session::new();
    let empty = session.empty()?;
    let is_known = |text: &str| match unit {
        Unit::Module(_) => run(Unit::Module(&empty), text, machine).is_ok(),
        Unit::Function(_) => run(Unit::Module(&empty), &format!("function({text})"), machine).is_ok(),
    };
    lenient::without_unknown(passes, &is_known).map_or(Ok(()), |known| run(unit, &known, machine))
}

fn run(unit: Unit, passes: &str, machine: LLVMTargetMachineRef) -> Result<()> {
    match unit {
        Unit::Module(_) => note_global_edit(),
        Unit::Function(function) => note_body_edit(function),
    }
    let (text, options) = (CString::new(passes).expect("a pipeline has no NUL"), PassBuilderOptions::create());
    if matches!(unit, Unit::Module(_)) && !machine.is_null() {
        options.set_loop_unrolling(true);
        options.set_loop_vectorization(true);
        options.set_loop_slp_vectorization(true);
        options.set_merge_functions(false);
    }
    // SAFETY: each function gets its own kind of unit, the machine is alive or null, and the text and the options outlive
    // the call. An error is consumed by asking for its message, which is copied before it is freed.
    unsafe {
        let error = match unit {
            Unit::Module(ir) => LLVMRunPasses(ir.module.as_mut_ptr(), text.as_ptr(), machine, options.as_mut_ptr()),
            Unit::Function(it) => LLVMRunPassesOnFunction(it.raw, text.as_ptr(), machine, options.as_mut_ptr()),
        };
        if error.is_null() {
            return Ok(());
        }
        let message = LLVMGetErrorMessage(error);
        let complaint = CStr::from_ptr(message).to_string_lossy().into_owned();
        LLVMDisposeErrorMessage(message);
        Err(Error::Llvm(complaint))
    }
}

#[test]
fn what_llvm_knows_of_a_pipeline_still_runs() {
    let session = Session::new();
    let text = "define i32 @f(i32 %a) { %slot = alloca i32 \n store i32 %a, ptr %slot \n %b = load i32, ptr %slot \n ret i32 %b }";
    let passes = "gone,loop(gone-too),sroa<new-name;modify-cfg>";
    for is_whole in [true, false] {
        let ir = session.parse(text).unwrap();
        let (unit, passes) = match is_whole {
            true => (Unit::Module(&ir), format!("gone,function({passes})")),
            false => (Unit::Function(ir.functions()[0]), passes.to_owned()),
        };
        assert!(run(unit, &passes, std::ptr::null_mut()).is_err() && ir.instructions().len() == 4);
        run_known(unit, &passes, std::ptr::null_mut()).unwrap();
        assert_eq!(ir.instructions().len(), 1);
    }
}
