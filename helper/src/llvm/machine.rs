//! The NVPTX target machine: runs passes and writes PTX.

use std::ffi::{CStr, CString};

use inkwell::OptimizationLevel;
use inkwell::llvm_sys::core::LLVMGetVersion;
use inkwell::llvm_sys::support::LLVMParseCommandLineOptions;
use inkwell::llvm_sys::transforms::pass_builder::LLVMRunPassesOnFunction;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{CodeModel, FileType, InitializationConfig, RelocMode, TargetMachine, TargetTriple};

use super::{Ir, Value};
use crate::error::{Error, Result};
use crate::rustc_llvm::Version;
use crate::target::{PtxVersion, TRIPLE, Target};

pub struct Machine {
    machine: TargetMachine,
}

impl Machine {
    pub fn new(target: Target, version: PtxVersion, opt_level: u8) -> Result<Self> {
        static INITIALIZE: std::sync::Once = std::sync::Once::new();
        INITIALIZE.call_once(|| inkwell::targets::Target::initialize_nvptx(&InitializationConfig::default()));

        let triple = TargetTriple::create(TRIPLE);
        let back_end =
            inkwell::targets::Target::from_triple(&triple).map_err(|error| Error::Llvm(error.to_string()))?;
        let level = match opt_level {
            0 => OptimizationLevel::None,
            1 => OptimizationLevel::Less,
            2 => OptimizationLevel::Default,
            _ => OptimizationLevel::Aggressive,
        };
        let (cpu, features) = (target.to_string(), format!("+ptx{}{}", version.major, version.minor));
        let machine = back_end
            .create_target_machine(&triple, &cpu, &features, level, RelocMode::Default, CodeModel::Default)
            .ok_or_else(|| Error::Llvm(format!("LLVM has no target machine for {target}")))?;
        Ok(Self { machine })
    }

    /// Gives the module this machine's data layout, which options such as `-nvptx-short-ptr` change.
    pub fn adopt(&self, ir: &Ir) {
        ir.module.set_data_layout(&self.machine.get_target_data().get_data_layout());
    }

    /// Runs a pipeline in the syntax of `opt -passes`.
    pub fn run(&self, ir: &Ir, passes: &str) -> Result<()> {
        let options = PassBuilderOptions::create();
        options.set_loop_unrolling(true);
        options.set_loop_vectorization(true);
        options.set_loop_slp_vectorization(true);
        options.set_merge_functions(false);
        ir.module.run_passes(passes, &self.machine, options).map_err(|error| Error::Llvm(error.to_string()))?;
        ir.session.check(false)
    }

    /// Runs a pipeline of function passes on one function.
    pub fn run_on(&self, function: Value, passes: &CStr) {
        assert!(function.is_function());
        let options = PassBuilderOptions::create();
        // SAFETY: it is a function, and the other three arguments outlive the call.
        let error = unsafe {
            LLVMRunPassesOnFunction(function.raw, passes.as_ptr(), self.machine.as_mut_ptr(), options.as_mut_ptr())
        };
        assert!(error.is_null(), "LLVM has no passes {passes:?}");
    }

    pub fn emit(&self, ir: &Ir) -> Result<String> {
        let ptx = self.machine.write_to_memory_buffer(&ir.module, FileType::Assembly);
        ir.session.check(false)?;
        let ptx = ptx.map_err(|error| Error::Llvm(error.to_string()))?;
        Ok(String::from_utf8_lossy(ptx.as_slice()).trim_end_matches('\0').to_owned())
    }
}

/// The version of the LLVM library in this process.
pub fn loaded_version() -> Version {
    let [mut major, mut minor, mut patch] = [0; 3];
    // SAFETY: it writes one number through each pointer.
    unsafe { LLVMGetVersion(&mut major, &mut minor, &mut patch) };
    Version([major, minor, patch])
}

/// Sets LLVM's options for the whole process, so only a worker calls it. An unknown name is ignored in silence.
pub fn set_options(options: &[String]) {
    let words = std::iter::once("warpsmith").chain(options.iter().map(String::as_str));
    let words: Vec<_> = words.filter_map(|word| CString::new(word).ok()).collect();
    let pointers: Vec<_> = words.iter().map(|word| word.as_ptr()).collect();
    // SAFETY: these are that many C strings, and a worker has no other thread that uses LLVM.
    unsafe { LLVMParseCommandLineOptions(pointers.len() as i32, pointers.as_ptr(), c"".as_ptr()) };
    // Some options keep pointing into their argument.
    std::mem::forget(words);
}
