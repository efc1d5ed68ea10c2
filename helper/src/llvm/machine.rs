//! The NVPTX target machine, which writes PTX.

use std::ffi::CString;

use inkwell::OptimizationLevel;
use inkwell::llvm_sys::support::LLVMParseCommandLineOptions;
use inkwell::targets::{CodeModel, FileType, InitializationConfig, RelocMode, TargetMachine, TargetTriple};
use warpsmith_ptx::{Target, Version};

use super::Ir;
use super::revision::note_global_edit;
use crate::support::error::{Error, Result};
use crate::support::targets::{TRIPLE, oldest_ptx};

pub struct Machine {
    pub(super) machine: TargetMachine,
    target: Target,
}

impl Machine {
    pub fn new(target: Target, version: Version, opt_level: u8) -> Result<Self> {
        crate::support::versions::check_target(target, version)?;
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
        Ok(Self { machine, target })
    }

    /// For passes that do not ask which GPU the code is for.
    pub fn any() -> Result<Self> {
        let target = Target::all().next().expect("there are targets");
        Self::new(target, oldest_ptx(target), 0)
    }

    pub fn target(&self) -> Target {
        self.target
    }

    /// Gives the module this machine's data layout, which options such as `-nvptx-short-ptr` change.
    pub fn adopt(&self, ir: &Ir) {
        note_global_edit();
        ir.module.set_data_layout(&self.machine.get_target_data().get_data_layout());
    }

    pub fn emit(&self, ir: &Ir) -> Result<String> {
        note_global_edit();
        let ptx = self.machine.write_to_memory_buffer(&ir.module, FileType::Assembly);
        ir.session.check(false)?;
        let ptx = ptx.map_err(|error| Error::Llvm(error.to_string()))?;
        Ok(String::from_utf8_lossy(ptx.as_slice()).trim_end_matches('\0').to_owned())
    }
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
