//! Exports each `#[constant]` and `#[global]` static, from the descriptor that `device/src/variable.rs` defines.

use super::exports::{Exports, descriptors};
use crate::error::Result;
use crate::llvm::{Ir, Space, Value};

pub fn export<'c>(ir: &Ir<'c>, exports: &mut Exports<'c>) -> Result<()> {
    let read = |descriptor: Value<'c>| {
        let record = descriptor.contents()?;
        let variable = record.pointer(0).filter(|variable| variable.initializer().is_some())?;
        Some((variable, record.str(8)?, record.u64(24)?, record.u64(32)? != 0))
    };
    for (variable, name, fingerprint, is_constant) in descriptors(ir, "variable", read)? {
        let space = if is_constant { Space::Constant } else { Space::Generic };
        exports.add_variable(ir.make_host_visible(variable, space), name, fingerprint);
    }
    Ok(())
}
