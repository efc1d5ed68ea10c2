//! Special registers.

use std::array;

use crate::decode::Decoder;
use crate::exec::{Cell, Class, Context, Reg};
use crate::types::Type;
use crate::{LoadError, LoadErrorKind};

enum Source {
    /// The same in every lane. It is given the axis that the name ends in.
    Uniform(fn(&Context, usize) -> u64),
    /// A function of the lane's index.
    Lane(fn(u32) -> u32),
    Thread,
}

/// Emits the reading of the special register `name`, and returns where its value then is.
pub(crate) fn special_register(d: &mut Decoder, name: &str, ty: Type) -> Result<Reg, LoadError> {
    use Source::{Lane, Thread, Uniform};
    let suffix =
        [".x", ".y", ".z"].iter().enumerate().find_map(|(axis, end)| Some((name.strip_suffix(end)?, Some(axis))));
    let (stem, axis) = suffix.unwrap_or((name, None));
    let (source, bits) = match (stem, axis.is_some()) {
        ("%tid", true) => (Thread, 32),
        ("%ntid", true) => (Uniform(|c, axis| c.plan.shape.block[axis].into()), 32),
        ("%ctaid", true) => (Uniform(|c, axis| c.warp.position.block[axis].into()), 32),
        ("%nctaid", true) => (Uniform(|c, axis| c.plan.shape.grid[axis].into()), 32),
        ("%laneid", false) => (Lane(|lane| lane), 32),
        ("%lanemask_eq", false) => (Lane(|lane| 1 << lane), 32),
        ("%lanemask_lt", false) => (Lane(|lane| !(u32::MAX << lane)), 32),
        ("%lanemask_le", false) => (Lane(|lane| u32::MAX >> (31 - lane)), 32),
        ("%lanemask_ge", false) => (Lane(|lane| u32::MAX << lane), 32),
        ("%lanemask_gt", false) => (Lane(|lane| (u32::MAX - 1) << lane), 32),
        ("%warpid", false) => (Uniform(|c, _| c.warp.position.warp.into()), 32),
        ("%nwarpid", false) => (Uniform(|c, _| (c.plan.limits.threads_per_block / 32).into()), 32),
        // The device is one multiprocessor, so that results do not depend on the host's cores.
        ("%smid", false) => (Uniform(|_, _| 0), 32),
        ("%nsmid", false) => (Uniform(|_, _| 1), 32),
        ("%gridid", false) => (Uniform(|c, _| c.plan.grid_id), 64),
        // Time is the warp's count of instructions, which repeats from run to run.
        ("%clock" | "%globaltimer_lo", false) => (Uniform(|c, _| c.warp.steps), 32),
        ("%clock_hi" | "%globaltimer_hi", false) => (Uniform(|c, _| c.warp.steps >> 32), 32),
        ("%clock64" | "%globaltimer", false) => (Uniform(|c, _| c.warp.steps), 64),
        ("%dynamic_smem_size", false) => (Uniform(|c, _| c.plan.shape.shared_bytes.into()), 32),
        ("%total_smem_size", false) => {
            (Uniform(|c, _| (c.plan.entry.static_shared_bytes + c.plan.shape.shared_bytes).into()), 32)
        }
        _ => {
            let message = format!("`{name}` is not declared, and is not a special register that the emulator has");
            let is_special =
                ["%cluster", "%ncluster", "%envreg", "%pm", "%is_explicit", "%reserved", "%aggr", "%current"];
            let is_special = is_special.iter().any(|prefix| name.starts_with(prefix));
            return Err(d.error(if is_special { LoadErrorKind::Unsupported } else { LoadErrorKind::Invalid }, message));
        }
    };
    // Old code reads these as 16 bits, and `%gridid` as 32.
    let is_legacy = (axis.is_some() || stem == "%gridid") && (16..bits).contains(&ty.bits());
    if ty.bits() != bits && !is_legacy {
        return Err(d.invalid(format!("`{name}` has {bits} bits")));
    }
    let (result, axis) = (d.temporary(ty), axis.unwrap_or(0));
    debug_assert!(matches!(source, Uniform(_)) || result.class == Class::Narrow);
    d.emit(move |context, mask| {
        let values = match source {
            Uniform(value) => {
                let value = value(context, axis);
                context.warp.registers.fill(result, value, mask);
                return Ok(());
            }
            Lane(value) => array::from_fn(|lane| value(lane as u32)),
            Thread => context.warp.position.threads[axis],
        };
        u32::store(&mut context.warp.registers, result, &values, mask);
        Ok(())
    });
    Ok(result)
}
