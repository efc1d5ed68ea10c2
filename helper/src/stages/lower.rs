//! Runs the rewrites that would be in the optimizer's way.

use crate::artifacts::PanicSite;
use crate::passes::context::PassContext;
use crate::passes::lowering::{
    atomics, copies, counts, odd_types, paired_rounding, panic_sites, permutations, shifts, short_pointers, signs,
    zeros,
};
use crate::support::error::Result;

pub fn lower(cx: &PassContext) -> Result<Vec<PanicSite>> {
    let panics = panic_sites::lower(cx.ir)?;
    // What only a panic's message used is dead now.
    cx.run("always-inline,function(adce,sroa,dce),globaldce")?;
    atomics::lower(cx)?;
    signs::lower(cx)?;
    zeros::lower(cx);
    shifts::lower(cx);
    short_pointers::hide(cx);
    paired_rounding::avoid_faults(cx);
    copies::lower(cx);
    odd_types::lower(cx);
    permutations::lower(cx);
    counts::lower(cx)?;
    Ok(panics)
}
