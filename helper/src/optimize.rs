//! Runs LLVM's pipeline. The NVPTX target machine adds its own passes and costs to it.

use crate::error::Result;
use crate::llvm::{Ir, Machine};
use crate::settings::Settings;

pub fn optimize(ir: &Ir, machine: &Machine, settings: &Settings) -> Result<()> {
    machine.run(ir, &format!("default<O{}>", settings.opt_level))
}
