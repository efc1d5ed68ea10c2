//! Rewrites that must wait until the optimizer is done, because they would be in its way.

mod atomics;
pub mod nulls;
mod panic_sites;
mod signs;

pub use panic_sites::{DIMENSIONS_ATTRIBUTE, PANIC_MARKER, PanicTables, read_location};

use crate::error::Result;
use crate::llvm::{Ir, Machine};
use crate::target::Target;

pub fn lower(ir: &Ir, machine: &Machine, target: Target) -> Result<PanicTables> {
    let panics = panic_sites::lower(ir)?;
    // What only a panic's message used is dead now.
    machine.run(ir, "always-inline,function(adce,sroa,dce),globaldce")?;
    atomics::lower(ir, machine, target)?;
    signs::lower(ir, machine)?;
    nulls::hide(ir);
    crate::versions::avoid_faults(ir);
    Ok(panics)
}
