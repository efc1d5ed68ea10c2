//! The path of every typed launch, from the arguments to the back end.

use std::sync::{Arc, OnceLock};

use warpsmith_abi::variant;
use warpsmith_device::__private::contract::{self, Breach};
use warpsmith_device::__private::contract_of;

use super::list::{List, room};
use super::{Lookup, instance};
use crate::args::sealed::{LaunchStream, Lowered, Tracked};
use crate::args::{Arguments, MAX_ARGUMENTS};
use crate::grid::Shape;
use crate::stream_state::StreamState;
use crate::{Error, Grid, GridError, KernelInfo, Module, Result};

/// A slice is two PTX parameters.
const MAX_PARAMETERS: usize = 2 * MAX_ARGUMENTS + variant::MAX_ARGUMENTS;

impl Module {
    /// # Safety
    ///
    /// The stream is this device's. `info` came from a handle with the parameters `P`, and the arguments meet the
    /// conditions of an unsafe kernel.
    #[inline]
    pub(super) unsafe fn start<P, Kinds>(
        &self,
        stream: &Arc<StreamState>,
        info: Lookup,
        grid: Grid,
        mut arguments: impl Arguments<P, Kinds>,
    ) -> Result<()> {
        let info = instance(info)?;
        self.device().run(|_| {
            // SAFETY: as the caller promises.
            arguments
                .lower(LaunchStream(stream), |arguments| unsafe { self.start_lowered(stream, info, grid, arguments) })
        })
    }

    /// The part of `start` that is the same for all kernels, with the same conditions.
    unsafe fn start_lowered(
        &self,
        stream: &Arc<StreamState>,
        info: &'static KernelInfo,
        grid: Grid,
        arguments: &[Lowered<'_>],
    ) -> Result<()> {
        let fingerprint = self.bundle.fingerprint_of(info);
        let slot = self.slots.binary_search_by_key(&fingerprint, |slot| slot.0).map(|index| &self.slots[index].1);
        let matched;
        let kernel = match slot.ok().and_then(OnceLock::get) {
            // Comparing addresses is the fast path. The same `KernelInfo` can have several, so the name decides otherwise.
            Some(kernel) if std::ptr::eq(kernel.info, info) || kernel.info.name == info.name => kernel,
            _ => {
                matched = self.match_handle(info)?;
                self.groups.code(matched.group)?.check_arguments(matched.entry, arguments)?;
                _ = slot.map(|slot| slot.set(matched.clone()));
                &matched
            }
        };

        let code = self.groups.code(kernel.group)?;
        let (mut parameters, mut terms) = (room::<_, MAX_PARAMETERS>(), room::<_, MAX_ARGUMENTS>());
        let (mut parameters, mut terms) = (List::new(&mut parameters), List::new(&mut terms));
        for (index, argument) in arguments.iter().enumerate() {
            if let Lowered::Buffer { tracked: Some(Tracked { memory, .. }), .. } = argument
                && memory.device != *self.device()
            {
                let owner = memory.device.to_string();
                return Err(Error::ForeignBuffer { kernel: info.name, argument: index + 1, owner });
            }
            argument.parameters(|start, _| parameters.push(start));
            terms.push(argument.term());
        }
        let breach = |Shape { blocks, block, shared_bytes }| {
            let launch =
                contract::Shape { grid: blocks.into(), block: block.into(), shared_bytes, must_cover: grid.is_cover() };
            // SAFETY: there is a pointer for each of the kernel's parameters, to its value or its length.
            contract_of(info).and_then(|check| unsafe { check(terms.as_slice(), &launch) }.err())
        };
        let Some(mut shape) = code.shape(kernel.entry, &kernel.limits, grid).map_err(|error| *error)? else {
            // No thread runs, so the contract does not apply. But `Grid::cover` must still give every element an owner.
            let block = kernel.limits.required_block.unwrap_or(kernel.limits.default_block.into());
            let shape = Shape { blocks: 0.into(), block, shared_bytes: 0 };
            let uncovered = breach(shape).filter(|breach| matches!(breach, Breach::Uncovered { .. }));
            return uncovered.map_or(Ok(()), |breach| Err(refusal(info.name, breach, &shape)));
        };
        if let Some(breach) = breach(shape) {
            return Err(refusal(info.name, breach, &shape));
        }
        for argument in arguments {
            if let Lowered::Buffer { tracked: Some(Tracked { memory, span, write }), .. } = *argument {
                memory.access(stream, span, write)?;
            }
        }
        let (mut entry, mut further) = (kernel.entry, room());
        if let Some(variant) = &kernel.variant
            // SAFETY: these point to the kernel's parameters.
            && let Some(further) = unsafe { variant.prepare(parameters.as_slice(), &mut shape, &mut further) }
        {
            entry = variant.entry;
            parameters.extend(further.iter().map(|argument| std::ptr::from_ref(argument).cast()));
        }
        // SAFETY: equal fingerprints mean that the entry is this handle's kernel, whose demands have been checked, and
        // the buffers are this device's and ready for the stream. `check_arguments` has accepted the same types. A variant
        // has accepted the launch, and got its further arguments.
        unsafe { code.launch(stream, entry, &shape, parameters.as_slice()) }
    }
}

#[cold]
fn refusal(kernel: &'static str, breach: Breach, shape: &Shape) -> Error {
    match breach {
        Breach::Condition { condition, finding } => Error::Contract { kernel, condition, finding },
        Breach::Uncovered { parameter, needed } => {
            let (blocks, threads) = (shape.blocks.x, shape.block.x);
            Error::Grid {
                kernel: kernel.into(),
                problem: GridError::CoverLeavesElements { parameter, blocks, threads, needed },
            }
        }
    }
}
