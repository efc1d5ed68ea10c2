//! A thread's stack, as its own code changes it.

use super::Decoded;
use crate::FaultKind;
use crate::decode::Decoder;
use crate::exec::{Context, fail, lanes};
use crate::program::FIRST_ADDRESS;
use crate::types::Type::{U32, U64};

/// `alloca`, `stacksave` and `stackrestore`.
pub(super) fn stack(d: &mut Decoder) -> Decoded {
    let ty = d.ty(&[U32, U64])?;
    match d.mnemonic() {
        "alloca" => {
            let (result, [size]) = d.operands(ty, [ty])?;
            let align = if d.operands_left() > 0 { d.immediate()? } else { 8 };
            d.ensure(align.is_power_of_two() && align <= FIRST_ADDRESS)?;
            d.emit(move |Context { warp, plan, .. }, mask| {
                for lane in lanes(mask) {
                    let (bytes, limit) = (warp.registers.get(size, lane), plan.limits.local_bytes);
                    let Some(address) = warp.local.push(lane, bytes, align.max(8), limit) else {
                        let message = format!("`alloca` of {bytes} bytes overflows a thread's {limit} bytes of stack");
                        return fail(FaultKind::StackOverflow, lane, message);
                    };
                    warp.registers.set(result, lane, address);
                }
                Ok(())
            });
        }
        "stacksave" => {
            let result = d.dst(ty)?;
            d.emit(move |Context { warp, .. }, mask| {
                warp.registers.set_all(result, &warp.local.used.map(|used| FIRST_ADDRESS + used), mask);
                Ok(())
            });
        }
        _ => {
            let saved = d.src(ty)?;
            d.emit(move |Context { warp, .. }, mask| {
                for lane in lanes(mask) {
                    let used = warp.registers.get(saved, lane).wrapping_sub(FIRST_ADDRESS);
                    if used > warp.local.used[lane] {
                        return fail(
                            FaultKind::IllegalInstruction,
                            lane,
                            "`stackrestore` needs a value from `stacksave`",
                        );
                    }
                    warp.local.used[lane] = used;
                }
                Ok(())
            });
        }
    }
    Ok(())
}
