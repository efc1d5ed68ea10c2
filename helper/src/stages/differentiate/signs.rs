//! Gives a derivative to the masks that clear or flip a float's sign, as `libm` writes `abs`.

use warpsmith_abi::marker;

use super::activity::{Activity, Format};
use super::linear::operations;
use super::region::Region;
use crate::llvm::{Builder, Ir, Opcode, Value};

/// Returns whether there were any. The value is still the mask's own, so one that is no float at run time keeps its bits.
pub fn spell_out<'c>(ir: &Ir<'c>, region: &Region<'c>, activity: &Activity<'_, 'c>) -> bool {
    let masks = Vec::from_iter(region.instructions().into_iter().filter_map(|it| Some((it, format(it, activity)?))));
    for &(mask, format) in &masks {
        let (at, ty, bits) = (Builder::before(mask), format.tangent(ir.context()), 8 * format.bytes() as u32);
        let [constant, follow] = match format {
            Format::Double => [marker::CONSTANT_F64, marker::FOLLOW_F64],
            _ => [marker::CONSTANT_F32, marker::FOLLOW_F32],
        };
        let call = |name, arguments: &[Value<'c>]| {
            let call = operations::call(ir, &at, name, Some(ty.into()), arguments);
            call.add("memory");
            call
        };
        let x = at.to_float(mask.operand(0), ty);
        let fixed = at.resize(Opcode::LLVMBitCast, call(constant, &[x]), bits);
        let y = at.copy(mask, &[fixed, mask.operand(1)]);
        let slope = at.select(at.equal(y, fixed), x.float_constant(1.0), x.float_constant(-1.0));
        mask.replace(at.resize(Opcode::LLVMBitCast, call(follow, &[at.to_float(y, ty), x, slope]), bits));
    }
    !masks.is_empty()
}

fn format<'c>(mask: Value<'c>, activity: &Activity<'_, 'c>) -> Option<Format> {
    let format = [Format::Single, Format::Double].into_iter().find(|it| mask.bits() == Some(8 * it.bytes() as u32))?;
    let sign = 1_u64 << (8 * format.bytes() - 1);
    let wanted = match mask.opcode()? {
        Opcode::LLVMAnd => sign - 1,
        Opcode::LLVMXor => sign,
        _ => return None,
    };
    // Through memory, the operand may have the loss of this very mask.
    let is_float = format.labels().enumerate().all(|(byte, own)| activity.label(mask.operand(0), byte).may_be(own));
    (is_float && mask.operand(1).integer() == Some(wanted)).then_some(format)
}
