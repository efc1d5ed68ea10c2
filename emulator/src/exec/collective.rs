//! Brings together the lanes that a warp-wide instruction names.
//!
//! From sm_70 on they may come from different branches, each through an instruction of its own.

use super::context::{Context, Failure, fail};
use super::launch::Plan;
use super::registers::{Mask, blend, filter, first};
use super::warp::{Path, Ready, split};
use crate::FaultKind;
use crate::program::{Collective, Control, Exchange};

pub(super) fn at<'a>(plan: &Plan<'a>, path: Path) -> &'a Collective {
    let Control::Collective(found) = &path.block(plan).control else { unreachable!("the path waits in a collective") };
    found
}

/// The lanes that `path` waits for. All its lanes name the same ones.
fn members(context: &mut Context, path: Path) -> Mask {
    let registers = &mut context.warp.registers;
    registers.window = context.plan.window(path.function);
    at(context.plan, path).members.map_or(path.mask, |reg| registers.get(reg, first(path.mask)) as Mask)
}

pub(super) fn arrive(
    context: &mut Context,
    instruction: &Collective,
    path: Path,
    waiting: &mut Vec<Path>,
    alive: Mask,
    ready: &mut Ready,
) -> Result<(), Box<Failure>> {
    let named = instruction.members.map_or([path.mask.into(); 32], |reg| context.warp.registers.get_all(reg));
    let all_agree = named.iter().all(|&members| members == named[0]);
    let mut groups = split(named, if all_agree { 0 } else { path.mask });
    let mut group = if all_agree { Some((named[0], path.mask)) } else { groups.next() };
    while let Some((members, mask)) = group {
        let (members, path) = (members as Mask, Path { mask, ..path });
        if mask & !members != 0 && context.plan.options.checks {
            let message =
                format!("the mask {members:#010x} of `{}` leaves out the thread's own lane", instruction.opcode);
            return fail(FaultKind::IllegalInstruction, first(mask & !members), message);
        }
        if members & alive & !mask == 0 {
            execute(context, &[path], ready);
        } else {
            waiting.push(path);
            complete(context, waiting, alive, ready);
        }
        group = groups.next();
    }
    Ok(())
}

/// Executes every instruction for which all the lanes that still live have arrived.
pub(super) fn complete(context: &mut Context, waiting: &mut Vec<Path>, alive: Mask, ready: &mut Ready) {
    let (plan, mut index) = (context.plan, 0);
    while let Some(&path) = waiting.get(index) {
        let (opcode, wanted) = (&at(plan, path).opcode, members(context, path));
        let partners = filter((1u64 << waiting.len()).wrapping_sub(1) as u32, |other| {
            at(plan, waiting[other]).opcode == *opcode && members(context, waiting[other]) == wanted
        });
        let arrived = super::lanes(partners).fold(0, |mask, other| mask | waiting[other].mask);
        if wanted & alive & !arrived == 0 {
            let met: Vec<_> = waiting.extract_if(.., |other| other.mask & arrived != 0).collect();
            execute(context, &met, ready);
        } else {
            index += 1;
        }
    }
}

fn execute(context: &mut Context, paths: &[Path], ready: &mut Ready) {
    let (plan, registers) = (context.plan, &mut context.warp.registers);
    let mut exchange = Exchange { lanes: 0, inputs: [[0; 32]; 3] };
    for &path in paths {
        registers.window = plan.window(path.function);
        for (input, &reg) in exchange.inputs.iter_mut().zip(&at(plan, path).inputs) {
            // A lane that takes no part shows whatever its register holds.
            match exchange.lanes {
                0 => *input = registers.get_all(reg),
                _ => blend(input, &registers.get_all(reg), path.mask),
            }
        }
        exchange.lanes |= path.mask;
    }
    let mut outputs = [[0; 32]; 2];
    (at(plan, paths[0]).compute)(&exchange, &mut outputs);
    for &path in paths {
        registers.window = plan.window(path.function);
        for (values, reg) in outputs.iter().zip(at(plan, path).outputs) {
            if let Some(reg) = reg {
                registers.set_all(reg, values, path.mask);
            }
        }
        ready.push(path.onward(plan));
    }
}
